//go:build e2e

package schema

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hearth-operator/hearth/internal/clickhouse"
	"github.com/hearth-operator/hearth/internal/model"
)

// The names sort against the order in which the objects can be created.
var currentSchema = []string{
	`CREATE NAMED COLLECTION "web. é" AS url = 'http://127.0.0.1:8123/?password=hunter2', format = 'CSV' NOT OVERRIDABLE`,
	`CREATE FUNCTION "twice \"x\"" AS x -> x * 2`,
	`CREATE FUNCTION hide AS x -> '[HIDDEN]'`,
	`CREATE RESOURCE disk_writes (WRITE ANY DISK)`,
	`CREATE WORKLOAD root`,
	`CREATE WORKLOAD child IN root`,
	`CREATE DATABASE "z\"db. é" COMMENT 'it''s ours'`,
	`CREATE DATABASE memory ENGINE = Memory`,
	`CREATE DATABASE ordinary ENGINE = Ordinary`,
	`CREATE DATABASE dictionaries ENGINE = Dictionary`,
	`CREATE TABLE memory.t (x UInt8) ENGINE = Memory`,
	`CREATE TABLE "z\"db. é".z (id UInt64, comment String DEFAULT '\xff\n''', n Nested(a UInt8), l LowCardinality(UInt8)) ENGINE = MergeTree ORDER BY (id, comment)`,
	`CREATE TABLE "z\"db. é"."y dist" AS "z\"db. é".z ENGINE = Distributed(c, 'z"db. é', z)`,
	`CREATE DICTIONARY ordinary.x (id UInt64, comment String) PRIMARY KEY id SOURCE(CLICKHOUSE(DB 'z"db. é' TABLE 'y dist' PASSWORD 'hunter2')) LAYOUT(FLAT) LIFETIME(0)`,
	`CREATE DICTIONARY default.w (id UInt64, comment String) PRIMARY KEY id SOURCE(NULL()) LAYOUT(FLAT) LIFETIME(0)`,
	`CREATE TABLE ordinary.v (id UInt64, c String DEFAULT dictGet('default.w', 'comment', id)) ENGINE = Log`,
	`CREATE TABLE "z\"db. é".web (x UInt8) ENGINE = URL("web. é")`,
	`CREATE MATERIALIZED VIEW "z\"db. é".m ENGINE = SummingMergeTree ORDER BY id POPULATE AS SELECT id, "twice \"x\""(id) AS n FROM "z\"db. é".z`,
	`CREATE MATERIALIZED VIEW ordinary.m ENGINE = MergeTree ORDER BY id AS SELECT id FROM "z\"db. é".z`,
	`CREATE MATERIALIZED VIEW "z\"db. é".k TO ordinary.v AS SELECT id FROM "z\"db. é".z`,
	`CREATE MATERIALIZED VIEW "z\"db. é".appends REFRESH EVERY 1 YEAR APPEND ENGINE = MergeTree ORDER BY x COMMENT 'c' AS SELECT 1 AS x`,
	`CREATE MATERIALIZED VIEW "z\"db. é".appends_to REFRESH EVERY 1 YEAR APPEND TO memory.t AS SELECT 1 AS x`,
	`CREATE MATERIALIZED VIEW "z\"db. é".replaces REFRESH EVERY 1 YEAR ENGINE = MergeTree ORDER BY x AS SELECT 1 AS x`,
	`CREATE VIEW "z\"db. é".b AS SELECT id, '[HIDDEN]' AS name FROM "z\"db. é".m`,
	`CREATE VIEW "z\"db. é".a AS SELECT * FROM "z\"db. é".b WHERE id = {id:UInt64}`,
	`CREATE TABLE "z\"db. é".buffer AS "z\"db. é".z ENGINE = Buffer('z"db. é', z, 1, 1000, 1000, 1000, 1000, 100000, 100000)`,
	`CREATE TABLE "z\"db. é".function AS numbers(3)`,
	`CREATE TABLE "z\"db. é".series ENGINE = TimeSeries`,
	`CREATE TABLE "z\"db. é".set (x UInt8) ENGINE = Set`,
	`CREATE TABLE "z\"db. é".file (x UInt8) ENGINE = File(CSV)`,
}

