package sim

import (
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/plan"
	"github.com/hearth-operator/hearth/internal/resolve"
)

// moment separates the phases of a tick, which takes a second.
const moment = 250 * time.Millisecond

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// deletion is how an installation is deleted.
type deletion string

const (
	cascading deletion = "cascading"
	orphaning deletion = "orphaning"
)

// world is one installation with all that surrounds it.
type world struct {
	conditions
	now   time.Time
	rng   *rand.Rand
	trace *strings.Builder

	// The installation and the operator's configuration.
	spec        spec
	generation  int64
	annotations map[string]string
	status      chiv1.Status
	config      config.Config
	inst        *model.Installation
	readyLabel  string
	deletion    deletion
	deletedAt   time.Time
	gone        bool

	// Kubernetes.
	api                store
	version, addresses int
	seenSets           map[types.UID]*appsv1.StatefulSet
	nodes              map[string]*node
	opened             map[*corev1.Secret]*files

	// Data. Disks go by their claim's name, and registered holds the replicas that Keeper knows.
	disks      map[string]*disk
	registered map[string]bool
	inserts    int
	ensemble   ensemble

	// The operator. Its requests are numbered.
	operator         operator
	cache            cache
	waived           plan.Reason
	requests, passes int

	// Faults in store or in progress.
	mishaps                             map[int]mishap
	downtime                            time.Duration
	slow                                map[string]bool
	cutUntil                            map[string]time.Time
	staleUntil, lagUntil, readOnlyUntil time.Time

	ledger
}

// conditions are what holds for a whole run.
type conditions struct {
	// Seed decides how long everything takes. With zero, everything is as quick as it can be.
	Seed    uint64
	Traffic bool
	// Audited plans every pass a second time, without the memo.
	Audited bool
}

func newWorld(s spec, c conditions) *world {
	w := &world{
		conditions: c, now: epoch, rng: rand.New(rand.NewPCG(c.Seed, 0)), config: *config.Default(), readyLabel: s.kind().Label("ready"),
		api: newStore(), cache: cache{store: newStore()}, seenSets: map[types.UID]*appsv1.StatefulSet{},
		nodes: map[string]*node{}, opened: map[*corev1.Secret]*files{}, disks: map[string]*disk{}, registered: map[string]bool{},
		mishaps: map[int]mishap{}, slow: map[string]bool{}, cutUntil: map[string]time.Time{}, ledger: newLedger(),
	}
	w.crash(0)
	w.edit(func(first *spec) { *first = s })
	return w
}

// edit changes the spec as its owner would.
func (w *world) edit(change func(*spec)) {
	old := w.spec
	if change(&w.spec); w.spec == old {
		return
	}
	relabelled := old
	if relabelled.Label = w.spec.Label; relabelled != w.spec {
		w.generation++
	}
	w.resolve()
	w.specEdited(old)
}

func (w *world) resolve() {
	configuration := w.config
	inst, problems := resolve.Installation(w.spec.object(w.generation), resolve.Inputs{Config: &configuration})
	if inst == nil {
		panic(fmt.Sprint("the spec does not resolve: ", problems))
	}
	w.inst, w.operator.woken = inst, true
}

func (w *world) tick() {
	w.now = w.now.Add(moment)
	w.runControllers()
	w.runKubelets()
	if w.spec.Keeper {
		w.runKeeper()
	} else {
		w.runClients()
	}
	w.checkState()
	w.now = w.now.Add(moment)
	w.runOperator()
	w.now = w.now.Truncate(time.Second).Add(time.Second)
}

// await lets time pass until something holds, and reports whether it did within a limit.
func (w *world) await(limit time.Duration, holds func() bool) bool {
	for deadline := w.now.Add(limit); w.violation == nil && w.now.Before(deadline); {
		if w.tick(); holds() {
			return true
		}
	}
	return false
}

func (w *world) wait(duration time.Duration) {
	w.await(duration, func() bool { return false })
}

// completed reports whether status says that the present spec is in force.
func (w *world) completed() bool {
	return w.status.Status == chiv1.StatusCompleted && w.status.ObservedGeneration == w.generation
}

func (w *world) is(condition string) bool {
	return meta.IsStatusConditionTrue(w.status.Conditions, condition)
}

// dawdles decides whether something that could happen now happens later.
func (w *world) dawdles() bool {
	return w.Seed != 0 && w.rng.IntN(5) == 0
}

// after returns a time that is some seconds away.
func (w *world) after(least, most int) time.Time {
	if w.Seed != 0 {
		least += w.rng.IntN(most - least + 1)
	}
	return w.now.Add(time.Duration(least) * time.Second)
}

func (w *world) cacheLag() time.Duration {
	if w.now.Before(w.staleUntil) {
		return w.after(0, 8).Sub(w.now)
	}
	return 0
}

func (w *world) logf(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%7.2f %s\n", w.now.Sub(epoch).Seconds(), fmt.Sprintf(format, args...))
	}
}

// violation is a broken invariant.
type violation struct {
	invariant invariant
	detail    string
}

func (v *violation) Error() string {
	return fmt.Sprintf("not true that %s: %s", v.invariant, v.detail)
}

func (w *world) violate(broken invariant, format string, args ...any) {
	if w.violation == nil && !slices.Contains(w.excused, broken) {
		w.violation = &violation{broken, fmt.Sprintf(format, args...)}
		w.logf("VIOLATION: %v", w.violation)
	}
}

// survive turns a panic into a violation, so that it comes with a trace.
func (w *world) survive() {
	if cause := recover(); cause != nil {
		w.violate(neverPanics, "%v\n%s", cause, debug.Stack())
	}
}
