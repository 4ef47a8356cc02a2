package config

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/problem"
)

// bench is an operator's surroundings: a folder, an environment and some Secrets.
type bench struct {
	*testing.T
	folder, namespace string
	env               map[string]string
	secrets           map[string]map[string][]byte
	loader            *Loader
}

func newBench(t *testing.T, namespace, file string, env map[string]string) *bench {
	b := &bench{T: t, folder: t.TempDir(), namespace: namespace, env: env, secrets: map[string]map[string][]byte{}}
	b.write("config.yaml", file)
	b.restart()
	return b
}

func (b *bench) write(name, content string) {
	path := filepath.Join(b.folder, name)
	require.NoError(b, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(b, os.WriteFile(path, []byte(content), 0o600))
}

// edit writes a file, and lets the loader notice.
func (b *bench) edit(name, content string) {
	b.write(name, content)
	require.False(b, b.loader.Poll(), "a change counts only once it has settled")
	require.True(b, b.loader.Poll())
	require.False(b, b.loader.Poll())
}

// restart carries over nothing but Memory, in its stored form.
func (b *bench) restart() {
	next, err := NewLoader(b.namespace, filepath.Join(b.folder, "config.yaml"), lookupIn(b.env))
	require.NoError(b, err)
	if b.loader != nil {
		stored, err := json.Marshal(b.loader.Memory)
		require.NoError(b, err)
		require.NoError(b, json.Unmarshal(stored, &next.Memory))
	}
	b.loader = next
}

func lookupIn(env map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		value, set := env[name]
		return value, set
	}
}

func TestScopeFromOLM(t *testing.T) {
	const olm, file = "OLM_TARGET_NAMESPACES", "watch: {namespaces: [filed]}"
	for want, env := range map[string]map[string]string{
		"filed": {},
		".*":    {olm: ""},
		"a b":   {olm: "a,b", "WATCH_NAMESPACES": ""},
		"c":     {olm: "", "WATCH_NAMESPACES": "c"},
	} {
		assert.Equal(t, want, strings.Join(newBench(t, "ops", file, env).load().Config.Include, " "))
	}
	narrowed := newBench(t, "ops", "{}", map[string]string{olm: ""}).load("r", "{watch: {namespaces: [d]}}")
	assert.Equal(t, []string{"d"}, narrowed.Config.Include)
}

// load takes names and specs in turn.
func (b *bench) load(resources ...string) Effective {
	var objects []*unstructured.Unstructured
	for i := 0; i < len(resources); i += 2 {
		objects = append(objects, resource(b.T, resources[i], resources[i+1]))
	}
	return b.loader.Load(objects, func(namespace, name string) (*corev1.Secret, error) {
		if data, found := b.secrets[namespace+"/"+name]; found {
			return &corev1.Secret{Data: data}, nil
		}
		return nil, errors.New("it does not exist")
	})
}

func sourceOf(e Effective, key string) string {
	for _, value := range e.Values {
		if value.Key == key {
			return value.Source
		}
	}
	return ""
}

func TestPrecedenceOfIncludeLists(t *testing.T) {
	const fileA, resourceC = `watch: {namespaces: [a]}`, `watch: {namespaces: {include: [c]}}`
	envB := map[string]string{"WATCH_NAMESPACE": "b"}
	for _, c := range []struct {
		namespace, file string
		env             map[string]string
		resource        string
		scope, source   string
	}{
		{"ops", "", nil, "{}", "ops", "^default$"},
		{"kube-system", "", map[string]string{"WATCH_NAMESPACE": ""}, "{}", "all", "^default$"},
		{"ops", fileA, nil, "{}", "a", "^file .*config.yaml$"},
		{"ops", fileA, envB, "{}", "b", "^environment WATCH_NAMESPACE$"},
		{"ops", fileA, envB, `watch: {namespaces: {include: []}}`, "b", "^environment WATCH_NAMESPACE$"},
		{"ops", fileA, envB, resourceC, "a, c", `^file .* \+ resource r$`},
		{"kube-system", "", nil, resourceC, "c", "^resource r$"},
		{"ops", "", envB, `watch: {namespaces: {include: [".*"]}}`, "all", "^resource r$"},
		{"ops", "", map[string]string{"WATCH_NAMESPACE": "b", "WATCH_NAMESPACES": "d, e:(?:f|g){1,2}"}, "{}", "d, e, (?:f|g){1,2}", "WATCH_NAMESPACES$"},
		{
			"kube-system", `watch: {namespaces: {exclude: [w]}}`, map[string]string{"WATCH_NAMESPACES_EXCLUDE": "x"},
			`watch: {namespaces: {exclude: [z]}}`, "all except x, z", "^default$",
		},
	} {
		e := newBench(t, c.namespace, c.file, c.env).load("r", c.resource)
		require.Empty(t, e.Problems)
		assert.Equal(t, c.scope, e.Config.Scope())
		assert.Regexp(t, c.source, sourceOf(e, includeKey))
	}
}

