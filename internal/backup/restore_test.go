package backup

import (
	"path"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/schema"
)

func TestARestoreFillsEveryReplicaOrSaysThatItFailed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := filled(rapid.IntRange(1, 3).Draw(t, "shards"), 1)
		source.mustTake(t, "b", "")
		w := source.successor(len(source.shards), rapid.IntRange(1, 3).Draw(t, "replicas"))
		r := w.newRestore("b")
		r.Spec.AllowNonEmptyTables = rapid.Bool().Draw(t, "append")
		for n := rapid.IntRange(0, 40).Draw(t, "passes"); n > 0 && !Finished(r.Status.Phase); n-- {
			lost, next := w.disturb(t), r.DeepCopy()
			if w.restoring(next).Advance(t.Context()); !lost {
				r = next
			}
			w.tick()
		}
		w.calm()
		status := w.restore(r)
		require.True(t, Finished(status.Phase), status.Message)
		if status.Phase == backupv1.Failed {
			says(t, status.Report, ShardFailed, "restarted")
			require.Positive(t, w.restarts())
		}
		for s, replicas := range w.shards {
			want := source.shards[s][0].rows
			for _, f := range replicas {
				for name, rows := range f.rows {
					assert.LessOrEqual(t, rows, want[name], "rows of %s are doubled on %s", name, f.name)
				}
				if status.Phase == backupv1.Completed {
					assert.Equal(t, want, f.rows, f.name)
				}
			}
		}
	})
}

func TestReplicasOfATableWithAUUIDInItsPathFindEachOther(t *testing.T) {
	source := filled(1, 1)
	source.mustTake(t, "b", "")
	w := source.successor(1, 2)
	says(t, w.restore(w.newRestore("b")).Report, Complete, "every replica")
	restored, _ := w.servers[0].find(visits)
	assert.Len(t, w.keeper[restored.Place], 2)
}

func TestARestoreThatIsRefusedChangesNothing(t *testing.T) {
	lose := func(file string) func(*world, *backupv1.ClickHouseRestore) {
		return func(w *world, _ *backupv1.ClickHouseRestore) {
			keys := w.store.keys("full/")
			w.store.set(keys[slices.IndexFunc(keys, func(key string) bool { return path.Base(key) == file })], nil)
		}
	}
	registered := func(member schema.Member) func(*world, *backupv1.ClickHouseRestore) {
		return func(w *world, _ *backupv1.ClickHouseRestore) { w.keeper["/t/1/orders"] = []schema.Member{member} }
	}
	for name, c := range map[string]struct {
		spoil  func(*world, *backupv1.ClickHouseRestore)
		reason Reason
		text   string
	}{
		"fewer shards": {func(w *world, _ *backupv1.ClickHouseRestore) { w.shards = w.shards[:1] }, ShardCountMismatch, "has 2 shards in cluster main"},
		"rows on the last replica": {func(w *world, _ *backupv1.ClickHouseRestore) {
			w.servers[3].create(notes, "")
			w.servers[3].rows[notes.String()] = 1
		}, TablesNotEmpty, "db-1-1 has rows in `shop`.`notes`"},
		"a live replica":    {registered(schema.Member{Name: "other-1-0", Active: true}), KeeperPathTaken, "replica other-1-0 of another installation is live"},
		"a live namesake":   {registered(schema.Member{Name: "db-1-0", Active: true}), KeeperPathTaken, "of another installation is live"},
		"a stopped replica": {registered(schema.Member{Name: "other-1-0"}), KeeperPathTaken, "registered but not running"},
		"a base's manifest": {lose(manifestFile), BrokenChain, "builds on full, which is no longer in the bucket"},
		"a base's index":    {lose(indexFile), BrokenChain, "backup full has lost files"},
		"a base's data":     {lose("data"), BrokenChain, "backup full has lost files"},
		"shards that would share a table": {func(w *world, _ *backupv1.ClickHouseRestore) {
			w.servers[2].shard, w.servers[3].shard = "0", "0"
		}, KeeperPathTaken, "although their rows differ"},
		"an old server":       {func(w *world, _ *backupv1.ClickHouseRestore) { w.servers[2].version = "22.3.1.1" }, ServerTooOld, "db-1-0 runs ClickHouse 22.3"},
		"an unknown backup":   {func(_ *world, r *backupv1.ClickHouseRestore) { r.Spec.Backup = "nxt" }, NotFound, "has the folders next, full"},
		"an unknown database": {func(_ *world, r *backupv1.ClickHouseRestore) { r.Spec.Databases = []string{"shoq"} }, NotFound, "does not have `shoq`"},
		"a replaced base": {func(w *world, _ *backupv1.ClickHouseRestore) {
			other := filled(2, 1)
			other.store, other.now = w.store, other.now.AddDate(0, 0, 1)
			w.store.set("full/"+manifestFile, nil)
			other.mustTake(t, "full", "")
		}, BrokenChain, "replaced by another of that name"},
	} {
		t.Run(name, func(t *testing.T) {
			source := filled(2, 1)
			source.mustTake(t, "full", "")
			source.mustTake(t, "next", "full")
			w := source.successor(2, 2)
			r := w.newRestore("next")
			c.spoil(w, r)
			says(t, w.restore(r).Report, c.reason, c.text)
			assert.Equal(t, backupv1.Failed, r.Status.Phase)
			for _, f := range w.servers {
				assert.Empty(t, f.started)
			}
		})
	}
}

func TestAnInstallationsOwnReplicasAreNoObstacle(t *testing.T) {
	w := filled(2, 2)
	w.mustTake(t, "b", "")
	for _, f := range w.servers {
		f.rows[orders.String()] = 0
	}
	r := w.newRestore("b")
	r.Spec.Tables = []backupv1.Table{nameOf(orders)}
	says(t, w.restore(r).Report, Complete, "")
	for i, f := range filled(2, 2).servers {
		assert.Equal(t, f.rows, w.servers[i].rows)
	}
}

func TestRestoresIntoOneInstallationTakeTurns(t *testing.T) {
	w := newWorld(1, 1)
	first := w.newRestore("b")
	w.tick()
	second := w.restoring(w.newRestore("b"))
	second.Others = append(second.Others, *first)
	second.Advance(t.Context())
	says(t, second.Restore.Status.Report, InUse, "goes first")
}

func TestARestoreWaitsForOneThatHasOutlivedItsResource(t *testing.T) {
	w := filled(1, 2)
	w.mustTake(t, "b", "")
	w.servers[1].jobs["stray"] = &job{Progress: Progress{Status: "RESTORING"}}
	r := w.newRestore("b")
	w.restoring(r).Advance(t.Context())
	says(t, r.Status.Report, InUse, "db-0-1 is running another RESTORE")
}

func TestClustersMayBeRenamedButNotSwapped(t *testing.T) {
	m := &Manifest{Shards: []StoredShard{{Cluster: "hot"}, {Cluster: "cold"}}}
	assert.NoError(t, matchLayout(m, &Site{Shards: []Shard{{Cluster: "fast"}, {Cluster: "cold"}}}))
	assert.ErrorContains(t, matchLayout(m, &Site{Shards: []Shard{{Cluster: "cold"}, {Cluster: "hot"}}}), "in the backup's order")
	assert.ErrorContains(t, matchLayout(m, &Site{Shards: []Shard{{Cluster: "hot"}, {Cluster: "hot"}}}), "the same number of shards")
}
