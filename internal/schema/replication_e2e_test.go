//go:build e2e

package schema

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hearth-operator/hearth/internal/clickhouse"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

const (
	events  = `"a\"b. é".events`
	doubled = `"a\"b. é"."all doubled"`
)

var everything = Options{Scope: model.SchemaAll}

func fill(h *host) {
	h.run(`CREATE DATABASE "a\"b. é"`,
		`CREATE TABLE `+events+` (id UInt64, note String) ENGINE = ReplicatedMergeTree('/t/{shard}/events', '{replica}') PARTITION BY id % 3 ORDER BY id`,
		`INSERT INTO `+events+` SELECT number, toString(number) FROM numbers(1000)`,
		`CREATE MATERIALIZED VIEW `+doubled+` ENGINE = ReplicatedMergeTree('/t/{shard}/doubled', '{shard}-{replica}') ORDER BY n POPULATE AS SELECT id * 2 AS n FROM `+events,
		`CREATE TABLE default.spread AS `+events+` ENGINE = Distributed(c, 'a"b. é', events)`,
		`CREATE TABLE default.plain (x UInt8) ENGINE = Log`,
		`INSERT INTO default.plain VALUES (1), (2)`)
}

func (l *lab) converge(a, b *host) {
	l.t.Helper()
	l.finish(func(ctx context.Context) error { return HandOver(ctx, a.Client, []*clickhouse.Client{b.Client}) })
	assert.Equal(l.t, a.checksum(events), b.checksum(events))
	assert.Equal(l.t, a.checksum(doubled), b.checksum(doubled))
}

func (h *host) members(path string) []string {
	return h.values("SELECT name FROM system.zookeeper WHERE path = '" + path + "/replicas' ORDER BY name")
}

func (h *host) inventory() map[string]snapshot.Table {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), 10*time.Second)
	defer cancel()
	inventory, err := Inventory(ctx, h.Client)
	require.NoError(h.t, err)
	return index(inventory.Tables, func(t snapshot.Table) string { return t.Name })
}

func TestScalingOutAndIn(t *testing.T) {
	t.Parallel()
	l, ctx := newLab(t), t.Context()
	k := l.startKeeper()
	a, b, other := l.host(oldImage, "0", "h-0-1"), l.host(oldImage, "0", "h-0-10"), l.host(oldImage, "1", "h-1-0")
	fill(a)
	a.run(`ALTER TABLE "a\"b. é".".inner.all doubled" ADD COLUMN later UInt8`)

	l.finish(func(ctx context.Context) error { return Copy(ctx, a.Client, b.Client, everything) })
	assert.Equal(t, a.tableNames(), b.tableNames())
	l.converge(a, b)
	b.run(`ALTER TABLE "a\"b. é".".inner.all doubled" DROP COLUMN later`)
	assert.Contains(t, b.checksum(doubled), "(1000,", "the view is not populated a second time")
	assert.Equal(t, snapshot.Table{Database: "a`b. é", Name: "events", Rows: 1000, Path: "/t/0/events"}, b.inventory()["events"])
	assert.Equal(t, uint64(2), a.inventory()["plain"].Rows)
	assert.NotContains(t, a.inventory(), "spread")

	require.NoError(t, Copy(ctx, a.Client, other.Client, Options{Scope: model.SchemaDistributed}))
	assert.Equal(t, []string{"a`b. é.events", "default.spread"}, other.tableNames())
	assert.Equal(t, snapshot.Table{Database: "a`b. é", Name: "events", Path: "/t/1/events"}, other.inventory()["events"])

	b.run("SYSTEM STOP FETCHES")
	a.run("INSERT INTO " + events + " VALUES (5000, 'only on the leaving replica')")
	err := HandOver(ctx, a.Client, []*clickhouse.Client{other.Client, b.Client})
	require.ErrorIs(t, err, ErrUnfinished)
	assert.ErrorContains(t, err, "h-0-10")
	b.run("SYSTEM START FETCHES")
	l.converge(a, b)
	require.NoError(t, HandOver(ctx, a.Client, nil))

	require.ErrorIs(t, DropReplica(ctx, b.Client, "h-0-1", k), ErrUnfinished, "it still has its session")
	require.ErrorContains(t, DropReplica(ctx, b.Client, "h-0-10", k), "not the name of another replica")
	want := a.checksum(events)
	for range 2 {
		require.NoError(t, DropReplicated(ctx, a.Client))
	}
	assert.Equal(t, []string{"default.plain", "default.spread"}, a.tableNames())
	assert.Equal(t, []string{"h-0-10"}, b.members("/t/0/events"))
	assert.Equal(t, []string{"0-h-0-10"}, b.members("/t/0/doubled"))
	assert.Equal(t, want, b.checksum(events))

	require.NoError(t, DropReplicated(ctx, other.Client))
	assert.Empty(t, b.values("SELECT name FROM system.zookeeper WHERE path = '/t/1'"), "the last replica takes the path along")

	a.run("CREATE TABLE " + events + " (id UInt64, note String) ENGINE = ReplicatedMergeTree('/elsewhere', '{replica}') ORDER BY id")
	assert.ErrorContains(t, Copy(ctx, b.Client, a.Client, everything), "its Keeper path is /elsewhere here but /t/0/events on the source")
}

