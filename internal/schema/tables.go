package schema

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hearth-operator/hearth/internal/clickhouse"
	"github.com/hearth-operator/hearth/internal/model"
)

// source is the databases and tables that are to be copied.
type source struct {
	databases map[string]database
	tables    []*table
	graph     graph
	replicas  map[tableName]replica
	// revealed is set where a mask in a query is known to be its author's own text.
	revealed bool
}

func (c *copier) readSource(ctx context.Context) (*source, error) {
	databases, err := c.from.databases(ctx)
	if err != nil {
		return nil, err
	}
	tables, err := c.from.tables(ctx, true)
	if err != nil {
		return nil, err
	}
	replicas, err := c.from.replicas(ctx)
	if err != nil {
		return nil, err
	}
	src := selectSource(databases, tables, c.Scope)
	src.replicas = byName(replicas)
	if slices.ContainsFunc(src.tables, func(t *table) bool { return t.Definition.masked() }) {
		src.revealed, err = c.from.revealsSecrets(ctx)
	}
	return src, err
}

func selectSource(databases map[string]database, tables []*table, scope model.SchemaScope) *source {
	// A Replicated database that fell behind sets its old tables aside in these.
	for name, d := range databases {
		if d.replicated() {
			delete(databases, name+"_broken_tables")
			delete(databases, name+"_broken_replicated_tables")
		}
	}
	tables = slices.DeleteFunc(tables, func(t *table) bool { return t.transient() || databases[t.Database].Name == "" })
	src := &source{databases: databases, tables: tables, graph: dependencies(tables)}
	if scope != model.SchemaDistributed {
		return src
	}
	src.tables = src.graph.closure(tables, func(t *table) bool { return t.Engine == "Distributed" })
	used := index(src.tables, func(t *table) string { return t.Database })
	// A Replicated database comes whole or not at all.
	src.tables = src.graph.closure(tables, func(t *table) bool {
		return t.Engine == "Distributed" || used[t.Database] != nil && databases[t.Database].replicated()
	})
	used = index(src.tables, func(t *table) string { return t.Database })
	maps.DeleteFunc(databases, func(name string, _ database) bool { return used[name] == nil })
	return src
}

func (c *copier) copyTables(ctx context.Context) []error {
	src, err := c.readSource(ctx)
	if err != nil {
		return []error{about(err, "on the source")}
	}
	databases, err := c.to.databases(ctx)
	if err != nil {
		return []error{err}
	}
	tables, err := c.to.tables(ctx, false)
	if err != nil {
		return []error{err}
	}
	present := index(tables, (*table).identity)
	missing := slices.DeleteFunc(slices.Clone(src.tables), func(t *table) bool {
		return present[t.identity()] != nil || t.owner != nil && present[t.owner.tableName] != nil
	})
	// The tables of a Replicated database arrive by themselves.
	awaited := map[string]bool{}
	missing = slices.DeleteFunc(missing, func(t *table) bool {
		if src.databases[t.Database].replicated() {
			awaited[t.Database] = true
		}
		return awaited[t.Database]
	})
	early, late := src.graph.order(missing)
	batches := append([][]task{c.databaseTasks(src, databases)}, c.tableTasks(src, databases, early)...)
	errs := perform(ctx, batches...)
	for _, name := range slices.Sorted(maps.Keys(awaited)) {
		if err := c.awaitDatabase(ctx, name); err != nil {
			errs = append(errs, err)
		}
	}
	if len(errs) > 0 {
		return errs
	}
	if errs := perform(ctx, c.tableTasks(src, databases, late)...); len(errs) > 0 {
		return errs
	}
	return c.verify(ctx, src)
}

func (c *copier) tableTasks(src *source, databases map[string]database, batches [][]*table) [][]task {
	// A view's definition does not follow changes to its inner table. So that table is made from its
	// own definition and the view is attached to it, unless the server would give it another name.
	attaches := func(view *table) bool {
		existing, exists := databases[view.Database]
		return view.Engine == "MaterializedView" && !view.Definition.refreshable() &&
			(!exists || existing.Engine == src.databases[view.Database].Engine)
	}
	tasks := make([][]task, len(batches))
	for i, batch := range batches {
		for _, t := range batch {
			if t.owner != nil && !attaches(t.owner) {
				continue
			}
			holder := t
			if inner := slices.IndexFunc(src.graph[t], func(other *table) bool { return other.owner == t }); inner >= 0 {
				holder = src.graph[t][inner]
			}
			s := t.Definition.replayable(holder.UUID)
			attach := holder != t && attaches(t)
			if attach {
				s = s.splice(0, 1, "ATTACH")
			}
			tasks[i] = append(tasks[i], task{"create " + t.describe(), func(ctx context.Context) error {
				if t.masked(src.revealed) {
					return errMasked
				}
				// Attaching checks nothing, and would leave a view without its table.
				if attach {
					if err := c.to.exec(ctx, "DESCRIBE TABLE "+holder.String(), nil); err != nil {
						return err
					}
				}
				return c.register(ctx, s, src.replicas[holder.tableName])
			}})
		}
	}
	return tasks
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

func (t *table) describe() string {
	switch {
	case t.owner != nil:
		return "the inner table of " + t.owner.describe()
	case strings.HasSuffix(t.Engine, "View"):
		return "view " + t.String()
	case t.Definition.reads(1, "DICTIONARY"):
		return "dictionary " + t.String()
	}
	return "table " + t.String()
}

// verify reads back that everything is there, and that replicas of one shard share their rows.
func (c *copier) verify(ctx context.Context, src *source) []error {
	databases, err := c.to.databases(ctx)
	if err != nil {
		return []error{err}
	}
	tables, err := c.to.tables(ctx, false)
	if err != nil {
		return []error{err}
	}
	replicas, err := c.to.replicas(ctx)
	if err != nil {
		return []error{err}
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(src.databases)) {
		errs = append(errs, about(c.compareDatabase(src.databases[name], databases[name]), "check database %s", clickhouse.Name(name)))
	}
	present, registered := index(tables, (*table).identity), byName(replicas)
	for _, t := range src.tables {
		copied := present[t.identity()]
		switch original, replicates := src.replicas[t.tableName]; {
		case copied == nil && src.databases[t.Database].replicated():
			errs = append(errs, unfinished("%s has yet to arrive through its database", t.describe()))
		case copied == nil:
			errs = append(errs, about(errAbsent, "create %s", t.describe()))
		case replicates:
			errs = append(errs, about(c.compareReplica(t, original, registered[copied.tableName]), "check %s", t.describe()))
		}
	}
	return errs
}

func (c *copier) compareReplica(t *table, original, copied replica) error {
	theirs, ours := original.registration().place(), copied.registration().place()
	switch {
	case copied.Path == "":
		return fmt.Errorf("it replicates through %s on the source, but is not replicated here", theirs)
	// With this macro every host is meant to be a shard of its own.
	case ours != theirs && c.sameShard() && !strings.Contains(t.Definition.argument(0), "{all-sharded-shard}"):
		return fmt.Errorf("its Keeper path is %s here but %s on the source, so the two would not share their rows", ours, theirs)
	}
	return nil
}
