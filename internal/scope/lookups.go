package scope

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// reference names a Secret or a Keeper.
type reference struct {
	keeper bool
	key    types.NamespacedName
}

// lookups remembers which installation looked up what, and keeps a Secret while any of them does.
type lookups struct {
	mu sync.Mutex
	// made tells for each look-up whether it was made in the installation's latest pass.
	made    map[installation]map[reference]bool
	targets map[reference]*lookupTarget
}

type lookupTarget struct {
	readers map[installation]bool
	secret  *corev1.Secret
}

// begin starts a pass, and drops what the one before did not look up. What that one did stays,
// since a change must not go unnoticed before this pass has got round to it.
func (l *lookups) begin(id installation) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for ref, latest := range l.made[id] {
		if latest {
			l.made[id][ref] = false
		} else {
			l.drop(id, ref)
		}
	}
}

// record must come before the read, so that a change in between wakes the installation.
func (l *lookups) record(id installation, ref reference) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.made == nil {
		l.made, l.targets = map[installation]map[reference]bool{}, map[reference]*lookupTarget{}
	}
	if l.made[id] == nil {
		l.made[id] = map[reference]bool{}
	}
	if l.targets[ref] == nil {
		l.targets[ref] = &lookupTarget{readers: map[installation]bool{}}
	}
	l.made[id][ref], l.targets[ref].readers[id] = true, true
}

func (l *lookups) forget(id installation) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for ref := range l.made[id] {
		l.drop(id, ref)
	}
}

func (l *lookups) drop(id installation, ref reference) {
	if delete(l.made[id], ref); len(l.made[id]) == 0 {
		delete(l.made, id)
	}
	if delete(l.targets[ref].readers, id); len(l.targets[ref].readers) == 0 {
		delete(l.targets, ref)
	}
}

func (l *lookups) readers(ref reference) []installation {
	l.mu.Lock()
	defer l.mu.Unlock()
	if target := l.targets[ref]; target != nil {
		return slices.Collect(maps.Keys(target.readers))
	}
	return nil
}

func (l *lookups) fetched(ref reference) *corev1.Secret {
	l.mu.Lock()
	defer l.mu.Unlock()
	if target := l.targets[ref]; target != nil {
		return target.secret
	}
	return nil
}

func (l *lookups) keep(ref reference, secret *corev1.Secret) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if target := l.targets[ref]; target != nil {
		target.secret = secret
	}
}
