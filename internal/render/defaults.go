package render

import (
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/xmlconf"
)

// These files have the names and values of those that Altinity's operator ships, so a server that
// moves over behaves as before and a file of the same name still replaces them.

const (
	serverData = "/var/lib/clickhouse"
	serverLogs = "/var/log/clickhouse-server"
	keeperData = "/var/lib/clickhouse-keeper"
	keeperLogs = "/var/log/clickhouse-keeper"

	keeperReadyPath = "/ready"

	// A server sets a log table aside and starts an empty one if its definition changes.
	systemLogEngine = "Engine = MergeTree PARTITION BY event_date ORDER BY event_time TTL event_date + interval 30 day"
)

func serverDefaults(root string) model.Files {
	return model.Files{
		// Mounting config.d hides the image's own file that opens the server to the network.
		"01-clickhouse-01-listen.xml": xmlconf.Write(root, model.Settings{
			"listen_host": model.Text("::", "0.0.0.0"),
			"listen_try":  model.Text("1"),
		}),
		"01-clickhouse-02-logger.xml": xmlconf.Write(root, model.Settings{
			"logger/level":    model.Text("debug"),
			"logger/log":      model.Text(serverLogs + "/clickhouse-server.log"),
			"logger/errorlog": model.Text(serverLogs + "/clickhouse-server.err.log"),
			"logger/size":     model.Text("1000M"),
			"logger/count":    model.Text("10"),
			"logger/console":  model.Text("1"),
		}),
		"01-clickhouse-03-query_log.xml": systemLog(root, "query_log", "query_thread_log"),
		"01-clickhouse-04-part_log.xml":  systemLog(root, "part_log"),
		"01-clickhouse-05-trace_log.xml": systemLog(root, "trace_log"),
	}
}

// systemLog replaces the image's definition, whose partition_by may not stand beside an engine.
func systemLog(root, table string, disabled ...string) string {
	var b xmlconf.Builder
	b.Open(root)
	b.OpenWith(table, "replace", "1")
	b.Text("database", "system")
	b.Text("table", table)
	b.Text("engine", systemLogEngine)
	b.Text("flush_interval_milliseconds", "7500")
	b.Close()
	for _, name := range disabled {
		b.Value(name, model.Value{Remove: true})
	}
	return b.Finish()
}

func profileDefaults(version model.Version) model.Files {
	return model.Files{
		"01-clickhouse-operator-profile.xml": xmlconf.Write(Root(version), known(version, "profiles/clickhouse_operator/", map[string]string{
			"log_queries":                          "0",
			"skip_unavailable_shards":              "1",
			"http_connection_timeout":              "10",
			"max_concurrent_queries_for_all_users": "0",
			"os_thread_priority":                   "0",
		})),
		"02-clickhouse-default-profile.xml": xmlconf.Write(Root(version), known(version, "profiles/default/", map[string]string{
			"os_thread_priority":                          "2",
			"log_queries":                                 "1",
			"connect_timeout_with_failover_ms":            "1000",
			"distributed_aggregation_memory_efficient":    "1",
			"parallel_view_processing":                    "1",
			"do_not_merge_across_partitions_select_final": "1",
			"load_balancing":                              "nearest_hostname",
			"prefer_localhost_replica":                    "0",
		})),
	}
}

// keeperDefaults names no ports: these files are merged after a host's, and would override its own.
func keeperDefaults() model.Files {
	const coordination = "keeper_server/coordination_settings/"
	return model.Files{
		"01-keeper-01-default-config.xml": xmlconf.Write(currentRoot, model.Settings{
			"keeper_server/storage_path":            model.Text(keeperData),
			"keeper_server/log_storage_path":        model.Text(keeperData + "/coordination/logs"),
			"keeper_server/snapshot_storage_path":   model.Text(keeperData + "/coordination/snapshots"),
			"keeper_server/hostname_checks_enabled": model.Text("true"),
			coordination + "min_session_timeout_ms": model.Text("10000"),
			coordination + "operation_timeout_ms":   model.Text("10000"),
			coordination + "session_timeout_ms":     model.Text("100000"),
			coordination + "raft_logs_level":        model.Text("information"),
			"listen_host":                           model.Text("::", "0.0.0.0"),
			"listen_try":                            model.Text("1"),
			"logger/console":                        model.Text("1"),
			"logger/level":                          model.Text("information"),
			"max_connections":                       model.Text("4096"),
		}),
		"01-keeper-02-readiness.xml": xmlconf.Write(currentRoot, model.Settings{
			"keeper_server/http_control/readiness/endpoint": model.Text(keeperReadyPath),
		}),
		"01-keeper-03-enable-reconfig.xml": xmlconf.Write(currentRoot, model.Settings{
			"keeper_server/enable_reconfiguration": model.Text("false"),
		}),
	}
}