func TestTheFileReplacesDefaultListsAndResourcesAddToThem(t *testing.T) {
	const key, networks = "clickhouse.configuration.user.default.networksIP", "chConfigUserDefaultNetworksIP: "
	e := newBench(t, "ops", networks+"[10.0.0.1]", nil).load("r", networks+"[10.0.0.2]")
	assert.Equal(t, []string{"10.0.0.1", "10.0.0.2"}, e.Config.Users.Networks)
	assert.Equal(t, "default + resource r", sourceOf(newBench(t, "ops", "", nil).load("r", networks+"[10.0.0.2]"), key))
}

func TestWhatCannotBeMendedStopsTheStart(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "absent.yaml")
	for want, env := range map[string]map[string]string{
		"absent.yaml":                          {"CHOP_CONFIG": missing},
		`WATCH_NAMESPACES_EXCLUDE: "[" is not`: {"WATCH_NAMESPACES_EXCLUDE": "["},
	} {
		_, err := NewLoader("ops", "", lookupIn(env))
		assert.ErrorContains(t, err, want)
	}
}

func TestTheFileAtHomeIsFoundWhenItAppears(t *testing.T) {
	b := &bench{T: t, folder: t.TempDir()}
	var err error
	b.loader, err = NewLoader("ops", "", lookupIn(map[string]string{"HOME": b.folder}))
	require.NoError(t, err)
	b.edit(".clickhouse-operator/config.yaml", "\ufeffchPassword: 0123\r\nlabel:\r\n  appendScope: yes\r\n")
	c := b.load().Config
	assert.Equal(t, "0123", c.Access.Password)
	assert.True(t, c.AppendScopeLabels)
}

func TestARejectedResourceLeavesItsLastValidVersionInForce(t *testing.T) {
	const invalid = `{watch: {namespaces: [".*", "("]}, terminationGracePeriod: 9}`
	b := newBench(t, "kube-system", "", nil)
	b.load("r", `{watch: {namespaces: [a]}, terminationGracePeriod: 5}`)
	for range 2 {
		e := b.load("r", invalid)
		assert.True(t, e.Problems.HasErrors())
		assert.Equal(t, "a", e.Config.Scope())
		assert.EqualValues(t, 5, e.Config.TerminationGracePeriod)
		assert.Equal(t, "resource r (last valid)", sourceOf(e, includeKey))
		b.restart()
	}
	assert.Equal(t, "a, b", b.load("r", invalid, "s", `watchNamespaces: [b]`).Config.Scope(), "other resources still apply")
	assert.Equal(t, "all", b.load().Config.Scope(), "deleting it is a valid change")
}

func TestARejectedResourceNeverWidensTheScope(t *testing.T) {
	const invalid = `watch: {namespaces: {include: ["("], exclude: [b]}}`
	t.Run("when it takes the place of a valid one", func(t *testing.T) {
		b := newBench(t, "kube-system", "", nil)
		b.load("old", `watch: {namespaces: {include: ["team-.*"], exclude: [team-x]}}`)
		for range 2 {
			b.restart()
			assert.Equal(t, "team-.* except team-x", b.load("new", invalid).Config.Scope())
		}
	})
	t.Run("when it is there from the first start", func(t *testing.T) {
		b := newBench(t, "kube-system", "", nil)
		for range 2 {
			assert.Empty(t, b.load("new", invalid).Config.Include)
			b.restart()
		}
		b = newBench(t, "kube-system", `watchNamespaces: [a, b, "team-.*"]`, nil)
		assert.Equal(t, "a, b except b", b.load("new", invalid).Config.Scope())
	})
	t.Run("nor does it narrow it", func(t *testing.T) {
		b := newBench(t, "kube-system", "", nil)
		b.load()
		assert.Equal(t, "all", b.load("new", invalid).Config.Scope())
	})
}

