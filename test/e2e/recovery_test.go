//go:build e2e

package e2e

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hearth-operator/hearth/internal/plan"
)

// strand moves a host's pod to a node that has no kubelet, where it can never finish terminating.
func (i *installation) strand(place string) {
	i.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "dead-" + i.namespace}, Spec: corev1.NodeSpec{Unschedulable: true}}
	require.NoError(i, kube.Create(i.Context(), node))
	i.Cleanup(func() { require.NoError(i, kube.Delete(context.WithoutCancel(i.Context()), node)) })
	pin := func(name string) {
		i.kubectl("patch", "statefulset", i.host(place), "-p", `{"spec":{"template":{"spec":{"nodeName":`+name+`}}}}`)
	}
	pin(`"` + node.Name + `"`)
	i.kubectl("delete", "pod", i.host(place)+"-0", "--wait=false")
	i.eventually(func(c *assert.CollectT) { assert.Equal(c, node.Name, i.pod(c, place).Spec.NodeName) })
	pin("null")
	i.kubectl("delete", "pod", i.host(place)+"-0", "--wait=false", "--grace-period=1")
	i.waitsFor("PodTerminating")
}

func TestLostVolumesAreRebuiltFromAPeer(t *testing.T) {
	s := newScenario(t)
	keeper := s.keeper(shape{})
	// Old servers never look a peer up again, so each host gets an address that outlives its pod.
	db := s.clickHouse(shape{replicas: 2, more: `spec:
  configuration: {zookeeper: {keeper: {name: keeper}}}
  defaults: {templates: {replicaServiceTemplate: fixed}}
  templates: {serviceTemplates: [{name: fixed, spec: {type: ClusterIP, publishNotReadyAddresses: true,
    ports: [{name: tcp, port: 9000}, {name: interserver, port: 9009}]}}]}`}).ready()
	db.everywhere(replicatedTable)
	rows := db.replicates("events")

	// While its peer sends no parts, the empty replica takes no clients.
	db.sql("0-1", "SYSTEM STOP REPLICATED SENDS")
	claim := db.dataClaim(t, "0-0")
	s.kubectl("delete", "--wait=false", "pvc/"+claim.Name, "pod/"+db.host("0-0")+"-0")
	assert.Equal(t, db.host("0-0"), db.waitsFor("CatchingUp").Host)
	s.eventually(func(c *assert.CollectT) {
		assert.Equal(c, []string{db.pod(c, "0-1").Status.PodIP}, s.endpoints(c, "clickhouse-db"))
	})
	db.sql("0-1", "SYSTEM RESTART REPLICA default.events") // On old servers, START does not undo the STOP.
	db.admittedWithout("0-0", claim.UID)
	assert.Equal(t, rows, db.checksum(t, "0-0", "events"))
	rows = db.ready().replicates("events")

	// The same claim, without the tables.
	s.kubectl("exec", db.host("0-1")+"-0", "--", "sh", "-c", "cd /var/lib/clickhouse && rm -rf */metadata/default/* */data/default/* metadata/default/*")
	s.kubectl("delete", "pod", db.host("0-1")+"-0")
	s.toldOf("HostRebuilt: " + db.host("0-1"))
	assert.Equal(t, rows, db.ready().checksum(t, "0-1", "events"))

	// On request, but not at the cost of rows.
	db.sql("0-1", plainTable)
	db.addRows("0-1", "plain")
	claim = db.dataClaim(t, "0-1")
	_, err := s.mend("replace-host", db.host("0-1"))
	assert.ErrorContains(t, err, "1000 rows that no other replica is known to have, in default.plain")
	assert.NotContains(t, s.kubectl("get", "chi/db", "-o", "jsonpath={.metadata.annotations}"), plan.ReplaceHost)
	assert.Equal(t, claim.UID, db.ready().dataClaim(t, "0-1").UID)
	db.sql("0-1", "DROP TABLE plain")
	_, err = s.mend("replace-host", db.host("0-1"))
	require.NoError(t, err)
	assert.NotEqual(t, claim.UID, db.dataClaim(t, "0-1").UID)
	assert.Equal(t, rows, db.checksum(t, "0-1", "events"))

	// A dead node, and a new storage class on the way.
	db.ready().strand("0-0")
	_, err = s.mend("replace-host", db.host("0-1"))
	assert.ErrorContains(t, err, "no healthy")
	db.edit(claimTemplates(claimTemplate("data", "lab-fixed", "1Gi")))
	_, err = s.mend("replace-host", db.host("0-0"))
	require.NoError(t, err)
	s.toldOf("PodForced")
	assert.Equal(t, "lab-fixed", *db.dataClaim(t, "0-0").Spec.StorageClassName)
	assert.Equal(t, rows, db.checksum(t, "0-0", "events"))
	db.ready().replicates("events")
	assert.Len(t, keeper.znodes("0-0", "/clickhouse/tables/0/events/replicas"), 2)
}

