package schema

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hearth-operator/hearth/internal/clickhouse"
)

// HandOver sends on the rows that a leaving server has only queued, and returns nil once each
// survivor has every part of each replicated table that it shares with that server.
func HandOver(ctx context.Context, from *clickhouse.Client, to []*clickhouse.Client) error {
	s, err := open(ctx, from)
	if err != nil {
		return err
	}
	if err := s.flush(ctx); err != nil || len(to) == 0 {
		return outcome(ctx, err)
	}
	return s.awaitPeers(ctx, to)
}

// CatchUp returns nil once one server has every part of each replicated table that it shares with another.
func CatchUp(ctx context.Context, from, to *clickhouse.Client) error {
	s, err := open(ctx, from)
	if err != nil {
		return err
	}
	return s.awaitPeers(ctx, []*clickhouse.Client{to})
}

func (s *server) awaitPeers(ctx context.Context, to []*clickhouse.Client) error {
	replicas, err := s.replicas(ctx)
	if err != nil {
		return outcome(ctx, err)
	}
	// The parts are read once, so that survivors who take writes can still catch up with them.
	parts, err := s.parts(ctx)
	if err != nil {
		return outcome(ctx, err)
	}
	replicas = slices.DeleteFunc(replicas, func(r replica) bool { return len(parts[r.tableName]) == 0 })
	return outcome(ctx, each(to, func(_ int, client *clickhouse.Client) error {
		survivor, err := open(ctx, client)
		if err != nil {
			return fmt.Errorf("on a surviving replica: %w", err)
		}
		return about(s.handTo(ctx, survivor, replicas, parts), "on replica %s", survivor.macros["replica"])
	})...)
}

// flush goes in the order in which rows pass from one queue to the next.
func (s *server) flush(ctx context.Context) error {
	tables, err := s.tables(ctx, false)
	if err != nil {
		return err
	}
	flushAll := func(engine, command string) error {
		queues := slices.DeleteFunc(slices.Clone(tables), func(t *table) bool { return t.Engine != engine })
		return outcome(ctx, each(queues, func(_ int, t *table) error {
			return about(s.exec(ctx, command+t.String(), nil), "flush table %s", t)
		})...)
	}
	if s.legacy() {
		return cmp.Or(flushAll("Buffer", "OPTIMIZE TABLE "), s.awaitSends(ctx))
	}
	// A server that is configured without this queue refuses to flush it.
	if err := s.exec(ctx, "SYSTEM FLUSH ASYNC INSERT QUEUE", nil); err != nil && clickhouse.Code(err) != badArguments {
		return fmt.Errorf("flush asynchronous inserts: %w", err)
	}
	if err := outcome(ctx, flushAll("Buffer", "OPTIMIZE TABLE "), flushAll("Distributed", "SYSTEM FLUSH DISTRIBUTED ")); err != nil {
		return err
	}
	pending, err := query[tableName](ctx, s, "SELECT database, table FROM system.distribution_queue WHERE data_files > 0")
	if len(pending) > 0 {
		return unfinished("table %s still has inserts to send", pending[0])
	}
	return about(err, "read the queue of distributed inserts")
}

func (s *server) handTo(ctx context.Context, survivor *server, replicas []replica, parts map[tableName][]part) error {
	theirs, err := survivor.replicas(ctx)
	if err != nil {
		return err
	}
	peers := index(theirs, func(r replica) string { return r.registration().place() })
	peer := func(r replica) replica { return peers[r.registration().place()] }
	behind := slices.DeleteFunc(slices.Clone(replicas), func(r replica) bool { return peer(r).Path == "" })
	if err := outcome(ctx, each(behind, func(_ int, r replica) error {
		return about(cmp.Or(s.comparable(ctx, r), survivor.comparable(ctx, peer(r))), "compare table %s", r.tableName)
	})...); err != nil {
		return err
	}
	for synced := false; ; synced = true {
		held, err := survivor.parts(ctx)
		if err != nil {
			return err
		}
		lacking := func(r replica) int { return uncovered(parts[r.tableName], held[peer(r).tableName]) }
		if behind = slices.DeleteFunc(behind, func(r replica) bool { return lacking(r) == 0 }); len(behind) == 0 {
			return nil
		}
		if synced {
			return unfinished("table %s has yet to fetch %d parts", peer(behind[0]).tableName, lacking(behind[0]))
		}
		if err := outcome(ctx, each(behind, func(_ int, r replica) error { return survivor.sync(ctx, peer(r)) })...); err != nil {
			return err
		}
	}
}

// comparable refuses a replica that Keeper has forgotten: its parts are numbered by a lost history.
func (s *server) comparable(ctx context.Context, r replica) error {
	if r.ReadOnly == 0 {
		return nil
	}
	state, err := s.lookUp(ctx, r.registration())
	if state == lost {
		return errors.New("its entries in Keeper are lost; run hearth restore-replicas first")
	}
	return err
}

// sync gives a replica a moment to work off its queue.
func (s *server) sync(ctx context.Context, r replica) error {
	if r.ReadOnly != 0 {
		return fmt.Errorf("table %s lacks parts and is read-only", r.tableName)
	}
	brief, cancel := context.WithTimeout(ctx, keeperPatience)
	defer cancel()
	err := s.exec(brief, "SYSTEM SYNC REPLICA "+r.String(), briefly)
	if clickhouse.Code(err) == timeoutExceeded || brief.Err() != nil {
		err = ctx.Err()
	}
	return about(err, "wait for table %s", r.tableName)
}

// part holds the rows of one partition's inserts from First to Last, as Keeper numbered them.
type part struct {
	tableName
	Partition string `json:"partition_id"`
	First     int64  `json:"min_block_number"`
	Last      int64  `json:"max_block_number"`
	Rows      uint64 `json:"rows"`
}

// parts returns each table's active parts, sorted by partition and number.
func (s *server) parts(ctx context.Context) (map[tableName][]part, error) {
	rows, err := query[part](ctx, s, "SELECT database, table, partition_id, min_block_number, max_block_number, rows "+
		"FROM system.parts WHERE active AND database != 'system'")
	if err != nil {
		return nil, fmt.Errorf("list the parts: %w", err)
	}
	slices.SortFunc(rows, func(a, b part) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.First, b.First))
	})
	parts := map[tableName][]part{}
	for _, row := range rows {
		parts[row.tableName] = append(parts[row.tableName], row)
	}
	return parts, nil
}

// uncovered counts the wanted parts whose inserts are not all in the held ones, however either side
// has merged them. Both lists are sorted.
func uncovered(wanted, held []part) int {
	count := 0
	for _, p := range wanted {
		for len(held) > 0 && cmp.Or(cmp.Compare(held[0].Partition, p.Partition), cmp.Compare(held[0].Last, p.First)) < 0 {
			held = held[1:]
		}
		next := p.First
		for _, h := range held {
			if next > p.Last || h.Partition != p.Partition || h.First > next {
				break
			}
			next = h.Last + 1
		}
		if next <= p.Last && p.Rows > 0 {
			count++
		}
	}
	return count
}
