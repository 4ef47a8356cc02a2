//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/render"
)

// raftSizes follows the Raft file, and returns the numbers of members that it has listed in turn.
func (i *installation) raftSizes() func() []int {
	// A watch from the newest version fails when the API server's cache is slow to reach it.
	watcher, err := kube.Watch(i.Context(), &corev1.SecretList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}},
		client.InNamespace(i.namespace), client.MatchingFields{"metadata.name": "chk-" + i.name + "-topology"})
	require.NoError(i, err)
	i.Cleanup(watcher.Stop)
	var mu sync.Mutex
	var sizes []int
	go func() {
		for event := range watcher.ResultChan() {
			if secret, ok := event.Object.(*corev1.Secret); ok {
				mu.Lock()
				sizes = slices.Compact(append(sizes, strings.Count(string(secret.Data[render.RaftFile]), "<server>")))
				mu.Unlock()
			}
		}
	}()
	return func() []int {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(sizes)
	}
}

// keeperLeader asserts that all members are in sync, and returns the name of the one that leads.
func (i *installation) keeperLeader() (leader string) {
	i.Helper()
	i.eventually(func(c *assert.CollectT) {
		var leaders []string
		for _, member := range i.status(c).HostStates {
			assert.True(c, member.Synced, member.Name)
			if member.Role != "follower" {
				leaders = append(leaders, member.Name)
			}
		}
		require.Len(c, leaders, 1)
		leader = leaders[0]
	})
	return leader
}

func TestKeeperGrowsAndShrinksUnderWrites(t *testing.T) {
	s := newScenario(t)
	keeper := s.keeper(shape{})
	db := s.clickHouse(shape{replicas: 2, more: usingKeeper}).ready()
	db.everywhere(replicatedTable)
	writer, sizes := keeper.writeZnodes(), keeper.raftSizes()
	starts, crashes := db.starts(), s.history.crashes()

	for _, members := range []int{3, 5, 3, 1} {
		keeper.edit(layout(1, members))
		keeper.ready().keeperLeader()
		writer.lostNothing()
		db.replicates("events")
		s.eventually(func(c *assert.CollectT) {
			file := s.kubectl("exec", db.host("0-1")+"-0", "--", "cat", "/etc/clickhouse-server/conf.d/"+render.ZookeeperFile)
			assert.Equal(c, members, strings.Count(file, "<node>"))
		})
	}
	assert.Equal(t, []int{1, 2, 3, 4, 5, 4, 3, 2, 1}, sizes())
	keeper.startedTimes(1)
	assert.Equal(t, starts, db.ready().starts())
	assert.Equal(t, crashes, s.history.crashes())
}

func TestKeeperReconfiguresByRequestAndShunsStaleVolumes(t *testing.T) {
	s := newScenario(t)
	keeper := s.keeper(shape{more: `spec:
  defaults: {storageManagement: {reclaimPolicy: Retain}}
  configuration: {settings: {keeper_server/enable_reconfiguration: "true"}}`}).ready()
	writer, sizes := keeper.writeZnodes(), keeper.raftSizes()
	for _, members := range []int{3, 1} {
		keeper.edit(layout(1, members))
		keeper.ready().keeperLeader()
		writer.lostNothing()
	}

	keeper.edit(layout(1, 2))
	keeper.warnsOf("2 members survive no more failures than 1")
	stale := keeper.dataClaim(t, "0-1").Name
	assert.Contains(t, keeper.waitsFor("ChangeRefused").Message, "kubectl delete -n "+s.namespace+" pvc "+stale)
	assert.Equal(t, []int{1, 2, 3, 2, 1}, sizes())
	s.kubectl("delete", "pvc", stale, "--wait=false")
	keeper.ready().keeperLeader()
	writer.lostNothing()
	assert.Empty(t, s.history.crashes())
}

