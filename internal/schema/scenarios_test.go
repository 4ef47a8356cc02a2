package schema

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hearth-operator/hearth/internal/model"
)

const (
	databaseUUID = "11111111-1111-1111-1111-111111111111"
	tableUUID    = "22222222-2222-2222-2222-222222222222"
	tablePath    = "/tables/" + tableUUID + "/s"

	askDatabases = "AS arguments"
	askTables    = "AS id, engine"
	askReplicas  = "AS keeper"
)

var (
	replicatedDatabase = rows(row{"name": "r", "engine": "Replicated", "id": databaseUUID, "arguments": "Replicated('/db/r', '{shard}', '{replica}')"})
	atomicDatabase     = rows(row{"name": "r", "engine": "Atomic"})
	replicatedTable    = rows(tableRow("t", "ReplicatedMergeTree", tableUUID,
		"CREATE TABLE r.t UUID '"+tableUUID+"' (x UInt8) ENGINE = ReplicatedMergeTree('/tables/{uuid}/{shard}', '{replica}') ORDER BY x"))
	someNodes = rows(row{"name": "host"})
	mend      = Options{Scope: model.SchemaAll, DropStale: true}
)

func replicaRow(name string, readOnly int) string {
	return rows(row{"database": "r", "table": "t", "keeper": "default", "zookeeper_path": tablePath, "replica_name": name, "read_only": readOnly})
}

// holder is a server with one replicated table, in a database of either kind.
func holder(name, database string, replies ...reply) *script {
	return newScript("s", name, append([]reply{
		{to: askDatabases, body: database}, {to: askTables, body: replicatedTable}, {to: askReplicas, body: replicaRow(name, 0)},
		{to: "SHOW CREATE DATABASE", body: rows(row{"statement": "CREATE DATABASE r\nENGINE = Replicated('/db/r', '{shard}', '{replica}')"})},
	}, replies...)...)
}

func shown(statements ...string) string {
	var all []any
	for _, text := range statements {
		all = append(all, row{"ACCESS": ticks(text)})
	}
	return rows(all...)
}