func TestARejectedFileLeavesItsLastValidVersionInForce(t *testing.T) {
	b := newBench(t, "kube-system", `watchNamespaces: [a]`, nil)
	b.load()
	b.edit("config.yaml", `watchNamespaces: [a, b]`)
	assert.Equal(t, "a, b", b.load().Config.Scope())
	for _, invalid := range []string{"watchNamespaces: [a\n", "chPassword: *hunter2", "v: 1\nv: 2", "v: 1\n---\nv: 2", "hunter2"} {
		b.edit("config.yaml", invalid)
		for range 2 {
			e := b.load()
			assert.True(t, e.Problems.HasErrors(), invalid)
			assert.NotContains(t, fmt.Sprint(e.Problems), "hunter2")
			assert.Equal(t, "a, b", e.Config.Scope())
			b.restart()
		}
		b.load()
	}
	assert.Nil(t, newBench(t, "kube-system", "watchNamespaces: [a", nil).load().Config, "with no valid version, nothing is in force")
}

func TestAFileWithoutBoundsIsRefused(t *testing.T) {
	bomb := "l0: &l0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("l%d: &l%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*l%d, ", i), 9))
	}
	for want, text := range map[string]string{
		"repeats too much through aliases": bomb,
		"exceeded max depth":               "\na: " + strings.Repeat("[", 400_000),
	} {
		e := newBench(t, "kube-system", text, nil).load()
		assert.Nil(t, e.Config)
		assert.Contains(t, fmt.Sprint(e.Problems), want)
	}
}

func TestFolders(t *testing.T) {
	const empty = "<clickhouse/>"
	b := newBench(t, "ops", "chHostConfigsPath: mine", nil)
	for _, name := range []string{"chi/config.d/a.xml", "config.d/unused.xml", "users.d/b.xml", "mine/c.xml", "chk/keeper_config.d/d.xml", "mine/.hidden.xml", "mine/readme"} {
		b.write(name, empty)
	}
	b.write("chi/templates.d/t.yaml", "metadata: {name: one}\nspec: {stop: yes}\n---\nmetadata: {name: two}\n")
	e := b.load()
	require.Empty(t, e.Problems)
	assert.Equal(t, Folders{Common: model.Files{"a.xml": empty}, Users: model.Files{"b.xml": empty}, Host: model.Files{"c.xml": empty}}, e.Config.ClickHouseFiles)
	assert.Equal(t, model.Files{"d.xml": empty}, e.Config.KeeperFiles.Common)
	require.Len(t, e.Config.Templates, 2)
	assert.EqualValues(t, "yes", e.Config.Templates[0].Spec.Stop)

	b.edit("mine/c.xml", "<clickhouse>\n<open></clickhouse>")
	e = b.load()
	require.Len(t, e.Problems, 1)
	assert.Contains(t, e.Problems[0].String(), "c.xml: is not well-formed XML at line 2")
	assert.Equal(t, empty, e.Config.ClickHouseFiles.Host["c.xml"])

	b.edit("mine/c.xml", "<yandex/>")
	b.edit("mine/e.yaml", "a: b")
	e = b.load()
	assert.Equal(t, model.Files{"c.xml": "<yandex/>"}, e.Config.ClickHouseFiles.Host)
	assert.Len(t, e.Problems.Only(problem.Warning), 1)

	b.edit("chi/templates.d/t.yaml", "spec: {}")
	assert.True(t, b.load().Problems.HasErrors())
	b.restart()
	assert.Nil(t, b.load().Config, "running without the folders would change every server")
}

func TestSecretsBeatOtherSourcesAndStayOutOfSight(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})

	b := newBench(t, "ops", `clickhouse: {access: {secret: {name: login}, rootCASecretRef: {name: ca}}}`, nil)
	e := b.load()
	assert.Len(t, e.Problems.Only(problem.Warning), 2)
	assert.Equal(t, Default().Access, e.Config.Access)

	b.secrets["ops/login"] = map[string][]byte{"username": []byte("u"), "password": []byte("hunter2")}
	b.secrets["ops/ca"] = map[string][]byte{"tls.crt": certificate}
	const spec = `{chPassword: hunter3, chConfigUserDefaultPassword: hunter4,
		clickhouse: {addons: {rules: [{spec: {configuration: {users: {u/password: hunter5}}}}]}}}`
	e = b.load("r", spec)
	require.Empty(t, e.Problems)
	assert.Equal(t, []any{"u", "hunter2", true, string(certificate)},
		[]any{e.Config.Access.Username, e.Config.Access.Password, e.Config.Access.Named, e.Config.Access.RootCA})
	assert.Equal(t, "Secret ops/login", sourceOf(e, passwordKey))
	assert.NotContains(t, fmt.Sprint(e.Values), "hunter")

	delete(b.secrets["ops/login"], "username")
	e = b.load("r", spec)
	assert.Equal(t, "hunter2", e.Config.Access.Password)
	require.Len(t, e.Problems, 1)
	assert.Contains(t, e.Problems[0].Message, "both of the keys")
}
