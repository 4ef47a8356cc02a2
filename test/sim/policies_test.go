package sim

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hearth-operator/hearth/internal/plan"
)

func TestIgnoringAFailureGoesOnWithOtherShardsOnly(t *testing.T) {
	s := grid(3, 2)
	s.Ignore, s.Serial = true, true
	w := installed(t, s)
	// What these promise is what the spec gives up.
	w.excused = []invariant{oneHostAtMost, stopsAtFailure, fewShards}
	mistake(fatalInShard)(w)
	w.wait(5 * time.Minute)
	restarted := map[int]int{}
	for _, n := range w.hosts() {
		restarted[shardOf(n.host)] += strings.Count(w.trace.String(), "delete Pod "+n.pod.Name)
	}
	assert.Equal(t, map[int]int{0: 2, 1: 1, 2: 2}, restarted)
	assert.True(t, w.waitsFor(plan.HostFailing))
	w.finish()
}

func TestWaitingForInclusionHoldsTheNextHostUntilPeersRouteToTheLast(t *testing.T) {
	for _, include := range []bool{false, true} {
		s := grid(1, 2)
		s.Include = include
		w := installed(t, s)
		w.askForRestart()
		w.settle()
		require.Nil(t, w.violation)
		assert.Equal(t, include, strings.Contains(w.trace.String(), "peers have yet to route to the host that restarted last"))
	}
}

func TestARollNudgesEachPodOnceForEachWave(t *testing.T) {
	w := installed(t, grid(3, 2))
	w.Traffic = false
	w.wait(2 * time.Minute)
	w.askForRestart()
	w.settle()
	const waves, labels = 4, 2
	assert.LessOrEqual(t, strings.Count(w.trace.String(), "patch Pod "+w.node(2, 1).pod.Name), waves+1+labels)
}
