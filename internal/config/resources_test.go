package config

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/problem"
)

func resource(t *testing.T, name, spec string) *unstructured.Unstructured {
	t.Helper()
	var content any
	require.NoError(t, utilyaml.Unmarshal([]byte(spec), &content))
	return withSpec(name, content)
}

func withSpec(name string, spec any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{"name": name, "namespace": "ops"}, "spec": spec}}
}

func fromSpec(t *testing.T, spec string) (*Config, problem.List) {
	t.Helper()
	return FromResources(Default(), []*unstructured.Unstructured{resource(t, "one", spec)})
}

func nested(path string, value any) map[string]any {
	name, rest, deeper := strings.Cut(path, ".")
	if deeper {
		value = nested(rest, value)
	}
	return map[string]any{name: value}
}

func TestKeysReachTheConfig(t *testing.T) {
	c, problems := fromSpec(t, `
watch: {namespaces: {include: [a, "team-.*"], exclude: [team-x]}}
security: {secretNamespaces: [vault], templateNamespaces: [platform]}
clickhouse:
  configuration:
    user: {default: {profile: p, quota: q, password: 1234, networksIP: [10.0.0.0/8, "::1"]}}
    network: {hostRegexpTemplate: "x{chi}"}
  configurationRestartPolicy:
    rules: [{version: "21.*", rules: [{settings/*: "no"}, {files/*.xml: true}]}]
  addons:
    rules: [{version: ">= 24.1", spec: {configuration: {settings: {a: 1}}}}]
  access: {scheme: HTTPS, username: u, timeouts: {connect: "3", query: 7}}
reconcile:
  heldRestarts: Roll
  runtime: {reconcileCHIsThreadsNumber: 3, reconcileCHKsThreadsNumber: 2, reconcileShardsThreadsNumber: 9}
  statefulSet: {update: {timeout: 60, onFailure: rollback}, recreate: {onDataLoss: abort}}
  host:
    wait: {queries: false, replicas: {delay: 0}}
    hooks: {pre: [{events: [hostStop], sql: {queries: [SELECT 1]}}]}
label: {include: [a], exclude: [b], appendScope: "on"}
annotation: {exclude: [c]}
status: {fields: {action: 1, errors: "no"}}
statefulSet: {revisionHistoryLimit: 0}
pod: {terminationGracePeriod: 90}
logger: {v: "3"}`)
	require.Empty(t, problems)

	want := Default()
	want.Include, want.Exclude = []string{"a", "team-.*"}, []string{"team-x"}
	want.SecretNamespaces, want.TemplateNamespaces = []string{"vault"}, []string{"platform"}
	want.Users = UserDefaults{Profile: "p", Quota: "q", Password: "1234", Networks: []string{"::1", "127.0.0.1", "10.0.0.0/8"}, HostRegexp: "x{chi}"}
	want.RestartRules = []model.RestartRule{{Versions: "21.*", Pattern: "settings/*"}, {Versions: "21.*", Pattern: "files/*.xml", Restart: true}}
	want.Addons = append(want.Addons, Addon{Versions: ">= 24.1", Configuration: chiv1.Configuration{Settings: switchedOn("a")}})
	want.Access.Scheme, want.Access.Username, want.Access.Named = "https", "u", true
	want.Access.ConnectTimeout, want.Access.QueryTimeout = 3*time.Second, 7*time.Second
	want.RollHeld, want.Workers, want.KeeperWorkers = true, 3, 2
	want.Reconcile = chiv1.Reconcile{
		Runtime: &chiv1.ReconcileRuntime{ReconcileShardsThreadsNumber: 9},
		StatefulSet: &chiv1.ReconcileStatefulSet{
			Update: chiv1.StatefulSetUpdate{Timeout: 60, OnFailure: "rollback"}, Recreate: chiv1.StatefulSetRecreate{OnDataLoss: "abort"},
		},
		Host: &chiv1.ReconcileHost{
			Wait:  chiv1.HostWait{Queries: "no", Replicas: chiv1.WaitReplicas{Delay: new(chiv1.Int(0))}},
			Hooks: &chiv1.Hooks{Pre: []chiv1.Hook{{Events: []string{"hostStop"}, SQL: &chiv1.SQLHook{Queries: []string{"SELECT 1"}}}}},
		},
	}
	want.Labels, want.Annotations, want.AppendScopeLabels = Filter{[]string{"a"}, []string{"b"}}, Filter{Exclude: []string{"c"}}, true
	want.StatusFields = StatusFields{Action: true, Error: true}
	want.TerminationGracePeriod, want.Verbosity = 90, 3
	assert.Equal(t, want, c)
}

