//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hearth-operator/hearth/internal/plan"
)

func TestReplicasAndShardsComeAndGo(t *testing.T) {
	const table, path = "`my db`.`a.b \\` größe`", "/clickhouse/blue-"
	s := newScenario(t)
	keeper := s.keeper(shape{})
	db := s.clickHouse(shape{more: "spec: {configuration: {zookeeper: {keeper: {name: keeper}}, settings: {macros/layer: blue}}}"}).ready()
	db.sql("0-0", "CREATE DATABASE `my db`")
	db.sql("0-0", "CREATE TABLE "+table+" (id UInt64) ENGINE = ReplicatedMergeTree('/clickhouse/{layer}-{shard}/t', 'r-{replica}') ORDER BY id")
	db.sql("0-0", "CREATE TABLE clash (id UInt64) ENGINE = ReplicatedMergeTree('/clickhouse/clash', 'fixed') ORDER BY id")
	db.sql("0-0", plainTable)
	rows := db.addRows("0-0", table)

	// A replica that lacks one table takes no clients.
	db.edit(layout(1, 2))
	assert.Contains(t, db.waitsFor("SchemaCopyFailed").Message, "clash")
	assert.Equal(t, []string{db.pod(t, "0-0").Status.PodIP}, s.endpoints(t, "clickhouse-db"))
	assert.Equal(t, "1", db.sql("0-0", "SELECT count() FROM system.clusters WHERE cluster = 'main'"))
	db.sql("0-0", "DROP TABLE clash")
	assert.Equal(t, rows, db.ready().checksum(t, "0-1", table))

	// It leaves only once the other has its rows.
	db.addRows("0-1", "plain")
	db.sql("0-0", "SYSTEM STOP FETCHES")
	rows = db.addRows("0-1", table)
	db.edit(layout(1, 1))
	assert.Contains(t, db.waitsFor("DataLossRefused").Message, "1000 rows that no other replica is known to have, in default.plain")
	db.sql("0-1", "DROP TABLE plain")
	s.eventually(func(c *assert.CollectT) {
		assert.Contains(c, db.status(c).Waits[0].Message, "has yet to fetch 1 parts")
	})
	assert.Len(t, s.endpoints(t, "clickhouse-db"), 1)
	db.sql("0-0", "SYSTEM START FETCHES")
	assert.Equal(t, rows, db.ready().checksum(t, "0-0", table))
	assert.Equal(t, []string{"r-chi-db-main-0-0"}, keeper.znodes("0-0", path+"0/t/replicas"))

	// It is wanted again while its old pod and claim are still on their way out.
	db.edit(layout(1, 2))
	assert.Equal(t, rows, db.ready().checksum(t, "0-1", table))
	rows = db.replicates(table)

	db.edit("spec: {configuration: {clusters: [{name: main, layout: {shards: [{replicasCount: 2}, {replicasCount: 1}]}}]}}")
	assert.Equal(t, "0\t0", db.ready().checksum(t, "1-0", table))
	db.addRows("1-0", table)
	db.edit("spec: {configuration: {clusters: [{name: renamed}]}}")
	assert.Contains(t, db.waitsFor("DataLossRefused").Message, "Nothing was changed")
	assert.NotContains(t, s.kubectl("get", "statefulsets", "-o", "name"), "renamed")

	db.edit(layout(1, 2))
	refusal := db.waitsFor("DataLossRefused").Message
	assert.Contains(t, refusal, "1000 rows")
	_, consent, found := strings.Cut(refusal, "consent with: kubectl ")
	require.True(t, found, refusal)
	assert.Contains(t, consent, plan.AllowDataLoss+"=chi-db-main-1-0")
	kubectl(t, strings.Fields(consent)...)
	db.ready()
	assert.Empty(t, keeper.znodes("0-0", path+"1"))
	assert.Equal(t, rows, db.checksum(t, "0-0", table))

	// A replica that cannot be asked needs consent too, and a survivor clears its entries.
	db.strand("0-1")
	db.edit(layout(1, 1))
	assert.Contains(t, db.waitsFor("DataLossRefused").Message, "it cannot be asked what it holds")
	s.kubectl("annotate", "chi/db", "--overwrite", plan.AllowDataLoss+"="+db.host("0-1"))
	assert.Equal(t, map[string]int{"0-0": 1}, db.ready().starts())
	assert.Equal(t, []string{"r-chi-db-main-0-0"}, keeper.znodes("0-0", path+"0/t/replicas"))
}

