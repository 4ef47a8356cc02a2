package sim

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/snapshot"
)

var (
	// errRace stands for Conflict, AlreadyExists and NotFound, after which a controller plans again.
	errRace     = errors.New("the object changed meanwhile")
	errRejected = errors.New("the API server rejects the object")
	errFailed   = errors.New("the request failed")
)

// orphanFinalizer keeps a StatefulSet until the garbage collector has let go of its pod.
const orphanFinalizer = metav1.FinalizerOrphanDependents

// store holds objects, which are replaced and never changed.
type store struct {
	snapshot.Objects
}

func newStore() store {
	return store{snapshot.Objects{
		StatefulSets: map[string]*appsv1.StatefulSet{}, Pods: map[string]*corev1.Pod{},
		Secrets: map[string]*corev1.Secret{}, Services: map[string]*corev1.Service{},
		Claims: map[string]*corev1.PersistentVolumeClaim{}, Budgets: map[string]*policyv1.PodDisruptionBudget{},
	}}
}

// shelf is a store's objects of one kind.
type shelf interface {
	get(name string) client.Object
	put(object client.Object, gone bool)
}

type shelfOf[T client.Object] map[string]T

func (s shelfOf[T]) get(name string) client.Object {
	if object, found := s[name]; found {
		return object
	}
	return nil
}

func (s shelfOf[T]) put(object client.Object, gone bool) {
	if s[object.GetName()] = object.(T); gone {
		delete(s, object.GetName())
	}
}

func (s store) shelf(like client.Object) shelf {
	switch like.(type) {
	case *appsv1.StatefulSet:
		return shelfOf[*appsv1.StatefulSet](s.StatefulSets)
	case *corev1.Pod:
		return shelfOf[*corev1.Pod](s.Pods)
	case *corev1.Secret:
		return shelfOf[*corev1.Secret](s.Secrets)
	case *corev1.Service:
		return shelfOf[*corev1.Service](s.Services)
	case *corev1.PersistentVolumeClaim:
		return shelfOf[*corev1.PersistentVolumeClaim](s.Claims)
	default:
		return shelfOf[*policyv1.PodDisruptionBudget](s.Budgets)
	}
}

// current returns the object that has like's name now; nil for none.
func (s store) current(like client.Object) client.Object {
	return s.shelf(like).get(like.GetName())
}

// owned returns the objects that go with their installation.
func (s store) owned() []client.Object {
	return slices.Concat(objects(s.StatefulSets), objects(s.Secrets), objects(s.Services), objects(s.Budgets))
}

func objects[T client.Object](byName map[string]T) []client.Object {
	var all []client.Object
	for _, object := range sorted(byName) {
		all = append(all, object)
	}
	return all
}

// sorted returns values by name, since a run must not depend on the order of a map.
func sorted[T any](byName map[string]T) []T {
	names := slices.AppendSeq(make([]string, 0, len(byName)), maps.Keys(byName))
	slices.Sort(names)
	values := make([]T, len(names))
	for i, name := range names {
		values[i] = byName[name]
	}
	return values
}

// clone copies an object but not its maps and lists, which the caller must replace to change them.
func clone[T client.Object](object T) T {
	next := reflect.New(reflect.TypeOf(object).Elem())
	next.Elem().Set(reflect.ValueOf(object).Elem())
	return next.Interface().(T)
}

func with(entries map[string]string, key, value string) map[string]string {
	next := map[string]string{}
	maps.Copy(next, entries)
	next[key] = value
	return next
}

// write stores a new version of an object, and tells the operator's cache in due course.
func (w *world) write(object client.Object, gone bool) {
	w.version++
	object.SetResourceVersion(strconv.Itoa(w.version))
	w.api.shelf(object).put(object, gone)
	w.cache.notify(object, gone, w.now.Add(w.cacheLag()))
}

func (w *world) stamp() metav1.Time {
	return metav1.NewTime(w.now.Truncate(time.Second))
}

func (w *world) create(wanted client.Object, dryRun bool) error {
	if pod, ok := wanted.(*corev1.Pod); ok && pod.Spec.PriorityClassName == missingClass {
		return errRejected
	}
	if dryRun {
		return nil
	}
	if w.api.current(wanted) != nil {
		return errRace
	}
	object := clone(wanted)
	object.SetUID(types.UID(fmt.Sprint("uid-", w.version)))
	object.SetCreationTimestamp(w.stamp())
	object.SetGeneration(1)
	switch object := object.(type) {
	case *corev1.Pod:
		object.Status = corev1.PodStatus{Phase: corev1.PodPending}
	case *corev1.PersistentVolumeClaim:
		object.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, Capacity: object.Spec.Resources.Requests}
		w.disks[object.Name] = &disk{}
	}
	w.write(object, false)
	return nil
}

