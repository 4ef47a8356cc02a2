package metrics

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/hearth-operator/hearth/internal/clickhouse"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/revision"
)

// source is a query of one system table. A server that lacks the table has no such metrics, which
// is all that old versions need by way of a fallback.
type source struct {
	table, query string
	// prefix is set where each row is a series of its own, with the columns name and number.
	prefix  string
	counter bool
	// Otherwise labels names the columns that label a row, series those that hold its values, and
	// totals those that are summed over all rows.
	labels, series, totals []string
}

// fetch is a list of sources that are read in turn, and whose failure is reported as one.
type fetch struct {
	// types are its values of the label fetch_type.
	types   []string
	sources []source
}

var tableFetches = []fetch{
	{[]string{"table sizes", "system parts"}, []source{{
		table: "parts",
		query: "SELECT database, table, active, uniqExact(partition) AS table_partitions, count() AS table_parts," +
			" sum(bytes_on_disk) AS table_parts_bytes, sum(data_uncompressed_bytes) AS table_parts_bytes_uncompressed," +
			" sum(rows) AS table_parts_rows, table_parts_bytes AS `metric.DiskDataBytes`," +
			" sum(primary_key_bytes_in_memory_allocated) AS `metric.MemoryPrimaryKeyBytesAllocated`" +
			" FROM system.parts GROUP BY database, table, active",
		labels: []string{"database", "table", "active"},
		series: []string{"table_partitions", "table_parts", "table_parts_bytes", "table_parts_bytes_uncompressed", "table_parts_rows"},
		totals: []string{"metric.DiskDataBytes", "metric.MemoryPrimaryKeyBytesAllocated"},
	}}},
	{[]string{"system.replicas"}, []source{{
		table:  "replicas",
		query:  "SELECT database, table, is_session_expired AS system_replicas_is_session_expired FROM system.replicas",
		labels: []string{"database", "table"},
		series: []string{"system_replicas_is_session_expired"},
	}}},
	{[]string{"system.mutations"}, []source{{
		table: "mutations",
		query: "SELECT database, table, count() AS table_mutations, sum(parts_to_do) AS table_mutations_parts_to_do" +
			" FROM system.mutations WHERE is_done = 0 GROUP BY database, table",
		labels: []string{"database", "table"},
		series: []string{"table_mutations", "table_mutations_parts_to_do"},
	}}},
	{[]string{"system.disks"}, []source{{
		table: "disks",
		query: "SELECT name AS disk, free_space AS `metric.DiskFreeBytes`, total_space AS `metric.DiskTotalBytes`" +
			" FROM system.disks WHERE lower(toString(type)) = 'local'",
		labels: []string{"disk"},
		series: []string{"metric.DiskFreeBytes", "metric.DiskTotalBytes"},
	}}},
	{[]string{"system.detached_parts"}, []source{{
		table: "detached_parts",
		query: "SELECT database, table, disk, why AS reason, count() AS `metric.DetachedParts` FROM (SELECT database, table, disk," +
			" multiIf(reason IS NULL, 'unknown', reason = '', 'detached_by_user', reason) AS why FROM system.detached_parts)" +
			" GROUP BY database, table, disk, why",
		labels: []string{"database", "table", "disk", "reason"},
		series: []string{"metric.DetachedParts"},
	}}},
}

var serverSources = []source{
	gauges("asynchronous_metrics"),
	{table: "events", query: "SELECT event AS name, value AS number FROM system.events", prefix: "event.", counter: true},
	{table: "errors", query: "SELECT name, sum(value) AS number FROM system.errors GROUP BY name", prefix: "metric.SystemErrors_", counter: true},
	total("processes", "metric.LongestRunningQuery", "max(elapsed)", "user != "+clickhouse.Literal(model.OperatorUser)),
	// The two settings left out are Hearth's own, and change when nothing else has.
	total("settings", "metric.ChangedSettingsHash", "groupBitXor(cityHash64(name, value))",
		fmt.Sprintf("changed AND name NOT IN ('%s', '%s')", timeLimit, revision.MarkerSetting)),
	total("dictionaries", "metric.MemoryDictionaryBytesAllocated", "sum(bytes_allocated)", "1"),
}

func gauges(table string) source {
	query := "SELECT toString(metric) AS name, toFloat64(value) AS number FROM system." + clickhouse.Name(table)
	return source{table: table, query: query, prefix: "metric."}
}

func total(table, name, aggregate, condition string) source {
	query := fmt.Sprintf("SELECT %s AS %s FROM system.%s WHERE %s", aggregate, clickhouse.Name(name), table, condition)
	return source{table: table, query: query, totals: []string{name}}
}

// fetches returns what to read of a server that has these system tables. Users' own tables come
// last, so that they can neither delay nor replace what the server itself says.
func fetches(tables []string, wanted *regexp.Regexp) []fetch {
	var builtIn, custom []source
	for _, table := range tables {
		switch {
		case !wanted.MatchString(table):
		case table == "metrics":
			builtIn = append(builtIn, gauges(table))
		default:
			custom = append(custom, gauges(table))
		}
	}
	return append(slices.Clone(tableFetches), fetch{[]string{"system.metrics"}, slices.Concat(builtIn, serverSources, custom)})
}
