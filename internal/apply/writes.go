package apply

import (
	"reflect"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/snapshot"
)

// Writes remembers what was written until the cache shows it. A pass that has begun a host's turn
// is followed at once by another; if that one read a cache without the turn, it would count nobody
// as out and begin a second.
type Writes struct {
	mu      sync.Mutex
	pending map[child]write
	last    time.Time
}

type child struct {
	kind reflect.Type
	name string
}

// write is either the version that was written or the UID that was deleted.
type write struct {
	version string
	deleted types.UID
}

func (w *Writes) wrote(object client.Object, version string) {
	w.record(object, write{version: version})
}

func (w *Writes) deleted(object client.Object) {
	w.record(object, write{deleted: object.GetUID()})
}

func (w *Writes) record(object client.Object, what write) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pending == nil {
		w.pending = map[child]write{}
	}
	w.pending[child{reflect.TypeOf(object), object.GetName()}] = what
	w.last = time.Now()
}

// Last returns when something was last written.
func (w *Writes) Last() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.last
}

// Shown reports whether objects reflect every write, and forgets those that they do.
func (w *Writes) Shown(objects snapshot.Objects) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for key, what := range w.pending {
		cached, found := find(objects, key)
		gone := !found || cached.GetUID() != what.deleted || cached.GetDeletionTimestamp() != nil
		if what.deleted != "" && gone || what.deleted == "" && found && AtLeast(cached.GetResourceVersion(), what.version) {
			delete(w.pending, key)
		}
	}
	return len(w.pending) == 0
}

// Settle takes objects, which were read from the API server itself, as the truth: a write whose
// object someone has deleted since will never show.
func (w *Writes) Settle(objects snapshot.Objects) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for key, what := range w.pending {
		if _, found := find(objects, key); !found && what.deleted == "" {
			delete(w.pending, key)
		}
	}
}

// AtLeast reports whether a resource version is the written one or a later one.
func AtLeast(version, written string) bool {
	order, err := resourceversion.CompareResourceVersion(version, written)
	return err != nil || order >= 0
}

func find(objects snapshot.Objects, key child) (object client.Object, found bool) {
	switch key.kind {
	case reflect.TypeFor[*appsv1.StatefulSet]():
		object, found = objects.StatefulSets[key.name]
	case reflect.TypeFor[*corev1.Pod]():
		object, found = objects.Pods[key.name]
	case reflect.TypeFor[*corev1.Secret]():
		object, found = objects.Secrets[key.name]
	case reflect.TypeFor[*corev1.ConfigMap]():
		object, found = objects.ConfigMaps[key.name]
	case reflect.TypeFor[*corev1.Service]():
		object, found = objects.Services[key.name]
	case reflect.TypeFor[*corev1.PersistentVolumeClaim]():
		object, found = objects.Claims[key.name]
	case reflect.TypeFor[*policyv1.PodDisruptionBudget]():
		object, found = objects.Budgets[key.name]
	}
	return object, found
}