func TestLostVolumes(t *testing.T) {
	t.Parallel()
	l, ctx := newLab(t), t.Context()
	k := l.startKeeper()
	a, b := l.host(oldImage, "0", "h-0-10"), l.host(oldImage, "0", "h-0-1")
	fill(a)
	require.NoError(t, Copy(ctx, a.Client, b.Client, everything))
	l.converge(a, b)

	// The earlier life is kept running, so that its session cannot end before the test has met it.
	reborn := l.host(oldImage, "0", "h-0-1")
	mending := Options{Scope: model.SchemaAll, DropStale: true, Keeper: k}
	assert.ErrorContains(t, Copy(ctx, a.Client, reborn.Client, everything), "onLostVolume forbids")
	err := Copy(ctx, a.Client, reborn.Client, mending)
	require.ErrorIs(t, err, ErrUnfinished)
	assert.ErrorContains(t, err, "still has a session")

	l.stop(b.pod)
	l.finish(func(ctx context.Context) error { return Copy(ctx, a.Client, reborn.Client, mending) })
	l.converge(a, reborn)
	assert.Contains(t, reborn.checksum(events), "(1000,")

	// A table that is on disk but not loaded keeps its rows and its registration.
	reborn.run("DETACH TABLE " + events)
	require.NoError(t, Copy(ctx, a.Client, reborn.Client, everything))
	assert.Contains(t, reborn.checksum(events), "(1000,")

	a.run("CREATE TABLE default.fixed (x UInt8) ENGINE = ReplicatedMergeTree('/t/fixed', 'h-0-10') ORDER BY x")
	mending.Keeper.DropActive = true
	assert.ErrorContains(t, Copy(ctx, a.Client, reborn.Client, mending), "is not this host's own")
	assert.Equal(t, []string{"h-0-10"}, a.members("/t/fixed"))
	a.run("DROP TABLE default.fixed")

	l.stop(reborn.pod)
	l.eventually(func() error {
		if table := a.inventory()["events"]; table.Inactive != 1 {
			return fmt.Errorf("%+v", table)
		}
		return nil
	})
	wrong := k
	wrong.Root = "/another"
	assert.ErrorContains(t, DropReplica(ctx, a.Client, "h-0-1", wrong), "still in Keeper after its removal")
	for range 2 {
		l.finish(func(ctx context.Context) error { return DropReplica(ctx, a.Client, "h-0-1", k) })
	}
	assert.Equal(t, []string{"h-0-10"}, a.members("/t/0/events"))
	assert.Equal(t, []string{"0-h-0-10"}, a.members("/t/0/doubled"))

	active := l.host(oldImage, "0", "h-0-2")
	require.NoError(t, Copy(ctx, a.Client, active.Client, everything))
	l.converge(a, active)
	require.NoError(t, DropReplica(ctx, a.Client, "h-0-2", mending.Keeper))
	assert.Equal(t, []string{"h-0-10"}, a.members("/t/0/events"))
}

