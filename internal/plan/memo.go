package plan

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/revision"
)

// Memo keeps what one pass over an installation has rendered, parsed or compared for the next, which
// mostly has the same inputs. It never changes a plan. Keys hold pointers, which stand for content
// because neither a resolved installation nor a cached object is ever changed.
type Memo struct {
	// inst and inputs are what all entries were made for.
	inst   *model.Installation
	inputs string

	bases     table[*model.Host, *basis]
	groups    table[[2]string, *group]
	users     table[usersKey, model.Files]
	listings  table[string, []model.Files]
	opened    table[*corev1.Secret, *storedObject]
	choices   table[choiceKey, revision.Boot]
	templates table[templateOf, *template]
	// These hold decoded annotations, by their text.
	records table[string, record]
	boots   table[string, revision.Boot]
	applied table[string, *template]
	nudges  table[string, nudged]
	// settled holds the comparisons that found nothing to write.
	settled table[any, struct{}]
}

// begin drops everything if the installation has changed.
func (m *Memo) begin(inst *model.Installation, inputs string) {
	if m.inst != inst || m.inputs != inputs {
		*m = Memo{inst: inst, inputs: inputs}
	}
}

// end drops what the pass had no use for, and with it the old versions of objects.
func (m *Memo) end() {
	for _, t := range []interface{ sweep() }{
		&m.bases, &m.groups, &m.users, &m.listings, &m.opened, &m.choices, &m.templates,
		&m.records, &m.boots, &m.applied, &m.nudges, &m.settled,
	} {
		t.sweep()
	}
}

// writes returns what compare does, unless that was nothing for the same key in the last pass. The
// key must hold all that compare reads besides the installation.
func (m *Memo) writes(key any, compare func() []Action) []Action {
	if _, settled := m.settled.find(key); settled {
		return nil
	}
	actions := compare()
	if len(actions) == 0 {
		m.settled.put(key, struct{}{})
	}
	return actions
}

// table holds results for as long as every pass asks for them.
type table[K comparable, V any] struct {
	entries map[K]*entry[V]
}

type entry[V any] struct {
	value V
	used  bool
}

func (t *table[K, V]) find(key K) (value V, found bool) {
	e := t.entries[key]
	if e == nil {
		return value, false
	}
	e.used = true
	return e.value, true
}

func (t *table[K, V]) put(key K, value V) {
	if t.entries == nil {
		t.entries = map[K]*entry[V]{}
	}
	t.entries[key] = &entry[V]{value, true}
}

func (t *table[K, V]) get(key K, compute func() V) V {
	value, found := t.find(key)
	if !found {
		value = compute()
		t.put(key, value)
	}
	return value
}

func (t *table[K, V]) sweep() {
	for key, e := range t.entries {
		if !e.used {
			delete(t.entries, key)
		}
		e.used = false
	}
}

// recall is read, for an annotation that passes meet again and again.
func recall[T any](t *table[string, T], text string) T {
	return t.get(text, func() T { return decodeNote[T](text) })
}
