//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
)

func TestReplicatedClusterFromOneManifest(t *testing.T) {
	s := newScenario(t)
	db := s.clickHouse(shape{shards: 2, replicas: 2, more: usingKeeper})
	assert.Contains(t, db.waitsFor("AwaitingKeeper").Message, "keeper")
	s.keeper(shape{replicas: 3})
	s.kubectl("wait", "--for=condition=Ready", "--timeout=3m", "chk/keeper", "chi/db")

	// Ready means that every host answers now, with no retry.
	db.everywhere(replicatedTable)
	db.sql("0-0", "INSERT INTO events SELECT number FROM numbers(1000)")
	db.sql("0-1", "SYSTEM SYNC REPLICA default.events")
	assert.Equal(t, "1000\t499500", db.sql("0-1", "SELECT count(), sum(id) FROM events"))
	assert.Equal(t, "1000", db.sql("1-1", "SELECT count() FROM cluster('main', default, events)"))
	assert.Equal(t, "1\nchi-db-main-1-0", db.sql("1-0", "SELECT substitution FROM system.macros WHERE macro IN ('shard', 'replica') ORDER BY macro DESC"))

	status := db.status(t)
	assert.Equal(t, chiv1.StatusCompleted, status.Status)
	assert.Equal(t, []int{1, 2, 4, 4, 4}, []int{status.Clusters, status.Shards, status.Hosts, status.HostsAdded, status.HostsCompleted})
	assert.Equal(t, "clickhouse-db."+s.namespace+".svc.cluster.local", status.Endpoint)
	assert.Equal(t, "chi-db-main-1-1-0", status.Pods[3])
	assert.Regexp(t, `NAME +CLUSTERS +HOSTS +STATUS +HOSTS-COMPLETED +AGE +SUSPEND.*\ndb +1 +4 +Completed +4`, s.kubectl("get", "chi"))
	s.eventually(func(c *assert.CollectT) {
		assert.Len(c, s.endpoints(c, "clickhouse-db"), 4)
		assert.Subset(c, s.events(), []string{
			"HostCreating: Creating chi-db-main-0-0", "HostAdded: chi-db-main-1-1 is in service",
			"ReconcileCompleted: Generation 1: every host serves what the spec describes",
		})
	})
	for _, name := range []string{"chi-db-main-0", "chi-db-main-1"} {
		budget := &policyv1.PodDisruptionBudget{}
		s.get(t, name, budget)
		assert.Equal(t, 1, budget.Spec.MinAvailable.IntValue())
	}
	db.startedTimes(1)
	assert.Empty(t, s.history.crashes())
}

func TestOrdinaryInstallationOnTheNewEngine(t *testing.T) {
	db := newScenario(t).clickHouse(shape{image: newImage, shards: 2}).ready()
	db.everywhere(plainTable)
	db.everywhere("INSERT INTO plain SELECT number FROM numbers(10)")
	db.sql("0-0", "CREATE TABLE everything AS plain ENGINE = Distributed(main, default, plain)")
	assert.Equal(t, "20", db.sql("0-0", "SELECT count() FROM everything"))
	assert.Equal(t, db.sql("0-0", "SELECT version()"), db.status(t).HostStates[0].Version)
}

func TestEditedAndDeletedChildrenArePutRight(t *testing.T) {
	s := newScenario(t)
	db := s.clickHouse(shape{replicas: 2}).ready()
	db.everywhere(plainTable)
	db.everywhere("INSERT INTO plain VALUES (1)")
	var secrets corev1.SecretList
	s.list(t, &secrets, client.HasLabels{"hearth-operator.github.io/config"})
	require.Len(t, secrets.Items, 5)

	s.kubectl("delete", "service/chi-db-main-0-1", "pdb/chi-db-main-0", "secret/"+secrets.Items[0].Name)
	s.kubectl("patch", "service/clickhouse-db", "--type=merge", "-p", `{"spec":{"selector":{"stray":"yes"}}}`)
	s.kubectl("patch", "secret/"+secrets.Items[2].Name, "-p", `{"stringData":{"chop-generated-macros.xml":"<yandex/>","stray.xml":"<"}}`)
	s.kubectl("set", "image", "statefulset/chi-db-main-0-0", "clickhouse=nowhere/nothing:1")
	s.kubectl("delete", "statefulset/chi-db-main-0-1", "--cascade=orphan")
	s.kubectl("label", "pod/chi-db-main-0-0-0", "clickhouse.altinity.com/ready-")
	s.kubectl("label", "secret/chi-db-topology", "clickhouse.altinity.com/app-")

	s.eventually(func(c *assert.CollectT) {
		set := &appsv1.StatefulSet{}
		s.get(c, "chi-db-main-0-1", set)
		s.get(c, "chi-db-main-0-0", set)
		assert.Equal(c, oldImage, set.Spec.Template.Spec.Containers[0].Image)
		s.get(c, "chi-db-main-0-1", &corev1.Service{})
		s.get(c, "chi-db-main-0", &policyv1.PodDisruptionBudget{})
		assert.Len(c, s.endpoints(c, "clickhouse-db"), 2)
		for _, before := range secrets.Items {
			now := &corev1.Secret{}
			s.get(c, before.Name, now)
			assert.Equal(c, before.Data, now.Data)
			assert.Equal(c, before.Labels, now.Labels)
		}
	})
	db.ready().startedTimes(1)

	s.kubectl("delete", "statefulset/chi-db-main-0-0", "--cascade=foreground")
	s.eventually(func(c *assert.CollectT) { assert.Equal(c, "1", db.sqlFor(c, "0-0", "SELECT count() FROM plain")) })
	assert.Equal(t, map[string]int{"0-0": 2, "0-1": 1}, db.ready().starts())
}

