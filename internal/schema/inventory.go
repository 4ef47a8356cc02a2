package schema

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hearth-operator/hearth/internal/clickhouse"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// storing picks the engines that are known to keep rows on the server. A proxy stands for a table
// that is not loaded yet.
const storing = "(engine LIKE '%MergeTree' OR engine IN ('Log', 'TinyLog', 'StripeLog', 'Memory', 'Set', 'Join', 'File', 'EmbeddedRocksDB', 'TableProxy'))"

// someRows stands for a number of rows that cannot be found out.
const someRows = 1

// Inventory lists the tables in which a server stores rows. One that cannot be counted, such as a
// detached one, is said to hold one row. While Keeper does not answer, Inactive and Unregistered
// stay zero.
func Inventory(ctx context.Context, c *clickhouse.Client) (*snapshot.Inventory, error) {
	s, err := open(ctx, c)
	if err != nil {
		return nil, err
	}
	counts, err := s.countRows(ctx)
	if err != nil {
		return nil, err
	}
	replicas, err := s.replicas(ctx)
	if err != nil {
		return nil, err
	}
	inactive, unregistered := s.askKeeper(ctx, replicas)
	inventory, replicated := &snapshot.Inventory{}, byName(replicas)
	for _, count := range counts {
		t := snapshot.Table{Database: count.Database, Name: count.Table, Rows: *count.Rows}
		if r, ok := replicated[count.tableName]; ok {
			t.Path, t.Inactive, t.Unregistered = r.registration().place(), inactive[r.tableName], unregistered[r.tableName]
		}
		inventory.Tables = append(inventory.Tables, t)
	}
	if s.legacy() {
		begun, err := s.halfRestored(ctx)
		inventory.Tables = append(inventory.Tables, begun...)
		return inventory, err
	}
	return inventory, nil
}

type rowCount struct {
	tableName
	Rows *uint64 `json:"total"`
}

func (s *server) countRows(ctx context.Context) ([]*rowCount, error) {
	const from = " FROM system.tables WHERE " + clickhouse.UserTables
	// Other engines are not asked for total_rows, which some would fetch from another system.
	queries := []string{"SELECT database, name AS table, " + s.column("tables.total_rows", "NULL") + " AS total" + from + " AND " + storing + " ORDER BY database, name"}
	if s.has("tables.has_own_data") {
		queries = append(queries, "SELECT database, name AS table"+from+" AND has_own_data AND engine != 'Distributed' AND NOT "+storing)
	}
	if s.has("detached_tables") {
		queries = append(queries, fmt.Sprintf("SELECT database, table, %d AS total FROM system.detached_tables WHERE database IN "+
			"(SELECT name FROM system.databases WHERE name != 'system' AND engine IN ('Atomic', 'Ordinary', 'Replicated'))", someRows))
	}
	if s.has("detached_parts") {
		// No replica has what a user detached here. Parts with a reason were set aside by the server.
		queries = append(queries, fmt.Sprintf("SELECT DISTINCT database, concat(p.table, ' (detached parts)') AS table, %d AS total "+
			"FROM system.detached_parts AS p WHERE database != 'system' AND ifNull(reason, '') = ''", someRows))
	}
	var counts []*rowCount
	for _, text := range queries {
		rows, err := query[*rowCount](ctx, s, text)
		if err != nil {
			return nil, fmt.Errorf("list the tables: %w", err)
		}
		counts = append(counts, rows...)
	}
	if s.legacy() {
		if err := s.countParts(ctx, counts); err != nil {
			return nil, err
		}
	}
	uncounted := slices.DeleteFunc(slices.Clone(counts), func(count *rowCount) bool { return count.Rows != nil })
	brief, cancel := share(ctx)
	defer cancel()
	each(uncounted, func(_ int, count *rowCount) error {
		rows, err := s.number(brief, "SELECT count() AS n FROM "+count.String())
		if err != nil && clickhouse.Code(err) != fileDoesNotExist {
			rows = someRows
		}
		count.Rows = &rows
		return nil
	})
	return counts, nil
}

// askKeeper returns what can be learnt from Keeper in a short time, which may be nothing.
func (s *server) askKeeper(ctx context.Context, replicas []replica) (inactive map[tableName]int, unregistered map[tableName]bool) {
	ctx, cancel := share(ctx)
	defer cancel()
	inactive, unregistered = map[tableName]int{}, map[tableName]bool{}
	readOnly := slices.DeleteFunc(slices.Clone(replicas), func(r replica) bool { return r.ReadOnly == 0 })
	if len(readOnly) < len(replicas) {
		// One table whose entries are lost could fail the question for all.
		skipped := []string{""}
		for _, r := range readOnly {
			skipped = append(skipped, r.Database+"/"+r.Table)
		}
		type activity struct {
			tableName
			Inactive int `json:"inactive"`
		}
		rows, _ := query[activity](ctx, s, "SELECT database, table, total_replicas - active_replicas AS inactive FROM system.replicas "+
			"WHERE concat(database, '/', table) NOT IN "+list(skipped)) // No answer leaves the numbers at zero.
		for _, row := range rows {
			inactive[row.tableName] = row.Inactive
		}
	}
	states := make([]presence, len(readOnly))
	each(readOnly, func(i int, r replica) (err error) {
		if states[i], err = s.lookUp(ctx, r.registration()); err != nil {
			cancel() // The others would fare no better.
		}
		return err
	})
	for i, r := range readOnly {
		unregistered[r.tableName] = states[i] == lost
	}
	return inactive, unregistered
}

// share gives an optional step part of the time that is left.
func share(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := keeperPatience
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)/2)
	}
	return context.WithTimeout(ctx, limit)
}
