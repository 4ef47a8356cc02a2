package scope

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/scope/mirror"
)

// No installation waits for the caches of these, so a cluster without their CRDs or RBAC loses only backups.
var backupKinds = []string{backupv1.KindBackup, backupv1.KindSchedule, backupv1.KindRestore}

// BackupSource wakes a backup, a schedule or a restore when its owner changes it, and a schedule
// also when one of its backups comes, ends or goes. Progress in status wakes nothing.
func (v *View) BackupSource(kind string) source.Source {
	return source.Func(func(_ context.Context, q queue) error {
		v.waker.mu.Lock()
		if v.waker.backupQueues == nil {
			v.waker.backupQueues = map[string]queue{}
		}
		v.waker.backupQueues[kind] = q
		v.waker.mu.Unlock()
		for _, object := range v.backups[kind].all() {
			v.wakeBackup(kind, client.ObjectKeyFromObject(object))
		}
		return nil
	})
}

// Backups returns a namespace's cached objects of one of those kinds. They are shared: never change them.
func (v *View) Backups(kind, namespace string) ([]client.Object, error) {
	m, err := v.backups[kind].in(namespace)
	if err != nil {
		return nil, err
	}
	return m.ByIndex(cache.NamespaceIndex, namespace), nil
}

// AllBackups is Backups for the whole scope, as far as it is known.
func (v *View) AllBackups(kind string) []client.Object {
	return v.backups[kind].all()
}

func (v *View) wakeBackup(kind string, key types.NamespacedName) {
	v.waker.mu.Lock()
	q := v.waker.backupQueues[kind]
	v.waker.mu.Unlock()
	if q != nil && key.Name != "" {
		q.Add(reconcile.Request{NamespacedName: key})
	}
}

func (v *View) backupOptions(kind string) mirror.Options {
	phase := func(object client.Object) string {
		text, _, _ := unstructured.NestedString(object.(*unstructured.Unstructured).Object, "status", "phase")
		return text
	}
	return mirror.Options{
		List:     unstructuredList(backupv1.GroupVersion.WithKind(kind)),
		Indexers: cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc},
		// Passes read the one object that they work on from the API server.
		Trim: func(object client.Object) {
			unstructured.RemoveNestedField(object.(*unstructured.Unstructured).Object, "status", "shards")
		},
		OnChange: func(before, after client.Object) {
			object := cmp.Or(after, before)
			if after != nil {
				v.holdings.add(object.GetNamespace())
			}
			// A deletion raises the generation too.
			edited := before == nil || after == nil || before.GetGeneration() != after.GetGeneration() || before.GetUID() != after.GetUID()
			if edited {
				v.changed.Store(true)
				v.wakeBackup(kind, client.ObjectKeyFromObject(object))
			}
			schedules := []string{object.GetLabels()[backupv1.ScheduleLabel], cmp.Or(before, after).GetLabels()[backupv1.ScheduleLabel]}
			if kind == backupv1.KindBackup && (edited || phase(before) != phase(after) || schedules[0] != schedules[1]) {
				for _, name := range slices.Compact(schedules) {
					v.wakeBackup(backupv1.KindSchedule, types.NamespacedName{Namespace: object.GetNamespace(), Name: name})
				}
			}
		},
	}
}
