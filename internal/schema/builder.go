package schema

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// builder creates tables, and remembers which it has yet to create.
type builder struct {
	*copier
	src *source
	// databases are those that the receiving server had already.
	databases map[string]database

	mu      sync.Mutex
	pending map[*table]*table
}

func (b *builder) tasks(batches [][]*table) [][]task {
	tasks := make([][]task, len(batches))
	for i, batch := range batches {
		beside := index(batch, func(t *table) *table { return t })
		for _, t := range batch {
			if t.owner != nil && !b.attaches(t.owner) {
				delete(b.pending, t)
				continue
			}
			// Were the members of a circle to wait for each other, none would ever report its error.
			needs := slices.DeleteFunc(slices.Clone(b.src.graph[t]), func(other *table) bool { return beside[other] != nil })
			tasks[i] = append(tasks[i], task{"create " + t.describe(), func(ctx context.Context) error { return b.create(ctx, t, needs) }})
		}
	}
	return tasks
}

// attaches reports whether a view's inner table is made from its own definition, with the view then
// attached to it. That is the better way, since a view's definition does not follow changes to the
// table; but the table's name depends on the database's engine.
func (b *builder) attaches(view *table) bool {
	existing, exists := b.databases[view.Database]
	return view.Engine == "MaterializedView" && !view.Definition.refreshable() &&
		(!exists || existing.Engine == b.src.databases[view.Database].Engine)
}

func (b *builder) create(ctx context.Context, t *table, needs []*table) error {
	if t.masked(b.src.revealed) {
		return errMasked
	}
	// The engine clause of a view describes its inner table.
	holder := t
	if i := slices.IndexFunc(b.src.graph[t], func(other *table) bool { return other.owner == t }); i >= 0 {
		holder = b.src.graph[t][i]
	}
	s := t.Definition.replayable(holder.UUID)
	if holder != t && b.attaches(t) {
		// Attaching checks nothing, and would leave a view without its table.
		if err := b.waitFor(holder); err != nil {
			return err
		}
		s = s.splice(0, 1, "ATTACH")
	}
	err := b.register(ctx, s, b.src.replicas[holder.tableName])
	if err != nil && !b.to.attachSkipped(ctx, t.tableName, err) {
		// The cause to report, if it is a failure at all, is that of the table that is missing.
		return cmp.Or(b.waitFor(needs...), err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.pending, t)
	return nil
}

func (b *builder) waitFor(needs ...*table) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, t := range needs {
		if b.pending[t] != nil {
			return unfinished("it needs %s", t.describe())
		}
	}
	return nil
}

// masked never trusts a mask among an engine's arguments or in a dictionary, where credentials are.
func (t *table) masked(revealed bool) bool {
	s := t.Definition.statement
	if !revealed || t.Engine == "Dictionary" {
		return s.masked()
	}
	engine := s.clause("ENGINE", "=")
	return engine >= 0 && lex(s.text[s.at(engine).start:s.at(s.clausesEnd()).start]).masked()
}
