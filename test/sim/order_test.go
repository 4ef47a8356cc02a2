package sim

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheCanaryDoesNotDependOnWhichSamplesAreRecent(t *testing.T) {
	for seed := range 40 {
		w := installed(t, grid(2, 2))
		w.Seed = uint64(seed)
		w.wait(seconds(20 + seed))
		before := w.podUIDs()
		w.upgrade()
		terminating := func(n *node) bool { return n.pod.DeletionTimestamp != nil || !slices.Contains(before, n.pod.UID) }
		require.True(t, w.await(2*time.Minute, func() bool { return slices.ContainsFunc(w.hosts(), terminating) }))
		require.True(t, terminating(w.node(0, 0)), "seed %d", seed)
	}
}
