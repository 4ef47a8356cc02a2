package decode_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/yaml"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/decode"
	"github.com/hearth-operator/hearth/internal/problem"
)

func generic(t testing.TB, text string) map[string]any {
	t.Helper()
	var data map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(text), &data))
	return data
}

func installation(t *testing.T, text string) (chiv1.ClickHouseInstallation, problem.List) {
	t.Helper()
	var chi chiv1.ClickHouseInstallation
	problems := decode.Into(generic(t, text), &chi)
	return chi, problems
}

const lenient = `
kind: ClickHouseInstallation
metadata: {name: 7, labels: {tier: 1, live: true}, creationTimestamp: "2024-01-02T03:04:05Z", managedFields: junk}
status: [junk]
spec:
  taskID: 9007199254740993
  stop: 1
  suspend: true
  troubleshoot: "Disabled"
  configuration:
    settings: {big: 9007199254740993, text: "<a&b>", nested: {list: [1, x]}}
    clusters:
      - {name: 1, pdbMaxUnavailable: "", layout: {shardsCount: " 2", replicasCount: "3.0", shards: [null, {weight: 0}]}}
  templates:
    podTemplates:
      - spec:
          hostNetwork: "yes"
          hostPID: 1
          containers:
            - env: [{name: A, value: 0.5}, {name: B, value: false}]
              ports: [{containerPort: "9000"}]
              resources: {limits: {cpu: 0.5, memory: 1Gi}}
    serviceTemplates:
      - spec: {ports: [{targetPort: "8123"}, {targetPort: http}, {targetPort: 9000}]}
`

func TestPlainMeaningsAreAccepted(t *testing.T) {
	chi, problems := installation(t, lenient)
	require.Empty(t, problems)

	assert.Equal(t, "ClickHouseInstallation", chi.Kind)
	assert.Equal(t, "7", chi.Name)
	assert.Equal(t, map[string]string{"tier": "1", "live": "true"}, chi.Labels)
	assert.Equal(t, 2024, chi.CreationTimestamp.UTC().Year())
	assert.EqualValues(t, "9007199254740993", chi.Spec.TaskID)
	assert.EqualValues(t, "1", chi.Spec.Stop)
	assert.EqualValues(t, "true", chi.Spec.Suspend)

	settings := chi.Spec.Configuration.Settings
	assert.Equal(t, "9007199254740993", string(settings["big"].Raw))
	assert.Equal(t, `"<a&b>"`, string(settings["text"].Raw))
	assert.Equal(t, `{"list":[1,"x"]}`, string(settings["nested"].Raw))

	cluster := chi.Spec.Configuration.Clusters[0]
	assert.Nil(t, cluster.PDBMaxUnavailable, "an empty text is not zero")
	assert.Equal(t, &chiv1.Layout{ShardsCount: 2, ReplicasCount: 3, Shards: []chiv1.Shard{{}, {Weight: new(chiv1.Int)}}}, cluster.Layout)

	pod := chi.Spec.Templates.PodTemplates[0].Spec
	assert.True(t, pod.HostNetwork)
	assert.True(t, pod.HostPID)
	assert.Equal(t, []corev1.EnvVar{{Name: "A", Value: "0.5"}, {Name: "B", Value: "false"}}, pod.Containers[0].Env)
	assert.EqualValues(t, 9000, pod.Containers[0].Ports[0].ContainerPort)
	assert.Equal(t, "500m", pod.Containers[0].Resources.Limits.Cpu().String())

	assert.Equal(t, []corev1.ServicePort{
		{TargetPort: intstr.FromInt32(8123)}, {TargetPort: intstr.FromString("http")}, {TargetPort: intstr.FromInt32(9000)},
	}, chi.Spec.Templates.ServiceTemplates[0].Spec.Ports)
}

func TestInputIsLeftAlone(t *testing.T) {
	data := generic(t, lenient)
	decode.Into(data, &chiv1.ClickHouseInstallation{})
	assert.Equal(t, generic(t, lenient), data)
}

func TestNumberBeyondInt64StaysExact(t *testing.T) {
	var configuration chiv1.Configuration
	require.Empty(t, decode.Into(map[string]any{"settings": map[string]any{"max": json.Number("18446744073709551615")}}, &configuration))
	assert.Equal(t, "18446744073709551615", string(configuration.Settings["max"].Raw))
}

