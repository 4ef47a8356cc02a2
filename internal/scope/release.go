package scope

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/scope/mirror"
)

const (
	releaseTimeout    = 30 * time.Second
	firstReleaseRetry = 250 * time.Millisecond
	lastReleaseRetry  = 10 * time.Second
	// releasePatience bounds the retries where RBAC refuses, as it does when a Role was removed
	// together with its namespace's place in the scope.
	releasePatience  = 10 * time.Minute
	parallelReleases = 8
)

// Releaser lets go of one installation, backup, schedule or restore. Its client reaches only namespaces that are being released.
type Releaser = func(ctx context.Context, c client.Client, object *unstructured.Unstructured) error

// holdings are the namespaces in which the operator has seen installations and not released them.
type holdings struct {
	mu         sync.Mutex
	namespaces map[string]bool
	departures map[string]*departure
	releaser   Releaser
	due        chan struct{}
}

func (h *holdings) add(namespace string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.namespaces[namespace] = true
}

func (h *holdings) has(namespace string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.namespaces[namespace]
}

func (h *holdings) makeDue() {
	select {
	case h.due <- struct{}{}:
	default:
	}
}

// returned calls off the release of namespaces that are back in scope.
func (h *holdings) returned(managed selection) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.departures, func(namespace string, _ *departure) bool { return managed.has(namespace) })
}

// OnRelease sets what is called for each installation of a namespace that has left the scope. By then
// no other request to that namespace is under way or can be made. A call that fails is repeated.
func (v *View) OnRelease(releaser Releaser) {
	v.holdings.mu.Lock()
	defer v.holdings.mu.Unlock()
	v.holdings.releaser = releaser
}

// Held returns the namespaces that would need releasing, or do. The next leader must be given them,
// since the scope may shrink while no operator runs.
func (v *View) Held() []string {
	v.reconfiguring.RLock()
	defer v.reconfiguring.RUnlock()
	v.holdings.mu.Lock()
	defer v.holdings.mu.Unlock()
	maps.DeleteFunc(v.holdings.namespaces, func(namespace string, _ bool) bool { return v.knownEmpty(namespace) })
	return slices.Sorted(maps.Keys(v.holdings.namespaces))
}

func (v *View) knownEmpty(namespace string) bool {
	for _, k := range v.kinds {
		if m, err := k.installations.in(namespace); err != nil || len(m.ByIndex(cache.NamespaceIndex, namespace)) > 0 {
			return false
		}
	}
	for _, kind := range backupKinds {
		if objects, _ := v.Backups(kind, namespace); len(objects) > 0 {
			return false
		}
	}
	return true
}

// Leaving returns the namespaces that have left the scope and are not yet released.
func (v *View) Leaving() []string {
	return slices.DeleteFunc(v.Held(), v.bounds.Load().managed.has)
}

// Inherit takes over what the previous leader's Held returned. What left the scope while this
// process stood by, and is not among it, that leader has released.
func (v *View) Inherit(held []string) {
	leaving := v.Leaving()
	v.holdings.mu.Lock()
	for _, namespace := range leaving {
		delete(v.holdings.namespaces, namespace)
	}
	v.holdings.mu.Unlock()
	for _, namespace := range held {
		v.holdings.add(namespace)
	}
}

// departure is the progress of one namespace's release.
type departure struct {
	since     time.Time
	announced bool
	released  map[types.UID]bool
	lastError string
}

// Release releases the namespaces that leave the scope, until ctx ends. Only the leader may call it,
// and only once the View is configured. announce is told the installations of each beforehand.
func (v *View) Release(ctx context.Context, announce func(ctx context.Context, namespace string, installations []string)) {
	delay := firstReleaseRetry
	for {
		var group errgroup.Group
		group.SetLimit(parallelReleases)
		for namespace, d := range v.departing() {
			group.Go(func() error { return v.attemptRelease(ctx, namespace, d, announce) })
		}

		var retry <-chan time.Time
		if group.Wait() == nil {
			delay = firstReleaseRetry
		} else {
			retry, delay = time.After(delay), min(2*delay, lastReleaseRetry)
		}
		select {
		case <-ctx.Done():
			return
		case <-retry:
		case <-v.holdings.due:
		}
	}
}

