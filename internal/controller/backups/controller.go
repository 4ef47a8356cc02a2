// Package backups runs the passes of backups, their schedules and restores. It reads and writes the
// resources; package backup makes the decisions.
package backups

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimecontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/apply"
	"github.com/hearth-operator/hearth/internal/backup"
	"github.com/hearth-operator/hearth/internal/controller"
	"github.com/hearth-operator/hearth/internal/plan"
	"github.com/hearth-operator/hearth/internal/scope"
)

const (
	// workers is high, since a pass mostly waits for a server or a store.
	workers = 32
	// passLimit leaves time to list a large backup. A removal that it cuts short is resumed.
	passLimit = 10 * time.Minute
	// eager and patient bound the time between looks at work that is under way.
	eager, patient = 500 * time.Millisecond, 10 * time.Second
)

type reconciler struct {
	view      *scope.View
	directory *controller.Directory
	identity  string
	discovery discovery.DiscoveryInterface
	// leadingSince returns when it was first called.
	leadingSince func() time.Time
}

// pass returns how soon the next one is due; zero for whenever something happens.
type pass func(ctx context.Context, key types.NamespacedName) (time.Duration, error)

// Register adds the controllers of the three kinds to a manager, and their metrics.
func Register(mgr manager.Manager, view *scope.View, identity controller.Identity, directory *controller.Directory) error {
	rest, err := view.REST()
	if err != nil {
		return err
	}
	r := &reconciler{view: view, directory: directory, identity: identity.String(), leadingSince: sync.OnceValue(time.Now)}
	if r.discovery, err = discovery.NewDiscoveryClientForConfig(rest); err != nil {
		return fmt.Errorf("create a client: %w", err)
	}
	for kind, run := range map[string]pass{backupv1.KindBackup: r.backup, backupv1.KindSchedule: r.schedule, backupv1.KindRestore: r.restore} {
		c, err := runtimecontroller.New(kind, mgr, runtimecontroller.Options{
			Reconciler: run, MaxConcurrentReconciles: workers, ReconciliationTimeout: passLimit + time.Minute,
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](apply.FirstRetry, apply.LastRetry),
		})
		if err == nil {
			err = c.Watch(view.BackupSource(kind))
		}
		if err != nil {
			return fmt.Errorf("create the %s controller: %w", kind, err)
		}
	}
	return runtimemetrics.Registry.Register(collector{r, mgr.Elected()})
}

// Reconcile runs one pass.
func (run pass) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	after, err := run(ctx, request.NamespacedName)
	switch {
	case errors.Is(err, scope.ErrOutside), apierrors.IsNotFound(err), errors.Is(err, context.Canceled):
		return reconcile.Result{}, nil
	case errors.Is(err, scope.ErrUnavailable), apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: eager}, nil
	case err != nil:
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: after}, nil
}

// pace looks often at what has just begun, and seldom at what takes hours.
func pace(since metav1.Time) time.Duration {
	return min(max(time.Since(since.Time)/20, eager), patient)
}

// decode converts cached objects. The CRDs admit none that would not convert.
func decode[T any](objects []client.Object) []T {
	all := make([]T, 0, len(objects))
	for _, object := range objects {
		var typed T
		if runtime.DefaultUnstructuredConverter.FromUnstructured(object.(*unstructured.Unstructured).Object, &typed) == nil {
			all = append(all, typed)
		}
	}
	return all
}

// cached returns one object of a kind, if the cache has it, and the others of its namespace.
func cached(view *scope.View, kind string, key types.NamespacedName) (own, others []client.Object, err error) {
	objects, err := view.Backups(kind, key.Namespace)
	for _, object := range objects {
		if object.GetName() == key.Name {
			own = append(own, object)
		} else {
			others = append(others, object)
		}
	}
	return own, others, err
}

// manages reports whether a resource is this operator's: it follows its installation, and without
// one stays with whoever claimed it first.
func (r *reconciler) manages(ctx context.Context, resource client.Object, installation string, report backupv1.Report) (bool, error) {
	manager := report.Operator
	object, err := r.installationOf(ctx, resource, installation)
	if err != nil {
		return false, err
	}
	if object != nil && controller.ManagerOf(object) != "" {
		manager = controller.ManagerOf(object)
	}
	return manager == "" || manager == r.identity, nil
}

// store writes a changed status, unless someone has changed the resource since it was read.
func (r *reconciler) store(ctx context.Context, before, after client.Object) error {
	if equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	if err := r.view.Client().Status().Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), apply.Manager); err != nil {
		return fmt.Errorf("store the status: %w", err)
	}
	return nil
}

// claim signs a resource before anything is done for it, so that only one operator works on it and
// a release knows that the finalizer is this one's.
func (r *reconciler) claim(ctx context.Context, object client.Object, report *backupv1.Report) error {
	before := object.DeepCopyObject().(client.Object)
	report.Operator = r.identity
	return r.store(ctx, before, object)
}

func (r *reconciler) setFinalizer(ctx context.Context, object client.Object, wanted bool) error {
	before, change := object.DeepCopyObject().(client.Object), controllerutil.RemoveFinalizer
	if wanted {
		change = controllerutil.AddFinalizer
	}
	if !change(object, controller.BackupFinalizer) {
		return nil
	}
	if err := r.view.Client().Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), apply.Manager); err != nil {
		return fmt.Errorf("set the finalizer: %w", err)
	}
	return nil
}

func (r *reconciler) emit(ctx context.Context, kind string, object client.Object, event plan.Event) {
	log := slog.With(kind, client.ObjectKeyFromObject(object).String())
	controller.Emit(ctx, r.view.Client(), log, backupv1.GroupVersion.WithKind(kind), object, event)
}

// announce emits an event for each change of reason, and so none for progress.
func (r *reconciler) announce(ctx context.Context, kind string, object client.Object, before, after backupv1.Report) {
	if reason := backup.Reason(after.Reason); before.Reason != after.Reason {
		ordinary := slices.Contains([]backup.Reason{backup.InProgress, backup.Complete, backup.Deleting, backup.Scheduled, backup.Suspended}, reason)
		r.emit(ctx, kind, object, plan.Event{Reason: after.Reason, Message: after.Message, Warning: !ordinary})
	}
}