func (w *world) apply(wanted client.Object) error {
	live := w.api.current(wanted)
	if live == nil {
		return w.create(wanted, false)
	}
	object := clone(wanted)
	object.SetUID(live.GetUID())
	object.SetCreationTimestamp(live.GetCreationTimestamp())
	w.write(object, false)
	return nil
}

// patch applies what differs between two versions to the live object, as a merge patch does.
func (w *world) patch(old, wanted client.Object) error {
	live := w.api.current(old)
	if live == nil || live.GetUID() != old.GetUID() {
		return errRace
	}
	next := clone(live)
	patchMeta(next, old, wanted)
	switch next := next.(type) {
	case *corev1.Secret:
		next.Data = patchMap(next.Data, old.(*corev1.Secret).Data, wanted.(*corev1.Secret).Data, bytes.Equal)
	case *corev1.PersistentVolumeClaim:
		patchField(&next.Spec, old.(*corev1.PersistentVolumeClaim).Spec, wanted.(*corev1.PersistentVolumeClaim).Spec)
		next.Status.Capacity = next.Spec.Resources.Requests
	case *appsv1.StatefulSet:
		from, to := &old.(*appsv1.StatefulSet).Spec, &wanted.(*appsv1.StatefulSet).Spec
		if !reflect.DeepEqual(from.VolumeClaimTemplates, to.VolumeClaimTemplates) || !reflect.DeepEqual(from.Selector, to.Selector) {
			return errRejected
		}
		patchMeta(&next.Spec.Template, &from.Template, &to.Template)
		patchField(&next.Spec.Template.Spec, from.Template.Spec, to.Template.Spec)
		patchField(&next.Spec.Replicas, from.Replicas, to.Replicas)
		if !reflect.DeepEqual(&next.Spec, &live.(*appsv1.StatefulSet).Spec) {
			next.Generation++
		}
	}
	w.write(next, false)
	return nil
}

func patchMeta(live, old, wanted metav1.Object) {
	same := func(a, b string) bool { return a == b }
	live.SetLabels(patchMap(live.GetLabels(), old.GetLabels(), wanted.GetLabels(), same))
	live.SetAnnotations(patchMap(live.GetAnnotations(), old.GetAnnotations(), wanted.GetAnnotations(), same))
	if len(old.GetOwnerReferences()) != len(wanted.GetOwnerReferences()) {
		live.SetOwnerReferences(wanted.GetOwnerReferences())
	}
}

func patchField[T any](live *T, old, wanted T) {
	if !reflect.DeepEqual(old, wanted) {
		*live = wanted
	}
}

func patchMap[V any](live, old, wanted map[string]V, same func(a, b V) bool) map[string]V {
	next := make(map[string]V, len(live))
	maps.Copy(next, live)
	for key := range old {
		if _, kept := wanted[key]; !kept {
			delete(next, key)
		}
	}
	for key, value := range wanted {
		if before, had := old[key]; !had || !same(before, value) {
			next[key] = value
		}
	}
	return next
}

// remove deletes an object. Pods, claims and orphaning StatefulSets linger until others let them go.
func (w *world) remove(object client.Object, orphan bool) error {
	live := w.api.current(object)
	if live == nil || live.GetUID() != object.GetUID() {
		return errRace
	}
	if live.GetDeletionTimestamp() != nil {
		return nil
	}
	next, lingers := clone(live), orphan
	switch live.(type) {
	case *corev1.Pod, *corev1.PersistentVolumeClaim:
		lingers = true
	}
	if orphan {
		next.SetFinalizers([]string{orphanFinalizer})
	}
	next.SetDeletionTimestamp(new(w.stamp()))
	w.write(next, !lingers)
	return nil
}

// cache is the operator's view. Each kind has its own watch, and so its own lag.
type cache struct {
	store
	pending []notice
}

type notice struct {
	object client.Object
	gone   bool
	due    time.Time
}

func (c *cache) notify(object client.Object, gone bool, due time.Time) {
	c.pending = append(c.pending, notice{object, gone, due})
}

// deliver shows, in order, the notices that are ready, and reports whether there were any.
func (c *cache) deliver(ready func(notice) bool) bool {
	var blocked []reflect.Type
	before := len(c.pending)
	c.pending = slices.DeleteFunc(c.pending, func(n notice) bool {
		if kind := reflect.TypeOf(n.object); slices.Contains(blocked, kind) || !ready(n) {
			blocked = append(blocked, kind)
			return false
		}
		c.shelf(n.object).put(n.object, n.gone)
		return true
	})
	return len(c.pending) < before
}
