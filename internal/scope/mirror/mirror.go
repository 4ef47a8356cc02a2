// Package mirror keeps a copy of the objects of one kind up to date. It is an informer whose filter
// can change while it runs, that retries quickly, and that says why it cannot be trusted.
package mirror

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ErrSyncing means that nothing has failed, but the first listing has not arrived.
var ErrSyncing = errors.New("not listed yet")

// Options describe what to mirror.
type Options struct {
	Client client.WithWatch
	// List is an empty list of the kind. It may be typed, unstructured or metadata only.
	List client.ObjectList
	// Namespace is empty for all namespaces.
	Namespace                    string
	LabelSelector, FieldSelector string
	Indexers                     cache.Indexers
	// Trim drops in place what need not be kept. Managed fields are always dropped.
	Trim func(client.Object)
	// OnChange is called after an object has appeared, changed or gone; the absent side is nil.
	OnChange func(before, after client.Object)
	// OnState is called after the answer of Ready may have changed.
	OnState func()
}

// Mirror is the copy. The objects that it returns are shared: never change them.
type Mirror struct {
	options Options
	store   cache.Indexer

	mu sync.RWMutex
	// run is the one whose news counts, and stop ends it.
	run  *run
	stop context.CancelFunc
	// listed is the run that the store's content is complete for; nil if there is none.
	listed *run
	fault  error
}

// New returns a mirror that Start sets going.
func New(options Options) *Mirror {
	return &Mirror{options: options, store: cache.NewIndexer(cache.MetaNamespaceKeyFunc, options.Indexers)}
}

// Start follows the objects in the namespaces that keep admits, until ctx ends or Stop is called.
// Called again, it lists anew with the new filter, and meanwhile serves what it has.
func (m *Mirror) Start(ctx context.Context, keep func(namespace string) bool) {
	m.Stop()
	// Ready reports failures, which the reflector would log again on every attempt.
	ctx, stop := context.WithCancel(logr.NewContext(ctx, logr.Discard()))
	r := &run{mirror: m, keep: keep}
	m.mu.Lock()
	m.run, m.stop = r, stop
	m.mu.Unlock()

	source := &cache.ListWatch{ListWithContextFunc: r.list, WatchFuncWithContext: r.watch}
	reflector := cache.NewReflectorWithOptions(source, nil, r, cache.ReflectorOptions{
		Logger: new(logr.Discard()),
		// The usual backoff reaches a minute, which is too long to wait after RBAC is granted.
		Backoff: &wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 4, Cap: 2 * time.Second},
	})
	go reflector.RunWithContext(ctx)
}

// Stop ends the watch.
func (m *Mirror) Stop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.run != nil {
		m.stop()
		m.run = nil
	}
}

// Ready returns nil if the mirror holds all objects of a namespace, and otherwise the cause.
func (m *Mirror) Ready(namespace string) error {
	m.mu.RLock()
	defer m.mu.RUnlock()
	switch {
	case m.fault != nil:
		return m.fault
	case m.listed == nil || !m.listed.keep(namespace):
		return ErrSyncing
	default:
		return nil
	}
}

// Complete is Ready for all namespaces that the latest filter admits.
func (m *Mirror) Complete() error {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.fault == nil && (m.listed == nil || m.listed != m.run) {
		return ErrSyncing
	}
	return m.fault
}

// Get returns one object.
func (m *Mirror) Get(key client.ObjectKey) (client.Object, bool) {
	item, _, _ := m.store.GetByKey(key.String()) // The store has no way to fail.
	object, found := item.(client.Object)
	return object, found
}

// List returns all objects.
func (m *Mirror) List() []client.Object {
	return objects(m.store.List())
}

// ByIndex returns the objects under one value of an index that Options has.
func (m *Mirror) ByIndex(index, value string) []client.Object {
	items, err := m.store.ByIndex(index, value)
	if err != nil {
		panic(err)
	}
	return objects(items)
}

func objects(items []any) []client.Object {
	all := make([]client.Object, len(items))
	for i, item := range items {
		all[i] = item.(client.Object)
	}
	return all
}

// Denied reports whether the API server refused a request, for want of RBAC or of a CRD, rather
// than failed to answer it.
func Denied(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsNotFound(err) || meta.IsNoMatchError(err)
}

// run is one reflector's source and store.
type run struct {
	mirror *Mirror
	keep   func(namespace string) bool
}

func (r *run) request(raw metav1.ListOptions) (client.ObjectList, *client.ListOptions) {
	o := r.mirror.options
	raw.LabelSelector, raw.FieldSelector = o.LabelSelector, o.FieldSelector
	return o.List.DeepCopyObject().(client.ObjectList), &client.ListOptions{Namespace: o.Namespace, Limit: raw.Limit, Continue: raw.Continue, Raw: &raw}
}

func (r *run) list(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
	// "0" accepts a listing of any age, which could take the store back in time.
	if raw.ResourceVersion == "0" {
		raw.ResourceVersion = ""
	}
	list, options := r.request(raw)
	if err := r.mirror.options.Client.List(ctx, list, options); err != nil {
		r.failed(ctx, err)
		return nil, err
	}
	// Trimmed page by page, so that the whole listing is never held in full.
	return list, meta.EachListItem(list, func(item runtime.Object) error {
		r.trim(item.(client.Object))
		return nil
	})
}

func (r *run) watch(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
	list, options := r.request(raw)
	stream, err := r.mirror.options.Client.Watch(ctx, list, options)
	switch {
	case err == nil:
		r.setState(func(m *Mirror) { m.fault = nil })
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
		// A server that cannot stream the first listing; the reflector asks for a plain one.
	default:
		r.failed(ctx, err)
	}
	return stream, err
}

// failed keeps serving through an outage, as any cache does, but not once access is refused:
// the copy would then go stale while writes based on it might still succeed.
func (r *run) failed(ctx context.Context, err error) {
	if ctx.Err() != nil {
		return
	}
	r.setState(func(m *Mirror) {
		if m.listed == nil || Denied(err) {
			m.listed, m.fault = nil, err
		}
	})
}

// setState runs change under the lock, unless a later run has taken over.
func (r *run) setState(change func(*Mirror)) {
	m := r.mirror
	m.mu.Lock()
	listed, fault := m.listed, m.fault
	if m.run == r {
		change(m)
	}
	changed := listed != m.listed || (fault == nil) != (m.fault == nil) || Denied(fault) != Denied(m.fault)
	m.mu.Unlock()
	if changed {
		m.options.OnState()
	}
}
