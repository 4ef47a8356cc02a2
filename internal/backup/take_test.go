package backup

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/bucket"
	"github.com/hearth-operator/hearth/internal/schema"
)

func TestABackupEndsInATrueStatusWhateverHappens(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := filled(rapid.IntRange(1, 2).Draw(t, "shards"), rapid.IntRange(1, 2).Draw(t, "replicas"))
		b := w.newBackup("b", "")
		for n := rapid.IntRange(0, 30).Draw(t, "passes"); n > 0 && !Finished(b.Status.Phase); n-- {
			lost, next := w.disturb(t), b.DeepCopy()
			if w.taking(next).Advance(t.Context()); !lost {
				b = next
			}
			w.tick()
		}
		w.calm()
		status := w.take(b)
		m, err := readManifest(t.Context(), w.store, "b")
		for _, f := range w.servers {
			for _, j := range f.jobs {
				assert.Empty(t, j.Error, "a statement was repeated")
			}
		}
		if status.Phase == backupv1.Failed {
			assert.ErrorIs(t, err, bucket.ErrNotFound)
			assert.GreaterOrEqual(t, w.restarts(), attempts, status.Message)
			return
		}
		require.Equal(t, backupv1.Completed, status.Phase, status.Message)
		require.NoError(t, err)
		require.Len(t, m.Shards, len(w.shards))
		assert.NoError(t, checkChain(t.Context(), w.store, []*Manifest{m}))
		indexes := slices.DeleteFunc(w.store.keys(""), func(key string) bool { return path.Base(key) != indexFile })
		assert.Len(t, indexes, len(w.shards), "no good attempt was given up")
	})
}

func TestABackupIsTakenFromAReplicaThatIsCaughtUp(t *testing.T) {
	for name, spoil := range map[string]func(*fake){
		"behind its replicas":        func(f *fake) { f.state.LagSeconds = 60 },
		"read-only":                  func(f *fake) { f.state.ReadOnly = 1 },
		"without some of its tables": func(f *fake) { f.state.Loading = 1 },
		"not answering":              func(f *fake) { f.silent = true },
	} {
		t.Run(name, func(t *testing.T) {
			w := filled(1, 2)
			spoil(w.servers[0])
			assert.Equal(t, "db-0-1", w.mustTake(t, "one", "").Status.Shards[0].Host)
			spoil(w.servers[1])
			b := w.newBackup("none", "")
			says(t, w.take(b).Report, AwaitingInstallation, "db-0-1 is "+name)
			w.now = w.now.Add(defaultTimeout)
			says(t, w.take(b).Report, TimedOut, "has not begun within 24h0m0s")
			assert.Empty(t, w.store.keys("none"))
		})
	}
}

func TestAnIncrementalBackupKeepsToItsBasesReplica(t *testing.T) {
	w := filled(1, 2)
	w.servers[0].silent = true
	full := w.mustTake(t, "full", "")
	w.calm()
	status := w.mustTake(t, "next", "full").Status
	assert.Equal(t, 1, status.Depth)
	assert.Equal(t, fmt.Sprintf("full/%s/main/0/1", full.UID), w.servers[1].started[1].Base)

	grown := filled(2, 2)
	grown.store = w.store
	shards := grown.mustTake(t, "grown", "next").Status.Shards
	assert.Equal(t, []bool{true, false}, []bool{shards[0].Incremental, shards[1].Incremental})
}

func TestAServerThatWouldStoreTheKeyGetsNoBase(t *testing.T) {
	for version, safe := range map[string]bool{"24.8.14.39": false, "25.8.25.1": false, "25.8.26.8": true, "26.2.30.1": false, "26.8.1.1": true, "": false} {
		w := filled(1, 1)
		w.servers[0].version = version
		full, next := w.mustTake(t, "full", ""), w.mustTake(t, "next", "full")
		assert.Equal(t, safe, w.servers[0].started[1].Base != "", version)
		if !safe {
			assert.Zero(t, next.Status.Depth)
			assert.Contains(t, next.Status.Warnings[0], "would write the S3 key")
			require.NoError(t, w.taking(full).Remove(t.Context(), nil))
			says(t, w.successor(1, 1).restore(w.newRestore("next")).Report, Complete, "")
		}
	}
}

func TestAShardMayHaveNoneOfWhatIsChosen(t *testing.T) {
	source := filled(2, 1)
	source.servers[1].objects = nil
	source.mustTake(t, "full", "")
	source.mustTake(t, "next", "full")
	assert.Empty(t, source.servers[1].started)
	w := source.successor(2, 2)
	says(t, w.restore(w.newRestore("next")).Report, Complete, "")
	assert.Equal(t, source.servers[0].rows, w.shards[0][1].rows)
	assert.Empty(t, w.shards[1][0].started)

	source.servers[1].create(shop, "")
	assert.False(t, source.mustTake(t, "third", "next").Status.Shards[1].Incremental)
}

func TestADatabaseThatTheServerWouldRefuseIsLeftOut(t *testing.T) {
	for version, omitted := range map[string]string{"24.8.1.1": ": `lite`, `mirror`", "25.8.1.1": ": `lite`"} {
		w := filled(1, 1)
		w.servers[0].version = version
		w.servers[0].create(schema.Object{Database: "mirror", Engine: "MySQL"}, "")
		w.servers[0].create(schema.Object{Database: "lite", Engine: "SQLite"}, "")
		assert.True(t, strings.HasSuffix(w.mustTake(t, "b", "").Status.Warnings[0], omitted))
		assert.Contains(t, w.servers[0].started[0].Objects, "`lite`")
		only := w.newBackup("only", "")
		only.Spec.Databases = []string{"lite"}
		says(t, w.take(only).Report, InvalidSpec, "refuses the engines of all that is chosen")
	}
}

