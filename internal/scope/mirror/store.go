package mirror

import (
	"reflect"

	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ cache.TransformingStore = (*run)(nil)

// Transformer trims objects while the reflector gathers a streamed listing.
func (r *run) Transformer() cache.TransformFunc {
	return func(item any) (any, error) {
		r.trim(item.(client.Object))
		return item, nil
	}
}

// trim leaves nothing but the name of an object outside the filter.
func (r *run) trim(object client.Object) {
	if namespace, name := object.GetNamespace(), object.GetName(); !r.keep(namespace) {
		reflect.ValueOf(object).Elem().SetZero()
		object.SetNamespace(namespace)
		object.SetName(name)
		return
	}
	object.SetManagedFields(nil)
	if trim := r.mirror.options.Trim; trim != nil {
		trim(object)
	}
}

// Add stores a new object.
func (r *run) Add(item any) error {
	return r.Update(item)
}

// Update stores a changed object.
func (r *run) Update(item any) error {
	object := item.(client.Object)
	r.trim(object)
	before, _ := r.mirror.Get(client.ObjectKeyFromObject(object))
	share(before, object)
	return r.edit(object, object, r.mirror.store.Update)
}

// Delete forgets an object.
func (r *run) Delete(item any) error {
	return r.edit(item.(client.Object), nil, r.mirror.store.Delete)
}

func (r *run) edit(object, after client.Object, write func(any) error) (err error) {
	if !r.keep(object.GetNamespace()) {
		return nil
	}
	var before client.Object
	var written bool
	r.setState(func(m *Mirror) {
		before, _ = m.Get(client.ObjectKeyFromObject(object))
		err = write(object)
		written = err == nil && (before != nil || after != nil)
	})
	if written {
		r.mirror.options.OnChange(before, after)
	}
	return err
}

// Replace stores a whole listing, and reports how it differs from what was there.
func (r *run) Replace(items []any, resourceVersion string) (err error) {
	var kept []any
	for _, item := range items {
		if object := item.(client.Object); r.keep(object.GetNamespace()) {
			// A copy, since an item of a plain listing would keep all the others alive.
			kept = append(kept, object.DeepCopyObject())
		}
	}
	var changes [][2]client.Object
	r.setState(func(m *Mirror) {
		changes = differences(m.List(), objects(kept))
		if err = m.store.Replace(kept, resourceVersion); err == nil {
			m.listed = r
		}
	})
	for _, change := range changes {
		r.mirror.options.OnChange(change[0], change[1])
	}
	return err
}

// Resync has nothing to do, since no period is set.
func (r *run) Resync() error {
	return nil
}

func differences(before, after []client.Object) [][2]client.Object {
	gone := make(map[client.ObjectKey]client.Object, len(before))
	for _, object := range before {
		gone[client.ObjectKeyFromObject(object)] = object
	}
	var changes [][2]client.Object
	for _, object := range after {
		key := client.ObjectKeyFromObject(object)
		if old := gone[key]; old == nil || old.GetResourceVersion() != object.GetResourceVersion() {
			changes = append(changes, [2]client.Object{old, object})
		}
		delete(gone, key)
	}
	for _, object := range gone {
		changes = append(changes, [2]client.Object{object, nil})
	}
	return changes
}
