// Package scope is the cluster as far as the operator's scope reaches. Controllers get their caches,
// events and clients from here alone, so the scope is enforced in one place.
package scope

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/scope/mirror"
)

var (
	// ErrOutside means that the namespace is not, or no longer, in scope.
	ErrOutside = errors.New("outside the operator's scope")
	// ErrUnavailable means that a cache has not synced, or that access to it is refused. The
	// installation that met it is woken when that ends.
	ErrUnavailable = errors.New("unavailable")
)

var kinds = []model.Kind{model.ClickHouse, model.Keeper}

// Options are what a View is made from.
type Options struct {
	REST   *rest.Config
	Scheme *runtime.Scheme
	// Namespace is the operator's own.
	Namespace string
	Log       *slog.Logger
}

// View is the cluster as far as the operator's scope reaches. Its scope is empty until Configure is called.
type View struct {
	options Options
	// client is the controllers'. The other two serve the View's own ends.
	client, secretClient, releaseClient client.Client

	kinds              map[model.Kind]*kindView
	templates, secrets *feed
	// backups has a feed for each of backupKinds.
	backups map[string]*feed

	// reconfiguring keeps readers from seeing some feeds before a change and others after it.
	reconfiguring sync.RWMutex
	// mu orders changes of bounds with the admission of requests.
	mu       sync.Mutex
	bounds   atomic.Pointer[bounds]
	inFlight map[string]int

	waker    waker
	lookups  lookups
	holdings holdings
	changed  atomic.Bool
}

// kindView holds what exists once for each kind of installation.
type kindView struct {
	installations *feed
	// children has one feed for each of childKinds.
	children []*feed
	turns    turns
}

// New returns a View. It makes no request.
func New(options Options) (*View, error) {
	v := &View{options: options, kinds: map[model.Kind]*kindView{}, backups: map[string]*feed{}, inFlight: map[string]int{}}
	v.holdings = holdings{namespaces: map[string]bool{}, departures: map[string]*departure{}, due: make(chan struct{}, 1)}
	unconfigured := config.Default()
	unconfigured.Namespace = options.Namespace
	v.bounds.Store(boundsOf(unconfigured))

	watcher, err := NewWatchClient(options.REST, options.Scheme)
	if err != nil {
		return nil, err
	}
	for target, admit := range map[*client.Client]admission{
		&v.client:        v.admit,
		&v.secretClient:  v.admitIf(func(b *bounds, namespace string) bool { return b.secrets.has(namespace) }),
		&v.releaseClient: v.admitIf(func(b *bounds, namespace string) bool { return !b.managed.has(namespace) && v.holdings.has(namespace) }),
	} {
		restricted, err := guarded(options.REST, admit)
		if err != nil {
			return nil, err
		}
		if *target, err = client.New(restricted, client.Options{Scheme: options.Scheme, Mapper: watcher.RESTMapper()}); err != nil {
			return nil, fmt.Errorf("create a client: %w", err)
		}
	}

	newFeed := func(noun string, o mirror.Options) *feed {
		o.Client, o.OnState = watcher, v.stateChanged
		return &feed{noun: noun, options: o}
	}
	v.templates = newFeed("templates", v.templateOptions())
	v.secrets = newFeed("Secrets", v.secretOptions())
	for _, kind := range kinds {
		k := &kindView{installations: newFeed(kind.GroupVersionKind().Kind+"s", v.installationOptions(kind))}
		for _, child := range childKinds {
			k.children = append(k.children, newFeed(child.noun, v.childOptions(kind, child)))
		}
		v.kinds[kind] = k
	}
	for _, kind := range backupKinds {
		v.backups[kind] = newFeed(kind+"s", v.backupOptions(kind))
	}
	return v, nil
}

