package sim

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hearth-operator/hearth/internal/plan"
)

func grid(shards, replicas int) spec {
	return spec{Shards: shards, Replicas: replicas, boot: boot{Version: oldVersion}}
}

func keeperOf(members int) spec {
	s := grid(1, members)
	s.Keeper = true
	return s
}

// installed returns a ready installation in a world where nothing is late. If the test fails, it
// prints the trace.
func installed(t testing.TB, s spec) *world {
	w := newWorld(s, conditions{Traffic: true})
	w.settle()
	w.trace = &strings.Builder{}
	t.Cleanup(func() {
		if w.violation != nil || t.Failed() {
			t.Error(w.violation, "\n", w.trace)
		}
	})
	return w
}

func (w *world) node(shard, replica int) *node {
	return w.nodes[fmt.Sprintf("%s-c-%d-%d-0", w.inst.Prefix, shard, replica)]
}

func (w *world) evict(n *node) {
	_ = w.remove(n.pod, false)
}

// loadSlowly replaces a pod by one that takes long to start, and waits until that one is running.
func (w *world) loadSlowly(n *node) {
	w.slow[n.host] = true
	w.evict(n)
	w.wait(8 * time.Second)
}

func (w *world) cutOff(n *node) {
	w.cutUntil[n.host] = w.now.Add(time.Minute)
	w.wait(samplePeriod + 2*time.Second)
}

// backUp gives a server a backup that has run for some time, and needs another minute.
func (w *world) backUp(n *node, age time.Duration) {
	n.server.backup = query{w.now.Add(-age), w.now.Add(time.Minute)}
}

func (w *world) askForRestart() {
	w.edit(func(s *spec) { s.PodAnnotation++ })
}

func (w *world) upgrade() {
	w.edit(func(s *spec) { s.Version, s.NewSetting, s.NewProfile = newVersion, true, !s.Keeper })
}

func mistake(f flaw) func(*world) {
	return func(w *world) { w.edit(func(s *spec) { s.Flaw = f }) }
}

// refusals gives, for each safety rule, a situation in which it holds something back, and the
// invariant that fails without it.
var refusals = []struct {
	rule    plan.Reason
	spec    spec
	provoke func(*world)
	harm    invariant
}{
	{plan.Preflight, grid(1, 2), mistake(unknownSetting), caughtEarly},
	{plan.Canary, grid(3, 1), mistake(fatalWithData), oneHostAtMost},
	{plan.FailedHost, grid(3, 2), mistake(fatalInShard), stopsAtFailure},
	{plan.Concurrency, grid(2, 2), (*world).askForRestart, fewShards},
	{plan.LastReplica, grid(1, 2), func(w *world) {
		w.loadSlowly(w.node(0, 1))
		w.askForRestart()
	}, shardServes},
	{plan.HealthUnknown, grid(1, 1), func(w *world) {
		w.cutOff(w.node(0, 0))
		w.askForRestart()
	}, neverBlind},
	{plan.Loading, grid(1, 2), func(w *world) {
		w.loadSlowly(w.node(0, 0))
		w.askForRestart()
	}, loadsInPeace},
	{plan.Quorum, keeperOf(3), func(w *world) {
		w.loadSlowly(w.node(0, 2))
		w.askForRestart()
	}, keepsQuorum},
	{plan.LeaderLast, keeperOf(3), (*world).upgrade, leaderGoesLast},
	{plan.Membership, keeperOf(3), func(w *world) { w.edit(func(s *spec) { s.Replicas = 1 }) }, keepsQuorum},
	{plan.FrozenRevision, grid(1, 2), func(w *world) {
		w.edit(func(s *spec) { s.Version, s.NewSetting = newVersion, true })
		w.await(time.Minute, func() bool { return w.waitsFor(plan.Restarting) })
		w.wait(2 * time.Second)
		w.evict(w.node(0, 1))
	}, writtenTogether},
	{plan.DataLossRefused, grid(2, 1), func(w *world) {
		w.diskOf(w.node(1, 0)).plain |= w.nextInsert()
		w.edit(func(s *spec) { s.Shards = 1 })
	}, keepsData},
	{plan.BackupRunning, grid(1, 1), func(w *world) {
		w.backUp(w.node(0, 0), 0)
		w.askForRestart()
	}, backupFinishes},
	{plan.Draining, grid(1, 2), (*world).askForRestart, noFailedQuery},
}

func TestEachRuleRefusesAndNamesItself(t *testing.T) {
	t.Parallel()
	for _, c := range refusals {
		if c.rule == plan.FrozenRevision {
			continue // It holds back a file, not a host, and so is never waited for.
		}
		t.Run(string(c.rule), func(t *testing.T) {
			w := installed(t, c.spec)
			c.provoke(w)
			require.True(t, w.await(2*time.Minute, func() bool { return w.waitsFor(c.rule) }))
			w.finish()
		})
	}
}
