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