// cutOff fails every request after the first new change, as if the operator had died there.
// Clearing up after a restore is let through, since a table left over then is only untidy.
type cutOff struct {
	changed atomic.Bool
	seen    sync.Map
}

var errCutOff = errors.New("cut off")

func (c *cutOff) RoundTrip(r *http.Request) (*http.Response, error) {
	text := sent(r)
	if c.changed.Load() && !strings.HasPrefix(text, "DROP TABLE") {
		return nil, errCutOff
	}
	if _, repeated := c.seen.LoadOrStore(text, true); !repeated && !strings.HasPrefix(text, "SELECT") {
		c.changed.Store(true)
	}
	return (&http.Transport{DisableKeepAlives: true}).RoundTrip(r)
}

func TestLostKeeper(t *testing.T) {
	t.Parallel()
	l, ctx := newLab(t), t.Context()
	l.startKeeper()
	a, b := l.host(oldImage, "0", "a"), l.host(oldImage, "0", "b")
	fill(a)
	require.NoError(t, Copy(ctx, a.Client, b.Client, everything))
	l.converge(a, b)
	require.NoError(t, Restore(ctx, a.Client), "there is nothing to restore")
	b.run("CREATE TABLE default.uneven (x UInt8) ENGINE = ReplicatedMergeTree('/t/uneven', '{replica}') ORDER BY x")
	require.NoError(t, Copy(ctx, b.Client, a.Client, everything))
	a.run("SYSTEM STOP FETCHES")
	b.run("INSERT INTO default.uneven VALUES (7)")
	want, names := a.checksum(events), a.tableNames()

	l.stop(l.keeperPod)
	assert.Equal(t, snapshot.Table{Database: "a`b. é", Name: "events", Rows: 1000, Path: "/t/0/events"}, a.inventory()["events"])
	require.Error(t, DropReplicated(ctx, a.Client))
	require.Error(t, Restore(ctx, a.Client))
	assert.Equal(t, names, a.tableNames(), "nothing is touched without Keeper")

	l.startKeeper()
	for _, h := range []*host{a, b} {
		l.eventually(func() error {
			if table := h.inventory()["events"]; !table.Unregistered {
				return fmt.Errorf("%+v", table)
			}
			return nil
		})
	}
	assert.ErrorContains(t, HandOver(ctx, a.Client, []*clickhouse.Client{b.Client}), "restore-replicas")

	calls, cut := 1, &cutOff{}
	for ; ; calls++ {
		cut.changed.Store(false)
		err := Restore(ctx, a.through(cut))
		if err == nil {
			break
		}
		require.ErrorIs(t, err, errCutOff)
	}
	assert.Greater(t, calls, 5, "it was interrupted after each step")
	assert.Equal(t, want, a.checksum(events))
	assert.False(t, a.inventory()["events"].Unregistered)

	assert.ErrorContains(t, Restore(ctx, b.Client), "kept in `default`.`.unrestored.uneven`")
	assert.Contains(t, b.checksum(`".unrestored.uneven"`), "(1,")
	require.NoError(t, Restore(ctx, b.Client))
	assert.Equal(t, want, b.checksum(events))
	assert.NotContains(t, b.inventory(), ".unrestored.events")

	b.run("INSERT INTO " + events + " VALUES (5000, 'after the restore')")
	a.run("SYSTEM START FETCHES")
	l.converge(b, a)
	assert.Contains(t, a.checksum(doubled), "(1001,")
}