// scenarios return all that they sent, for a real server to parse.
var scenarios = []struct {
	name string
	run  func(t *testing.T) []string
}{
	{"a Replicated database is created over its stale registrations", func(t *testing.T) []string {
		const create = "CREATE DATABASE IF NOT EXISTS r UUID '" + databaseUUID + "' ENGINE = Replicated('/db/r', '{shard}', '{replica}')"
		from := holder("a", replicatedDatabase)
		to := newScript("s", "b",
			reply{to: tablePath + "/replicas/b'", body: someNodes},
			reply{to: "CREATE DATABASE", once: true, body: "Code: 253. DB::Exception: Replica node '/db/r/replicas/s|b/digest' in ZooKeeper already exists and contains unexpected value: '7'. (REPLICA_ALREADY_EXISTS)"},
			reply{to: askDatabases, after: "CREATE", body: replicatedDatabase})
		require.ErrorIs(t, Copy(t.Context(), from.client(), to.client(), mend), ErrUnfinished, "its table has not arrived")
		assert.Equal(t, []string{"SYSTEM DROP REPLICA 'b' FROM TABLE `r`.`t`"}, from.changes())
		assert.Equal(t, []string{create, "SYSTEM DROP DATABASE REPLICA 's|b' FROM ZKPATH '/db/r'", create, "SYSTEM SYNC DATABASE REPLICA `r`"}, to.changes())
		require.NoError(t, Copy(t.Context(), from.client(), holder("b", replicatedDatabase).client(), mend))
		assert.ErrorContains(t, Copy(t.Context(), from.client(), holder("b", atomicDatabase).client(), mend), "its engine is Atomic here")
		return slices.Concat(from.log, to.log)
	}},
	{"the only replica of another shard is cleared by path, once its session has ended", func(t *testing.T) []string {
		from := holder("a", atomicDatabase)
		to := newScript("other", "b", reply{to: askDatabases, body: atomicDatabase},
			reply{to: "CREATE TABLE", body: "Code: 253. DB::Exception: Replica /tables/x/other/replicas/b already exists. (REPLICA_ALREADY_EXISTS)"},
			reply{to: "DROP REPLICA", body: "Code: 305. DB::Exception: Can't remove replica: b, because it's active. (TABLE_WAS_NOT_DROPPED)"})
		require.ErrorIs(t, Copy(t.Context(), from.client(), to.client(), mend), ErrUnfinished)
		assert.Equal(t, "SYSTEM DROP REPLICA 'b' FROM ZKPATH '/tables/x/other'", to.changes()[1])
		assert.Empty(t, from.changes())
		return to.log
	}},
	{"users come with their roles, profiles and grants", func(t *testing.T) []string {
		stored := func(kind, name, storage string) row { return row{"kind": kind, "entity": name, "storage": storage} }
		all := shown(
			`CREATE USER "a\" b" IDENTIFIED WITH sha256_hash BY '0C268556C1680BEF0640AAC1E7187566704208398DA31F03D18C74F5C5BE5053' SALT 'CD' DEFAULT ROLE reader SETTINGS PROFILE p`,
			"CREATE USER default IDENTIFIED WITH no_password", "CREATE USER shared IDENTIFIED WITH no_password", "CREATE ROLE reader",
			"CREATE SETTINGS PROFILE p SETTINGS max_threads = 1 TO reader", "CREATE QUOTA q FOR INTERVAL 1 hour MAX queries = 1 TO reader",
			"CREATE ROW POLICY own ON d.* FOR SELECT USING x = 1 TO reader",
			`GRANT reader TO "a\" b" WITH ADMIN OPTION`, "GRANT ALL ON *.* TO default", "GRANT SELECT ON d.* TO reader", "REVOKE SELECT ON d.private FROM reader")
		from := newScript("s", "a", reply{to: "SHOW ACCESS", body: all}, reply{to: "AS entity", body: rows(
			stored("USER", "a` b", "local_directory"), stored("USER", "shared", "replicated"), stored("ROLE", "reader", "local_directory"),
			stored("PROFILE", "p", "local_directory"), stored("QUOTA", "q", "local_directory"),
			row{"kind": "POLICY", "entity": "own", "database": "d", "storage": "local_directory"})})
		to := newScript("s", "b", reply{to: "SHOW ACCESS", after: "CREATE", body: all},
			reply{to: "system.user_directories", body: rows(row{"name": "replicated"}, row{"name": "local_directory"})})
		require.NoError(t, Copy(t.Context(), from.client(), to.client(), mend))
		made := to.changes()
		assert.Equal(t, []string{
			"CREATE SETTINGS PROFILE IF NOT EXISTS p IN `local_directory` SETTINGS max_threads = 1",
			"CREATE ROLE IF NOT EXISTS reader IN `local_directory`",
		}, made[:2])
		assert.Contains(t, made[2], "CREATE USER IF NOT EXISTS `a\\` b` IN `local_directory` IDENTIFIED")
		assert.ElementsMatch(t, []string{
			"ALTER SETTINGS PROFILE `p` TO reader", "GRANT reader TO `a\\` b` WITH ADMIN OPTION",
			"GRANT SELECT ON d.* TO reader", "REVOKE SELECT ON d.private FROM reader",
			"CREATE QUOTA IF NOT EXISTS q IN `local_directory` FOR INTERVAL 1 hour MAX queries = 1 TO reader",
			"CREATE ROW POLICY IF NOT EXISTS own ON d.* IN `local_directory` FOR SELECT USING x = 1 TO reader",
		}, made[3:])
		assert.Less(t, slices.Index(made, "GRANT SELECT ON d.* TO reader"), slices.Index(made, "REVOKE SELECT ON d.private FROM reader"))
		require.NoError(t, Copy(t.Context(), from.client(), to.client(), mend))
		assert.Equal(t, made, to.changes(), "a second call has nothing to do")
		assert.ErrorContains(t, Copy(t.Context(), from.client(), newScript("s", "c").client(), mend), "does not list it")
		return slices.Concat(from.log, to.log)
	}},
	{"a dead replica goes by the names that Keeper has", func(t *testing.T) []string {
		s := holder("h-0", replicatedDatabase,
			reply{to: "mapKeys", body: rows(row{"database": "r", "table": "t", "members": []string{"h-0", "h-1.ns.svc", "h-10"}})},
			reply{to: "'/db/r/replicas'", body: rows(row{"name": "s|h-0"}, row{"name": "custom|h-1"}, row{"name": "s|h-1-b"})})
		assert.ErrorContains(t, DropReplica(t.Context(), s.client(), "h-1", Keeper{}), "still in Keeper")
		assert.ElementsMatch(t, []string{
			"SYSTEM DROP DATABASE REPLICA 'custom|h-1' FROM DATABASE `r`", "SYSTEM DROP REPLICA 'h-1.ns.svc' FROM TABLE `r`.`t`",
		}, s.changes())
		require.NoError(t, DropReplica(t.Context(), s.client(), "h-2", Keeper{}))
		return s.log
	}},
	{"a Replicated database is dropped whole, never table by table", func(t *testing.T) []string {
		s := holder("a", replicatedDatabase, reply{to: "dropped_tables WHERE", once: true, body: replicaRow("a", 0)})
		require.ErrorIs(t, DropReplicated(t.Context(), s.client()), ErrUnfinished)
		assert.Equal(t, []string{"DROP DATABASE IF EXISTS `r` SYNC"}, s.changes())
		return s.log
	}},
	{"a table too large to drop is detached and unregistered", func(t *testing.T) []string {
		s := holder("a", atomicDatabase, reply{to: "DROP TABLE", body: "Code: 359. DB::Exception: Table was not dropped."},
			reply{to: "system.zookeeper", body: someNodes}, reply{to: "system.zookeeper", after: "ZKPATH"})
		require.NoError(t, DropReplicated(t.Context(), s.client()))
		assert.Equal(t, []string{"DETACH TABLE `r`.`t` PERMANENTLY SYNC", "SYSTEM DROP REPLICA 'a' FROM ZKPATH '" + tablePath + "'"}, s.changes()[1:])
		return s.log
	}},
	{"what Keeper has lost is restored, the database first", func(t *testing.T) []string {
		s := holder("a", replicatedDatabase,
			reply{to: "/db/r/replicas/s|a'", after: "RESTORE DATABASE", body: someNodes}, reply{to: tablePath, after: "RESTORE REPLICA", body: someNodes})
		for range 2 {
			require.NoError(t, Restore(t.Context(), s.client()))
		}
		assert.Equal(t, []string{"SYSTEM RESTORE DATABASE REPLICA `r`", "SYSTEM RESTART REPLICA `r`.`t`", "SYSTEM RESTORE REPLICA `r`.`t`"}, s.changes())
		assert.ErrorIs(t, Restore(t.Context(), holder("a", atomicDatabase).client()), errStillLost)
		return s.log
	}},
}

