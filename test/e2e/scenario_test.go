//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/controller"
	"github.com/hearth-operator/hearth/internal/model"
)

const (
	// patience only ends a test that has failed. Speed is measured by benchmarks.
	patience = 2 * time.Minute
	tick     = 200 * time.Millisecond
)

// scenario is a namespace, with the history of its pods.
type scenario struct {
	*testing.T
	namespace string
	operator  *operator
	history   *history
}

// newScenario runs a test beside the others, under the shared operator.
func newScenario(t *testing.T) *scenario {
	t.Parallel()
	return scenarioIn(t, newNamespace(t, "scenario"), shared)
}

// newPrivateScenario runs a test beside the others, under an operator of its own.
func newPrivateScenario(t *testing.T, flags ...string) *scenario {
	t.Parallel()
	namespace := newNamespace(t, "private")
	return scenarioIn(t, namespace, newOperator(t, append(flags, "--watch", namespace)...))
}

func scenarioIn(t *testing.T, namespace string, o *operator) *scenario {
	s := &scenario{T: t, namespace: namespace, operator: o, history: watchPods(t, namespace)}
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		if t.Failed() {
			state, _ := run(ctx, "", "kubectl", "-n", namespace, "get", "chi,chk,chb,chr,pods,pvc", "-o", "wide")
			waits, _ := run(ctx, "", "kubectl", "-n", namespace, "get", "chi,chk", "-o", "jsonpath={.items[*].status.waits}")
			t.Logf("%s\nwaits: %s\n%s", state, waits, o.log(ctx, namespace))
		}
		// An operator of the test's own is gone before it could end the deletions.
		for _, kind := range []schema.GroupVersionKind{
			model.ClickHouse.GroupVersionKind(), model.Keeper.GroupVersionKind(), backupv1.GroupVersion.WithKind(backupv1.KindBackup),
		} {
			list := &unstructured.UnstructuredList{}
			list.SetGroupVersionKind(kind)
			require.NoError(t, kube.List(ctx, list, client.InNamespace(namespace)))
			for _, object := range list.Items {
				require.NoError(t, client.IgnoreNotFound(kube.Delete(ctx, &object)))
				require.NoError(t, client.IgnoreNotFound(kube.Patch(ctx, &object, mergePatch(t, "metadata: {finalizers: null}"))))
			}
		}
	})
	return s
}

func newNamespace(t testing.TB, prefix string) string {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: prefix + "-"}}
	require.NoError(t, kube.Create(t.Context(), namespace))
	t.Cleanup(func() {
		require.NoError(t, client.IgnoreNotFound(kube.Delete(context.WithoutCancel(t.Context()), namespace)))
	})
	return namespace.Name
}

func mergePatch(t *testing.T, text string) client.Patch {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	return client.RawPatch(types.MergePatchType, data)
}

// eventually waits until check passes.
func (s *scenario) eventually(check func(c *assert.CollectT)) {
	s.Helper()
	require.EventuallyWithT(s, check, patience, tick)
}

func (s *scenario) kubectl(args ...string) string {
	s.Helper()
	if args[0] == "delete" && !slices.Contains(args, "--wait=false") {
		return s.deleteAndWait(args[1:])
	}
	return kubectl(s.T, append([]string{"-n", s.namespace}, args...)...)
}

// deleteAndWait waits by UID. kubectl's own wait can hang for ever on an object that is made again at once.
func (s *scenario) deleteAndWait(args []string) string {
	s.Helper()
	named := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "--") })
	uids := func(t require.TestingT) []string {
		output, err := run(s.Context(), "", "kubectl", slices.Concat(
			[]string{"-n", s.namespace, "get", "--ignore-not-found", "--no-headers", "-o", "custom-columns=UID:.metadata.uid"}, named)...)
		require.NoError(t, err)
		return strings.Fields(output)
	}
	doomed := uids(s)
	output := s.kubectl(slices.Concat([]string{"delete", "--wait=false"}, args)...)
	s.eventually(func(c *assert.CollectT) {
		for _, uid := range uids(c) {
			assert.NotContains(c, doomed, uid, "still there of %v", named)
		}
	})
	return output
}

// apply is kubectl apply.
func (s *scenario) apply(manifest string) {
	s.Helper()
	_, err := run(s.Context(), manifest, "kubectl", "-n", s.namespace, "apply", "-f", "-")
	require.NoError(s, err)
}

// get reads an object of the namespace into object.
func (s *scenario) get(t require.TestingT, name string, object client.Object) {
	require.NoError(t, kube.Get(s.Context(), client.ObjectKey{Namespace: s.namespace, Name: name}, object))
}

func (s *scenario) list(t require.TestingT, list client.ObjectList, options ...client.ListOption) {
	require.NoError(t, kube.List(s.Context(), list, append(options, client.InNamespace(s.namespace))...))
}

// events returns "Reason: message" for the events that Hearth has emitted.
func (s *scenario) events() []string {
	var events corev1.EventList
	s.list(s, &events, client.MatchingFields{"source": "hearth"})
	var lines []string
	for _, event := range events.Items {
		lines = append(lines, event.Reason+": "+event.Message)
	}
	return lines
}

// installation is a CHI or a CHK of a scenario. Its one cluster is named main.
type installation struct {
	*scenario
	kind model.Kind
	name string
}

// shape describes a new installation. Zero values give one host of the old image with a volume.
type shape struct {
	name, image      string
	shards, replicas int
	// more is merged over the manifest, as YAML.
	more string
}

