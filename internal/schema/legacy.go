package schema

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-zookeeper/zk"

	"github.com/hearth-operator/hearth/internal/clickhouse"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// Everything that a server as old as 18.16 needs done differently is in this file.

func (s *server) legacy() bool {
	return !s.has("replicas.replica_is_active")
}

// countParts stands in for total_rows, so that big tables need not be read.
func (s *server) countParts(ctx context.Context, counts []*rowCount) error {
	sums, err := query[rowCount](ctx, s, "SELECT database, table, sum(rows) AS total FROM system.parts WHERE active GROUP BY database, table")
	rows := index(sums, func(sum rowCount) tableName { return sum.tableName })
	for _, count := range counts {
		count.Rows = rows[count.tableName].Rows
	}
	return about(err, "count the rows")
}

// awaitSends is all that can be done where queued distributed inserts can be neither seen nor flushed.
func (s *server) awaitSends(ctx context.Context) error {
	sending, err := s.number(ctx, "SELECT value AS n FROM system.metrics WHERE metric = 'DistributedSend'")
	if sending > 0 {
		return unfinished("distributed inserts are being sent")
	}
	return about(err, "look for distributed inserts")
}

// attachSkipped loads a table whose own parts made CREATE fail, and reports whether it did. A server
// that cannot reach Keeper as it starts may come up without such a table.
func (s *server) attachSkipped(ctx context.Context, name tableName, refusal error) bool {
	return s.legacy() && clickhouse.Code(refusal) == incorrectData && s.exec(ctx, "ATTACH TABLE "+name.String(), nil) == nil
}

// dropOldTable detaches a table that Keeper has forgotten, since a read-only one cannot be dropped.
func (s *server) dropOldTable(ctx context.Context, name tableName, r replica, state presence) error {
	if state == lost {
		return s.exec(ctx, "DETACH TABLE "+r.String(), nil)
	}
	return s.exec(ctx, "DROP TABLE IF EXISTS "+name.String(), nil)
}

// removeReplica stands in for SYSTEM DROP REPLICA. As there, the last replica takes the table along.
func (k Keeper) removeReplica(ctx context.Context, r registration) error {
	return k.session(ctx, func(conn *zk.Conn) error {
		active, _, err := conn.Exists(k.node(r.sessionNode()))
		if err != nil {
			return err
		}
		if active && !k.DropActive {
			return stillHasSession(r)
		}
		// Should the removal be cut short, no new replica may take the remains for its model.
		if _, err := conn.Set(k.node(r.node()+"/is_lost"), []byte("1"), -1); ignoreAbsent(err) != nil {
			return err
		}
		if err := removeTree(conn, k.node(r.node())); err != nil {
			return err
		}
		switch err := conn.Delete(k.node(r.path+"/replicas"), -1); {
		case errors.Is(err, zk.ErrNotEmpty):
			return nil
		case err != nil:
			return ignoreAbsent(err)
		}
		return removeTree(conn, k.node(r.path))
	})
}

func removeTree(conn *zk.Conn, node string) error {
	if err := conn.Delete(node, -1); !errors.Is(err, zk.ErrNotEmpty) {
		return ignoreAbsent(err)
	}
	children, _, err := conn.Children(node)
	for _, child := range children {
		if err == nil {
			err = removeTree(conn, node+"/"+child)
		}
	}
	if err == nil {
		err = conn.Delete(node, -1)
	}
	return ignoreAbsent(err)
}

// While a table is restored, a view remembers its definition and a plain table holds its rows.
const notePrefix, asidePrefix = ".restoring.", ".unrestored."

func (s *server) restoreOld(ctx context.Context) []error {
	tables, err := s.tables(ctx, true)
	if err != nil {
		return []error{err}
	}
	replicas, err := s.replicas(ctx)
	if err != nil {
		return []error{err}
	}
	known := index(tables, func(t *table) tableName { return t.tableName })
	// A table is past turning back once it is detached; until then Keeper may yet return.
	var begun []tableName
	replicated := byName(replicas)
	for _, t := range tables {
		name, noted := strings.CutPrefix(t.Table, notePrefix)
		if n := (tableName{t.Database, name}); noted && (replicated[n].Path == "" || known[n.prefixed(asidePrefix)] != nil) {
			begun = append(begun, n)
		}
	}
	errs := each(begun, func(_ int, name tableName) error { return about(s.rebuild(ctx, name), "restore table %s", name) })
	replicas = slices.DeleteFunc(replicas, func(r replica) bool { return known[r.tableName] == nil || slices.Contains(begun, r.tableName) })
	return append(errs, each(replicas, func(_ int, r replica) error {
		return about(s.restoreOldTable(ctx, r, known), "restore table %s", r.tableName)
	})...)
}

// halfRestored returns the tables whose restore was cut short, and which may look healthy.
func (s *server) halfRestored(ctx context.Context) ([]snapshot.Table, error) {
	notes, err := query[tableName](ctx, s, "SELECT database, name AS table FROM system.tables WHERE position(name, "+clickhouse.Literal(notePrefix)+") = 1")
	tables := make([]snapshot.Table, len(notes))
	for i, note := range notes {
		tables[i] = snapshot.Table{Database: note.Database, Name: strings.TrimPrefix(note.Table, notePrefix), Unregistered: true}
	}
	return tables, about(err, "look for unfinished restores")
}

