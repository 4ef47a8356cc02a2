//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
)

// setConfiguration gives the operator's one configuration resource a spec.
func (o *operator) setConfiguration(t *testing.T, spec string, args ...any) {
	t.Helper()
	resource := &unstructured.Unstructured{Object: parse(t, fmt.Sprintf(
		"{apiVersion: clickhouse.altinity.com/v1, kind: ClickHouseOperatorConfiguration, metadata: {namespace: %s, name: test}, spec: {%s}}",
		o.namespace, fmt.Sprintf(spec, args...)))}
	require.NoError(t, kube.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(resource), client.FieldOwner("test")))
}

// configurationIs waits until the Ready condition of that resource has a reason for the current spec.
func (o *operator) configurationIs(t *testing.T, reason string) chiv1.OperatorConfigurationStatus {
	t.Helper()
	var resource chiv1.ClickHouseOperatorConfiguration
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		resource = chiv1.ClickHouseOperatorConfiguration{}
		require.NoError(c, kube.Get(t.Context(), client.ObjectKey{Namespace: o.namespace, Name: "test"}, &resource))
		require.Equal(c, resource.Generation, resource.Status.ObservedGeneration)
		condition := meta.FindStatusCondition(resource.Status.Conditions, chiv1.ConfigurationReady)
		assert.Equal(c, reason, condition.Reason, condition.Message)
	}, patience, tick)
	return resource.Status
}

// shownConfiguration returns what hearth config prints.
func (o *operator) shownConfiguration(t *testing.T) string {
	t.Helper()
	output, err := run(t.Context(), "", hearthBinary, "config", "-n", o.namespace)
	require.NoError(t, err)
	return output
}

// soleProcess returns the operator's pod, whose container must never have restarted.
func (o *operator) soleProcess(t *testing.T) corev1.Pod {
	t.Helper()
	var pods corev1.PodList
	require.NoError(t, kube.List(t.Context(), &pods, client.InNamespace(o.namespace)))
	require.Len(t, pods.Items, 1)
	assert.Zero(t, pods.Items[0].Status.ContainerStatuses[0].RestartCount, "restarts of the operator")
	return pods.Items[0]
}

func TestLabelsAndAnnotationsConvergeOnEveryChild(t *testing.T) {
	s := newPrivateScenario(t)
	s.operator.setConfiguration(t, "label: {exclude: [b]}, annotation: {exclude: [b]}")
	s.operator.configurationIs(t, chiv1.ConfigurationInForce)
	both := func(container, image string) string {
		return fmt.Sprintf(`
metadata: {labels: {a: "1", b: "1"}, annotations: {a: "1", b: "1"}}
spec:
  templates:
    podTemplates: [{name: server, spec: {containers: [{name: %s, image: %q, volumeMounts: [{name: extra, mountPath: /extra}]}]}}]
    volumeClaimTemplates:
      - {name: data, spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
      - {name: extra, provisioner: Operator, spec: *claim}`, container, image)
	}
	all := []*installation{
		s.keeper(shape{more: both("clickhouse-keeper", keeperImage)}), s.clickHouse(shape{replicas: 2, more: both("clickhouse", oldImage)}),
	}
	for _, i := range all {
		i.ready()
	}
	s.kubectl("label", childResources, "--all", "theirs=1")
	s.kubectl("annotate", childResources, "--all", "theirs=1")

	allHave := func(keys ...string) {
		t.Helper()
		s.eventually(func(c *assert.CollectT) {
			var children metav1.PartialObjectMetadataList
			require.NoError(c, yaml.Unmarshal([]byte(s.kubectl("get", childResources, "-o", "json")), &children))
			kinds := map[string]int{}
			for _, child := range children.Items {
				kinds[child.Kind]++
				for _, entries := range []map[string]string{child.Labels, child.Annotations} {
					var has []string
					for _, key := range []string{"a", "b", "theirs"} {
						if entries[key] != "" {
							has = append(has, key+"="+entries[key])
						}
					}
					assert.Equal(c, keys, has, "on %s %s", child.Kind, child.Name)
				}
			}
			assert.Len(c, kinds, 6)
			assert.Equal(c, 6, kinds["PersistentVolumeClaim"])
		})
	}
	allHave("a=1", "theirs=1")
	s.operator.setConfiguration(t, "label: {exclude: [a]}, annotation: {exclude: [a]}")
	allHave("b=1", "theirs=1")

	s.operator.scale(t, 0)
	s.operator.setConfiguration(t, "label: {include: [a]}, annotation: {include: [a]}")
	s.kubectl("label", childResources, "--all", "a=edited")
	s.operator.scale(t, 1)
	allHave("a=1", "theirs=1")
	for _, i := range all {
		i.ready().startedTimes(1)
	}
}

