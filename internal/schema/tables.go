package schema

import (
	"cmp"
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
	if c.Only != nil {
		chosen := index(c.Only, func(o Object) tableName { return tableName{o.Database, o.Table} })
		maps.DeleteFunc(databases, func(name string, _ database) bool { return chosen[tableName{Database: name}].Database == "" })
		tables = slices.DeleteFunc(tables, func(t *table) bool { return chosen[cmp.Or(t.owner, t).tableName].Database == "" })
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
	own := slices.DeleteFunc(slices.Clone(missing), func(t *table) bool { return src.databases[t.Database].replicated() })
	awaited := index(without(missing, own), func(t *table) string { return t.Database })
	b := &builder{copier: c, src: src, databases: databases, pending: index(missing, func(t *table) *table { return t })}
	early, late := src.graph.order(own)

	errs := perform(ctx, c.databaseTasks(src, databases))
	if len(errs) > 0 {
		clear(awaited)
	}
	errs = append(errs, perform(ctx, b.tasks(early)...)...)
	for _, name := range slices.Sorted(maps.Keys(awaited)) {
		if err := c.awaitDatabase(ctx, name); err != nil {
			errs = append(errs, err)
		}
	}
	if len(errs) == 0 {
		errs = perform(ctx, b.tasks(late)...)
	}
	if len(errs) > 0 {
		return errs
	}
	return c.verify(ctx, src)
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