func (n tableName) prefixed(prefix string) tableName {
	return tableName{n.Database, prefix + n.Table}
}

func (s *server) restoreOldTable(ctx context.Context, r replica, known map[tableName]*table) error {
	if state, err := s.lookUp(ctx, r.registration()); state != lost {
		return err
	}
	if aside := r.prefixed(asidePrefix); known[aside] != nil {
		return fmt.Errorf("table %s is left from an earlier restore; drop or rename it", aside)
	}
	if note := r.prefixed(notePrefix); known[note] == nil {
		text := fmt.Sprintf("CREATE VIEW %s AS SELECT %s AS definition", note, clickhouse.Literal(known[r.tableName].Definition.text))
		if err := s.client.Exec(ctx, text, s.known(fixedSettings)); err != nil {
			return redact(err, lex(text))
		}
	}
	return s.rebuild(ctx, r.tableName)
}

// rebuild stands in for SYSTEM RESTORE REPLICA: the table is made a plain MergeTree and renamed, then
// created again and given its parts back. Which of those steps is next follows from what exists.
func (s *server) rebuild(ctx context.Context, name tableName) error {
	note, aside := name.prefixed(notePrefix), name.prefixed(asidePrefix)
	noted, err := s.show(ctx, "SELECT definition FROM "+note.String())
	if len(noted) != 1 {
		return cmp.Or(err, fmt.Errorf("view %s gives no definition", note))
	}
	rows, err := query[table](ctx, s, fmt.Sprintf("SELECT database, name AS table, engine FROM system.tables WHERE database = %s AND name IN %s",
		clickhouse.Literal(name.Database), list([]string{name.Table, aside.Table})))
	if err != nil {
		return err
	}
	present := index(rows, func(t table) tableName { return t.tableName })
	steps := []string{"DETACH TABLE " + name.String(), unreplicated(noted[0]).text, fmt.Sprintf("RENAME TABLE %s TO %s", name, aside), noted[0].text}
	switch engine, setAside := present[name].Engine, present[aside].Engine != ""; {
	case setAside && engine != "":
		steps = nil
	case setAside:
		steps = steps[3:]
	case engine == "":
		steps = steps[1:]
	case !strings.HasPrefix(engine, "Replicated"):
		steps = steps[2:]
	}
	for _, step := range steps {
		if err := s.client.Exec(ctx, step, s.known(fixedSettings)); err != nil {
			return redact(err, noted[0])
		}
	}
	spare, err := s.refill(ctx, name, aside)
	if err != nil {
		return err
	}
	if err := s.exec(ctx, "DROP TABLE "+note.String(), nil); err != nil {
		return err
	}
	if !spare {
		return fmt.Errorf("it now has the rows of the replica that was restored first; this one's differ, and are kept in %s", aside)
	}
	return s.exec(context.WithoutCancel(ctx), "DROP TABLE "+aside.String(), nil)
}

// refill gives the new table its rows, and reports whether those set aside can be done without.
func (s *server) refill(ctx context.Context, name, aside tableName) (spare bool, err error) {
	replicas, err := s.replicas(ctx)
	if err != nil {
		return false, err
	}
	r := byName(replicas)[name]
	oldest, err := s.texts(ctx, "SELECT name FROM system.zookeeper WHERE path = "+clickhouse.Literal(r.registration().path+"/replicas")+" ORDER BY czxid LIMIT 1")
	if err != nil {
		return false, err
	}
	if !slices.Contains(oldest, r.Name) {
		if err := s.exec(ctx, "SYSTEM SYNC REPLICA "+name.String(), nil); err != nil {
			return false, err
		}
		const checksum = "(SELECT (count(), sum(cityHash64(toString(tuple(*))))) FROM %s)"
		same, err := s.number(ctx, fmt.Sprintf("SELECT "+checksum+" = "+checksum+" AS n", name, aside))
		return same == 1, err
	}
	partitions, err := s.texts(ctx, fmt.Sprintf("SELECT DISTINCT partition_id FROM system.parts WHERE active AND database = %s AND table = %s",
		clickhouse.Literal(aside.Database), clickhouse.Literal(aside.Table)))
	if err != nil {
		return false, err
	}
	// Should a call end between the two statements, deduplication makes the repeat harmless.
	for _, id := range partitions {
		partition := " PARTITION ID " + clickhouse.Literal(id)
		for _, change := range []string{name.String() + " ATTACH" + partition + " FROM " + aside.String(), aside.String() + " DROP" + partition} {
			if err := s.exec(ctx, "ALTER TABLE "+change, nil); err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

// unreplicated returns the statement that attaches a replicated table's files as a plain table.
func unreplicated(s statement) statement {
	engine, limit := s.clause("ENGINE", "=")+2, s.engineArguments()[1]+1
	if s.reads(limit, ",") {
		limit++
	}
	s = s.splice(engine, limit, strings.TrimPrefix(s.at(engine).text, "Replicated")+"(")
	return s.splice(0, 1, "ATTACH")
}
