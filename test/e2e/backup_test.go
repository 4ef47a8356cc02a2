//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/backup"
	"github.com/hearth-operator/hearth/internal/model"
)

const (
	oddDatabase = "`sh'op. é`"
	oddTable    = oddDatabase + ".`or\\`ders`"
	oddView     = oddDatabase + ".doubled"
	oddLog      = oddDatabase + ".notes"
)

func (i *installation) fillShop(place string) {
	i.Helper()
	for _, statement := range []string{
		"CREATE DATABASE IF NOT EXISTS " + oddDatabase,
		"CREATE TABLE IF NOT EXISTS " + oddTable + " (id UInt64) ENGINE = MergeTree PARTITION BY id % 2 ORDER BY id",
		"CREATE TABLE IF NOT EXISTS " + oddLog + " (id UInt64) ENGINE = Log",
		"CREATE TABLE IF NOT EXISTS " + oddDatabase + ".seen (id UInt64) ENGINE = Set",
		"CREATE MATERIALIZED VIEW IF NOT EXISTS " + oddView + " ENGINE = MergeTree ORDER BY n AS SELECT id * 2 AS n FROM " + oddTable,
		"CREATE TABLE IF NOT EXISTS spread (id UInt64) ENGINE = Distributed(main, default, plain)",
		"INSERT INTO " + oddTable + " SELECT rand64() FROM numbers(100)",
		"INSERT INTO " + oddLog + " SELECT rand64() FROM numbers(3)",
	} {
		i.sql(place, statement)
	}
}

func TestTheBucketAloneRestoresEveryReplica(t *testing.T) {
	s := newScenario(t)
	f, db := s.folder(), s.clickHouse(shape{image: newImage, shards: 2}).ready()
	tables := []string{"plain", oddTable, oddView, oddLog}
	for _, place := range db.places() {
		db.fill(place, 100_000)
		db.fillShop(place)
	}
	db.sql("0-0", "CREATE DATABASE lookups ENGINE = Dictionary")
	output, err := s.hearth("backup", "db", "--name", "full", "--to", f.url(), "--secret", "s3")
	require.NoError(t, err)
	t.Log(output)
	assert.Regexp(t, `(?s)warning: .*seen.*main/1: Completed on chi-db-main-1-0, \d+ KiB.*Completed 1.\d MiB in \d+s`, output)
	assert.Regexp(t, "warning: .*`lookups`", output)
	for _, link := range [][2]string{{"second", "full"}, {"third", "second"}} {
		db.fillShop("0-0")
		db.fill("1-0", 10)
		status := db.backUp(link[0], f, "base: "+link[1], backup.Complete)
		assert.Less(t, status.Bytes, int64(100_000), "it stores only what is new")
		assert.Len(t, status.Shards, 2)
	}
	want := []string{db.checksums("0-0", tables...), db.checksums("1-0", tables...)}
	for _, key := range f.keys(t, "third") {
		assert.NotRegexp(t, keyID+`|k\+ey`, f.read(key), key)
	}
	s.leaksNoKey()
	s.kubectl("delete", "namespace", s.namespace)

	s = scenarioIn(t, newNamespace(t, "scenario"), shared)
	s.key("s3", "READERKEYID", keySecret)
	rebuilt := s.clickHouse(shape{name: "rebuilt", image: newImage, shards: 2, replicas: 2}).ready()
	output, err = s.hearth("restore", "rebuilt", "third", "--from", f.url(), "--secret", "s3")
	require.NoError(t, err)
	t.Log(output)
	for _, place := range rebuilt.places() {
		assert.Equal(t, want[place[0]-'0'], rebuilt.checksums(place, tables...), "on %s", place)
		assert.Equal(t, "1", rebuilt.sql(place, "EXISTS spread"))
	}
	assert.Contains(t, rebuilt.restore("again", f, "backup: third", backup.TablesNotEmpty).Message, "`default`.`plain`")

	// One table comes back from an earlier day, and nothing else is touched.
	rebuilt.everywhere("DROP TABLE " + oddLog)
	rebuilt.restore("one", f, `backup: full, tables: [{database: "sh'op. é", name: notes}]`, backup.Complete)
	rebuilt.allAnswer("SELECT count() FROM "+oddLog, "3")
	rebuilt.restore("added", f, `backup: full, tables: [{database: "sh'op. é", name: notes}], allowNonEmptyTables: true`, backup.Complete)
	rebuilt.allAnswer("SELECT count() FROM "+oddLog, "6")
	assert.True(t, strings.HasPrefix(want[0], rebuilt.checksums("0-1", tables[:3]...)))

	// A shard may have none of what is chosen.
	s.kubectl("delete", "secret", "s3")
	f = s.folder()
	rebuilt.sql("1-0", "CREATE DATABASE lone")
	rebuilt.sql("1-1", "CREATE DATABASE lone")
	rebuilt.backUp("lone", f, "databases: [lone]", backup.Complete)
	rebuilt.everywhere("DROP DATABASE IF EXISTS lone SYNC")
	rebuilt.restore("lone", f, "backup: lone", backup.Complete)
	assert.Equal(t, []string{"0", "1"}, []string{rebuilt.sql("0-1", "EXISTS DATABASE lone"), rebuilt.sql("1-1", "EXISTS DATABASE lone")})
	s.leaksNoKey()
}

