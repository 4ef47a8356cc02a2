//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/controller"
)

// identity is how status names an operator; empty for none.
func (o *operator) identity() string {
	if o == nil {
		return ""
	}
	return o.namespace + "/" + o.name
}

// dormant creates a CHI that has every child but pods, which is all that most tests of scope need.
func (s *scenario) dormant() *installation {
	return s.clickHouse(shape{more: "spec: {stop: yes}"})
}

// claim returns the operator that status names, whichever generation that describes.
func (i *installation) claim(t require.TestingT) string {
	object := i.object()
	i.get(t, i.name, object)
	return controller.StatusOf(object).Operator
}

// managedBy waits until status names an operator, or none.
func (i *installation) managedBy(o *operator) {
	i.Helper()
	i.eventually(func(c *assert.CollectT) { assert.Equal(c, o.identity(), i.claim(c), "in %s", i.namespace) })
}

// namespacesOf returns where requests for objects went; the empty name stands for the whole cluster.
func namespacesOf(requests []request) []string {
	var namespaces []string
	for _, r := range requests {
		if r.ObjectRef.Resource != "" {
			namespaces = append(namespaces, r.ObjectRef.Namespace)
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

// writesBy returns an operator's writes to the scenario's namespace, in the order of their arrival.
func (s *scenario) writesBy(o *operator, since time.Time) []request {
	writes := slices.DeleteFunc(o.requests(s.T, since), func(r request) bool { return !r.writes() || r.ObjectRef.Namespace != s.namespace })
	slices.SortStableFunc(writes, func(a, b request) int { return a.RequestReceivedTimestamp.Compare(b.RequestReceivedTimestamp) })
	return writes
}

func TestScopeGrowsAndShrinksWithoutARestart(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	process := o.soleProcess(t)
	s := scenarioIn(t, newNamespace(t, "added"), o)
	db := s.clickHouse(shape{})

	changed := time.Now()
	o.setConfiguration(t, "watch: {namespaces: {include: [%s]}}", s.namespace)
	db.ready()
	delay := s.writesBy(o, changed)[0].RequestReceivedTimestamp.Sub(changed)
	t.Logf("the installation was picked up after %s", delay)
	assert.Less(t, delay, 5*time.Second)

	o.setConfiguration(t, `watch: {namespaces: {include: [%s, "%s-.*"]}}`, s.namespace, o.name)
	o.configurationIs(t, chiv1.ConfigurationInForce)
	later := scenarioIn(t, newNamespace(t, o.name), o).dormant()
	later.managedBy(o)

	changed = time.Now()
	kubectl(t, "-n", o.namespace, "delete", "chopconf/test")
	db.managedBy(nil)
	later.managedBy(nil)
	assert.Empty(t, s.kubectl("get", "chi/db", "-o", "jsonpath={.metadata.finalizers}"))
	assert.Regexp(t, "WARN.*left the scope.*chi/db", o.log(t.Context(), s.namespace))
	assert.Contains(t, kubectl(t, "-n", o.namespace, "get", "events", "--field-selector", "reason=NamespaceReleased"), s.namespace)

	// Another operator takes it as it is, and the first stays away.
	s.kubectl("delete", "service/clickhouse-db")
	next := newOperator(t, "--watch", s.namespace)
	db.managedBy(next)
	s.eventually(func(c *assert.CollectT) { assert.Len(c, s.endpoints(c, "clickhouse-db"), 1) })
	db.ready().startedTimes(1)
	var last []string
	for _, r := range s.writesBy(o, changed) {
		last = append(last, r.Verb+" "+r.ObjectRef.Name+"/"+r.ObjectRef.Subresource)
	}
	assert.Equal(t, []string{"patch db/", "patch db/status"}, last)
	assert.Equal(t, process.UID, o.soleProcess(t).UID)
}

func TestTwoOperatorsKeepToTheirOwnNamespaces(t *testing.T) {
	t.Parallel()
	var all []*installation
	lists := map[*operator][]string{}
	for _, letters := range []string{"abc", "df"} {
		var list []string
		for _, letter := range letters {
			list = append(list, newNamespace(t, string(letter)))
		}
		o := newOperator(t, "--watch", strings.Join(list, ","))
		lists[o] = list
		for _, namespace := range list {
			s := scenarioIn(t, namespace, o)
			all = append(all, s.dormant(), s.keeper(shape{more: fmt.Sprintf("spec: {stop: %t}", namespace[0] != 'd')}))
		}
	}
	for _, i := range all {
		set := &appsv1.StatefulSet{}
		i.eventually(func(c *assert.CollectT) { i.get(c, i.host("0-0"), set) })
		require.NoError(t, kube.Patch(t.Context(), set, mergePatch(t, "spec: {revisionHistoryLimit: 1}")))
		service := &corev1.Service{}
		i.eventually(func(c *assert.CollectT) { i.get(c, i.host("0-0"), service) })
		require.NoError(t, kube.Delete(t.Context(), service))
	}
	for _, i := range all {
		i.eventually(func(c *assert.CollectT) {
			set := &appsv1.StatefulSet{}
			i.get(c, i.host("0-0"), set)
			assert.EqualValues(c, 10, *set.Spec.RevisionHistoryLimit)
			i.get(c, i.host("0-0"), &corev1.Service{})
			assert.Equal(c, chiv1.StatusCompleted, i.status(c).Status)
		})
		assert.Equal(t, i.operator.soleProcess(t).Status.PodIP, i.status(t).CHOpIP)
	}
	for o, list := range lists {
		assert.ElementsMatch(t, append(list, o.namespace), namespacesOf(o.requests(t, time.Time{})), "where %s read or wrote", o.name)
	}
}

func TestOverlappingOperatorsHandOver(t *testing.T) {
	s := newScenario(t)
	db := s.clickHouse(shape{}).ready()
	second := newOperator(t, "--watch", s.namespace)
	annotation := controller.HandOverAnnotation + "=" + second.identity()
	s.eventually(func(c *assert.CollectT) {
		assert.Regexp(c, "ManagedElsewhere: .*"+annotation, strings.Join(s.events(), "\n"))
	})
	repaired := func() {
		s.kubectl("delete", "service/clickhouse-db")
		s.eventually(func(c *assert.CollectT) { s.get(c, "clickhouse-db", &corev1.Service{}) })
	}
	repaired()
	assert.Len(t, s.writesBy(second, time.Time{}), 1, "only the event")

	s.kubectl("annotate", "chi/db", annotation)
	db.managedBy(second)
	s.eventually(func(c *assert.CollectT) {
		assert.Contains(c, strings.Join(s.events(), "\n"), "leaves this installation to "+second.identity())
	})
	since := time.Now()
	// The claim in status is enough from here on.
	s.kubectl("annotate", "chi/db", controller.HandOverAnnotation+"-")
	repaired()
	db.ready().startedTimes(1)
	assert.Equal(t, second.soleProcess(t).Status.PodIP, db.status(t).CHOpIP)
	assert.Empty(t, s.writesBy(s.operator, since))
}

func TestStandbyFinishesTheLeadersRollout(t *testing.T) {
	s := newPrivateScenario(t, "--replicas", "2")
	db := s.clickHouse(shape{replicas: 2}).ready()
	leader := func(t require.TestingT) *corev1.Pod {
		lease, pod := &coordinationv1.Lease{}, &corev1.Pod{}
		require.NoError(t, kube.Get(s.Context(), client.ObjectKey{Namespace: s.operator.namespace, Name: s.operator.name}, lease))
		require.NoError(t, kube.Get(s.Context(), client.ObjectKey{Namespace: s.operator.namespace, Name: *lease.Spec.HolderIdentity}, pod))
		return pod
	}
	// The finalizer keeps the rollout in its middle until the leader is gone.
	canary := db.pod(t, "0-0")
	require.NoError(t, kube.Patch(t.Context(), canary, mergePatch(t, "metadata: {finalizers: [example.com/hold]}")))
	db.edit("spec: {configuration: {settings: {max_connections: 500}}}")
	s.eventually(func(c *assert.CollectT) { assert.NotNil(c, db.pod(c, "0-0").DeletionTimestamp) })

	first := leader(t)
	require.NoError(t, kube.Delete(t.Context(), first, client.GracePeriodSeconds(0)))
	s.eventually(func(c *assert.CollectT) {
		assert.NotEqual(c, first.UID, leader(c).UID)
		assert.Equal(c, leader(c).Status.PodIP, db.status(c).CHOpIP)
	})
	require.NoError(t, kube.Patch(t.Context(), canary, mergePatch(t, "metadata: {finalizers: null}")))
	db.ready().startedTimes(2)
	assert.Equal(t, 1, db.fewestUp("0-0", "0-1"))
}

func TestRolesAloneSufficeAndMayComeLate(t *testing.T) {
	t.Parallel()
	a, b := newNamespace(t, "roles"), newNamespace(t, "roles")
	o := newOperator(t, "--watch", a+","+b, "--namespaced")
	o.scale(t, 0)
	grants := map[string]string{}
	for _, namespace := range []string{o.namespace, a, b} {
		grants[namespace] = kubectl(t, "-n", namespace, "get", "rolebindings", "-o", "yaml")
		kubectl(t, "-n", namespace, "delete", "rolebindings", "--all")
	}
	grant := func(namespace string) {
		_, err := run(t.Context(), grants[namespace], "kubectl", "create", "-f", "-")
		require.NoError(t, err)
	}
	started := time.Now()
	kubectl(t, "-n", o.namespace, "scale", "deployment/"+o.name, "--replicas=1")
	in := map[string][]*installation{}
	for _, namespace := range []string{a, b} {
		s := scenarioIn(t, namespace, o)
		in[namespace] = []*installation{s.keeper(shape{}), s.clickHouse(shape{more: usingKeeper})}
	}
	// A minute outlasts the liveness probe's patience.
	require.Eventually(t, func() bool { return len(o.requests(t, started.Add(time.Minute))) > 0 }, patience, 5*time.Second, "it keeps trying")
	assert.Contains(t, o.log(t.Context(), ""), "forbidden")

	grant(o.namespace)
	grant(a)
	for _, i := range in[a] {
		i.ready()
	}
	assert.Regexp(t, b+": RBAC forbids", o.shownConfiguration(t))
	grant(b)
	for _, i := range in[b] {
		i.ready()
	}
	for _, namespace := range []string{a, b} {
		in[namespace][1].everywhere(replicatedTable)
	}
	in[a][1].kubectl("delete", "chi/db", "--timeout=2m")
	o.soleProcess(t)
	assert.NotContains(t, o.shownConfiguration(t), "forbids")
	assert.ElementsMatch(t, []string{o.namespace, a, b}, namespacesOf(o.requests(t, time.Time{})))
}