func TestKeeperKeepsItsQuorumThroughChanges(t *testing.T) {
	s := newScenario(t)
	keeper := s.keeper(shape{replicas: 3}).ready()
	writer, members := keeper.writeZnodes(), keeper.places()
	budget := &policyv1.PodDisruptionBudget{}
	s.get(t, "chk-keeper-main", budget)
	assert.Equal(t, 2, budget.Spec.MinAvailable.IntValue())

	// A setting needs a restart; a size does not, and a class cannot change in place.
	leader, claim := keeper.keeperLeader(), keeper.dataClaim(t, "0-1")
	keeper.edit("spec: {configuration: {settings: {keeper_server/coordination_settings/snapshot_distance: 5000}}}",
		claimTemplates(claimTemplate("data", "lab-fixed", "2Gi")))
	keeper.ready().startedTimes(2)
	restarts := slices.DeleteFunc(s.events(), func(event string) bool { return !strings.HasPrefix(event, "HostRestarting") })
	require.Len(t, restarts, 3)
	assert.Contains(t, restarts[2], leader)
	assert.NotEqual(t, leader, keeper.keeperLeader())
	assert.Equal(t, claim.UID, keeper.dataClaim(t, "0-1").UID)
	assert.Equal(t, "2Gi", keeper.dataClaim(t, "0-1").Status.Capacity.Storage().String())
	keeper.warnsOf("hearth replace-host " + keeper.host("0-1"))
	writer.lostNothing()

	_, err := s.mend("replace-host", keeper.host("0-1"))
	require.NoError(t, err)
	assert.Equal(t, "lab-fixed", *keeper.ready().dataClaim(t, "0-1").Spec.StorageClassName)
	writer.lostNothing()

	keeper.loseVolume("0-2")
	keeper.ready()
	writer.lostNothing()

	s.kubectl("delete", "statefulset", keeper.host("0-0"), "--wait=false")
	s.eventually(func(c *assert.CollectT) { assert.Equal(c, chiv1.StatusInProgress, keeper.status(c).Status) })
	keeper.ready().startedTimes(3)
	writer.lostNothing()
	assert.Equal(t, 2, keeper.fewestUp(members...))

	// The quota keeps the two members from coming back.
	s.kubectl("create", "quota", "pods", "--hard=pods=1")
	s.kubectl("wait", "quota/pods", "--for=jsonpath={.status.hard.pods}=1")
	s.eventually(func(c *assert.CollectT) { assert.NoError(c, keeper.evict(c, "0-1")) })
	assert.ErrorContains(t, keeper.evict(t, "0-2"), "disruption budget", "an eviction does not take the quorum")
	s.kubectl("delete", "pod", keeper.host("0-2")+"-0")
	s.eventually(func(c *assert.CollectT) {
		waits := keeper.status(c).Waits
		require.NotEmpty(c, waits)
		assert.Contains(c, waits[0].Reason+waits[0].Message, "NoQuorumno leader is known")
	})
	_, err = s.mend("replace-host", keeper.host("0-0"))
	assert.ErrorContains(t, err, "no healthy")
	s.kubectl("delete", "quota", "pods")
	keeper.ready()
	writer.lostNothing()
	assert.Empty(t, s.history.crashes())
}

func TestLoneKeeperPausesAndStops(t *testing.T) {
	s := newScenario(t)
	keeper := s.keeper(shape{}).ready()
	writer := keeper.writeZnodes()
	s.clickHouse(shape{more: fmt.Sprintf("spec: {configuration: {zookeeper: {root: /teams/db, nodes: [{host: %s}]}}}", keeper.host("0-0"))}).ready()
	assert.Equal(t, []string{"db"}, keeper.znodes("0-0", "/teams"))

	keeper.edit(keeper.running(keeperImage, "env: [{name: CHANGED, value: once}]"))
	assert.Contains(t, keeper.waitsFor("NoQuorum").Message, "writes pause while "+keeper.host("0-0")+" restarts")
	keeper.ready().startedTimes(2)
	s.toldOf("a Keeper of fewer than three members pauses meanwhile")
	writer.lostNothing()

	keeper.edit(`spec: {stop: "yes"}`)
	s.eventually(func(c *assert.CollectT) { assert.Equal(c, chiv1.StatusCompleted, keeper.status(c).Status) })
	assert.Empty(t, s.kubectl("get", "pods", "-l", keeper.kind.NameLabel(), "-o", "name"))
	keeper.edit("spec: {stop: null}")
	keeper.ready()
	writer.lostNothing()

	keeper.edit("spec: {configuration: {clusters: [{name: main}, {name: other}]}}")
	assert.Contains(t, keeper.waitsFor("InvalidSpec").Message, "is a second cluster")
	s.keeper(shape{name: "diskless", more: `spec: {stop: "yes", defaults: {templates: {dataVolumeClaimTemplate: ""}}}`}).
		warnsOf("has no data volume, so it forgets everything whenever its pod is replaced")
}