func TestBackupsAndRestoresNameWhatIsWrong(t *testing.T) {
	s := newScenario(t)
	f, db := s.folder(), s.clickHouse(shape{image: newImage}).ready()
	db.fill("0-0", 10)
	db.fillShop("0-0")
	s.key("wrong", keyID, "not-the-secret")
	s.key("reader", "READERKEYID", keySecret)
	for n, c := range []struct {
		spec   string
		reason backup.Reason
		says   string
	}{
		{"s3: {credentialsSecret: {name: wrong}}", backup.AccessDenied, "SignatureDoesNotMatch); check Secret wrong"},
		{"s3: {credentialsSecret: {name: reader}}", backup.AccessDenied, "check Secret reader"},
		{"s3: {bucket: missing}", backup.NoSuchBucket, "has no bucket missing"},
		{"s3: {prefix: 'a/../*'}", backup.InvalidSpec, "spec.s3.prefix"},
		{"databases: [nowhere]", backup.NotFound, "no shard has `nowhere`"},
		{"base: nothing", backup.BrokenChain, "no complete backup"},
		{"s3: {credentialsSecret: {name: absent}}, timeout: 1s", backup.TimedOut, "there is no Secret absent"},
	} {
		assert.Contains(t, db.backUp(fmt.Sprint("bad-", n), f, c.spec, c.reason).Message, c.says)
	}
	assert.Empty(t, f.keys(t, ""))
	_, err := run(t.Context(), "", "kubectl", "-n", s.namespace, "patch", "chb", "bad-0", "--type", "merge", "-p", `{"spec": {"s3": {"prefix": "other"}}}`)
	assert.ErrorContains(t, err, "cannot be changed")

	db.backUp("view", f, `tables: [{database: "sh'op. é", name: doubled}, {database: "sh'op. é", name: "or`+"`"+`ders"}]`, backup.Complete)
	assert.NotRegexp(t, "plain|notes", strings.Join(f.keys(t, "view"), " "))
	want := db.checksums("0-0", oddTable, oddView)
	db.sql("0-0", "DROP DATABASE "+oddDatabase+" SYNC")
	db.restore("view", f, "backup: view", backup.Complete)
	assert.Equal(t, want, db.checksums("0-0", oddTable, oddView))

	db.backUp("full", f, "databases: [default]", backup.Complete)
	db.backUp("next", f, "databases: [default], base: full", backup.Complete)
	s.kubectl("delete", "chb", "full")
	assert.Contains(t, db.backUp("full", f, "deletionPolicy: Delete", backup.NameTaken).Message, "left as it is")
	s.kubectl("delete", "chb", "full")
	db.sql("0-0", "TRUNCATE TABLE plain")
	db.sql("0-0", "ALTER TABLE plain ADD COLUMN token String DEFAULT 'hunter2'")
	changed := db.restore("changed", f, "backup: next", backup.ShardFailed).Message
	assert.Regexp(t, "different definition.*plain", changed)
	assert.NotContains(t, changed, "hunter2")
	assert.Contains(t, db.restore("typo", f, "backup: nxt", backup.NotFound).Message, "has the folders view, next, full")
	db.restore("denied", f, "backup: next, s3: {credentialsSecret: {name: wrong}}", backup.AccessDenied)
	stored := f.keys(t, "full")
	f.remove(stored[slices.IndexFunc(stored, func(key string) bool { return strings.HasSuffix(key, "data.bin") })])
	assert.Contains(t, db.restore("holed", f, "backup: next", backup.BrokenChain).Message, "backup full has lost files")
	f.remove("full/manifest.json")
	assert.Contains(t, db.restore("baseless", f, "backup: next", backup.BrokenChain).Message, "no longer in the bucket")
	db.edit(layout(2, 1))
	db.ready()
	_, err = s.hearth("restore", "db", "view")
	assert.ErrorContains(t, err, "ShardCountMismatch: the backup has 1 shard in cluster main, and the installation has 2 shards")
	assert.Equal(t, "0", db.sql("0-0", "SELECT count() FROM plain"))
	s.leaksNoKey()
}

