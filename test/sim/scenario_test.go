package sim

import (
	"fmt"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/hearth-operator/hearth/internal/plan"
)

// scenario is one run.
type scenario struct {
	conditions
	Spec spec
	// Hasty begins the events before the installation is ready.
	Hasty  bool
	Events []event
	// Deletion ends the run, if it is set.
	Deletion deletion
}

// event is a happening and the pause that follows it.
type event struct {
	happening
	number int
	pause  time.Duration
}

func (e event) GoString() string {
	return fmt.Sprintf("%s (%d), then %s", e.name, e.number, e.pause)
}

func scenarios(keeper bool) *rapid.Generator[scenario] {
	all := happenings(keeper)
	// Rapid favours small numbers, which would starve the faults at the end of the list.
	even := func(t *rapid.T, label string, n int) int {
		return int(rapid.Uint64().Draw(t, label) * 0x9E3779B97F4A7C15 >> 33 % uint64(n))
	}
	events := rapid.Custom(func(t *rapid.T) event {
		return event{
			happening: all[even(t, "happening", len(all))], number: even(t, "number", 30),
			pause: seconds([]int{0, 1, 2, 3, 4, 6, 8, 11, 15, 25}[even(t, "pause", 10)]),
		}
	})
	return rapid.Custom(func(t *rapid.T) scenario {
		oneIn := func(n int, label string) bool { return even(t, label, n) == n-1 }
		s := spec{Keeper: keeper, Shards: 1, boot: boot{Version: oldVersion}, Retain: oneIn(6, "retain"), Rollback: oneIn(5, "rollback")}
		if keeper {
			s.Replicas, s.Reconfiguration = []int{1, 3, 3, 3, 5}[even(t, "members", 5)], oneIn(2, "reconfiguration")
		} else {
			layout := [][2]int{{1, 1}, {1, 2}, {1, 2}, {1, 2}, {2, 1}, {1, 3}, {3, 1}, {2, 2}, {2, 2}, {3, 2}}[even(t, "layout", 10)]
			s.Shards, s.Replicas, s.Serial = layout[0], layout[1], oneIn(3, "serial")
		}
		run := scenario{
			conditions: conditions{Seed: rapid.Uint64().Draw(t, "seed"), Traffic: !keeper && oneIn(2, "traffic")},
			Spec:       s, Hasty: oneIn(8, "hasty"), Events: rapid.SliceOfN(events, 1, 10).Draw(t, "events"),
		}
		if oneIn(10, "deleted") {
			run.Deletion = []deletion{cascading, cascading, orphaning}[even(t, "deletion", 3)]
		}
		return run
	})
}

// run plays a scenario to its end or to the first violation.
func (s scenario) run(waived plan.Reason, trace *strings.Builder) (w *world) {
	w = newWorld(s.Spec, s.conditions)
	w.waived, w.trace = waived, trace
	defer w.survive()
	if !s.Hasty {
		w.becomeReady()
	}
	for _, e := range s.Events {
		if w.violation == nil {
			w.logf("EVENT: %#v", e)
			e.do(w, e.number)
			w.wait(e.pause)
		}
	}
	if s.Deletion != "" {
		w.delete(s.Deletion)
	} else {
		w.finish()
	}
	return w
}

// story plays a scenario again and returns its trace.
func (s scenario) story(waived plan.Reason) string {
	var trace strings.Builder
	s.run(waived, &trace)
	return trace.String()
}