func TestProblems(t *testing.T) {
	const container = "spec.templates.podTemplates[0].spec.containers[0]"
	inContainer := func(fields string) string {
		return "templates: {podTemplates: [{spec: {containers: [{" + fields + "}]}}]}"
	}
	for _, c := range []struct {
		spec     string
		severity problem.Severity
		want     string
	}{
		{"configurations: {}", problem.Warning, `spec.configurations: unknown field; did you mean "configuration"?`},
		{"TaskId: x", problem.Warning, `spec.TaskId: unknown field; did you mean "taskID"?`},
		{"clusters: []", problem.Warning, `spec.clusters: unknown field; did you mean to put it under "configuration"?`},
		{"configuration: {defaults: {}}", problem.Warning, "spec.configuration.defaults: unknown field; did you mean to put it directly under spec?"},
		{"zebra: 1", problem.Warning, "spec.zebra: unknown field; remove it"},
		{inContainer("imgae: x"), problem.Warning, container + `.imgae: unknown field; did you mean "image"?`},
		{"stop: hunter2", problem.Warning, "spec.stop: is neither yes nor no"},
		{"stop: [hunter2]", problem.Error, "spec.stop: must be yes or no, not a list"},
		{"configuration: hunter2", problem.Error, "spec.configuration: must be a map of fields, not text"},
		{"configuration: {users: [hunter2]}", problem.Error, "spec.configuration.users: must be a map, not a list"},
		{"configuration: {clusters: {name: hunter2}}", problem.Error, "spec.configuration.clusters: must be a list, not a map"},
		{"taskID: {a: hunter2}", problem.Error, "spec.taskID: must be text, not a map"},
		{inContainer("tty: hunter2"), problem.Error, container + ".tty: is not a boolean"},
		{inContainer("ports: [{hostPort: hunter2}]"), problem.Error, container + ".ports[0].hostPort: is not a whole number"},
		{inContainer("ports: [{hostPort: 1.5}]"), problem.Error, "is not a whole number"},
		{inContainer(`ports: [{hostPort: "9.000"}]`), problem.Error, "is not a whole number"},
		{inContainer("ports: [{hostPort: 4294967297}]"), problem.Error, "is out of range"},
		{inContainer("resources: {limits: {memory: hunter2}}"), problem.Error, container + ".resources.limits[memory]: is not a quantity"},
		{inContainer(`resources: {limits: {cpu: "1e-999999999"}}`), problem.Error, "is not a quantity"},
		{"templates: {podTemplates: [{metadata: {creationTimestamp: hunter2}}]}", problem.Error, "creationTimestamp: is not a valid Time"},
		{"configuration: {settings: " + strings.Repeat("{a: ", 99) + "1" + strings.Repeat("}", 100), problem.Error, "spec.configuration.settings[a]: is nested more than 100 levels deep"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, problems := installation(t, "spec: {"+c.spec+"}")
			require.Len(t, problems, 1)
			assert.Equal(t, c.severity, problems[0].Severity)
			assert.Equal(t, strings.Contains(c.want, "unknown field"), problems[0].Unknown)
			assert.Contains(t, problems[0].String(), c.want)
			assert.NotContains(t, problems[0].String(), "hunter2")
		})
	}
}

func TestEveryProblemIsReportedAndTheRestDecoded(t *testing.T) {
	chi, problems := installation(t, "spec: {zebra: 1, restart: RollingUpdate, defaults: 1, useTemplates: [{name: a}, 2]}")
	var paths []string
	for _, p := range problems {
		paths = append(paths, p.Path)
	}
	assert.Equal(t, []string{"spec.defaults", "spec.useTemplates[1]", "spec.zebra"}, paths)
	assert.Equal(t, "RollingUpdate", chi.Spec.Restart)
}

func TestSecretData(t *testing.T) {
	var secret corev1.Secret
	problems := decode.Into(generic(t, "data: {good: aGk=, bad: 'hunter2!'}"), &secret)
	require.Len(t, problems, 1)
	assert.Equal(t, "data[bad]", problems[0].Path)
	assert.Equal(t, "hi", string(secret.Data["good"]))
}

func TestBool(t *testing.T) {
	for word, want := range map[chiv1.StringBool][2]bool{
		"1": {true, true}, "YES": {true, true}, "Enabled": {true, true}, "on": {true, true},
		"0": {false, true}, "False": {false, true}, "disable": {false, true},
		"": {false, false}, "2": {false, false}, "maybe": {false, false},
	} {
		value, ok := decode.Bool(word)
		assert.Equal(t, want, [2]bool{value, ok}, "%q", word)
	}
}

func BenchmarkInto(b *testing.B) {
	for _, hosts := range []int{10, 1000} {
		data := generic(b, "spec: {configuration: {clusters: [{layout: {shards: ["+
			strings.Repeat("{replicas: [{name: a, tcpPort: 9000, settings: {a/b: 1}}]},", hosts)+"]}}]}}")
		b.Run(fmt.Sprint(hosts), func(b *testing.B) {
			for b.Loop() {
				decode.Into(data, &chiv1.ClickHouseInstallation{})
			}
		})
	}
}
