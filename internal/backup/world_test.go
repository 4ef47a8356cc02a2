package backup

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/bucket"
	"github.com/hearth-operator/hearth/internal/schema"
)

var (
	s3 = backupv1.S3{Endpoint: "https://store.example.com", Bucket: "backups", Prefix: "db", CredentialsSecret: &backupv1.CredentialsSecret{Name: "s3"}}

	shop     = schema.Object{Database: "shop", Engine: "Atomic"}
	orders   = schema.Object{Database: "shop", Table: "orders", Engine: "ReplicatedMergeTree", Path: "/t/{shard}/orders"}
	visits   = schema.Object{Database: "shop", Table: "visits", Engine: "ReplicatedMergeTree", Path: "/t/{uuid}/{shard}", Groundwork: &schema.Groundwork{}}
	notes    = schema.Object{Database: "shop", Table: "notes", Engine: "Log"}
	products = schema.Object{Database: "shop", Table: "products", Engine: "ReplicatedMergeTree", Path: "/t/all/products"}
)

func init() {
	// A fixed seed makes a failure repeat; -rapid.seed still overrides it.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}

// world is an installation, its Keeper and a store.
type world struct {
	mu      sync.Mutex
	now     time.Time
	store   *memory
	keeper  map[string][]schema.Member
	shards  [][]*fake
	servers []*fake
}

func newWorld(shards, replicas int) *world {
	w := &world{now: time.Date(2026, 3, 1, 2, 0, 0, 0, time.UTC), store: &memory{objects: map[string][]byte{}}, keeper: map[string][]schema.Member{}}
	for s := range shards {
		w.shards = append(w.shards, nil)
		for r := range replicas {
			f := &fake{w: w, name: fmt.Sprintf("db-%d-%d", s, r), shard: fmt.Sprint(s), version: "25.8.26.8", rows: map[string]int{}, jobs: map[string]*job{}}
			w.shards[s], w.servers = append(w.shards[s], f), append(w.servers, f)
		}
	}
	return w
}

// filled gives each shard its own number of rows, but for products, which all shards share.
func filled(shards, replicas int) *world {
	w := newWorld(shards, replicas)
	for s, shard := range w.shards {
		for _, f := range shard {
			f.create(shop, "")
			for _, table := range []schema.Object{orders, notes, visits} {
				f.create(table, strings.ReplaceAll(strings.ReplaceAll(table.Path, "{uuid}", "old"), "{shard}", f.shard))
				f.rows[table.String()] = 10 * (s + 1)
			}
			f.create(products, "")
			f.rows[products.String()] = 4
		}
	}
	return w
}

// successor is an empty installation with another Keeper, and the same store.
func (w *world) successor(shards, replicas int) *world {
	next := newWorld(shards, replicas)
	next.store = w.store
	return next
}

func (w *world) tick() {
	w.now = w.now.Add(time.Second)
	for _, f := range w.servers {
		for _, other := range w.servers {
			for _, name := range f.lacking(other) {
				f.rows[name]++
			}
		}
		f.work()
	}
}

func (w *world) environment() Environment {
	site := &Site{Mask: func(text string) string { return strings.ReplaceAll(text, "hunter2", "[hidden]") }}
	for _, replicas := range w.shards {
		shard := Shard{Cluster: "main", Name: replicas[0].shard, Keeper: "keeper", MaxLag: 10 * time.Second}
		for _, f := range replicas {
			shard.Hosts = append(shard.Hosts, Host{Name: f.name, Version: f.version, Container: fmt.Sprint(f.name, "/", f.boots), Server: f})
		}
		site.Shards = append(site.Shards, shard)
	}
	return Environment{Place: bucket.Place{S3: s3, KeyID: "KEYID", Secret: "s3cret"}, Store: w.store, Site: site, Now: func() time.Time { return w.now }}
}

func (w *world) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(fmt.Sprint(name, "-", w.now.Unix())), CreationTimestamp: metav1.Time{Time: w.now}}
}

func (w *world) newBackup(name, base string) *backupv1.ClickHouseBackup {
	return &backupv1.ClickHouseBackup{
		ObjectMeta: w.meta(name), Spec: backupv1.BackupSpec{BackupTemplate: backupv1.BackupTemplate{Installation: "db", S3: s3}, Base: base},
	}
}

func (w *world) newRestore(from string) *backupv1.ClickHouseRestore {
	return &backupv1.ClickHouseRestore{ObjectMeta: w.meta("restore"), Spec: backupv1.RestoreSpec{Installation: "db", Backup: from, S3: &s3}}
}

func (w *world) taking(b *backupv1.ClickHouseBackup) *Taking {
	return &Taking{Environment: w.environment(), Backup: b}
}

func (w *world) restoring(r *backupv1.ClickHouseRestore) *Restoring {
	return &Restoring{Environment: w.environment(), Restore: r}
}

// passes is more than anything here needs to end.
const passes = 200

// take makes passes until a backup ends, or for long enough to show that it waits.
func (w *world) take(b *backupv1.ClickHouseBackup) backupv1.BackupStatus {
	for n := 0; n < passes && !Finished(b.Status.Phase); n++ {
		w.taking(b).Advance(context.Background())
		w.tick()
	}
	return b.Status
}

func (w *world) mustTake(t require.TestingT, name, base string) *backupv1.ClickHouseBackup {
	b := w.newBackup(name, base)
	require.Equal(t, backupv1.Completed, w.take(b).Phase, b.Status.Message)
	return b
}

func (w *world) restore(r *backupv1.ClickHouseRestore) backupv1.RestoreStatus {
	for n := 0; n < passes && !Finished(r.Status.Phase); n++ {
		w.restoring(r).Advance(context.Background())
		w.tick()
	}
	return r.Status
}

// disturb draws what goes wrong in the next pass, and reports whether the status that it makes is lost.
func (w *world) disturb(t *rapid.T) (lost bool) {
	w.calm()
	f := w.servers[rapid.IntRange(0, len(w.servers)-1).Draw(t, "server")]
	mishap := rapid.SampledFrom([]string{"none", "none", "none", "none", "restart", "silence", "lost answer", "store down", "pause"}).Draw(t, "mishap")
	f.silent, f.mute = mishap == "silence", mishap == "lost answer"
	switch mishap {
	case "restart":
		f.restart()
	case "store down":
		w.store.fault = errors.New("the store is down")
	case "pause":
		w.tick()
		w.tick()
	}
	return rapid.IntRange(0, 3).Draw(t, "operator") == 0
}

func (w *world) calm() {
	w.store.fault = nil
	for _, f := range w.servers {
		f.silent, f.mute = false, false
	}
}

func (w *world) restarts() (count int) {
	for _, f := range w.servers {
		count += f.boots
	}
	return count
}

func says(t require.TestingT, report backupv1.Report, reason Reason, text string) {
	require.Equal(t, string(reason), report.Reason, report.Message)
	require.Contains(t, report.Message, text)
}