func TestThePodsIdentityNeedsALaterRelease(t *testing.T) {
	assert.Equal(t, ServerTooOld, ObstacleOf(Host{Version: "23.10.6.60"}.RelayRefusal()).Reason)
	assert.NoError(t, Host{Version: "23.11.1.1"}.RelayRefusal())
}

func TestAFailingShardFailsTheBackupAndLeaksNothing(t *testing.T) {
	w := filled(2, 2)
	for _, f := range w.shards[1] {
		f.failure = "Code: 499. S3('KEYID', 's3cret') as hunter2"
	}
	status := w.take(w.newBackup("b", ""))
	says(t, status.Report, ShardFailed, "shard 1 of cluster main: 3 attempts failed")
	assert.NotEmpty(t, w.shards[1][1].started, "another replica is tried")
	text, err := json.Marshal(status)
	require.NoError(t, err)
	assert.NotRegexp(t, "KEYID|s3cret|hunter2", string(text))
	assert.NotContains(t, w.store.keys(""), "b/"+manifestFile)
}

func TestARefusalOfTheStoreFailsOnlyABackupThatHasNotBegun(t *testing.T) {
	w := filled(1, 1)
	b := w.newBackup("begun", "")
	w.taking(b).Advance(t.Context())
	w.store.fault = bucket.ErrDenied
	says(t, w.take(b).Report, AccessDenied, "check Secret s3")
	assert.Equal(t, backupv1.Failed, w.take(w.newBackup("new", "")).Phase)
	w.calm()
	assert.Equal(t, backupv1.Completed, w.take(b).Phase)
}

func TestABackupThatRunsOutOfTimeIsStopped(t *testing.T) {
	w := filled(1, 1)
	b := w.newBackup("b", "")
	b.Spec.Timeout = "1h"
	for range 3 {
		w.taking(b).Advance(t.Context())
	}
	w.now = w.now.Add(time.Hour)
	says(t, w.take(b).Report, TimedOut, "has not finished within 1h0m0s")
	w.taking(b).Cancel(t.Context())
	w.tick()
	assert.NotContains(t, strings.Join(w.store.keys(""), " "), indexFile)
}

func TestABackupWhoseBaseGoesMeanwhileIsNoSuccess(t *testing.T) {
	w := filled(1, 1)
	w.mustTake(t, "full", "")
	b := w.newBackup("next", "full")
	for range 3 {
		w.taking(b).Advance(t.Context())
	}
	w.store.set("full/"+manifestFile, nil)
	says(t, w.take(b).Report, BrokenChain, "no complete backup")
}

func TestRemovalSparesWhatIsNeededOrAnothers(t *testing.T) {
	w := filled(2, 1)
	full, next := w.mustTake(t, "full", ""), w.mustTake(t, "full-2", "full")
	rival := w.newBackup("full", "")
	says(t, w.take(rival).Report, NameTaken, "left as it is")
	before := w.store.keys("")
	require.NoError(t, w.taking(rival).Remove(t.Context(), nil))
	assert.ErrorContains(t, w.taking(full).Remove(t.Context(), nil), "backup full-2 builds on it")
	assert.ErrorContains(t, w.taking(next).Remove(t.Context(), []backupv1.ClickHouseRestore{*w.newRestore("full-2")}), "restore restore reads it")
	running := w.newBackup("third", "full-2")
	running.Status.Phase = backupv1.Running
	taking := w.taking(next)
	taking.Others = append(taking.Others, *running)
	assert.ErrorContains(t, taking.Remove(t.Context(), nil), "backup third builds on it")
	assert.Equal(t, before, w.store.keys(""))

	w.store.set("full/notes.txt", []byte("someone's"))
	require.NoError(t, w.taking(next).Remove(t.Context(), nil))
	require.NoError(t, w.taking(full).Remove(t.Context(), nil))
	assert.Equal(t, []string{"full/notes.txt"}, w.store.keys(""))
}

// The files in testdata are as a release stored them. They are never rewritten.
func TestFormatVersionOneOpens(t *testing.T) {
	w := newWorld(1, 1)
	for _, key := range []string{"nightly/manifest.json", "nightly/0b1c/main/0/2.json"} {
		data, err := os.ReadFile("testdata/v1/" + key)
		require.NoError(t, err)
		w.store.set(key, data)
	}
	m, err := readManifest(t.Context(), w.store, "nightly")
	require.NoError(t, err)
	listed, err := readListing(t.Context(), w.store, m.folder(m.Shards[0]))
	require.NoError(t, err)
	for key, value := range map[string]any{"nightly/manifest.json": m, "nightly/0b1c/main/0/2.json": listed} {
		stored, _ := w.store.peek(key)
		understood, err := json.Marshal(value)
		require.NoError(t, err)
		assert.JSONEq(t, string(stored), string(understood))
	}
}

func TestAManifestThatCannotBeTrustedIsRefused(t *testing.T) {
	for text, message := range map[string]string{
		`{"formatVersion": 2, "shards": "another shape"}`: "has format version 2",
		`{"formatVersion": 1, "uid": "u", "shar`:          "is damaged",
		`{"formatVersion": 1, "uid": "u", "shards": []}`:  "is damaged",
		`null`: "is damaged",
		`{"formatVersion": 1, "uid": "u", "shards": [{"folder": "../../other"}]}`:                 "is damaged",
		`{"formatVersion": 1, "uid": "u", "shards": [{"folder": "u"}], "base": {"name": "../b"}}`: "is damaged",
	} {
		w := newWorld(1, 1)
		w.store.set("b/"+manifestFile, []byte(text))
		says(t, w.restore(w.newRestore("b")).Report, UnknownFormat, message)
	}
}
