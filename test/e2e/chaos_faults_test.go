//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/model"
)

// The sizes to which a soak returns. Edits add one host to a shard, or one member, and take it away.
const soakReplicas, soakMembers = 2, 3

const unknownSetting = "no_such_setting"

// disturbance is something that happens during a soak. It returns its particulars.
type disturbance struct {
	name   string
	weight int
	happen func(*soak) string
}

var (
	quickDisturbances = []disturbance{
		{"reloadable edit", 3, (*soak).editUser},
		{"restarting edit", 2, (*soak).editSetting},
		{"pod kill", 5, (*soak).killPod},
		{"partition", 2, (*soak).partition},
		{"dropped API connections", 1, func(s *soak) string { s.process.proxy.CloseClientConnections(); return "" }},
	}
	everydayDisturbances = slices.Concat(quickDisturbances, []disturbance{
		{"Keeper edit", 1, (*soak).editKeeper},
		{"unworkable edit", 1, (*soak).editBadly},
		{"scaling", 2, func(s *soak) string { return s.resize(s.db, s.shards, soakReplicas) }},
		{"Keeper scaling", 1, func(s *soak) string { return s.resize(s.quorum, 1, soakMembers) }},
		{"volume loss", 2, (*soak).loseVolume},
		{"healing", 3, (*soak).heal},
	})
	operatorKill = disturbance{"operator kill", 4, func(s *soak) string { s.process.kill(); return "" }}
	// apiRestart may cost the operator its Lease, and so ends a process too.
	apiRestart = disturbance{"API server restart", 1, func(s *soak) string { s.lab("restart-api"); return "" }}
)

func (s *soak) lab(args ...string) {
	s.Helper()
	_, err := run(s.Context(), "", labCommand, args...)
	require.NoError(s, err)
}

func (s *soak) editUser() string {
	s.rowLimit++
	s.db.edit(fmt.Sprintf("spec: {configuration: {profiles: {quorum/max_rows_to_read: %d}}}", s.rowLimit))
	return ""
}

func (s *soak) editSetting() string {
	s.brokenParts++
	s.referee.locked(func() { s.referee.asked[model.ClickHouse]++ })
	s.db.edit(fmt.Sprintf("spec: {configuration: {settings: {merge_tree/max_suspicious_broken_parts: %d}}}", s.brokenParts))
	return ""
}

func (s *soak) editKeeper() string {
	var edits int
	s.referee.locked(func() {
		s.referee.asked[model.Keeper]++
		edits = s.referee.asked[model.Keeper]
	})
	s.quorum.edit(fmt.Sprintf("spec: {configuration: {settings: {keeper_server/coordination_settings/snapshot_distance: %d}}}", 5000+edits))
	return ""
}

// editBadly adds a setting with which no server starts. It stays until the next healing.
func (s *soak) editBadly() string {
	s.db.edit("spec: {configuration: {profiles: {default/" + unknownSetting + ": 1}}}")
	return ""
}

func (s *soak) resize(i *installation, shards, usual int) string {
	s.grown[i.kind] = !s.grown[i.kind]
	replicas := usual + 1
	if !s.grown[i.kind] {
		replicas = usual
		s.referee.locked(func() {
			for shard := range shards {
				s.referee.dismissed[i.host(fmt.Sprint(shard, "-", usual))] = true
			}
		})
	}
	i.edit(layout(shards, replicas))
	return fmt.Sprint("to ", replicas)
}

// anyHost picks among the hosts that are always in the spec.
func (s *soak) anyHost() (*installation, string) {
	n := s.dice.IntN(s.shards*soakReplicas + soakMembers)
	if n < soakMembers {
		return s.quorum, fmt.Sprint("0-", n)
	}
	n -= soakMembers
	return s.db, fmt.Sprint(n/soakReplicas, "-", n%soakReplicas)
}

