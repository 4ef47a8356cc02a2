package schema

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hearth-operator/hearth/internal/clickhouse"
)

func (c *copier) databaseTasks(src *source, present map[string]database) []task {
	var tasks []task
	for _, name := range slices.Sorted(maps.Keys(src.databases)) {
		if _, exists := present[name]; !exists {
			tasks = append(tasks, task{"create database " + clickhouse.Name(name), func(ctx context.Context) error {
				return c.createDatabase(ctx, src, src.databases[name])
			}})
		}
	}
	return tasks
}

func (s *server) definitionOf(ctx context.Context, d database) (statement, error) {
	shown, err := s.show(ctx, "SHOW CREATE DATABASE "+clickhouse.Name(d.Name))
	switch {
	case err != nil:
		return statement{}, fmt.Errorf("on the source: %w", err)
	case len(shown) != 1:
		return statement{}, errors.New("the source shows no definition")
	case shown[0].masked():
		return statement{}, errMasked
	}
	// Its path may hold {uuid}, and not every release shows a database's.
	if body := shown[0].bodyAt(); d.replicated() && !shown[0].reads(body, "UUID") {
		return shown[0].splice(body, body, "UUID "+clickhouse.Literal(d.UUID)), nil
	}
	return shown[0], nil
}

func (c *copier) createDatabase(ctx context.Context, src *source, d database) error {
	s, err := c.from.definitionOf(ctx, d)
	if err != nil {
		return err
	}
	if d.replicated() {
		if err := c.clearTablesOf(ctx, src, d); err != nil {
			return err
		}
	}
	return c.register(ctx, s.replayable(""), replica{})
}

// clearTablesOf removes stale registrations of a Replicated database's tables before it exists. The
// server makes those tables in the background, where it would meet them with nobody to tell.
func (c *copier) clearTablesOf(ctx context.Context, src *source, d database) error {
	tables := slices.DeleteFunc(slices.Clone(src.tables), func(t *table) bool {
		return t.Database != d.Name || src.replicas[t.tableName].Path == ""
	})
	return outcome(ctx, each(tables, func(_ int, t *table) error {
		own := map[string]string{"uuid": t.UUID, "database": t.Database, "table": t.Table}
		stale := parseRegistration(expand(t.Definition.argument(0), c.to.macros, own), expand(t.Definition.argument(1), c.to.macros, own))
		state, err := c.to.lookUp(ctx, stale)
		if err == nil && state == registered {
			err = c.clear(ctx, stale, src.replicas[t.tableName])
		}
		return about(err, "prepare for %s", t.describe())
	})...)
}

func (c *copier) awaitDatabase(ctx context.Context, name string) error {
	err := c.to.exec(ctx, "SYSTEM SYNC DATABASE REPLICA "+clickhouse.Name(name), briefly)
	if clickhouse.Code(err) == timeoutExceeded {
		return unfinished("database %s is still creating its tables", clickhouse.Name(name))
	}
	return about(err, "wait for the tables of database %s", clickhouse.Name(name))
}

func (c *copier) compareDatabase(original, copied database) error {
	switch {
	case copied.Name == "":
		return errAbsent
	case !original.replicated():
		return nil
	case !copied.replicated():
		return fmt.Errorf("its engine is %s here but Replicated on the source", copied.Engine)
	}
	theirs, ours := original.registration(c.from.macros).path, copied.registration(c.to.macros).path
	if ours != theirs && c.sameShard() {
		return fmt.Errorf("its Keeper path is %s here but %s on the source", ours, theirs)
	}
	return nil
}
