package schema

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/hearth-operator/hearth/internal/clickhouse"
)

// Restore registers anew the Replicated databases and replicated tables whose entries Keeper has
// lost, and leaves all others alone. The first replica of a table to be restored gives it its rows;
// later ones set their own aside and fetch those. So restore one server at a time, the fullest first.
func Restore(ctx context.Context, c *clickhouse.Client) error {
	s, err := open(ctx, c)
	if err != nil {
		return err
	}
	if s.legacy() {
		return outcome(ctx, s.restoreOld(ctx)...)
	}
	databases, err := s.databases(ctx)
	if err != nil {
		return outcome(ctx, err)
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(databases)) {
		if d := databases[name]; d.replicated() {
			errs = append(errs, about(s.restoreDatabase(ctx, d), "restore database %s", clickhouse.Name(name)))
		}
	}
	replicas, err := s.replicas(ctx)
	errs = append(errs, err)
	return outcome(ctx, append(errs, each(replicas, func(_ int, r replica) error {
		return about(s.restoreTable(ctx, r), "restore table %s", r.tableName)
	})...)...)
}

var errStillLost = errors.New("the server took the statement, but the replica is not in Keeper")

func (s *server) restoreDatabase(ctx context.Context, d database) error {
	entry := d.registration(s.macros)
	if state, err := s.lookUp(ctx, entry); state != lost {
		return err
	}
	err := s.exec(ctx, "SYSTEM RESTORE DATABASE REPLICA "+clickhouse.Name(d.Name), nil)
	if clickhouse.Code(err) == syntaxError {
		return errors.New("this release cannot restore a Replicated database; 25.8 and later can")
	}
	if err != nil {
		return err
	}
	return s.confirmRegistered(ctx, entry)
}

func (s *server) restoreTable(ctx context.Context, r replica) error {
	entry := r.registration()
	// Where Keeper cannot be seen, the server is left to refuse a table that is not lost.
	if state, err := s.lookUp(ctx, entry); err != nil || state == registered || state == unknowable && r.ReadOnly == 0 {
		return err
	}
	// Only a restart makes the table notice that its entries are gone.
	for _, command := range []string{"SYSTEM RESTART REPLICA ", "SYSTEM RESTORE REPLICA "} {
		if err := s.exec(ctx, command+r.String(), nil); err != nil {
			return err
		}
	}
	return s.confirmRegistered(ctx, entry)
}

func (s *server) confirmRegistered(ctx context.Context, entry registration) error {
	state, err := s.lookUp(ctx, entry)
	if state == lost {
		return errStillLost
	}
	return err
}