// The lab's engine cannot store SQL-defined users, so they are left out.
func TestNewHostsGetEveryKindOfObject(t *testing.T) {
	s := newScenario(t)
	db := s.clickHouse(shape{image: newImage, more: "spec: {configuration: {users: {test/named_collection_control: 1}}}"}).ready()
	for _, statement := range []string{
		"CREATE NAMED COLLECTION warehouse AS host = '127.0.0.1', port = 5432, user = 'reader', password = 'marker-password', database = 'sales'",
		"CREATE DATABASE mirror ENGINE = PostgreSQL(warehouse)",
		"CREATE FUNCTION twice AS x -> 2 * x",
		"CREATE DATABASE `my db`",
		"CREATE TABLE `my db`.z (id UInt64, double UInt64 DEFAULT twice(id)) ENGINE = MergeTree ORDER BY id",
		"CREATE TABLE `my db`.y AS `my db`.z ENGINE = Distributed(main, 'my db', z, id)",
		"CREATE DICTIONARY `my db`.x (id UInt64, double UInt64) PRIMARY KEY id SOURCE(CLICKHOUSE(DB 'my db' TABLE 'y')) LAYOUT(HASHED()) LIFETIME(0)",
		"CREATE TABLE `my db`.w (id UInt64, looked UInt64 DEFAULT dictGet('my db.x', 'double', id)) ENGINE = MergeTree ORDER BY id",
		"CREATE MATERIALIZED VIEW `my db`.`v.größe` ENGINE = SummingMergeTree ORDER BY id AS SELECT id, double FROM `my db`.z",
	} {
		db.sql("0-0", statement)
	}

	db.edit(layout(2, 1))
	db.ready()
	for _, listing := range []string{
		"SELECT name, engine, uuid FROM system.tables WHERE database = 'my db' ORDER BY name",
		"SELECT name, engine FROM system.databases ORDER BY name",
		"SELECT name FROM system.named_collections",
		"SELECT twice(2)",
	} {
		db.allAnswer(listing, db.sql("0-0", listing))
	}
	assert.NotContains(t, s.operator.log(t.Context(), s.namespace)+strings.Join(s.events(), ""), "marker-password")
	db.startedTimes(1)

	// A shard with no rows of its own needs no consent to go, and first sends the inserts that it has queued.
	db.sql("1-0", "CREATE TABLE queue (id UInt64) ENGINE = Distributed(main, 'my db', z, 0 * id)")
	db.sql("1-0", "SYSTEM STOP DISTRIBUTED SENDS")
	db.sql("1-0", "INSERT INTO queue SELECT number FROM numbers(100)")
	require.Equal(t, "0", db.sql("0-0", "SELECT count() FROM `my db`.z"))
	db.edit(layout(1, 1))
	assert.Equal(t, "100\t4950", db.ready().sql("0-0", "SELECT count(), sum(id) FROM `my db`.z"))
	s.toldOf("HostRemoved: Removed chi-db-main-1-0")
}

func TestRemovingTheFirstNamedReplicaRestartsNoOther(t *testing.T) {
	named := func(replicas string) string {
		return "spec: {configuration: {clusters: [{name: main, layout: {shards: [{replicas: [" + replicas + "]}]}}]}}"
	}
	db := newScenario(t).clickHouse(shape{more: named("{name: a}, {name: b}, {name: c}")}).ready()
	db.edit(named("{name: b}, {name: c}"))
	assert.Equal(t, map[string]int{"b": 1, "c": 1}, db.ready().starts())
	db.allAnswer("SELECT host_name FROM system.clusters WHERE cluster = 'main'", "chi-db-main-b\nchi-db-main-c")

	db.edit(named("{name: b}, {name: c}, {name: d}"))
	assert.Equal(t, map[string]int{"b": 1, "c": 1, "d": 1}, db.ready().starts())
	for _, place := range db.places() {
		assert.Equal(t, []string{db.pod(t, place).Status.PodIP}, db.endpoints(t, db.host(place)))
	}
}

func TestShardWithOnlyDetachedRowsIsKeptForGood(t *testing.T) {
	s := newScenario(t)
	db := s.clickHouse(shape{image: newImage, shards: 2}).ready()
	for _, statement := range []string{plainTable, "INSERT INTO plain VALUES (1)", "ALTER TABLE plain DETACH PARTITION tuple()"} {
		db.sql("1-0", statement)
	}
	finish := db.longQuery("1-0")
	db.edit(layout(1, 1))
	assert.Contains(t, db.waitsFor("DataLossRefused").Message, "default.plain (detached parts)")

	db.edit("spec: {defaults: {storageManagement: {reclaimPolicy: Retain}}}")
	assert.Equal(t, db.host("1-0"), db.waitsFor("Draining").Host)
	require.NoError(t, finish())
	db.ready()
	s.kubectl("delete", "chi/db", "--timeout=2m")
	assert.Nil(t, db.dataClaim(t, "1-0").DeletionTimestamp)
}

// A server whose drop meets trouble in Keeper forgets the table and leaves its entry, as a detach does.
func TestReplicaThatForgotItsTableLeavesNoEntry(t *testing.T) {
	s := newScenario(t)
	keeper := s.keeper(shape{})
	db := s.clickHouse(shape{replicas: 2, more: usingKeeper}).ready()
	db.everywhere(replicatedTable)
	db.sql("0-1", "DETACH TABLE events")

	db.edit(layout(1, 1))
	db.ready()
	assert.Equal(t, []string{db.host("0-0")}, keeper.znodes("0-0", "/clickhouse/tables/0/events/replicas"))
}
