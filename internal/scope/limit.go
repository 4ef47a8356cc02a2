package scope

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/hearth-operator/hearth/internal/model"
)

type turnKey struct{}

// Limit lets as many passes of a kind run at once as the configuration in force allows, and that of
// an installation whose spec was just edited first. A controller's own number of workers is fixed at
// its start, and should be config.MaxWorkers.
func (v *View) Limit(kind model.Kind, next reconcile.Reconciler) reconcile.Reconciler {
	turns := &v.kinds[kind].turns
	turns.mu.Lock()
	defer turns.mu.Unlock()
	turns.limit = func() int {
		if kind == model.Keeper {
			return v.Config().KeeperWorkers
		}
		return v.Config().Workers
	}
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		id := installation{kind, request.NamespacedName}
		t := turns.queue(func() bool { return v.priority(id) > 0 })
		end := sync.OnceFunc(func() { turns.leave(t) })
		defer end()
		select {
		case <-t.begun:
			result, err := next.Reconcile(context.WithValue(ctx, turnKey{}, end), request)
			result.Priority = new(v.priority(id))
			return result, err
		case <-ctx.Done():
			return reconcile.Result{}, ctx.Err()
		}
	})
}

// priority is above zero from an edit of an installation's spec until its status describes that edit.
func (v *View) priority(id installation) int {
	m := v.kinds[id.kind].installations.serving(id.key.Namespace)
	if m == nil {
		return 0
	}
	object, found := m.Get(id.key)
	if !found {
		return 0
	}
	observed, _, _ := unstructured.NestedInt64(object.(*unstructured.Unstructured).Object, "status", "observedGeneration")
	if observed > 0 && observed < object.GetGeneration() {
		return 1
	}
	return 0
}

// StepAside takes a pass out of the limit. One that waits for a server calls it, since a few slow
// servers would otherwise hold up every installation.
func StepAside(ctx context.Context) {
	if end, limited := ctx.Value(turnKey{}).(func()); limited {
		end()
	}
}

// turns is a queue for a number of places that can change.
type turns struct {
	mu      sync.Mutex
	limit   func() int
	taken   int
	waiting []*turn
}

type turn struct {
	urgent func() bool
	begun  chan struct{}
}

func (t *turns) queue(urgent func() bool) *turn {
	defer t.reconsider()
	t.mu.Lock()
	defer t.mu.Unlock()
	next := &turn{urgent: urgent, begun: make(chan struct{})}
	t.waiting = append(t.waiting, next)
	return next
}

func (t *turns) leave(ended *turn) {
	defer t.reconsider()
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.Index(t.waiting, ended); i >= 0 {
		t.waiting = slices.Delete(t.waiting, i, i+1)
	} else {
		t.taken--
	}
}

// reconsider gives out the places that are free.
func (t *turns) reconsider() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.waiting) > 0 && t.taken < t.limit() {
		i := max(0, slices.IndexFunc(t.waiting, func(other *turn) bool { return other.urgent() }))
		close(t.waiting[i].begun)
		t.waiting, t.taken = slices.Delete(t.waiting, i, i+1), t.taken+1
	}
}