func TestAServerWithoutBackupIsNamed(t *testing.T) {
	if model.ImageVersion(oldImage).AtLeast(model.Oldest.Major, model.Oldest.Minor) {
		t.Skip(oldImage, "has BACKUP")
	}
	s := newScenario(t)
	f, old := s.folder(), s.clickHouse(shape{}).ready()
	assert.Regexp(t, `chi-db-main-0-0 runs ClickHouse \d+\.\d+.*upgrade it to 23.8`, old.backUp("b", f, "", backup.ServerTooOld).Message)
	old.restore("r", f, "backup: b", backup.ServerTooOld)
}

func TestRestartsInMidBackupEndInATrueStatus(t *testing.T) {
	s := newPrivateScenario(t)
	f, db := s.folder(), s.clickHouse(shape{image: newImage}).ready()
	db.fill("0-0", 200_000)
	want := db.checksums("0-0", "plain")
	// At this rate a backup never ends by itself. A later attempt takes the spec's new rate.
	const crawl = "maxBandwidth: 1k"
	underWay := func(name string) {
		s.eventually(func(c *assert.CollectT) {
			assert.Equal(c, "1", db.sqlFor(c, "0-0", "SELECT count() FROM system.backups WHERE status = 'CREATING_BACKUP' AND id LIKE '"+name+"/%'"))
			assert.True(c, slices.ContainsFunc(f.keys(c, name), func(key string) bool { return strings.HasSuffix(key, ".lock") }))
		})
	}
	speedUp := func(name string) {
		s.kubectl("patch", "chb", name, "--type", "merge", "-p", `{"spec": {"maxBandwidth": null}}`)
	}

	db.make(backupv1.KindBackup, "killed", f, crawl)
	underWay("killed")
	db.edit("spec: {restart: RollingUpdate}")
	assert.Contains(t, db.waitsFor("BackupRunning").Message, "1h0m0s")
	db.startedTimes(1)
	speedUp("killed")
	db.edit("spec: {reconcile: {host: {wait: {backupTimeout: 1}}}}")
	assert.GreaterOrEqual(t, s.backupEnds("killed", backup.Complete).Shards[0].Attempt, 2)
	assert.NotContains(t, strings.Join(f.keys(t, "killed"), " "), "/main/0/1/", "the broken attempt is removed")
	db.ready()

	// The backup ends while no operator runs, and then the server forgets that it did.
	db.make(backupv1.KindBackup, "unseen", f, "maxBandwidth: 100k")
	underWay("unseen")
	s.operator.scale(t, 0)
	s.eventually(func(c *assert.CollectT) {
		assert.Equal(c, "BACKUP_CREATED", db.sqlFor(c, "0-0", "SELECT status FROM system.backups WHERE id LIKE 'unseen/%'"))
	})
	s.kubectl("delete", "pod", db.host("0-0")+"-0")
	s.operator.scale(t, 1)
	assert.Equal(t, 1, s.backupEnds("unseen", backup.Complete).Shards[0].Attempt)
	db.ready()
	for _, name := range []string{"killed", "unseen"} {
		s.eventually(func(c *assert.CollectT) { db.sqlFor(c, "0-0", "DROP TABLE IF EXISTS plain SYNC") })
		db.restore(name, f, "backup: "+name, backup.Complete)
		assert.Equal(t, want, db.checksums("0-0", "plain"))
	}

	// Deleting a backup stops its server, and a namespace that leaves the scope is let go.
	db.make(backupv1.KindBackup, "dropped", f, "maxBandwidth: 100k, deletionPolicy: Delete")
	underWay("dropped")
	s.kubectl("delete", "chb", "dropped")
	assert.Empty(t, f.keys(t, "dropped"))
	s.operator.setConfiguration(t, "watch: {namespaces: {exclude: [%s]}}", s.namespace)
	s.eventually(func(c *assert.CollectT) {
		var b backupv1.ClickHouseBackup
		s.get(c, "unseen", &b)
		assert.Empty(c, b.Finalizers)
		assert.Empty(c, b.Status.Operator)
	})
}