func TestOlderSpellings(t *testing.T) {
	for older, current := range map[string]string{
		`watch: {namespaces: [a, b]}`:              `watch: {namespaces: {include: [a, b]}}`,
		`watchNamespaces: [a]`:                     `watch: {namespaces: {include: [a]}}`,
		`chScheme: http`:                           `clickhouse: {access: {scheme: http}}`,
		`chPassword: p`:                            `clickhouse: {access: {password: p}}`,
		`reconcileWaitExclude: false`:              `reconcile: {host: {wait: {exclude: "no"}}}`,
		`reconcileThreadsNumber: 4`:                `reconcile: {runtime: {reconcileCHIsThreadsNumber: 4}}`,
		`excludeFromPropagationLabels: [x]`:        `label: {exclude: [x]}`,
		`{v: "2", logger: {v: "4"}}`:               `logger: {v: 2}`,
		`{v: "", logger: {v: "4"}}`:                `logger: {v: 4}`,
		`onStatefulSetUpdateFailureAction: ignore`: `reconcile: {statefulSet: {update: {onFailure: ignore}}}`,
	} {
		got, problems := fromSpec(t, older)
		want, _ := fromSpec(t, current)
		assert.Empty(t, problems, older)
		assert.Equal(t, want, got, older)
		assert.NotEqual(t, Default(), got, older)
	}
}

func TestResourcesApplyByNameAndLeaveTheBaseAlone(t *testing.T) {
	base, _ := fromSpec(t, `reconcile: {runtime: {reconcileShardsThreadsNumber: 1}}`)
	base.Namespace = "ops"
	foreign := resource(t, "z", `pod: {terminationGracePeriod: 3}`)
	foreign.SetNamespace("elsewhere")
	c, problems := FromResources(base, []*unstructured.Unstructured{
		foreign,
		resource(t, "b", `{pod: {terminationGracePeriod: 2}, label: {exclude: [b, a]}}`),
		resource(t, "a", `{pod: {terminationGracePeriod: 1}, label: {exclude: [a]}, reconcile: {runtime: {reconcileShardsThreadsNumber: 7}}}`),
	})
	assert.EqualValues(t, 2, c.TerminationGracePeriod)
	assert.Equal(t, []string{"a", "b"}, c.Labels.Exclude)
	assert.EqualValues(t, 7, c.Reconcile.Runtime.ReconcileShardsThreadsNumber)
	assert.EqualValues(t, 1, base.Reconcile.Runtime.ReconcileShardsThreadsNumber)
	require.Len(t, problems, 1)
	assert.Equal(t, "ClickHouseOperatorConfiguration/elsewhere/z", problems[0].Object)
}

func TestInvalidResourcesAreSkippedWhole(t *testing.T) {
	for spec, want := range map[string]string{
		`watch: {namespaces: {include: ["a", "("]}}`:                      `spec.watch.namespaces.include: "(" is not a valid pattern`,
		`watch: {namespaces: ["*"]}`:                                      `spec.watch.namespaces: "*" is not a valid pattern`,
		`watch: {namespaces: {exclude: ["a)|(b"]}}`:                       `is not a valid pattern`,
		`watch: {namespaces: ["a,b"]}`:                                    `cannot be the name of a namespace`,
		`watch: {namespaces: {include: {a: b}}}`:                          `must be a list`,
		`watch: everything`:                                               `spec.watch: must be a map`,
		`clickhouse: {access: {scheme: ftp}}`:                             `write one of auto, http, https`,
		`clickhouse: {access: {rootCA: nonsense}}`:                        `holds no certificate`,
		`clickhouse: {access: {secret: {name: "A B"}}}`:                   `is not a Kubernetes name`,
		`clickhouse: {access: {timeouts: {query: -1}}}`:                   `is negative`,
		`clickhouse: {addons: {rules: [{version: soon}]}}`:                `rules[0].version: "soon" is not a version constraint`,
		`chConfigUserDefaultNetworksIP: [everywhere]`:                     `is not an IP address`,
		`label: {appendScope: maybe}`:                                     `is neither yes nor no`,
		`reconcile: {host: {hooks: {post: [{events: [Noon], sql: {}}]}}}`: `post[0].events[0]: "Noon" is not a known value`,
		`reconcile: {host: {hooks: {post: [{sql: {}}]}}}`:                 `has no events`,
	} {
		c, problems := fromSpec(t, spec+"\nterminationGracePeriod: 5")
		require.Len(t, problems.Only(problem.Error), 1, spec)
		assert.Contains(t, problems[0].String(), want)
		assert.Equal(t, Default(), c, spec)
	}
}