// clickHouse creates a CHI, named db by default, with the user test, whose password is test.
func (s *scenario) clickHouse(shape shape) *installation {
	s.Helper()
	i := &installation{scenario: s, kind: model.ClickHouse, name: cmp.Or(shape.name, "db")}
	i.create(shape, cmp.Or(shape.image, oldImage), `spec: {configuration: {users: {test/password: test, test/networks/ip: ["0.0.0.0/0", "::/0"]}}}`)
	return i
}

// keeper creates a CHK, named keeper by default.
func (s *scenario) keeper(shape shape) *installation {
	s.Helper()
	i := &installation{scenario: s, kind: model.Keeper, name: cmp.Or(shape.name, "keeper")}
	i.create(shape, cmp.Or(shape.image, keeperImage), "{}")
	return i
}

// usingKeeper is the part of a manifest that refers to the default CHK.
const usingKeeper = "spec: {configuration: {zookeeper: {keeper: {name: keeper}}}}"

func (i *installation) create(shape shape, image, own string) {
	i.Helper()
	object := i.object()
	base := `spec:
  defaults: {templates: {podTemplate: server, dataVolumeClaimTemplate: data}}
  templates: {volumeClaimTemplates: [{name: data, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}`
	for _, part := range []string{base, own, layout(shape.shards, shape.replicas), i.running(image), shape.more} {
		mergeInto(object.Object, parse(i.T, part))
	}
	require.NoError(i, kube.Create(i.Context(), object, client.FieldValidation("Strict")))
}

// layout is the part of a manifest that sets the size of the cluster.
func layout(shards, replicas int) string {
	return fmt.Sprintf("spec: {configuration: {clusters: [{name: main, layout: {shardsCount: %d, replicasCount: %d}}]}}", max(shards, 1), max(replicas, 1))
}

// running is the part of a manifest that sets the image. Fields are further ones of the container.
func (i *installation) running(image string, fields ...string) string {
	container := map[model.Kind]string{model.ClickHouse: "clickhouse", model.Keeper: "clickhouse-keeper"}[i.kind]
	fields = append([]string{"name: " + container, fmt.Sprintf("image: %q", image)}, fields...)
	return fmt.Sprintf("spec: {templates: {podTemplates: [{name: server, spec: {containers: [{%s}]}}]}}", strings.Join(fields, ", "))
}

func parse(t *testing.T, text string) map[string]any {
	t.Helper()
	fields := map[string]any{}
	require.NoError(t, yaml.Unmarshal([]byte(text), &fields), text)
	return fields
}

func mergeInto(into, from map[string]any) {
	for key, value := range from {
		old, isMap := into[key].(map[string]any)
		if fields, ok := value.(map[string]any); ok && isMap {
			mergeInto(old, fields)
		} else {
			into[key] = value
		}
	}
}

func (i *installation) object() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(i.kind.GroupVersionKind())
	object.SetNamespace(i.namespace)
	object.SetName(i.name)
	return object
}

// edit merges parts of a manifest into the installation, in one write. A null removes a field.
func (i *installation) edit(parts ...string) {
	i.Helper()
	patch := map[string]any{}
	for _, part := range parts {
		mergeInto(patch, parse(i.T, part))
	}
	text, err := yaml.Marshal(patch)
	require.NoError(i, err)
	require.NoError(i, kube.Patch(i.Context(), i.object(), mergePatch(i.T, string(text)), client.FieldValidation("Strict")))
}

// status returns the status, which must describe the current spec.
func (i *installation) status(t require.TestingT) chiv1.Status {
	object := i.object()
	i.get(t, i.name, object)
	status := controller.StatusOf(object)
	require.Equal(t, object.GetGeneration(), status.ObservedGeneration, "the observed generation")
	return status
}

// ready waits for the Ready condition.
func (i *installation) ready() *installation {
	i.Helper()
	i.eventually(func(c *assert.CollectT) {
		status := i.status(c)
		assert.True(c, meta.IsStatusConditionTrue(status.Conditions, chiv1.ConditionReady), "%s waits for %v", i.name, status.Waits)
	})
	return i
}

// waitsFor waits until status lists a reason, and returns that entry.
func (i *installation) waitsFor(reason string) (wait chiv1.Wait) {
	i.Helper()
	i.eventually(func(c *assert.CollectT) {
		waits := i.status(c).Waits
		at := slices.IndexFunc(waits, func(wait chiv1.Wait) bool { return wait.Reason == reason })
		require.GreaterOrEqual(c, at, 0, "%s waits for %v, not for %s", i.name, waits, reason)
		wait = waits[at]
	})
	return wait
}

// host returns the name of a host's StatefulSet, from a place such as 0-1.
func (i *installation) host(place string) string {
	return fmt.Sprintf("%s-%s-main-%s", i.kind, i.name, place)
}

func (i *installation) pod(t require.TestingT, place string) *corev1.Pod {
	pod := &corev1.Pod{}
	i.get(t, i.host(place)+"-0", pod)
	return pod
}

// places lists the hosts that status has.
func (i *installation) places() []string {
	object := i.object()
	i.get(i, i.name, object)
	var places []string
	for _, state := range controller.StatusOf(object).HostStates {
		places = append(places, strings.TrimPrefix(state.Name, i.host("")))
	}
	require.NotEmpty(i, places)
	return places
}

// starts returns how often each host's server has been started, by a new pod or in the same one.
func (i *installation) starts() map[string]int {
	starts := map[string]int{}
	for _, place := range i.places() {
		starts[place] = i.history.starts(i.host(place) + "-0")
	}
	return starts
}

// startedTimes asserts that every host's server has been started so many times.
func (i *installation) startedTimes(times int) {
	i.Helper()
	for place, starts := range i.starts() {
		assert.Equal(i, times, starts, "starts of host %s", place)
	}
}
