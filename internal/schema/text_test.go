package schema

import (
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hearth-operator/hearth/internal/clickhouse"
)

func TestMain(m *testing.M) {
	// A fixed seed makes a failure repeat; -rapid.seed still overrides it.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestAnyNameSurvivesQuotingAndRewriting(t *testing.T) {
	tricky := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("`'\"\\. (é\nx"))), rapid.SampledFrom([]string{"AS", "POPULATE", "TABLE"}))
	rapid.Check(t, func(t *rapid.T) {
		name, text := tableName{tricky.Draw(t, "database"), tricky.Draw(t, "table")}, tricky.Draw(t, "text")
		tail := name.String() + " (x UInt8) ENGINE = File(" + clickhouse.Literal(text) + ")"
		s := lex("CREATE MATERIALIZED VIEW " + tail + " POPULATE AS SELECT 1")
		assert.Equal(t, name, tableName{s.at(3).text, s.at(5).text})
		assert.Equal(t, text, s.argument(0))
		assert.Equal(t, "CREATE MATERIALIZED VIEW IF NOT EXISTS "+tail+" AS SELECT 1", s.replayable("").text)
	})
}

func TestEscapes(t *testing.T) {
	assert.Equal(t, "a'b\n\x00\xff\\", lex(`'a''b\n\0\xff\\'`).at(0).text)
	assert.Equal(t, `open\`, lex(`'open\`).at(0).text)
}

func TestReplayable(t *testing.T) {
	for stored, want := range map[string]string{
		"CREATE TABLE d.t UUID '" + zeroUUID + "' (x UUID) ENGINE = Log":                               "CREATE TABLE IF NOT EXISTS d.t (x UUID) ENGINE = Log",
		"CREATE MATERIALIZED VIEW d.v UUID 'u' TO INNER UUID '" + zeroUUID + "' (x UInt8) AS SELECT 1": "CREATE MATERIALIZED VIEW IF NOT EXISTS d.v UUID 'u' (x UInt8) AS SELECT 1",
		"CREATE TABLE d.t (x String DEFAULT '{uuid}') ENGINE = ReplicatedMergeTree('/{uuid}', '{r}')":  "CREATE TABLE IF NOT EXISTS d.t (x String DEFAULT '{uuid}') ENGINE = ReplicatedMergeTree( '/42' , '{r}')",
		"CREATE MATERIALIZED VIEW d.v ENGINE = Log POPULATE DEFINER = u AS SELECT POPULATE AS x":       "CREATE MATERIALIZED VIEW IF NOT EXISTS d.v ENGINE = Log DEFINER = u AS SELECT POPULATE AS x",
		"CREATE MATERIALIZED VIEW d.v REFRESH EVERY 1 DAY APPEND TO d.COMMENT COMMENT 'c' AS SELECT 1": "CREATE MATERIALIZED VIEW IF NOT EXISTS d.v REFRESH EVERY 1 DAY APPEND TO d.COMMENT EMPTY COMMENT 'c' AS SELECT 1",
		"CREATE MATERIALIZED VIEW d.v REFRESH AFTER 1 DAY TO d.APPEND AS SELECT APPEND FROM d.t":       "CREATE MATERIALIZED VIEW IF NOT EXISTS d.v REFRESH AFTER 1 DAY TO d.APPEND AS SELECT APPEND FROM d.t",
		"CREATE DATABASE IF NOT EXISTS d ENGINE = Replicated('/{uuid}', '{shard}', '{replica}')":       "CREATE DATABASE IF NOT EXISTS d ENGINE = Replicated( '/42' , '{shard}', '{replica}')",
	} {
		assert.Equal(t, want, lex(stored).replayable("42").text)
	}
}

func TestUnreplicated(t *testing.T) {
	for engine, want := range map[string]string{
		"ReplicatedMergeTree('/p', 'r') ORDER BY x":                "MergeTree( ) ORDER BY x",
		"ReplicatedReplacingMergeTree('/p', 'r', d, (x, y), 8192)": "ReplacingMergeTree( d, (x, y), 8192)",
	} {
		assert.Equal(t, "ATTACH TABLE d.t (x UInt8) ENGINE = "+want, unreplicated(lex("CREATE TABLE d.t (x UInt8) ENGINE = "+engine)).text)
	}
}

func TestMasked(t *testing.T) {
	for text, want := range map[string]bool{
		"CREATE TABLE d.t (x UInt8) ENGINE = URL('http://u:[HIDDEN]@h/')":                   true,
		"CREATE TABLE d.t (x UInt8) ENGINE = Log SETTINGS disk = disk(key = [HIDDEN])":      true,
		"CREATE TABLE d.t (x UInt8 COMMENT '[HIDDEN]') ENGINE = Log":                        false,
		"CREATE USER u IDENTIFIED WITH sha256_password":                                     true,
		"CREATE USER u IDENTIFIED WITH ldap SERVER 's', bcrypt_password HOST LOCAL":         true,
		"CREATE USER u IDENTIFIED WITH plaintext_password BY 'x', double_sha1_hash BY 'AB'": false,
		"CREATE USER my_password IDENTIFIED WITH no_password DEFAULT ROLE reset_password":   false,
		"CREATE USER u IDENTIFIED WITH no_password DEFAULT ROLE reader, reset_password":     false,
	} {
		assert.Equal(t, want, lex(text).masked(), text)
	}
	view := &table{Definition: definition{lex("CREATE VIEW d.v AS SELECT '[HIDDEN]'")}}
	assert.True(t, view.masked(false))
	assert.False(t, view.masked(true))
	assert.True(t, (&table{Definition: definition{lex("CREATE TABLE d.t ENGINE = S3('u', 'k', '[HIDDEN]')")}}).masked(true))
}

func TestRedact(t *testing.T) {
	s := lex(`CREATE DICTIONARY d.t (x UInt8) SOURCE(MYSQL(PASSWORD bare PORT 3306 URL 'x://me:Hunter\'2@db'))`)
	for message, want := range map[string]string{
		"Code: 47. DB::Exception: Unknown identifier `y` in scope SELECT 'a'. (UNKNOWN_IDENTIFIER)": "Code: 1. Unknown identifier `y` (UNKNOWN_IDENTIFIER)",
		"Code: 62. Syntax error: failed at position 8: bare PORT":                                   "Code: 1. Syntax error",
		"Can't log in as me with hunter or bare on 3306":                                            "Code: 1. Can't log in as … with … or … on …",
		"Key 'from a collection' for https://user:other@host/x is wrong":                            "Code: 1. Key … for … is wrong",
		"Cannot do ATTACH TABLE d.t (x UInt8)":                                                      "Code: 1. Cannot do",
	} {
		err := redact(&clickhouse.Error{Code: 1, Message: message}, s)
		assert.EqualError(t, err, want)
		assert.Equal(t, 1, clickhouse.Code(err))
	}
	assert.NoError(t, redact(nil, s))
}

func TestRedactKeepsTheTableOfAFailedRestore(t *testing.T) {
	assert.Equal(t, "Code: 608. The table has a different definition: While checking table `d b`.t. (CANNOT_RESTORE_TABLE)",
		Redact("Code: 608. DB::Exception: The table has a different definition: CREATE TABLE `d b`.t (x UInt8) ENGINE = URL('http://u:hunter2@h/') "+
			"comparing to its definition in the backup: CREATE TABLE `d b`.t (x UInt8) ENGINE = Log: While checking table `d b`.t. (CANNOT_RESTORE_TABLE)"))
}

func TestRenewed(t *testing.T) {
	fresh := strings.NewReplacer("<a>", renew("seed", "aa"), "<b>", renew("seed", "bb"))
	for stored, want := range map[string]string{
		"CREATE TABLE d.aa UUID 'aa' (x UUID DEFAULT 'aa') ENGINE = ReplicatedMergeTree('/{uuid}', 'r')":     "CREATE TABLE IF NOT EXISTS d.aa UUID '<a>' (x UUID DEFAULT 'aa') ENGINE = ReplicatedMergeTree( '/<a>' , 'r')",
		"CREATE TABLE d.`.inner_id.aa` UUID 'bb' (x UInt8) ENGINE = ReplicatedMergeTree('/bb/{shard}', 'r')": "CREATE TABLE IF NOT EXISTS d. `.inner_id.<a>` UUID '<b>' (x UInt8) ENGINE = ReplicatedMergeTree( '/<b>/{shard}' , 'r')",
		"ATTACH MATERIALIZED VIEW d.v UUID 'aa' TO INNER UUID 'bb' ENGINE = ReplicatedMergeTree('/{uuid}')":  "ATTACH MATERIALIZED VIEW IF NOT EXISTS d.v UUID '<a>' TO INNER UUID '<b>' ENGINE = ReplicatedMergeTree('/{uuid}')",
		"CREATE DATABASE d UUID 'aa' ENGINE = Replicated('/{uuid}/aa', '{shard}', '{replica}')":              "CREATE DATABASE IF NOT EXISTS d UUID '<a>' ENGINE = Replicated('/{uuid}/aa', '{shard}', '{replica}')",
	} {
		assert.Equal(t, fresh.Replace(want), lex(stored).renewed("seed").text)
	}
	assert.NotEqual(t, renew("seed", "aa"), renew("another", "aa"))
}

func TestTaken(t *testing.T) {
	for message, want := range map[string]registration{
		"Replica /t/0/a b/replicas/h-0 already exists.":                                           {path: "/t/0/a b", name: "h-0"},
		"Replica h of shard s of replicated database at /db already exists. Replica host ID: 'x'": {path: "/db", name: "s|h", database: true},
		"Replica node '/db/replicas/s|h/digest' in ZooKeeper already exists and contains":         {path: "/db", name: "s|h", database: true},
	} {
		got, found := taken(&clickhouse.Error{Code: replicaAlreadyExists, Message: message})
		require.True(t, found, message)
		assert.Equal(t, want, got)
		_, found = taken(&clickhouse.Error{Code: 62, Message: message})
		assert.False(t, found, "an echo in another error is no report")
	}
}

func TestBelongsTo(t *testing.T) {
	for _, c := range []struct {
		name, peerName string
		want           bool
	}{
		{"h-1", "h-0", true}, {"h-1.ns.svc", "h-0", true}, {"s|h-1", "s|h-0", true}, {"s-h-1", "s-h-0", true},
		{"h-10", "h-0", false}, {"h-1-b", "h-0", false}, {"x-h-1", "h-0", false}, {"h-1", "h-1", false},
	} {
		assert.Equal(t, c.want, belongsTo(c.name, "h-1", c.peerName, "h-0"), "%+v", c)
	}
	assert.False(t, containsName("anything", "", alphanumeric), "a server without the macro owns nothing")
}

func TestPlacesAndMacros(t *testing.T) {
	assert.Equal(t, "aux:/t", parseRegistration("aux:/t/", "r").place())
	assert.Equal(t, "/t", parseRegistration("default:/t", "r").place())
	assert.Equal(t, "/a:/t", parseRegistration("/a:/t", "r").place())
	assert.Equal(t, "/1/{what}", expand("/{outer}/{what}", map[string]string{"outer": "{inner}"}, map[string]string{"inner": "1"}))
}
