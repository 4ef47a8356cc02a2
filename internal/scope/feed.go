package scope

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/scope/mirror"
)

// everywhere stands for the namespace of a cluster-wide watch.
const everywhere = ""

// feed mirrors one kind of object across a selection of namespaces.
type feed struct {
	// noun is the plural by which messages name the kind.
	noun    string
	options mirror.Options

	mu        sync.RWMutex
	selection selection
	mirrors   map[string]*mirror.Mirror
}

// follow starts and stops watches so that they cover s. Those that it still needs go on undisturbed.
func (f *feed) follow(ctx context.Context, s selection) {
	f.mu.Lock()
	defer f.mu.Unlock()
	wanted := s.named()
	if s.wideFilter() != "" {
		wanted = append(wanted, everywhere)
	}

	mirrors := map[string]*mirror.Mirror{}
	for _, namespace := range wanted {
		if mirrors[namespace] != nil {
			continue
		}
		m, running := f.mirrors[namespace]
		if !running {
			options := f.options
			options.Namespace = namespace
			m = mirror.New(options)
		}
		switch {
		case namespace == everywhere && s.wideFilter() != f.selection.wideFilter():
			m.Start(ctx, s.wide)
		case !running:
			m.Start(ctx, func(string) bool { return true })
		}
		mirrors[namespace] = m
	}
	for namespace, m := range f.mirrors {
		if mirrors[namespace] == nil {
			m.Stop()
		}
	}
	f.selection, f.mirrors = s, mirrors
}

// serving returns the mirror that is meant to hold a namespace, ready or not; nil for none.
func (f *feed) serving(namespace string) *mirror.Mirror {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.selection.wide(namespace) {
		return f.mirrors[everywhere]
	}
	if namespace == everywhere {
		return nil
	}
	return f.mirrors[namespace]
}

// in returns the mirror that holds all objects of a namespace.
func (f *feed) in(namespace string) (*mirror.Mirror, error) {
	m := f.serving(namespace)
	if m == nil {
		return nil, fmt.Errorf("read %s in namespace %s: %w", f.noun, namespace, ErrOutside)
	}
	if err := m.Ready(namespace); err != nil {
		return nil, f.unavailable("namespace "+namespace, err)
	}
	return m, nil
}

// wideReady returns nil if all namespaces that patterns select are known.
func (f *feed) wideReady() error {
	m := f.snapshot()[everywhere]
	if m == nil {
		return f.unavailable("all namespaces", mirror.ErrSyncing)
	}
	if err := m.Complete(); err != nil {
		return f.unavailable("all namespaces", err)
	}
	return nil
}

// unavailable does not wrap the cause, lest a missing CRD's NotFound be taken for the object's.
func (f *feed) unavailable(where string, cause error) error {
	return fmt.Errorf("read %s in %s: %w: %s", f.noun, where, ErrUnavailable, cause.Error())
}

// snapshot returns the mirrors by the namespace that they watch.
func (f *feed) snapshot() map[string]*mirror.Mirror {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return maps.Clone(f.mirrors)
}

// all returns the objects of the selected namespaces, as far as they are known.
func (f *feed) all() []client.Object {
	var all []client.Object
	for _, m := range f.snapshot() {
		// A cluster-wide mirror holds more than its share until it has listed under its new filter.
		all = append(all, slices.DeleteFunc(m.List(), func(object client.Object) bool { return f.serving(object.GetNamespace()) != m })...)
	}
	return all
}
