package sim

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/plan"
)

// These are guards that are no rule of their own, and races too rare for a few hundred random runs.

func (w *world) mustWaitFor(t *testing.T, reason plan.Reason) {
	t.Helper()
	require.True(t, w.await(2*time.Minute, func() bool { return w.waitsFor(reason) }), "status never names %s", reason)
}

func (w *world) podUIDs() (uids []types.UID) {
	for _, n := range w.hosts() {
		uids = append(uids, n.pod.UID)
	}
	return uids
}

func (w *world) annotate(key, value string) {
	w.annotations, w.operator.woken = with(w.annotations, key, value), true
}

func TestAMistakeIsNamedAndRestartsNothing(t *testing.T) {
	for f, reason := range map[flaw]plan.Reason{
		unknownSetting: plan.PreflightFailed, unknownProfile: plan.PreflightFailed, missingImage: plan.PreflightFailed,
		rejectedPod: plan.ObjectRejected, fatalReload: plan.ReloadFailed,
	} {
		t.Run(string(f), func(t *testing.T) {
			w := installed(t, grid(1, 2))
			before := w.podUIDs()
			mistake(f)(w)
			w.mustWaitFor(t, reason)
			w.wait(10 * time.Second)
			assert.True(t, w.is(chiv1.ConditionStalled))
			for _, n := range w.hosts() {
				assert.Empty(t, w.objection(n), "%s could not start again", n.host)
			}
			w.finish()
			assert.Equal(t, before, w.podUIDs())
		})
	}
}

func TestReloadableAndHeldChangesRestartNothing(t *testing.T) {
	w := installed(t, grid(1, 2))
	before := w.podUIDs()
	w.reconfigureOperator(1)
	w.settle()
	w.edit(func(s *spec) { s.Reload, s.Password, s.Label, s.Size = 1, 1, 1, 1 })
	w.settle()
	w.checkServers()
	assert.True(t, w.is(chiv1.ConditionRestartPending))
	assert.Equal(t, before, w.podUIDs())

	w.finish()
	assert.NotContains(t, w.podUIDs(), before[0])
}

func TestALoneHostThatWasRolledBackIsNotReady(t *testing.T) {
	s := grid(1, 1)
	s.Rollback = true
	w := installed(t, s)
	w.edit(func(s *spec) { s.Version, s.Flaw = newVersion, fatalWithData })
	w.mustWaitFor(t, plan.RolledBack)
	w.wait(30 * time.Second)
	assert.True(t, w.serves(w.node(0, 0)))
	assert.False(t, w.is(chiv1.ConditionReady))
	w.finish()
}

func TestAHostThatCannotBeAskedCountsAsHoldingRows(t *testing.T) {
	w := installed(t, grid(1, 2))
	w.cutOff(w.node(0, 1))
	scaleTo(1, 1)(w)
	w.mustWaitFor(t, plan.DataLossRefused)
	w.wait(20 * time.Second)
	assert.Len(t, w.api.StatefulSets, 2)
}

func TestAHostKeepsItsRowsAlthoughItsStatefulSetWasDeleted(t *testing.T) {
	w := installed(t, grid(2, 1))
	n := w.node(1, 0)
	w.diskOf(n).plain |= w.nextInsert()
	w.slow[n.host] = true
	require.NoError(t, w.remove(w.api.StatefulSets[n.host], false))
	w.wait(5 * time.Second)
	scaleTo(1, 1)(w)
	w.mustWaitFor(t, plan.DataLossRefused)
}

func TestAHostThatLeavesWithoutAStatefulSetIsRemovedAllTheSame(t *testing.T) {
	for _, s := range []spec{grid(1, 3), keeperOf(3)} {
		w := installed(t, s)
		require.NoError(t, w.remove(w.api.StatefulSets[w.node(0, 2).host], true))
		scaleTo(1, 1)(w)
		w.finish()
	}
}

func TestTheClaimOfAMemberThatVanishedIsKeptAndShunned(t *testing.T) {
	w := installed(t, keeperOf(3))
	host := w.node(0, 2).host
	require.NoError(t, w.remove(w.api.StatefulSets[host], false))
	scaleTo(1, 1)(w)
	w.settle()
	assert.Contains(t, strings.Join(w.status.Warnings, "\n"), "claim "+claimOf(host)+" belongs to no host")
	scaleTo(1, 3)(w)
	w.mustWaitFor(t, plan.ChangeRefused)
	w.finish()
}

func TestABackupThatBeginsInAHostsTurnStillFinishes(t *testing.T) {
	w := installed(t, grid(1, 2))
	w.askForRestart()
	w.mustWaitFor(t, plan.Draining)
	for _, n := range w.hosts() {
		w.backUp(n, 0)
	}
	w.mustWaitFor(t, plan.BackupRunning)
	w.finish()
}

func TestABackupHoldsUpARestartOnlyForItsTime(t *testing.T) {
	w := installed(t, grid(1, 1))
	before := w.podUIDs()
	w.backUp(w.node(0, 0), time.Hour-20*time.Second)
	w.askForRestart()
	w.mustWaitFor(t, plan.BackupRunning)
	w.wait(45 * time.Second)
	assert.NotEqual(t, before, w.podUIDs())
	w.finish()
}

