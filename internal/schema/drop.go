package schema

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hearth-operator/hearth/internal/clickhouse"
)

// DropReplicated drops a server's replicated tables and Replicated databases, and with them its
// entries in Keeper. Other replicas keep their rows. It drops nothing while Keeper does not answer,
// since the server would forget the table and leave the entries.
func DropReplicated(ctx context.Context, c *clickhouse.Client) error {
	s, err := open(ctx, c)
	if err != nil {
		return err
	}
	return outcome(ctx, s.dropReplicated(ctx)...)
}

func (s *server) dropReplicated(ctx context.Context) []error {
	databases, err := s.databases(ctx)
	if err != nil {
		return []error{err}
	}
	tables, err := s.tables(ctx, false)
	if err != nil {
		return []error{err}
	}
	replicas, err := s.replicas(ctx)
	if err != nil {
		return []error{err}
	}
	known := index(tables, func(t *table) tableName { return t.tableName })
	// DROP TABLE in a Replicated database would drop the table on every replica.
	own := slices.DeleteFunc(replicas, func(r replica) bool { return databases[r.Database].Name == "" || databases[r.Database].replicated() })
	errs := each(own, func(_ int, r replica) error {
		name := r.tableName
		if t := known[name]; t != nil && t.owner != nil {
			name = t.owner.tableName
		}
		return about(s.dropTable(ctx, name, r), "drop table %s", name)
	})
	for _, name := range slices.Sorted(maps.Keys(databases)) {
		if d := databases[name]; d.replicated() {
			errs = append(errs, about(s.dropDatabase(ctx, d), "drop database %s", clickhouse.Name(name)))
		}
	}
	return append(errs, s.awaitDrops(ctx))
}

func (s *server) dropTable(ctx context.Context, name tableName, r replica) error {
	entry := r.registration()
	state, err := s.lookUp(ctx, entry)
	switch {
	case err != nil:
		return err
	case s.legacy():
		err = s.dropOldTable(ctx, name, r, state)
	default:
		err = s.exec(ctx, "DROP TABLE IF EXISTS "+name.String()+" SYNC", s.known(dropSettings))
	}
	if clickhouse.Code(err) == tableTooLargeToDrop && !s.legacy() {
		// Before 23.12 no setting lifts the limit. Once detached, the table is not found again, so
		// the caller's deadline must not come between the two steps.
		rest, cancel := context.WithTimeout(context.WithoutCancel(ctx), 4*keeperPatience)
		defer cancel()
		if err = s.exec(rest, "DETACH TABLE "+r.String()+" PERMANENTLY SYNC", s.known(dropSettings)); err == nil {
			err = s.unregister(rest, entry, entry.byPath(), Keeper{})
		}
	}
	if err != nil {
		return err
	}
	return s.confirmGone(ctx, entry)
}

func (s *server) dropDatabase(ctx context.Context, d database) error {
	entry := d.registration(s.macros)
	if _, err := s.lookUp(ctx, entry); err != nil {
		return err
	}
	if err := s.exec(ctx, "DROP DATABASE IF EXISTS "+clickhouse.Name(d.Name)+" SYNC", s.known(dropSettings)); err != nil {
		return err
	}
	return s.confirmGone(ctx, entry)
}

func (s *server) confirmGone(ctx context.Context, entry registration) error {
	state, err := s.lookUp(ctx, entry)
	// A server that had given up on its entries leaves them, and no later call would know of them.
	if state == registered && !s.legacy() {
		if err := s.unregister(ctx, entry, entry.byPath(), Keeper{}); err != nil {
			return err
		}
		state, err = s.lookUp(ctx, entry)
	}
	if state == registered {
		return fmt.Errorf("%s is still in Keeper", entry)
	}
	return err
}

// awaitDrops covers tables that an interrupted call, or a user, dropped. They keep their entries
// until the server gets round to them.
func (s *server) awaitDrops(ctx context.Context) error {
	if !s.has("dropped_tables") {
		return nil
	}
	pending, err := query[tableName](ctx, s, "SELECT database, table FROM system.dropped_tables WHERE engine LIKE 'Replicated%'")
	if len(pending) > 0 {
		return unfinished("the server has yet to remove the dropped table %s", pending[0])
	}
	return about(err, "list the dropped tables")
}