func TestWarnings(t *testing.T) {
	for spec, want := range map[string]string{
		`wacth: {}`:                                       `spec.wacth: unknown key; did you mean "watch"?`,
		`watch: {namespace: [a]}`:                         `did you mean "namespaces"?`,
		`heldRestarts: roll`:                              `did you mean reconcile.heldRestarts, written as nested keys?`,
		`watch.namespaces.include: [a]`:                   `did you mean watch.namespaces.include, written as nested keys?`,
		`zebra: 1`:                                        `unknown key; remove it`,
		`watch: {namespaces: ["team-*"]}`:                 `did you mean "team-.*"?`,
		`template: {chi: {policy: ReadOnStart}}`:          `spec.template.chi.policy: has no effect`,
		`statefulSetUpdatePollPeriod: 5`:                  `spec.statefulSetUpdatePollPeriod: has no effect`,
		`security: {fips: {enforced: true}}`:              `has no effect`,
		`clickhouse: {access: {timeouts: {connect: 99}}}`: `is above the limit, so 10 applies`,
	} {
		_, problems := fromSpec(t, spec)
		require.Len(t, problems, 1, spec)
		assert.Equal(t, problem.Warning, problems[0].Severity, spec)
		assert.Contains(t, problems[0].String(), want)
	}
	_, problems := fromSpec(t, `{template: {chi: {policy: ApplyOnNextReconcile}}, security: {fips: {enforced: false}}, metrics: {labels: {exclude: []}}}`)
	assert.Empty(t, problems, "these values describe what Hearth does")
}

func TestAltinitysExampleIsAccepted(t *testing.T) {
	content, err := os.ReadFile("../../../shared/corpus/other/70-chop-config.yaml")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the corpus of public manifests is absent")
	}
	require.NoError(t, err)
	object := &unstructured.Unstructured{}
	require.NoError(t, utilyaml.Unmarshal(content, &object.Object))
	_, problems := FromResources(Default(), []*unstructured.Unstructured{object})
	for _, p := range problems {
		assert.Contains(t, p.Message, "has no effect", p.Path)
	}
}

func TestAnyValueUnderAnyKeyIsReadOrRefused(t *testing.T) {
	scalars := rapid.SampledFrom([]any{nil, "", "x", "yes", "(", true, int64(0), int64(-1), int64(1) << 62, 1.5})
	var values *rapid.Generator[any]
	values = rapid.OneOf(scalars, scalars, scalars, rapid.Deferred(func() *rapid.Generator[any] {
		names := rapid.SampledFrom([]string{"version", "rules", "spec", "events", "include"})
		return rapid.OneOf(rapid.SliceOfN(values, 0, 2).AsAny(), rapid.MapOfN(names, values, 0, 2).AsAny())
	}))
	rapid.Check(t, func(t *rapid.T) {
		path := rapid.SampledFrom(rapid.SampledFrom(keys).Draw(t, "key").spellings()).Draw(t, "spelling")
		c, problems := FromResources(Default(), []*unstructured.Unstructured{withSpec("one", nested(path, values.Draw(t, "value")))})
		for _, p := range problems {
			assert.True(t, strings.HasPrefix(p.Path, "spec."+path), p.Path)
		}
		if problems.HasErrors() {
			assert.Equal(t, Default(), c)
		}
		assert.Positive(t, min(c.Workers, c.KeeperWorkers))
	})
}

func TestEveryKeyIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/operator-configuration.md")
	require.NoError(t, err)
	for _, k := range keys {
		assert.True(t, strings.Contains(string(page), "`"+k.path+"`"), k.path)
	}
}

func TestPatternsMatchWholeNames(t *testing.T) {
	patterns := []string{"prod", "^exact$", "team-.*", "x|y"}
	for _, namespace := range []string{"prod", "exact", "team-a", "x", "y"} {
		assert.True(t, Matches(patterns, namespace), namespace)
	}
	for _, namespace := range []string{"preprod", "prod2", "my-team-a", "xa", "ay", ""} {
		assert.False(t, Matches(patterns, namespace), namespace)
	}
	assert.False(t, Matches([]string{".*"}, ""), "a cluster-wide request has no namespace")
	assert.Equal(t, []string{"prod", "exact"}, CompileNamespaces(patterns).Names)
}