func TestAWipedDiskIsRefilled(t *testing.T) {
	w := installed(t, grid(1, 2))
	n := w.node(0, 1)
	*w.diskOf(n) = disk{}
	w.exit(n)
	w.mustWaitFor(t, plan.CopyingSchema)
	w.finish()
}

func TestAHostIsReplacedOnlyIfAReplicaCanRefillIt(t *testing.T) {
	replace := func(replicas int) (*world, string, types.UID) {
		w := installed(t, grid(1, replicas))
		host := w.node(0, 0).host
		uid := w.api.Claims[claimOf(host)].UID
		w.annotate(plan.ReplaceHost, host+"="+string(uid))
		return w, claimOf(host), uid
	}
	w, claim, uid := replace(1)
	w.mustWaitFor(t, plan.ChangeRefused)
	assert.Nil(t, w.api.Claims[claim].DeletionTimestamp)
	assert.Equal(t, uid, w.api.Claims[claim].UID)

	w, claim, uid = replace(2)
	w.finish()
	assert.NotEqual(t, uid, w.api.Claims[claim].UID)
}

func TestReplacingAKeepersLeaderOutlastsTheElection(t *testing.T) {
	for seed := range uint64(8) {
		w := installed(t, keeperOf(3))
		w.Seed = seed
		host := w.status.HostStates[slices.IndexFunc(w.status.HostStates, func(h chiv1.HostStatus) bool { return h.Role == "leader" })].Name
		uid := w.api.Claims[claimOf(host)].UID
		w.annotate(plan.ReplaceHost, host+"="+string(uid))
		w.ensemble.votesFrom = w.now.Add(15 * time.Second)
		w.mustWaitFor(t, plan.NoQuorum)
		require.False(t, w.await(time.Minute, func() bool { return w.waitsFor(plan.ChangeRefused) }))
		w.finish()
		assert.NotEqual(t, uid, w.api.Claims[claimOf(host)].UID)
	}
}

func TestAMemberThatIsWithdrawnWhileItJoinsCostsNoQuorum(t *testing.T) {
	for delay := range 10 {
		w := installed(t, keeperOf(1))
		scaleTo(1, 3)(w)
		w.wait(seconds(delay))
		scaleTo(1, 1)(w)
		w.finish()
	}
}

func TestAMemberThatIsDownLeavesFirst(t *testing.T) {
	w := installed(t, keeperOf(3))
	w.loadSlowly(w.node(0, 1))
	scaleTo(1, 1)(w)
	w.wait(20 * time.Second)
	assert.Contains(t, w.trace.String(), "membership [0 2] is committed")
	w.finish()
}

func TestAStoppedKeeperWhoseRevisionIsDeletedStartsOnTheNext(t *testing.T) {
	w := installed(t, keeperOf(3))
	revision := w.api.Secrets[commonConfig(&w.node(0, 0).pod.Spec)]
	w.edit(func(s *spec) { s.Stop, s.Restart = true, 1 })
	w.wait(10 * time.Second)
	require.NoError(t, w.remove(revision, false))
	w.finish()
}

func TestAHostThatIsTakenBackGetsTheRestartThatItsOwnerAskedFor(t *testing.T) {
	w := installed(t, keeperOf(3))
	w.upgrade()
	w.mustWaitFor(t, plan.Restarting)
	scaleTo(1, 1)(w)
	w.wait(time.Second)
	w.reconfigureOperator(0)
	w.wait(time.Second)
	scaleTo(1, 3)(w)
	w.finish()
}

func TestAKeeperShrinksAcrossAStop(t *testing.T) {
	for delay := range 8 {
		w := installed(t, keeperOf(3))
		scaleTo(1, 1)(w)
		w.wait(seconds(delay))
		w.edit(func(s *spec) { s.Stop = true })
		w.wait(5 * time.Second)
		w.trace.Reset()
		w.finish()
		assert.False(t, strings.Contains(w.trace.String(), "PUT BACK"), "it needed its owner")
	}
}

func TestWhatADeletionKeeps(t *testing.T) {
	retained := grid(1, 2)
	retained.Retain = true
	for name, c := range map[string]struct {
		spec    spec
		how     deletion
		protect bool
		claims  int
	}{
		"nothing by default":    {grid(1, 2), cascading, false, 0},
		"retained claims":       {retained, cascading, false, 2},
		"protected claims":      {grid(1, 2), cascading, true, 2},
		"an orphan's claims":    {grid(1, 2), orphaning, false, 2},
		"all a Keeper's claims": {keeperOf(3), cascading, false, 3},
	} {
		t.Run(name, func(t *testing.T) {
			w := installed(t, c.spec)
			if c.protect {
				w.annotate(plan.Protect, "true")
			}
			w.delete(c.how)
			w.wait(5 * time.Second)
			assert.Len(t, w.api.Claims, c.claims)
			assert.Len(t, w.registered, c.claims, "replicas in Keeper")
		})
	}
}
