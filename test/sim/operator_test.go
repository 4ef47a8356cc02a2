package sim

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/plan"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// operator is all that the controller keeps in memory, and loses in a crash.
type operator struct {
	samples map[string]*sample
	asks    map[string]snapshot.Ask
	memo    plan.Memo
	// woken is set when something has changed since the last pass, and wakeAt is that pass's requeue.
	woken  bool
	wakeAt time.Time
	// warm is set once every running pod has been sampled.
	warm    bool
	startAt time.Time
}

// mishap is what befalls one of the operator's requests.
type mishap string

const (
	crashAfter mishap = "the operator dies after"
	refuse     mishap = "an error answers"
	// loseAnswer lets the request take effect, and reports an error all the same.
	loseAnswer mishap = "a timeout hides the success of"
)

var errCrashed = errors.New("the operator died")

func (w *world) crash(downtime time.Duration) {
	w.operator = operator{samples: map[string]*sample{}, woken: true, startAt: w.now.Add(downtime)}
	w.cache.deliver(func(notice) bool { return true })
}

func (w *world) runOperator() {
	o := &w.operator
	if w.now.Before(o.startAt) || w.gone {
		return
	}
	if w.cache.deliver(func(n notice) bool { return !w.now.Before(n.due) }) {
		o.woken = true
	}
	w.takeSamples()
	w.now = w.now.Add(moment)
	if o.warm && (o.woken || !o.wakeAt.IsZero() && !w.now.Before(o.wakeAt)) {
		o.woken, o.wakeAt = false, time.Time{}
		if err := w.pass(); errors.Is(err, errCrashed) {
			w.crash(w.downtime)
		} else if err != nil {
			o.woken = true
		}
	}
}

func (w *world) snapshot() snapshot.Snapshot {
	return snapshot.Snapshot{
		Now: w.now, Objects: w.cache.Objects, Status: w.status, Annotations: w.annotations,
		Servers: w.servers(), Entropy: fmt.Sprint(w.version),
	}
}

func (w *world) pass() error {
	w.passes++
	if w.deletion != "" {
		return w.deletionPass()
	}
	snap := w.snapshot()
	next := plan.Planner{Waived: w.waived, Memo: &w.operator.memo}.Next(w.inst, snap)
	if w.Audited && !reflect.DeepEqual(next, plan.Planner{Waived: w.waived}.Next(w.inst, snap)) {
		w.violate(sameWithoutMemo, "pass %d", w.passes)
	}
	w.beginPass(snap)
	if w.operator.asks = next.Asks; next.Wake > 0 {
		w.operator.wakeAt = w.now.Add(next.Wake)
	}
	// The controller claims an installation in status before it touches anything.
	if next.WriteAhead || w.status.ObservedGeneration == 0 {
		if err := w.storeStatus(&next, plan.Outcome{Interrupted: true}); err != nil {
			return err
		}
	}
	outcome, err := w.execute(&next)
	if errors.Is(err, errCrashed) {
		return err
	}
	return errors.Join(err, w.storeStatus(&next, outcome))
}

// deletionPass reads past the cache, since no later pass could make up for what this one misses.
func (w *world) deletionPass() error {
	w.cache.deliver(func(notice) bool { return true })
	snap := w.snapshot()
	next := plan.Deletion{Kind: w.inst.Kind, Installation: w.inst, Since: w.deletedAt, Orphan: w.deletion == orphaning}.Next(snap)
	w.beginPass(snap)
	if len(next.Steps())+len(next.Waits) == 0 {
		return w.request(text("remove the finalizer"), func() error { w.gone = true; return nil })
	}
	w.operator.woken = true
	_, err := w.execute(&next)
	return err
}

type text string

func (t text) String() string { return string(t) }

func (w *world) storeStatus(next *plan.Plan, outcome plan.Outcome) error {
	status, _ := next.Conclude(outcome, nil, w.now)
	if reflect.DeepEqual(&status, &w.status) {
		return nil
	}
	return w.request(statusWrite(status), func() error {
		w.status = status
		w.operator.woken = true
		w.statusStored()
		return nil
	})
}

type statusWrite chiv1.Status

func (s statusWrite) String() string {
	return fmt.Sprintf("store status %s %v", s.Status, s.Waits)
}