func TestThePodsOwnIdentityOpensTheStore(t *testing.T) {
	s := newScenario(t)
	s.key("identity", keyID, keySecret)
	f, db := s.folder(), s.clickHouse(shape{more: fmt.Sprintf(`spec: {templates: {podTemplates: [{name: server, spec: {containers: [{name: clickhouse,
  image: %q, envFrom: [{secretRef: {name: identity}}], env: [{name: AWS_EC2_METADATA_DISABLED, value: "true"}]}]}}]}}`, newImage)}).ready()
	f.CredentialsSecret, f.PodIdentity = nil, true
	db.fill("0-0", 1000)
	db.fillShop("0-0")
	db.backUp("nowhere", f, "s3: {bucket: missing}", backup.NoSuchBucket)
	db.backUp("full", f, "deletionPolicy: Delete", backup.Complete)
	db.fill("0-0", 10)
	db.backUp("next", f, "deletionPolicy: Delete, base: full", backup.Complete)
	want := db.checksums("0-0", "plain", oddTable)
	db.sql("0-0", "DROP TABLE plain SYNC")
	db.sql("0-0", "DROP DATABASE "+oddDatabase+" SYNC")
	db.restore("back", f, "backup: next", backup.Complete)
	assert.Equal(t, want, db.checksums("0-0", "plain", oddTable))

	s.kubectl("delete", "chb", "full", "--wait=false")
	held := s.backupUntil("full", func(status backupv1.BackupStatus) bool { return status.Reason == string(backup.InUse) })
	assert.Contains(t, held.Message, "backup next builds on it")
	assert.Contains(t, f.keys(t, "full"), "full/manifest.json")
	s.kubectl("delete", "chb", "next", "full")
	assert.Empty(t, f.keys(t, ""))
}

func TestAScheduleMakesUpOneRunAndKeepsWhatIsNeeded(t *testing.T) {
	s := newScenario(t)
	f, db := s.folder(), s.clickHouse(shape{image: newImage}).ready()
	db.fill("0-0", 1000)
	f.put(t, "someone-elses/file", "x")
	zone, err := time.LoadLocation("Asia/Kathmandu")
	require.NoError(t, err)
	db.make(backupv1.KindSchedule, "daily", f, "schedule: '61 * * * *', timeZone: Asia/Kathmandu, incrementals: 1, keep: {last: 1}")
	state := func(c *assert.CollectT) backupv1.ScheduleStatus {
		var schedule backupv1.ClickHouseBackupSchedule
		s.get(c, "daily", &schedule)
		require.Equal(c, schedule.Generation, schedule.Status.ObservedGeneration)
		return schedule.Status
	}
	s.eventually(func(c *assert.CollectT) { assert.Contains(c, state(c).Message, "spec.schedule: is not cron") })

	// miss has the schedule find that it slept through a week of runs, the last some hours ago.
	miss := func(hours int) (name string) {
		due := time.Now().In(zone).Add(-time.Duration(hours) * time.Hour)
		patch := func(text string, flags ...string) {
			s.kubectl(append([]string{"patch", "chbs", "daily", "--type", "merge", "-p", text}, flags...)...)
		}
		patch(fmt.Sprintf(`{"spec": {"suspend": true, "schedule": "%d %d * * *"}}`, due.Minute(), due.Hour()))
		s.eventually(func(c *assert.CollectT) { assert.Equal(c, string(backup.Suspended), state(c).Reason) })
		patch(fmt.Sprintf(`{"status": {"lastRunTime": %q}}`, due.AddDate(0, 0, -7).Format(time.RFC3339)), "--subresource", "status")
		patch(`{"spec": {"suspend": false}}`)
		name = "daily-" + due.UTC().Format("20060102-1504")
		s.eventually(func(c *assert.CollectT) { assert.Equal(c, name, state(c).LastGoodBackup) })
		return name
	}
	holds := func(names ...string) {
		s.eventually(func(c *assert.CollectT) {
			var folders []string
			for _, key := range f.keys(c, "") {
				folders = append(folders, strings.Split(key, "/")[0])
			}
			assert.ElementsMatch(c, append(names, "someone-elses"), slices.Compact(folders))
			assert.ElementsMatch(c, names, strings.Fields(s.kubectl("get", "chb", "-o", "jsonpath={.items[*].metadata.name}")))
		})
	}
	full, incremental := miss(5), miss(4)
	assert.Equal(t, 1, s.backupEnds(incremental, backup.Complete).Depth)
	_, err = s.hearth("backup", "db", "--name", "by-hand")
	require.NoError(t, err)
	holds(full, incremental, "by-hand")
	next := miss(3)
	holds(next, "by-hand")
	t.Log(s.kubectl("get", "chbs,chb"))

	s.kubectl("delete", "chbs", "daily")
	s.kubectl("delete", "chb", next)
	assert.Contains(t, f.keys(t, next), next+"/manifest.json")
}