// writesSince returns the writes to a namespace since a time. An annotation that must reach the
// installation's Service shows that a whole pass has run, and its own writes are left out.
func (i *installation) writesSince(since time.Time) []string {
	i.Helper()
	probe := time.Now()
	i.edit("metadata: {annotations: {probe: " + probe.Format("t150405.000") + "}}")
	i.eventually(func(c *assert.CollectT) {
		service := &corev1.Service{}
		i.get(c, i.host("0-0"), service)
		assert.Equal(c, probe.Format("t150405.000"), service.Annotations["probe"])
	})
	var writes []string
	for _, r := range i.operator.requests(i.T, since) {
		if r.writes() && r.ObjectRef.Namespace == i.namespace && r.RequestReceivedTimestamp.Before(probe) {
			writes = append(writes, r.Verb+" "+r.RequestURI)
		}
	}
	return writes
}

func TestConvergedInstallationCausesNoWrites(t *testing.T) {
	s := newPrivateScenario(t)
	keeper := s.keeper(shape{}).ready()
	db := s.clickHouse(shape{replicas: 2, more: usingKeeper})
	db.edit(db.running(oldImage, "resources: {requests: {cpu: 0.01}}", "ports: [{name: client, containerPort: 9000}]"))
	starts := db.ready().starts()

	// Another controller's additions are neither undone nor a reason to restart.
	s.kubectl("patch", "statefulset/chi-db-main-0-0", "-p", `{"metadata":{"labels":{"theirs":"1"}},"spec":{"template":{
		"metadata":{"annotations":{"theirs":"1"}},"spec":{"containers":[{"name":"clickhouse","env":[{"name":"THEIRS","value":"1"}]}]}}}}`)
	s.operator.scale(t, 0)
	since, before := time.Now(), db.status(t).CHOpIP
	s.operator.scale(t, 1)
	s.eventually(func(c *assert.CollectT) {
		assert.NotEqual(c, before, db.status(c).CHOpIP)
		assert.NotEqual(c, before, keeper.status(c).CHOpIP)
	})
	writes := db.writesSince(since)
	assert.Len(t, writes, 2, "one status update each, for the operator's new address")
	assert.Empty(t, slices.DeleteFunc(writes, func(write string) bool { return strings.Contains(write, "/status") }))
	assert.Contains(t, s.kubectl("get", "statefulset/chi-db-main-0-0", "-o", "yaml"), "THEIRS")
	assert.Empty(t, s.history.crashes())
	assert.Equal(t, starts, db.ready().starts())
}

func TestDeletionFollowsTheReclaimPolicy(t *testing.T) {
	s := newScenario(t)
	policy := func(value string) string {
		return "spec: {defaults: {storageManagement: {reclaimPolicy: " + value + "}}}"
	}
	all := []*installation{
		s.clickHouse(shape{name: "gone"}), s.clickHouse(shape{name: "kept", more: policy("Retain")}),
		s.clickHouse(shape{name: "orphan"}), s.keeper(shape{name: "kept"}), s.keeper(shape{name: "gone", more: policy("Delete")}),
	}
	s.clickHouse(shape{name: "broken", image: "nowhere/nothing:1"}).waitsFor("HostFailing")
	for _, i := range all {
		i.ready()
	}
	s.kubectl("delete", "chi/orphan", "--cascade=orphan", "--timeout=2m")
	s.kubectl("delete", "chi,chk", "--all", "--timeout=2m")

	s.eventually(func(c *assert.CollectT) {
		left := strings.Fields(s.kubectl("get", "statefulsets,pods,services,secrets,pdb,pvc", "-o", "name"))
		assert.Subset(c, left, []string{"pod/chi-orphan-main-0-0-0", "persistentvolumeclaim/data-chi-orphan-main-0-0-0"})
		left = slices.DeleteFunc(left, func(name string) bool { return strings.Contains(name, "orphan") })
		assert.ElementsMatch(c, []string{"persistentvolumeclaim/data-chi-kept-main-0-0-0", "persistentvolumeclaim/data-chk-kept-main-0-0-0"}, left)
	})
}