func TestHostsWithoutAPeerOrAVolume(t *testing.T) {
	s := newScenario(t)
	s.keeper(shape{})
	alone := s.clickHouse(shape{name: "alone"})
	diskless := s.clickHouse(shape{replicas: 2, more: `spec:
  defaults: {templates: {dataVolumeClaimTemplate: ""}}
  configuration: {zookeeper: {keeper: {name: keeper}}}`})

	_, err := alone.ready().mend("replace-host", alone.host("0-0"))
	assert.ErrorContains(t, err, "no healthy")
	alone.loseVolume("0-0")
	alone.ready().warnsOf("came back on an empty volume and had no replica, so its data is lost")
	alone.edit("spec: {taskID: restored}")
	s.eventually(func(c *assert.CollectT) { assert.Empty(c, alone.status(c).Warnings) })

	diskless.ready().everywhere(replicatedTable)
	rows := diskless.replicates("events")
	_, err = s.mend("replace-host", diskless.host("0-0"))
	assert.ErrorContains(t, err, "no volume claim")
	s.kubectl("delete", "pod", diskless.host("0-0")+"-0")
	s.toldOf("HostRebuilt: " + diskless.host("0-0"))
	assert.Equal(t, rows, diskless.checksum(t, "0-0", "events"))
}

func TestLostKeeperMetadataIsRestored(t *testing.T) {
	s := newScenario(t)
	keeper := s.keeper(shape{})
	db := s.clickHouse(shape{replicas: 2, more: "spec: {configuration: {zookeeper: {root: /db, keeper: {name: keeper}}}}"}).ready()
	db.everywhere(replicatedTable)
	rows := db.replicates("events")
	starts := db.starts()
	_, err := s.mend("restore-replicas", "db")
	assert.ErrorContains(t, err, "nothing to restore")

	// One read-only replica leaves the clients to the other.
	keeper.deleteZnodes("/db/clickhouse/tables/0/events/replicas/" + db.host("0-1"))
	s.kubectl("delete", "pod", keeper.host("0-0")+"-0") // The servers notice with their next session.
	assert.Equal(t, db.host("0-1"), db.waitsFor("KeeperMetadataLost").Host)
	s.eventually(func(c *assert.CollectT) {
		assert.Equal(c, []string{db.pod(c, "0-0").Status.PodIP}, s.endpoints(c, "clickhouse-db"))
	})
	_, err = s.mend("restore-replicas", "db")
	require.NoError(t, err)
	assert.Equal(t, rows, db.ready().checksum(t, "0-1", "events"))

	// Keeper loses everything, the root too, while only the second replica has the newest rows.
	db.sql("0-0", "SYSTEM STOP FETCHES")
	rows = db.addRows("0-1", "events")
	keeper.loseVolume("0-0")
	keeper.warnsOf("hearth restore-replicas")
	s.eventually(func(c *assert.CollectT) {
		waits := db.status(c).Waits
		require.Len(c, waits, 2)
		for _, wait := range waits {
			assert.Contains(c, wait.Message, "Keeper has lost the entries of table default.events; run: hearth restore-replicas db")
		}
		assert.Len(c, s.endpoints(c, "clickhouse-db"), 2)
	})
	_, err = s.mend("restore-replicas", "db")
	require.NoError(t, err)
	db.ready().allAnswer("SELECT count(), sum(cityHash64(id)) FROM events", rows)
	db.replicates("events")
	assert.Equal(t, starts, db.starts())
}