func TestScenarios(t *testing.T) {
	for _, scenario := range scenarios {
		t.Run(scenario.name, func(t *testing.T) { scenario.run(t) })
	}
}

func TestNoQueueIsConsumedWhileAnythingIsMissing(t *testing.T) {
	from := newScript("s", "a", reply{to: askDatabases, body: atomicDatabase}, reply{to: askTables, body: rows(
		tableRow("consumer", "MaterializedView", "", "CREATE MATERIALIZED VIEW r.consumer TO r.t AS SELECT x FROM r.queue"),
		tableRow("queue", "Kafka", "", "CREATE TABLE r.queue (x UInt8) ENGINE = Kafka('secret')"),
		tableRow("t", "Log", "", "CREATE TABLE r.t (x UInt8) ENGINE = Log"),
		tableRow("u", "URL", "", "CREATE TABLE r.u (x UInt8) ENGINE = URL('hunter2')"))})
	to := newScript("s", "b", reply{to: askDatabases, body: atomicDatabase},
		reply{to: "r.u ", body: "Code: 36. DB::Exception: Bad URL hunter2 in query: CREATE TABLE r.u. (BAD_ARGUMENTS)"})
	err := Copy(t.Context(), from.client(), to.client(), mend)
	assert.EqualError(t, err, "create table `r`.`u`: Code: 36. Bad URL … (BAD_ARGUMENTS)")
	assert.False(t, slices.ContainsFunc(to.changes(), func(text string) bool { return lex(text).reads(1, "MATERIALIZED") }))
}

func TestScopeNoneAsksNothing(t *testing.T) {
	s := newScript("s", "a")
	require.NoError(t, Copy(t.Context(), s.client(), s.client(), Options{Scope: model.SchemaNone}))
	assert.Empty(t, s.log)
}

func TestAFailureOutranksRunningOutOfTime(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	assert.NotErrorIs(t, outcome(ctx, context.Canceled), ErrUnfinished, "another context's end is a failure")
	cancel()
	assert.NoError(t, outcome(ctx, nil))
	assert.ErrorIs(t, outcome(ctx, about(ctx.Err(), "create")), ErrUnfinished)
	err := outcome(ctx, ctx.Err(), unfinished("later"), errMasked, errAbsent)
	assert.ErrorIs(t, err, errMasked)
	assert.NotErrorIs(t, err, ErrUnfinished)
	assert.ErrorContains(t, err, "(and 1 more)")
}