func (v *View) departing() map[string]*departure {
	v.reconfiguring.RLock()
	defer v.reconfiguring.RUnlock()
	h := &v.holdings
	h.mu.Lock()
	defer h.mu.Unlock()
	for namespace := range h.namespaces {
		if h.departures[namespace] == nil && !v.bounds.Load().managed.has(namespace) {
			h.departures[namespace] = &departure{since: time.Now(), released: map[types.UID]bool{}}
		}
	}
	return maps.Clone(h.departures)
}

// attemptRelease logs the error that it returns.
func (v *View) attemptRelease(ctx context.Context, namespace string, d *departure, announce func(context.Context, string, []string)) error {
	v.mu.Lock()
	busy := v.inFlight[namespace] > 0
	v.mu.Unlock()
	if busy {
		return nil // The last request to end makes the release due again.
	}

	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	err := v.releaseAll(ctx, namespace, d, announce)
	log := v.options.Log.With("namespace", namespace)
	switch {
	case err == nil:
		log.Info("Released a namespace")
	case apierrors.IsForbidden(err) && time.Since(d.since) > releasePatience:
		log.Error("Gave up releasing a namespace; remove the operator's finalizer from its installations by hand", "error", err)
	default:
		if err.Error() != d.lastError {
			d.lastError = err.Error()
			log.Warn("Cannot release a namespace yet", "error", err)
		}
		return err
	}

	v.holdings.mu.Lock()
	if v.holdings.departures[namespace] == d {
		delete(v.holdings.departures, namespace)
		delete(v.holdings.namespaces, namespace)
	}
	v.holdings.mu.Unlock()
	v.changed.Store(true)
	return nil
}

func (v *View) releaseAll(ctx context.Context, namespace string, d *departure, announce func(context.Context, string, []string)) error {
	var objects []unstructured.Unstructured
	var names []string
	for _, kind := range kinds {
		list := unstructuredList(kind.GroupVersionKind())
		err := v.releaseClient.List(ctx, list, client.InNamespace(namespace))
		if err != nil && !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) {
			return fmt.Errorf("list the %ss: %w", kind.GroupVersionKind().Kind, err)
		}
		for _, object := range list.Items {
			objects, names = append(objects, object), append(names, string(kind)+"/"+object.GetName())
		}
	}
	if !d.announced && len(names) > 0 {
		d.announced = true
		v.options.Log.Warn("A namespace left the scope; its installations keep running unmanaged", "namespace", namespace, "installations", names)
		announce(ctx, namespace, names)
	}

	for _, kind := range backupKinds {
		list := unstructuredList(backupv1.GroupVersion.WithKind(kind))
		// An operator that may not see these has claimed none.
		if err := v.releaseClient.List(ctx, list, client.InNamespace(namespace)); err != nil && !mirror.Denied(err) {
			return fmt.Errorf("list the %ss: %w", kind, err)
		}
		for _, object := range list.Items {
			objects, names = append(objects, object), append(names, kind+"/"+object.GetName())
		}
	}

	v.holdings.mu.Lock()
	releaser := v.holdings.releaser
	v.holdings.mu.Unlock()
	var failures []error
	for i := range objects {
		uid := objects[i].GetUID()
		if d.released[uid] || releaser == nil {
			continue
		}
		if err := releaser(ctx, v.releaseClient, &objects[i]); err != nil {
			failures = append(failures, fmt.Errorf("release %s: %w", names[i], err))
		} else {
			d.released[uid] = true
		}
	}
	return errors.Join(failures...)
}