func (s *soak) hostPods() []corev1.Pod {
	var pods corev1.PodList
	s.list(s, &pods)
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Labels[model.PreflightLabel] != "" })
}

// killPod gives a server a second to stop, or its usual time. With none, two might share a volume.
func (s *soak) killPod() string {
	pods, choice, grace := s.hostPods(), s.dice.Float64(), []int64{1, 30}[s.dice.IntN(2)]
	pod := &pods[int(choice*float64(len(pods)))]
	require.NoError(s, client.IgnoreNotFound(kube.Delete(s.Context(), pod, client.GracePeriodSeconds(grace))))
	return pod.Name
}

// loseVolume first waits until the last loss is made good, since a quorum of two survives only one.
func (s *soak) loseVolume() string {
	i, place := s.anyHost()
	s.recover()
	claim := i.dataClaim(s, place)
	s.lost = &lostVolume{i, place, claim.UID}
	s.kubectl("delete", "--wait=false", "--ignore-not-found", "pvc/"+claim.Name, "pod/"+i.host(place)+"-0")
	return i.host(place)
}

type lostVolume struct {
	owner *installation
	place string
	claim types.UID
}

// partition cuts one pod off from all others, or from those of one kind. The operator still reaches it.
func (s *soak) partition() string {
	i, place := s.anyHost()
	from := []string{"ch", "chi", "chk"}[s.dice.IntN(3)]
	var own string
	var others []string
	for _, pod := range s.hostPods() {
		if pod.Name == i.host(place)+"-0" {
			own = pod.Status.PodIP
		} else if strings.HasPrefix(pod.Name, from) && pod.Status.PodIP != "" {
			others = append(others, pod.Status.PodIP)
		}
	}
	if own == "" || len(others) == 0 {
		return "of nothing"
	}
	s.lab(append([]string{"partition", own}, others...)...)
	return fmt.Sprintf("of %s from %s*", i.host(place), from)
}

// heal ends what Hearth cannot: partitions, and a spec that cannot work.
func (s *soak) heal() string {
	s.lab("heal")
	s.db.edit("spec: {configuration: {profiles: {default/" + unknownSetting + ": null}}}")
	return ""
}

// recover heals, and waits until both installations are ready and take writes.
func (s *soak) recover() {
	s.Helper()
	s.heal()
	if s.lost != nil {
		s.lost.owner.admittedWithout(s.lost.place, s.lost.claim)
	}
	s.allServe()
	if s.lost != nil && s.lost.owner == s.db {
		s.settleQuorum(s.lost.place)
	}
	s.lost = nil
	for _, clients := range s.clients {
		clients.await(1)
	}
	s.allServe()
}

func (s *soak) allServe() {
	s.Helper()
	s.quorum.ready()
	s.db.ready()
	s.eventually(func(c *assert.CollectT) {
		for _, pod := range s.hostPods() {
			assert.True(c, podIsUp(&pod), "%s is up", pod.Name)
		}
	})
}

// settleQuorum works around 18.16. A rebuilt replica that copies a part whose quorum is pending does
// not count itself until its table restarts, and until then the shard refuses every quorum insert.
func (s *soak) settleQuorum(place string) {
	s.Helper()
	shard, _, _ := strings.Cut(place, "-")
	pending := "SELECT value FROM system.zookeeper WHERE path = '/clickhouse/tables/" + shard + "/events/quorum' AND name = 'status'"
	s.eventually(func(c *assert.CollectT) {
		before := s.db.sqlFor(c, place, pending)
		if before == "" {
			return
		}
		require.Equal(c, "0", s.db.sqlFor(c, place, "SELECT count() FROM system.replication_queue WHERE type = 'GET_PART'"))
		if s.db.sqlFor(c, place, pending) == before {
			s.db.sqlFor(c, place, "SYSTEM RESTART REPLICA default.events")
			s.Logf("restarted the table on %s for a pending quorum", place)
		}
	})
}
