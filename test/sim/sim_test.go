package sim

import (
	"cmp"
	"flag"
	"os"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hearth-operator/hearth/internal/plan"
)

func TestMain(m *testing.M) {
	// Runs leave little alive, so the collector's default would have it running most of the time.
	debug.SetGCPercent(600)
	runs := os.Getenv("HEARTH_SIM_RUNS")
	defaults := map[string]string{"rapid.checks": cmp.Or(runs, "400"), "rapid.nofailfile": "true"}
	if runs == "" {
		defaults["rapid.seed"] = "1"
	}
	for name, value := range defaults {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func TestClickHouseKeepsItsPromises(t *testing.T) {
	t.Parallel()
	rapid.Check(t, keepsPromises(scenarios(false)))
}

func TestKeeperKeepsItsPromises(t *testing.T) {
	t.Parallel()
	rapid.Check(t, keepsPromises(scenarios(true)))
}

func keepsPromises(all *rapid.Generator[scenario]) func(*rapid.T) {
	return func(t *rapid.T) {
		s := all.Draw(t, "scenario")
		if broken := s.run("", nil).violation; broken != nil {
			t.Log("\n" + s.story(""))
			t.Fatal(broken.invariant) // Shrinking keeps to one message.
		}
	}
}

func TestARunRepeatsExactly(t *testing.T) {
	t.Parallel()
	for seed := range 6 {
		s := scenarios(seed%2 == 0).Example(seed)
		require.Equal(t, s.story(""), s.story(""))
	}
}

func TestTheMemoChangesNoPlan(t *testing.T) {
	t.Parallel()
	for seed := range 60 {
		s := scenarios(seed%3 == 0).Example(seed)
		s.Audited = true
		require.Nil(t, s.run("", nil).violation, "scenario %d", seed)
	}
}

// TestEachRuleIsNeeded takes out one rule at a time, and searches random scenarios for the harm
// that it is there to prevent. Each begins with the edit that puts the rule to work.
func TestEachRuleIsNeeded(t *testing.T) {
	t.Parallel()
	for _, c := range refusals {
		t.Run(string(c.rule), func(t *testing.T) {
			t.Parallel()
			for seed := range 50 {
				s := scenarios(c.spec.Keeper).Example(seed)
				s.Spec, s.Hasty, s.Traffic = c.spec, false, true
				s.Events = append([]event{{happening: happening{"provoke the rule", func(w *world, _ int) { c.provoke(w) }}, pause: seconds(25)}}, s.Events...)
				if broken := s.run(c.rule, nil).violation; broken != nil && broken.invariant == c.harm {
					require.Nil(t, s.run("", nil).violation, "the same run with the rule")
					return
				}
			}
			t.Fatalf("without the rule it is still always true that %s", c.harm)
		})
	}
}

func BenchmarkRun(b *testing.B) {
	all := []*rapid.Generator[scenario]{scenarios(false), scenarios(true)}
	for i := 0; b.Loop(); i++ {
		all[i%2].Example(i).run("", nil)
	}
}

// BenchmarkPass plans a converged installation of two shards of two replicas.
func BenchmarkPass(b *testing.B) {
	w := installed(b, grid(2, 2))
	snap := w.snapshot()
	b.ReportAllocs()
	for b.Loop() {
		plan.Planner{Memo: &w.operator.memo}.Next(w.inst, snap)
	}
}
