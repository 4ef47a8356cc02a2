package resolve

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/xmlconf"
)

func TestSettingsSyntax(t *testing.T) {
	inst := mustRun(t, chi(`configuration: {profiles: {
		default: {max_threads: 1, constraints/x: {readonly: ""}}, /p//slashes/: a, p/list: [1, two, true], p/gone: _removed_,
		p/big: 9007199254740993, p/small: 0.0000005, p/negative: -0.5, p/huge: 1.0e+18, p/text: "007 & <b", p/parent: 1, p/parent/child: 2}}`),
		func(in *Inputs) { in.Config.Addons = nil })
	assert.Equal(t, model.Settings{
		"default/max_threads": model.Text("1"), "default/constraints/x/readonly": model.Text(""),
		"p/slashes": model.Text("a"), "p/list": model.Text("1", "two", "true"), "p/gone": {Remove: true},
		"p/big": model.Text("9007199254740993"), "p/small": model.Text("0.0000005"), "p/negative": model.Text("-0.5"),
		"p/huge": model.Text("1000000000000000000"), "p/text": model.Text("007 & <b"), "p/parent": model.Text("1"),
	}, inst.Profiles)
}

func TestMacrosInSettings(t *testing.T) {
	const configuration = `configuration: {settings: {a: "{chi}/{shard}"}, clusters: [{name: c, layout: {shardsCount: 2}, settings: {b: "{chi}/{shard}"}}]}`
	assert.Equal(t, model.Text("{chi}/{shard}"), mustRun(t, chi(configuration)).Hosts[1].Settings["b"])

	inst := mustRun(t, chi(`reconcile: {macros: {sections: {settings: {enabled: yes}}}}, `+configuration))
	assert.Equal(t, model.Text("demo/{shard}"), inst.Settings["a"], "the server expands its own")
	assert.Equal(t, model.Text("demo/1"), inst.Hosts[1].Settings["b"])
}

func TestFiles(t *testing.T) {
	inst := mustRun(t, chi(`configuration: {
		files: {a: own, CONFIG.D/b: own, "{users}/c": own, conf.d/d: common, shipped: own, other/e: own,
			1-Server.crt: `+fromSecret("tls", "crt")+`, server_crt: `+fromSecret("tls", "crt")+`},
		clusters: [{name: c, files: {d: cluster, f: cluster, users.d/g: cluster}}]}`)+secret(`name: tls`, `crt: x`),
		func(in *Inputs) { in.Config.ClickHouseFiles.Common = model.Files{"shipped": "operator"} })
	assert.Equal(t, model.Files{"a": "own", "b": "own", "shipped": "operator"}, inst.CommonFiles)
	assert.Equal(t, model.Files{"c": "own"}, inst.UsersFiles)
	assert.Equal(t, model.Files{"d": "common", "f": "cluster"}, inst.Hosts[0].Files)
	require.Len(t, inst.SecretFiles, 2)
	assert.Equal(t, model.SecretFile{Volume: "servercrt", MountPath: "/etc/clickhouse-server/secrets.d/1-Server.crt/tls", Secret: "tls", Key: "crt"}, inst.SecretFiles[0])
	assert.NotEqual(t, "servercrt", inst.SecretFiles[1].Volume)
}

// checkAnySection asserts what holds for any content of a section of spec.configuration.
func checkAnySection(t require.TestingT, name string, values map[string]any) {
	object := &unstructured.Unstructured{Object: map[string]any{
		"kind": "ClickHouseInstallation", "metadata": map[string]any{"name": "demo"},
		"spec": map[string]any{"configuration": map[string]any{name: values}},
	}}
	inst, problems := Installation(object, Inputs{Offline: true})
	again, sameProblems := Installation(object, Inputs{Offline: true})
	require.Equal(t, inst, again)
	require.Equal(t, problems, sameProblems)
	require.Equal(t, problems.HasErrors(), inst == nil)
	if inst == nil {
		return
	}
	for _, settings := range []model.Settings{inst.Users, inst.Profiles, inst.Quotas, inst.Settings} {
		for path := range settings {
			require.NoError(t, xmlconf.CheckPath(path))
		}
		_, read, err := xmlconf.Read(xmlconf.Write("clickhouse", settings))
		require.NoError(t, err)
		require.Len(t, read, len(settings))
		for path, value := range settings {
			require.Equal(t, value, read[path], path)
		}
	}
}

var sectionNames = []string{"users", "profiles", "quotas", "settings", "files"}

func TestAnyKeyGivesAValidPathOrAnError(t *testing.T) {
	word := rapid.SampledFrom([]string{"a", "b", "default", "password", "networks", "ip", "k8s_secret_password", "a.xml", "conf.d", "", "valueFrom"})
	key := rapid.Map(rapid.SliceOfN(rapid.OneOf(word, word, word, rapid.StringN(0, 3, -1)), 1, 3), func(parts []string) string { return strings.Join(parts, "/") })
	var value *rapid.Generator[any]
	value = rapid.Deferred(func() *rapid.Generator[any] {
		return rapid.OneOf(word.AsAny(), rapid.String().AsAny(), rapid.Just[any](removeMarker), rapid.Just[any](nil), rapid.Int64().AsAny(),
			rapid.Float64().AsAny(), rapid.SliceOfN(value, 0, 2).AsAny(), rapid.MapOfN(key, value, 0, 2).AsAny())
	})
	rapid.Check(t, func(t *rapid.T) {
		checkAnySection(t, rapid.SampledFrom(sectionNames).Draw(t, "section"), rapid.MapOfN(key, value, 0, 4).Draw(t, "values"))
	})
}

func FuzzSettings(f *testing.F) {
	for i, seed := range []string{
		`{"u/password": "x", "u/networks/ip": ["::/0"], "default": "_removed_", "v/k8s_secret_password": "a/b"}`,
		`{"default": {"max_threads": 1e3}}`,
		`{"a": 1, "a/b": [null, {}], "/": ""}`,
		`{"tcp_port": "9", "k": {"valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}}`,
		`{"config.d/a.xml": "<?xml version='1.0'?><!DOCTYPE a><a><password>x</password></a>"}`,
	} {
		f.Add(uint8(i), seed)
	}
	f.Fuzz(func(t *testing.T, section uint8, text string) {
		var values map[string]any
		if json.Unmarshal([]byte(text), &values) == nil {
			checkAnySection(t, sectionNames[int(section)%len(sectionNames)], values)
		}
	})
}

func TestSecretsThatAreNotXMLBypassVariables(t *testing.T) {
	ref := func(key string) string { return "{valueFrom: {secretKeyRef: {name: s, key: " + key + "}}}" }
	inst := mustRun(t, chi(`configuration: {settings: {a: `+ref("odd")+`, b: `+ref("escaped")+`}, clusters: [{name: c, secret: `+ref("odd")+`}]}`)+
		secret(`name: s`, `odd: "x&y<z", escaped: "x&amp;y"`))
	assert.Equal(t, []string{"x&y<z"}, inst.Settings["a"].Texts)
	assert.Equal(t, []string{"x&y<z"}, inst.Clusters[0].Secret.Texts)
	assert.Contains(t, inst.Confidential, "x&y<z")
	require.Len(t, inst.Env, 1)
	assert.Equal(t, inst.Env[0].Name, inst.Settings["b"].FromEnv)
}