// execute runs the stages in order, and the steps of each in some interleaving.
func (w *world) execute(next *plan.Plan) (plan.Outcome, error) {
	var outcome plan.Outcome
	var failure error
	for _, stage := range next.Stages {
		if failure != nil {
			outcome.Interrupted = outcome.Interrupted || len(stage) > 0
			continue
		}
		steps := slices.Clone(stage)
		for len(steps) > 0 && w.violation == nil {
			i := w.rng.IntN(len(steps))
			step, action := &steps[i], steps[i].Actions[0]
			err := w.request(action, func() error { return w.perform(action) })
			switch step.Actions = step.Actions[1:]; {
			case errors.Is(err, errCrashed):
				return outcome, err
			case err == nil && len(step.Actions) > 0:
				continue
			case err == nil:
				outcome.Succeeded = append(outcome.Succeeded, *step)
			case step.Optional:
				w.operator.wakeAt = w.now.Add(time.Second)
			case errors.Is(err, errRace):
				failure, outcome.Interrupted = err, true
			default:
				failure = err
				outcome.Failures = append(outcome.Failures, plan.Wait{Reason: reasonFor(err), Host: step.Host, Message: err.Error()})
			}
			steps = slices.Delete(steps, i, i+1)
		}
	}
	return outcome, failure
}

func reasonFor(err error) plan.Reason {
	if errors.Is(err, errRejected) {
		return plan.ObjectRejected
	}
	return plan.RequestFailed
}

// request makes one of the operator's requests, with whatever mishap is in store for it. The rest of
// the world may move on before the next.
func (w *world) request(what fmt.Stringer, do func() error) error {
	w.requests++
	mishap, err := w.mishaps[w.requests], errFailed
	if mishap != "" {
		w.logf("%s the next request", mishap)
	}
	if mishap != refuse {
		err = do()
	}
	w.logf("  operator: %s: %v", what, err)
	if w.dawdles() {
		w.runControllers()
		w.runKubelets()
	}
	switch mishap {
	case crashAfter:
		return errCrashed
	case loseAnswer:
		return errFailed
	}
	return err
}

func (w *world) perform(action plan.Action) error {
	w.checkAction(action)
	switch a := action.(type) {
	case plan.Apply:
		return w.awaitCache(a.Object, w.apply(a.Object))
	case plan.Create:
		if a.DryRun {
			return w.create(a.Object, true)
		}
		return w.awaitCache(a.Object, w.create(a.Object, false))
	case plan.Patch:
		return w.awaitCache(a.Old, w.patch(a.Old, a.New))
	case plan.Delete:
		return w.awaitCache(a.Object, w.remove(a.Object, a.Orphan))
	case plan.Unchanged:
		for _, object := range a.Objects {
			if live := w.api.current(object); live == nil || live.GetResourceVersion() != object.GetResourceVersion() {
				return errRace
			}
		}
		return nil
	default:
		return w.command(action)
	}
}

// awaitCache has the cache show the operator's own write, and so all before it of that kind.
func (w *world) awaitCache(written client.Object, err error) error {
	if err == nil {
		w.cache.deliver(func(n notice) bool { return reflect.TypeOf(n.object) == reflect.TypeOf(written) })
		w.operator.woken = true
	}
	return err
}

// command carries out an action on servers.
func (w *world) command(action plan.Action) error {
	switch a := action.(type) {
	case plan.CreateRoot, plan.ForgetAddresses:
		return nil
	case plan.Yield:
		return w.on([]string{a.Pod}, func(n []*node) { w.yield(n[0]) })
	case plan.Reconfigure:
		return w.on([]string{a.Pod}, func([]*node) { w.ensemble.requests = append(w.ensemble.requests, a) })
	case plan.CopySchema:
		return w.on([]string{a.From, a.To}, func(n []*node) {
			if w.diskOf(n[0]).schema {
				w.diskOf(n[1]).schema, w.registered[n[1].host] = true, true
			}
		})
	case plan.HandOver:
		return w.on(append([]string{a.From}, a.To...), func(n []*node) {
			for _, survivor := range n[1:] {
				if d := w.diskOf(survivor); d.schema {
					d.replicated |= w.diskOf(n[0]).replicated
				}
			}
		})
	case plan.DropReplicated:
		return w.on([]string{a.Pod}, func(n []*node) {
			d := w.diskOf(n[0])
			w.checkLoss(n[0].host, d.replicated)
			d.schema, d.replicated = false, 0
			delete(w.registered, n[0].host)
		})
	case plan.DropReplica:
		return w.on([]string{a.Pod}, func([]*node) { delete(w.registered, a.Replica) })
	default:
		panic(fmt.Sprintf("the simulator does not know %T", action))
	}
}

// on runs a command that needs some pods' servers, whose samples are then taken anew.
func (w *world) on(pods []string, do func([]*node)) error {
	nodes := make([]*node, len(pods))
	for i, pod := range pods {
		if nodes[i] = w.reach(w.cache.Pods[pod]); !nodes[i].up() || w.denies(nodes[i]) || w.readOnly() {
			return errFailed
		}
	}
	do(nodes)
	for _, pod := range pods {
		w.takeSample(w.cache.Pods[pod], w.operator.asks[pod])
	}
	w.operator.woken = true
	return nil
}
