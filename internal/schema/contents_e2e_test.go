//go:build e2e

package schema

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hearth-operator/hearth/internal/model"
)

// No server here has both BACKUP and replication, so this shows what a restore does around RESTORE.
func TestAReplicaFollowsSomeTablesOfAnother(t *testing.T) {
	t.Parallel()
	l, ctx := newLab(t), t.Context()
	l.startKeeper()
	a, b := l.host(oldImage, "0", "a"), l.host(oldImage, "0", "b")
	fill(a)
	contents, err := Describe(ctx, a.Client)
	require.NoError(t, err)
	database := Object{Database: "a`b. é", Engine: "Ordinary"}
	view := Object{
		Database: database.Database, Table: "all doubled", Engine: "ReplicatedMergeTree", Inner: []string{".inner.all doubled"},
		Path: "/t/{shard}/doubled", Place: "/t/0/doubled", Replica: "0-a",
	}
	table := Object{Database: database.Database, Table: "events", Engine: "ReplicatedMergeTree", Path: "/t/{shard}/events", Place: "/t/0/events", Replica: "a"}
	assert.Subset(t, contents.Objects, []Object{database, view, table, {Database: "default", Table: "plain", Engine: "Log"}})
	assert.Equal(t, table.Place, table.PlaceOn(contents.Macros, ""))
	assert.Equal(t, "/t/7/events", table.PlaceOn(map[string]string{"shard": "7"}, ""))

	b.run("SYSTEM STOP FETCHES")
	only := Options{Scope: model.SchemaAll, Only: []Object{database, table}}
	l.finish(func(ctx context.Context) error { return Copy(ctx, a.Client, b.Client, only) })
	assert.Equal(t, []string{"a`b. é.events"}, b.tableNames())
	b.run("SYSTEM STOP FETCHES")
	a.run("INSERT INTO " + events + " VALUES (5000, 'later')")
	require.ErrorIs(t, CatchUp(ctx, a.Client, b.Client), ErrUnfinished)
	b.run("SYSTEM START FETCHES")
	l.finish(func(ctx context.Context) error { return CatchUp(ctx, a.Client, b.Client) })
	assert.Equal(t, a.checksum(events), b.checksum(events))

	b.run("DETACH TABLE " + events)
	l.eventually(func() error {
		members, err := Members(ctx, a.Client, table.Place)
		if err == nil && slices.Contains(members, Member{"b", true}) {
			return ErrUnfinished
		}
		assert.ElementsMatch(t, []Member{{"a", true}, {"b", false}}, members)
		return err
	})
	members, err := Members(ctx, a.Client, "/t/7/events")
	require.NoError(t, err)
	assert.Empty(t, members)
}

func TestRestoreAcceptsTheGroundwork(t *testing.T) {
	t.Parallel()
	l, ctx := newLab(t), t.Context()
	l.startKeeper()
	a := l.host(newImage, "0", "a", "<backups><allowed_path>/tmp/backups</allowed_path></backups>")
	a.run(`CREATE DATABASE "d é"`,
		`CREATE DICTIONARY "d é".z (id UInt64, name String) PRIMARY KEY id SOURCE(NULL()) LAYOUT(FLAT) LIFETIME(0)`,
		`CREATE TABLE "d é".usual UUID '11111111-1111-1111-1111-111111111111' (id UInt64, name String DEFAULT dictGet("d é".z, 'name', id), odd String DEFAULT '\xff')
			ENGINE = ReplicatedMergeTree ORDER BY id`,
		`CREATE TABLE "d é".spelled UUID '22222222-2222-2222-2222-222222222222' (id UInt64) ENGINE = ReplicatedReplacingMergeTree('/t/{uuid}/{shard}', '{replica}') ORDER BY id`,
		`CREATE MATERIALIZED VIEW "d é".m UUID '33333333-3333-3333-3333-333333333333' TO INNER UUID '44444444-4444-4444-4444-444444444444'
			(id UInt64) ENGINE = ReplicatedMergeTree('/t/{uuid}/{shard}', '{replica}') ORDER BY id AS SELECT id FROM "d é".usual`,
		`CREATE TABLE "d é".plain (id UInt64) ENGINE = Log`,
		`BACKUP DATABASE "d é" TO File('b') SETTINGS structure_only = 1`)
	contents, err := Describe(ctx, a.Client)
	require.NoError(t, err)
	names := a.tableNames()
	const restore = `RESTORE DATABASE "d é" FROM File('b') SETTINGS structure_only = 1`
	a.run(`DROP DATABASE "d é" SYNC`)
	alone := func() []string {
		defer a.run(`DROP DATABASE "d é" SYNC`)
		a.run(restore)
		return a.values("SELECT zookeeper_path FROM system.replicas")
	}
	assert.NotContains(t, alone(), alone()[0], "left to RESTORE, each shard would get other paths")

	for range 2 {
		l.finish(func(ctx context.Context) error { return Lay(ctx, a.Client, contents.Objects, "seed") })
	}
	assert.NotContains(t, a.tableNames(), "d é.plain")
	a.run(restore)
	assert.Len(t, a.tableNames(), len(names))
	var foreseen []string
	for _, o := range contents.Objects {
		if o.Path != "" {
			foreseen = append(foreseen, o.PlaceOn(contents.Macros, "seed"))
			assert.NotContains(t, foreseen, o.Place, "it keeps clear of the replicas that were backed up")
		}
	}
	assert.Len(t, foreseen, 3)
	assert.ElementsMatch(t, foreseen, a.values("SELECT zookeeper_path FROM system.replicas"))
}
