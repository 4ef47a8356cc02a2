package scope

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/scope/mirror"
)

// installation identifies an installation of either kind.
type installation struct {
	kind model.Kind
	key  types.NamespacedName
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// waker holds the controllers' queues, and the installations that wait for a cache.
type waker struct {
	mu     sync.Mutex
	queues map[model.Kind][]queue
	// backupQueues goes by the name of the kind.
	backupQueues map[string]queue
	parked       map[installation]bool
	// epoch counts the changes in the readiness of caches.
	epoch uint64
}

// Source wakes an installation when anything that concerns it changes: the installation, a child, a
// template that may apply, a Secret or Keeper that it looked up, or the configuration. One that
// leaves the scope is woken a last time.
func (v *View) Source(kind model.Kind) source.Source {
	return source.Func(func(_ context.Context, q queue) error {
		w := &v.waker
		w.mu.Lock()
		if w.queues == nil {
			w.queues = map[model.Kind][]queue{}
		}
		w.queues[kind] = append(w.queues[kind], q)
		w.mu.Unlock()
		for _, id := range v.installationsOf(kind) {
			v.wake(id)
		}
		return nil
	})
}

// wake queues an installation, or parks it until its namespace's caches have synced.
func (v *View) wake(id installation) {
	_, err := parking(v, id, func() (struct{}, error) { return struct{}{}, v.synced(id) })
	if errors.Is(err, ErrUnavailable) {
		return
	}
	v.enqueue(id, 0)
}

func (v *View) enqueue(id installation, delay time.Duration) {
	v.waker.mu.Lock()
	queues := v.waker.queues[id.kind]
	v.waker.mu.Unlock()
	for _, q := range queues {
		request := reconcile.Request{NamespacedName: id.key}
		if ranked, ranks := q.(priorityqueue.PriorityQueue[reconcile.Request]); ranks {
			ranked.AddWithOpts(priorityqueue.AddOpts{After: delay, Priority: new(v.priority(id))}, request)
		} else {
			q.AddAfter(request, delay)
		}
	}
}

// synced checks the caches that every pass needs.
func (v *View) synced(id installation) error {
	k := v.kinds[id.kind]
	for _, f := range append([]*feed{k.installations, v.secrets}, k.children...) {
		if _, err := f.in(id.key.Namespace); err != nil {
			return err
		}
	}
	if id.kind != model.ClickHouse {
		return nil
	}
	_, own := v.templates.in(id.key.Namespace)
	_, operators := v.templates.in(v.options.Namespace)
	return cmp.Or(own, operators)
}

// parking runs read, which must use caches only. If it meets one that is not ready, id is woken when
// the state of a cache changes.
func parking[T any](v *View, id installation, read func() (T, error)) (T, error) {
	w := &v.waker
	for {
		w.mu.Lock()
		epoch := w.epoch
		w.mu.Unlock()

		v.reconfiguring.RLock()
		value, err := read()
		v.reconfiguring.RUnlock()
		if !errors.Is(err, ErrUnavailable) {
			return value, err
		}
		w.mu.Lock()
		// A change since the read would have passed id by.
		current := epoch == w.epoch
		if current {
			if w.parked == nil {
				w.parked = map[installation]bool{}
			}
			w.parked[id] = true
		}
		w.mu.Unlock()
		if current {
			return value, err
		}
	}
}

func (v *View) stateChanged() {
	w := &v.waker
	w.mu.Lock()
	parked := w.parked
	w.parked = nil
	w.epoch++
	w.mu.Unlock()
	for id := range parked {
		v.wake(id)
	}
	v.changed.Store(true)
}

func (v *View) installationOptions(kind model.Kind) mirror.Options {
	return mirror.Options{
		List: unstructuredList(kind.GroupVersionKind()),
		Indexers: cache.Indexers{
			cache.NamespaceIndex: cache.MetaNamespaceIndexFunc,
			byOwner: func(item any) ([]string, error) {
				return []string{ownerOf(client.ObjectKeyFromObject(item.(client.Object)))}, nil
			},
		},
		OnChange: func(before, after client.Object) {
			id := installation{kind, client.ObjectKeyFromObject(cmp.Or(after, before))}
			if after == nil {
				v.lookups.forget(id)
			} else {
				v.holdings.add(id.key.Namespace)
			}
			if before == nil || after == nil {
				v.changed.Store(true)
			}
			v.wake(id)
			if kind == model.Keeper {
				v.wakeReaders(reference{keeper: true, key: id.key})
			}
		},
	}
}

func (v *View) installations() []installation {
	return append(v.installationsOf(model.ClickHouse), v.installationsOf(model.Keeper)...)
}

func (v *View) installationsOf(kind model.Kind) []installation {
	var ids []installation
	for _, object := range v.kinds[kind].installations.all() {
		ids = append(ids, installation{kind, client.ObjectKeyFromObject(object)})
	}
	return ids
}
