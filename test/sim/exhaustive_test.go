package sim

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// operation is a change that is disturbed at each of its requests in turn.
type operation struct {
	name string
	spec spec
	// change is nil where the operation is the installation's creation.
	change func(*world)
}

func scaleTo(shards, replicas int) func(*world) {
	return func(w *world) { w.edit(func(s *spec) { s.Shards, s.Replicas = shards, replicas }) }
}

var operations = []operation{
	{"create", grid(2, 2), nil},
	{"upgrade", grid(1, 2), (*world).upgrade},
	{"scale out", grid(1, 1), scaleTo(2, 2)},
	{"scale in", grid(1, 3), scaleTo(1, 2)},
	{"grow Keeper", keeperOf(1), scaleTo(1, 3)},
	{"shrink Keeper", keeperOf(3), scaleTo(1, 1)},
	{"delete", grid(2, 2), func(w *world) { w.delete(cascading) }},
}

// run returns the world at the end, and how many requests the operation took.
func (o operation) run(at int, what mishap, trace *strings.Builder) (w *world, requests int) {
	w = newWorld(o.spec, conditions{Traffic: true})
	defer w.survive()
	if o.change != nil {
		w.settle()
	}
	before := w.requests
	w.mishaps[before+at], w.downtime, w.trace = what, 2*time.Second, trace
	if o.change != nil {
		o.change(w)
	}
	if w.deletion == "" {
		w.settle()
		w.checkServers()
	}
	return w, w.requests - before
}

func TestAnyOneMishapLeadsToTheSameEnd(t *testing.T) {
	t.Parallel()
	for _, o := range operations {
		t.Run(o.name, func(t *testing.T) {
			t.Parallel()
			undisturbed, requests := o.run(0, "", nil)
			require.Nil(t, undisturbed.violation)
			require.Greater(t, requests, 5)
			wanted := undisturbed.picture()
			for at := 1; at <= requests; at++ {
				for _, what := range []mishap{crashAfter, refuse, loseAnswer} {
					w, _ := o.run(at, what, nil)
					if w.compare(wanted); w.violation != nil {
						var trace strings.Builder
						o.run(at, what, &trace)
						t.Fatalf("when %s request %d, it is %v\n%s", what, at, w.violation, &trace)
					}
				}
			}
			t.Logf("%d requests", requests)
		})
	}
}