func (h *host) definitions() []string {
	s, err := open(h.t.Context(), h.Client)
	require.NoError(h.t, err)
	// A view that replaces its table at each refresh gives it a new UUID.
	texts, err := s.texts(h.t.Context(), `SELECT * FROM (
		SELECT concat(create_table_query, hex(sipHash64(create_table_query))) AS d FROM system.tables WHERE `+clickhouse.UserTables+`
			AND NOT has((SELECT groupArray(concat('.inner_id.', toString(uuid))) FROM system.tables WHERE name = 'replaces'), name)
		UNION ALL SELECT concat(name, engine, comment) FROM system.databases
		UNION ALL SELECT create_query FROM system.named_collections
		UNION ALL SELECT create_query FROM system.workloads
		UNION ALL SELECT create_query FROM system.functions WHERE create_query != '') ORDER BY d`)
	require.NoError(h.t, err)
	return texts
}

// watcher counts the statements that change something, and those that are refused.
type watcher struct {
	changes, refusals atomic.Int64
	// expire, if set, is called at the tenth change.
	expire func()
}

func (w *watcher) RoundTrip(r *http.Request) (*http.Response, error) {
	if !lex(sent(r)).reads(0, "SELECT") && w.changes.Add(1) == 10 && w.expire != nil {
		w.expire()
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(r)
	if err == nil && response.StatusCode != http.StatusOK {
		w.refusals.Add(1)
	}
	return response, err
}

func TestCurrentDefinitions(t *testing.T) {
	t.Parallel()
	l, ctx := newLab(t), t.Context()
	a, b := l.host(newImage, "0", "a", revealing), l.host(newImage, "0", "b", revealing)
	for _, text := range currentSchema {
		require.NoError(t, a.Exec(ctx, ticks(text), clickhouse.Settings{
			"allow_deprecated_database_ordinary": "1", "allow_suspicious_low_cardinality_types": "1",
			"allow_experimental_time_series_table": "1", "flatten_nested": "0",
		}), text)
	}
	a.run(`SYSTEM WAIT VIEW "z\"db. é".replaces`)
	a.run(`ALTER TABLE ordinary.".inner.m" ADD COLUMN later UInt8`)

	var first, second watcher
	l.finish(func(ctx context.Context) error { return Copy(ctx, a.Client, b.through(&first), everything) })
	b.run(`SYSTEM WAIT VIEW "z\"db. é".replaces`)
	assert.ElementsMatch(t, a.definitions(), b.definitions())
	assert.LessOrEqual(t, first.refusals.Load(), int64(1), "only the order of workloads is found by trying")
	require.NoError(t, Copy(ctx, a.Client, b.through(&second), everything))
	assert.Zero(t, second.changes.Load())

	for i := range 15 {
		a.run(fmt.Sprintf("CREATE VIEW memory.v%d AS SELECT 1", i))
	}
	brief, expire := context.WithCancel(ctx)
	defer expire()
	require.ErrorIs(t, Copy(brief, a.Client, b.through(&watcher{expire: expire}), everything), ErrUnfinished)
	require.NoError(t, Copy(ctx, a.Client, b.Client, everything))
	assert.Contains(t, b.tableNames(), "memory.v9")

	assert.Contains(t, b.checksum(`"z\"db. é".appends`), "(0,", "the shard has had this refresh")
	assert.Contains(t, b.checksum(`"z\"db. é".replaces`), "(1,")
	b.run(`INSERT INTO "z\"db. é".buffer (id) VALUES (1)`, `INSERT INTO "z\"db. é".set VALUES (1), (2)`, `INSERT INTO memory.t VALUES (1)`,
		"SYSTEM STOP DISTRIBUTED SENDS", `INSERT INTO "z\"db. é"."y dist" (id) SETTINGS prefer_localhost_replica = 0 VALUES (2)`)
	assert.Zero(t, b.inventory()["z"].Rows)
	require.NoError(t, HandOver(ctx, b.Client, nil))
	b.run(`DETACH TABLE "z\"db. é".web`)
	rows := map[string]uint64{}
	for name, table := range b.inventory() {
		if !strings.HasPrefix(name, ".inner_id") {
			rows[name] = table.Rows
		}
	}
	assert.Contains(t, b.checksum(`"z\"db. é".m`), "(2,", "an attached view is fed")
	assert.Equal(t, map[string]uint64{"z": 2, "v": 2, ".inner.m": 2, "set": 2, "t": 1, "file": 0, "web": someRows}, rows)
	assert.ErrorContains(t, Copy(ctx, a.Client, b.Client, everything), "`web`")
}

// lose ends a host whose replicas look used: a server takes over those that never started.
func (l *lab) lose(h *host, k Keeper) {
	nodes := h.values("SELECT replica_path FROM system.replicas")
	l.stop(h.pod)
	require.NoError(l.t, k.session(l.t.Context(), func(conn *zk.Conn) error {
		return errors.Join(each(nodes, func(_ int, node string) error {
			_, err := conn.Set(k.node(node+"/log_pointer"), []byte("0"), -1)
			return err
		})...)
	}))
}

func TestCurrentSecretsAndReplicas(t *testing.T) {
	t.Parallel()
	l, ctx := newLab(t), t.Context()
	// The lab's engine registers replicated tables in Keeper, but never starts them.
	k := l.startKeeper()
	a, b := l.host(newImage, "0", "a"), l.host(newImage, "0", "b")
	a.run("CREATE DATABASE d",
		"CREATE TABLE d.r UUID '11111111-1111-1111-1111-111111111111' (x UInt64) ENGINE = ReplicatedMergeTree ORDER BY x",
		"CREATE MATERIALIZED VIEW d.m UUID '22222222-2222-2222-2222-222222222222' TO INNER UUID '33333333-3333-3333-3333-333333333333' "+
			"(x UInt64) ENGINE = ReplicatedMergeTree('/t/{shard}/m', '{replica}') ORDER BY x AS SELECT x FROM d.r",
		"CREATE DICTIONARY d.dependent (x UInt64, y UInt8) PRIMARY KEY x SOURCE(CLICKHOUSE(DB 'd' TABLE 'r')) LAYOUT(FLAT) LIFETIME(0)")
	require.NoError(t, Copy(ctx, a.Client, b.Client, everything))
	const paths = "SELECT concat(table, zookeeper_path) AS p FROM system.replicas ORDER BY p"
	assert.Equal(t, a.values(paths), b.values(paths))
	assert.Equal(t, "/clickhouse/tables/11111111-1111-1111-1111-111111111111/0", b.inventory()["r"].Path)

	for name, text := range map[string]string{
		"table `d`.`secret`":        "TABLE d.secret (x UInt8) ENGINE = URL('http://user:hunter2@127.0.0.1:8123/', CSV)",
		"dictionary `d`.`secret`":   "DICTIONARY d.secret (x UInt64, y UInt8) PRIMARY KEY x SOURCE(CLICKHOUSE(TABLE 'r' PASSWORD 'hunter2')) LAYOUT(FLAT) LIFETIME(0)",
		"view `d`.`secret`":         "VIEW d.secret (x String) AS SELECT encrypt('aes-128-ecb', 'x', 'hunter2hunter2!!') AS x",
		"named collection `secret`": "NAMED COLLECTION secret AS key = 'hunter2'",
	} {
		a.run("CREATE " + text)
		err := Copy(ctx, a.Client, b.Client, everything)
		assert.ErrorIs(t, err, errMasked, name)
		assert.ErrorContains(t, err, "create "+name)
		assert.NotContains(t, b.tableNames(), "d.secret")
		a.run("DROP " + text[:strings.Index(text, "secret")+len("secret")])
	}

	const members = "SELECT DISTINCT toString(arraySort(mapKeys(replica_is_active))) FROM system.replicas"
	assert.Equal(t, []string{"['a','b']"}, a.values(members))
	require.NoError(t, HandOver(ctx, b.Client, []*clickhouse.Client{a.Client}))
	mending := Options{Scope: model.SchemaAll, DropStale: true, Keeper: k}
	l.lose(b, k)
	b = l.host(newImage, "0", "b")
	assert.ErrorContains(t, Copy(ctx, a.Client, b.Client, everything), "onLostVolume forbids")
	l.finish(func(ctx context.Context) error { return Copy(ctx, a.Client, b.Client, mending) })
	assert.Equal(t, a.values(paths), b.values(paths))

	require.NoError(t, DropReplicated(ctx, b.Client))
	assert.Equal(t, []string{"d.dependent"}, b.tableNames())
	assert.Equal(t, []string{"['a']"}, a.values(members))

	require.NoError(t, Copy(ctx, a.Client, b.Client, everything))
	l.stop(b.pod)
	l.finish(func(ctx context.Context) error { return DropReplica(ctx, a.Client, "b", k) })
	assert.Equal(t, []string{"['a']"}, a.values(members))

	// A shard's only replica has no peer through whose table it could be removed.
	for range 2 {
		lone := l.host(newImage, "1", "lone")
		l.finish(func(ctx context.Context) error { return Copy(ctx, a.Client, lone.Client, mending) })
		assert.Equal(t, "/clickhouse/tables/11111111-1111-1111-1111-111111111111/1", lone.inventory()["r"].Path)
		l.lose(lone, k)
	}
}

func TestErrorsOfARealServerHoldNoSecret(t *testing.T) {
	t.Parallel()
	a := newLab(t).host(newImage, "0", "a")
	for _, text := range []string{
		"CREATE TABLE t (x UInt8 DEFAULT 'hunter2' + nope) ENGINE = Memory",
		"CREATE TABLE t (x UInt8) ENGINE = S3('http://127.0.0.1:1/b/hunter2', 'id', 'hunter2', 'CSV')",
		"CREATE TABLE t (x UInt8) ENGINE = URL('http://127.0.0.1:1/', 'hunter2')",
		"CREATE TABLE t (x UInt8) ENGINE = MergeTree ORDER BY nope('hunter2')",
		"CREATE TABLE t (x UInt8) ENGINE = ENGINE = 'hunter2'",
		"CREATE VIEW t AS SELECT nope, 'hunter2' FROM system.one",
		"CREATE USER u IDENTIFIED WITH sha256_hash BY 'hunter2'",
	} {
		err := redact(a.Exec(t.Context(), text, nil), lex(text))
		require.Error(t, err, text)
		assert.Regexp(t, `^Code: \d+\. .*\([A-Z_]+\)$`, err.Error())
		assert.NotRegexp(t, "hunter2|CREATE|SELECT", err.Error())
	}
}

// What neither of the lab's engines can run, the current one must at least parse.
func TestScriptedStatementsParse(t *testing.T) {
	t.Parallel()
	a := newLab(t).host(newImage, "0", "a")
	parsed := map[string]bool{}
	for _, scenario := range scenarios {
		for _, text := range scenario.run(t) {
			if !parsed[text] {
				parsed[text] = true
				assert.NoError(t, a.Exec(t.Context(), "SELECT formatQuery("+clickhouse.Literal(text)+")", nil), text)
			}
		}
	}

	// It has no users made by SQL, so those of its files stand in for reading them.
	s, err := open(t.Context(), a.Client)
	require.NoError(t, err)
	entities, err := query[storedEntity](t.Context(), s, strings.Replace(entitiesQuery, "'memory'", "'users_xml'", 1))
	require.NoError(t, err)
	shown, err := s.access(t.Context())
	require.NoError(t, err)
	require.NotEmpty(t, entities)
	for _, e := range entities {
		assert.Contains(t, shown.definitions, e.entity)
	}
	assert.NotEmpty(t, shown.grants["default"])
	assert.True(t, shown.definitions[entity{Kind: "USER", Name: "default"}].masked())
	_, err = s.ownEntries(t.Context())
	assert.NoError(t, err)
}

// BenchmarkCopy sets a copy of 1,000 tables beside the bare execution of their DDL, one by one.
func BenchmarkCopy(b *testing.B) {
	l := newLab(b)
	from, to := l.host(newImage, "0", "a"), l.host(newImage, "0", "b")
	create := func(h *host) {
		h.run("CREATE DATABASE d")
		for i := range 1000 {
			h.run(fmt.Sprintf("CREATE TABLE d.t%d (id UInt64, at DateTime, note String) ENGINE = MergeTree ORDER BY id", i))
		}
	}
	create(from)
	copyAll := func() { require.NoError(b, Copy(b.Context(), from.Client, to.Client, everything)) }
	for _, step := range []struct {
		name  string
		empty bool
		run   func()
	}{{"DDL", true, func() { create(to) }}, {"Copy", true, copyAll}, {"CopyAgain", false, copyAll}} {
		b.Run(step.name, func(b *testing.B) {
			for b.Loop() {
				if step.empty {
					b.StopTimer()
					to.run("DROP DATABASE IF EXISTS d SYNC")
					b.StartTimer()
				}
				step.run()
			}
		})
	}
}
