// Package controller runs the passes of both kinds of installation: it resolves, observes, plans,
// applies and reports. All decisions are the planner's.
package controller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/hearth-operator/hearth/internal/apply"
	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/metrics"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/observe"
	"github.com/hearth-operator/hearth/internal/plan"
	"github.com/hearth-operator/hearth/internal/scope"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// Identity describes the running operator.
type Identity struct {
	// Namespace and Name are those of its Deployment.
	Namespace, Name, PodIP string
	Version, Commit, Date  string
}

// String is how an installation's status names the operator that manages it.
func (i Identity) String() string {
	return i.Namespace + "/" + i.Name
}

// batching is how long news from servers is collected before a pass looks at it.
const batching = 20 * time.Millisecond

// reconciler serves one kind.
type reconciler struct {
	kind      model.Kind
	view      *scope.View
	identity  Identity
	log       *slog.Logger
	logs      observe.Logs
	discovery discovery.DiscoveryInterface
	metrics   *metrics.Registry
	directory *Directory
	plan      planFunc

	// life and queue are set before the first pass.
	life  context.Context
	queue workqueue.TypedRateLimitingInterface[reconcile.Request]

	mu       sync.Mutex
	memories map[types.NamespacedName]*memory
}

type planFunc func(plan.Planner, *model.Installation, snapshot.Snapshot) plan.Plan

// memory is what is kept of an installation between passes. Losing it costs time, never safety.
type memory struct {
	uid        types.UID
	fleet      *observe.Fleet
	writes     apply.Writes
	backoff    apply.Backoff
	resolution *resolution
	memo       plan.Memo
	// restUntil is the earliest time for the next pass.
	restUntil time.Time
	// version is the installation's own resource version after the last write to it.
	version string
	// resolved is the last valid spec; nil if this process has seen none.
	resolved *model.Installation
	// declined is the last operator that was reported to manage it instead.
	declined string
}

// Register adds the controllers of both kinds to a manager.
func Register(mgr manager.Manager, view *scope.View, identity Identity, registry *metrics.Registry, directory *Directory) error {
	return register(mgr, view, identity, registry, directory, plan.Planner.Next)
}

func register(mgr manager.Manager, view *scope.View, identity Identity, registry *metrics.Registry, directory *Directory, next planFunc) error {
	rest, err := view.REST()
	if err != nil {
		return err
	}
	core, err := corev1client.NewForConfig(rest)
	if err != nil {
		return fmt.Errorf("create a client: %w", err)
	}
	kinds, err := discovery.NewDiscoveryClientForConfig(rest)
	if err != nil {
		return fmt.Errorf("create a client: %w", err)
	}
	logs := func(ctx context.Context, pod *corev1.Pod, options *corev1.PodLogOptions) (string, error) {
		text, err := core.Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
		return string(text), err
	}
	view.OnRelease(identity.release)
	for _, kind := range []model.Kind{model.ClickHouse, model.Keeper} {
		r := &reconciler{
			kind: kind, view: view, identity: identity, logs: logs, discovery: kinds, metrics: registry, directory: directory, plan: next,
			log: slog.Default(), memories: map[types.NamespacedName]*memory{},
		}
		c, err := controller.New(string(kind), mgr, controller.Options{
			Reconciler: view.Limit(kind, r), MaxConcurrentReconciles: config.MaxWorkers,
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](apply.FirstRetry, apply.LastRetry),
		})
		if err != nil {
			return fmt.Errorf("create the %s controller: %w", kind, err)
		}
		servers := source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			r.life, r.queue = ctx, queue
			return nil
		})
		if err := errors.Join(c.Watch(servers), c.Watch(view.Source(kind))); err != nil {
			return fmt.Errorf("watch for the %s controller: %w", kind, err)
		}
	}
	return nil
}

// Reconcile runs one pass.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	after, err := r.pass(ctx, request.NamespacedName)
	switch {
	case errors.Is(err, scope.ErrOutside), errors.Is(err, errGone):
		r.forget(request.NamespacedName)
	case errors.Is(err, scope.ErrUnavailable), apierrors.IsConflict(err), errors.Is(err, context.Canceled):
		// The view wakes the installation when there is something new to read.
	case err != nil:
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: after}, nil
}

func (r *reconciler) memoryOf(key types.NamespacedName, uid types.UID) *memory {
	r.mu.Lock()
	defer r.mu.Unlock()
	m := r.memories[key]
	if m != nil && m.uid == uid {
		return m
	}
	if m != nil {
		m.fleet.Close()
	}
	wake := func() { r.queue.AddAfter(reconcile.Request{NamespacedName: key}, batching) }
	m = &memory{uid: uid, fleet: observe.NewFleet(r.life, r.kind, r.logs, wake)}
	r.memories[key] = m
	return m
}

// resting returns how long an installation's next pass has to wait.
func (r *reconciler) resting(key types.NamespacedName) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if m := r.memories[key]; m != nil {
		return time.Until(m.restUntil)
	}
	return 0
}

func (r *reconciler) forget(key types.NamespacedName) {
	r.metrics.Forget(r.kind, key)
	r.directory.forget(r.kind, key)
	r.mu.Lock()
	defer r.mu.Unlock()
	if m := r.memories[key]; m != nil {
		m.fleet.Close()
		delete(r.memories, key)
	}
}
