package scope

import (
	"context"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/hearth-operator/hearth/internal/model"
)

// Limit lets as many passes of a kind run at once as the configuration in force allows. A
// controller's own number of workers is fixed at its start, and should be config.MaxWorkers.
func (v *View) Limit(kind model.Kind, next reconcile.Reconciler) reconcile.Reconciler {
	turns := &v.kinds[kind].turns
	limit := func() int {
		if kind == model.Keeper {
			return v.Config().KeeperWorkers
		}
		return v.Config().Workers
	}
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		if err := turns.take(ctx, limit); err != nil {
			return reconcile.Result{}, err
		}
		defer turns.give()
		return next.Reconcile(ctx, request)
	})
}

// turns is a semaphore whose size can change.
type turns struct {
	mu    sync.Mutex
	taken int
	// freed is closed when a turn may have come free.
	freed chan struct{}
}

func (t *turns) take(ctx context.Context, limit func() int) error {
	for {
		t.mu.Lock()
		if t.taken < limit() {
			t.taken++
			t.mu.Unlock()
			return nil
		}
		if t.freed == nil {
			t.freed = make(chan struct{})
		}
		freed := t.freed
		t.mu.Unlock()
		select {
		case <-freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (t *turns) give() {
	t.mu.Lock()
	t.taken--
	t.mu.Unlock()
	t.reconsider()
}

func (t *turns) reconsider() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.freed != nil {
		close(t.freed)
		t.freed = nil
	}
}