func TestRestartsFromOperatorConfigurationAreHeld(t *testing.T) {
	s := newPrivateScenario(t)
	db := s.clickHouse(shape{}).ready()
	held := func(seconds, starts int) {
		t.Helper()
		s.operator.setConfiguration(t, "pod: {terminationGracePeriod: %d}", seconds)
		assert.Regexp(t, "chi-db-main-0-0.*terminationGracePeriodSeconds.*taskID", db.inCondition(chiv1.ConditionRestartPending, "RestartHeld").Message)
		db.ready().startedTimes(starts)
	}
	released := func(seconds int64, starts int) {
		t.Helper()
		s.eventually(func(c *assert.CollectT) {
			assert.Equal(c, seconds, *db.pod(c, "0-0").Spec.TerminationGracePeriodSeconds)
			assert.Nil(c, meta.FindStatusCondition(db.status(c).Conditions, chiv1.ConditionRestartPending))
		})
		db.ready().startedTimes(starts)
	}

	held(41, 1)
	db.edit("spec: {configuration: {profiles: {default/max_block_size: 1001}}}")
	db.ready().allAnswer(querySetting("max_block_size"), "1001")
	db.inCondition(chiv1.ConditionRestartPending, "RestartHeld")
	db.startedTimes(1)
	db.edit("spec: {taskID: now}")
	released(41, 2)

	held(42, 2)
	db.edit("spec: {configuration: {settings: {max_connections: 500}}}")
	released(42, 3)

	// Lifting a suspension is an edit, but asks for nothing that happened meanwhile.
	db.edit("spec: {suspend: yes}")
	db.inCondition(chiv1.ConditionReady, "Suspended")
	s.operator.setConfiguration(t, "pod: {terminationGracePeriod: 43}")
	s.operator.configurationIs(t, chiv1.ConfigurationInForce)
	db.edit("spec: {suspend: no}")
	held(43, 3)
	s.operator.setConfiguration(t, "pod: {terminationGracePeriod: 43}, reconcile: {heldRestarts: roll}")
	released(43, 4)
}

func TestConfigurationFileIsLiveAndInvalidResourcesAreRejected(t *testing.T) {
	t.Parallel()
	first, second, third := newNamespace(t, "file"), newNamespace(t, "file"), newNamespace(t, "file")
	o := newOperator(t, "--watch", first)
	process := o.soleProcess(t)
	added, outside := scenarioIn(t, second, o).dormant(), scenarioIn(t, third, o).dormant()

	kubectl(t, "-n", o.namespace, "patch", "configmap/"+o.name+"-files", "-p",
		fmt.Sprintf(`{"data": {"config.yaml": "watch: {namespaces: [%s, %s]}"}}`, first, second))
	added.eventually(func(c *assert.CollectT) {
		// The kubelet refreshes a pod's volumes when the pod changes, and otherwise once a minute.
		require.NoError(c, kube.Patch(t.Context(), &process, mergePatch(t, fmt.Sprintf("metadata: {annotations: {refresh: t%d}}", time.Now().Unix()))))
		assert.Equal(c, o.identity(), added.status(c).Operator)
	})
	assert.Equal(t, process.UID, o.soleProcess(t).UID)

	o.setConfiguration(t, "watch: {namespaces: {include: [%s], exclude: [%[1]s]}}, statefulSet: {revisionHistoryLimit: 3}, lable: {}", third)
	good := o.configurationIs(t, chiv1.ConfigurationInForce)
	assert.Contains(t, strings.Join(good.Warnings, "\n"), "lable")
	since := time.Now()
	o.setConfiguration(t, `watch: {namespaces: {include: [%s], exclude: ["("]}}, statefulSet: {revisionHistoryLimit: 4}`, third)
	bad := o.configurationIs(t, chiv1.ConfigurationRejected)
	assert.Contains(t, strings.Join(bad.Errors, "\n"), "watch.namespaces.exclude")
	assert.Equal(t, good.Namespaces, bad.Namespaces)

	o.scale(t, 0)
	added.kubectl("delete", "statefulsets", "--all")
	o.scale(t, 1)
	added.eventually(func(c *assert.CollectT) {
		assert.Equal(c, "3", added.kubectl("get", "statefulsets", "-o", "jsonpath={.items[*].spec.revisionHistoryLimit}"))
	})
	assert.Contains(t, o.shownConfiguration(t), "watch.namespaces.exclude")
	assert.Empty(t, outside.claim(t))
	assert.NotContains(t, namespacesOf(o.requests(t, since)), third)
}

// This test runs alone, since for a while its operator watches every namespace.
func TestResourceDisplacesTheEnvironment(t *testing.T) {
	a, b, c := newNamespace(t, "file"), newNamespace(t, "environment"), newNamespace(t, "resource")
	o := newOperator(t, "--watch", a)
	o.scale(t, 0)
	kubectl(t, "-n", o.namespace, "set", "env", "deployment/"+o.name, "WATCH_NAMESPACE="+b)
	o.scale(t, 1)
	in := map[string]*installation{}
	for _, namespace := range []string{a, b, c} {
		in[namespace] = scenarioIn(t, namespace, o).dormant()
	}
	in[b].managedBy(o)
	assert.Empty(t, in[a].claim(t))
	assert.Regexp(t, "watch.namespaces.include +environment WATCH_NAMESPACE .*"+b, o.shownConfiguration(t))

	o.setConfiguration(t, "watch: {namespaces: {include: [%s]}}", c)
	in[a].managedBy(o)
	in[c].managedBy(o)
	in[b].managedBy(nil)
	status := o.configurationIs(t, chiv1.ConfigurationInForce)
	value, source := "["+a+", "+c+"]", "file /etc/clickhouse-operator/config.yaml + resource test"
	assert.Equal(t, []chiv1.OperatorConfigurationValue{{Key: "watch.namespaces.include", Value: value, Source: source}}, status.Values)
	assert.Contains(t, o.shownConfiguration(t), source+"   "+value)
	assert.Contains(t, o.log(t.Context(), value), source)
	assert.NotContains(t, status.Namespaces, b)

	unnamed := scenarioIn(t, newNamespace(t, "unnamed"), o).dormant()
	o.setConfiguration(t, `watch: {namespaces: {include: [".*"]}}`)
	unnamed.managedBy(o)
	in[b].managedBy(o)
	kubectl(t, "-n", o.namespace, "delete", "chopconf/test")
	unnamed.managedBy(nil)
}