// NewWatchClient returns a client for mirrors. It has no rate limit, since mirrors pace themselves,
// and the retries of forbidden ones must not use up what other namespaces need.
func NewWatchClient(base *rest.Config, scheme *runtime.Scheme) (client.WithWatch, error) {
	unlimited := rest.CopyConfig(base)
	unlimited.QPS, unlimited.RateLimiter = -1, nil
	httpClient, err := rest.HTTPClientFor(unlimited)
	if err != nil {
		return nil, fmt.Errorf("create a client: %w", err)
	}
	mapper, err := apiutil.NewDynamicRESTMapper(unlimited, httpClient)
	if err != nil {
		return nil, fmt.Errorf("create a client: %w", err)
	}
	return client.NewWithWatch(unlimited, client.Options{Scheme: scheme, Mapper: mapper, HTTPClient: httpClient})
}

// Configure puts a configuration in force, and wakes every installation. The watches that it starts
// last until ctx ends. Calls must not overlap.
func (v *View) Configure(ctx context.Context, c *config.Config) {
	before := v.installations()
	b := boundsOf(c)
	v.reconfiguring.Lock()
	v.mu.Lock()
	v.bounds.Store(b)
	v.mu.Unlock()
	v.holdings.returned(b.managed)
	v.templates.follow(ctx, b.templates)
	v.secrets.follow(ctx, b.secrets)
	for _, k := range v.kinds {
		k.installations.follow(ctx, b.managed)
		for _, child := range k.children {
			child.follow(ctx, b.managed)
		}
		k.turns.reconsider()
	}
	for _, f := range v.backups {
		f.follow(ctx, b.managed)
	}
	v.reconfiguring.Unlock()

	for _, id := range append(before, v.installations()...) {
		if !b.managed.has(id.key.Namespace) {
			v.lookups.forget(id)
		}
		v.wake(id)
	}
	v.holdings.makeDue()
	v.stateChanged()
}

// Config returns the configuration in force now.
func (v *View) Config() *config.Config {
	return v.bounds.Load().config
}

// Client returns an uncached client. It refuses with ErrOutside every request that is not to a
// namespace in scope.
func (v *View) Client() client.Client {
	return v.client
}

// REST returns a configuration for clients that reach the scope and the operator's own namespace.
func (v *View) REST() (*rest.Config, error) {
	return guarded(v.options.REST, func(namespace string) (func(), bool) {
		if namespace == v.options.Namespace {
			return func() {}, true
		}
		return v.admit(namespace)
	})
}

// Changed reports whether Faults, Held or Leaving may have a new answer since it was last called.
func (v *View) Changed() bool {
	return v.changed.Swap(false)
}

// Installation returns a copy of a cached installation, or an error for which apierrors.IsNotFound holds.
func (v *View) Installation(_ context.Context, kind model.Kind, key types.NamespacedName) (*unstructured.Unstructured, error) {
	id := installation{kind, key}
	return parking(v, id, func() (*unstructured.Unstructured, error) { return v.cached(id) })
}

func (v *View) cached(id installation) (*unstructured.Unstructured, error) {
	m, err := v.kinds[id.kind].installations.in(id.key.Namespace)
	if err != nil {
		return nil, err
	}
	object, found := m.Get(id.key)
	if !found {
		gvk := id.kind.GroupVersionKind()
		return nil, apierrors.NewNotFound(schema.GroupResource{Group: gvk.Group, Resource: gvk.Kind}, id.key.Name)
	}
	return object.(*unstructured.Unstructured).DeepCopy(), nil
}

// admit counts the requests under way, so that a release can wait for the last of them.
func (v *View) admit(namespace string) (done func(), admitted bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.bounds.Load().managed.has(namespace) {
		return nil, false
	}
	v.inFlight[namespace]++
	return func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		if v.inFlight[namespace]--; v.inFlight[namespace] == 0 {
			delete(v.inFlight, namespace)
			if !v.bounds.Load().managed.has(namespace) {
				v.holdings.makeDue()
			}
		}
	}, true
}

func (v *View) admitIf(allowed func(b *bounds, namespace string) bool) admission {
	return func(namespace string) (func(), bool) {
		return func() {}, allowed(v.bounds.Load(), namespace)
	}
}

func unstructuredList(gvk schema.GroupVersionKind) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
	return list
}
