package resolve

import (
	"fmt"
	"strings"

	"github.com/hearth-operator/hearth/internal/model"
)

// profileSettings are common query settings. Names that are server settings too, such as
// max_table_size_to_drop or the background pools, are in neither list.
var profileSettings = wordSet(`
	add_http_cors_header allow_ddl allow_introspection_functions allow_nondeterministic_mutations
	allow_suspicious_low_cardinality_types alter_sync async_insert async_insert_busy_timeout_ms
	async_insert_max_data_size compatibility connect_timeout connect_timeout_with_failover_ms
	date_time_input_format date_time_output_format default_table_engine
	distributed_aggregation_memory_efficient distributed_ddl_task_timeout distributed_foreground_insert
	distributed_product_mode do_not_merge_across_partitions_select_final enable_analyzer
	enable_http_compression final flatten_nested insert_deduplicate insert_distributed_sync insert_quorum
	insert_quorum_timeout join_algorithm join_use_nulls load_balancing log_queries
	log_queries_min_query_duration_ms log_query_threads max_ast_depth max_ast_elements max_block_size
	max_bytes_before_external_group_by max_bytes_before_external_sort max_bytes_in_join max_bytes_to_read
	max_concurrent_queries_for_all_users max_concurrent_queries_for_user max_execution_time
	max_expanded_ast_elements max_insert_block_size max_insert_threads max_memory_usage
	max_memory_usage_for_all_queries max_memory_usage_for_user max_parallel_replicas max_parser_depth
	max_partitions_per_insert_block max_query_size max_result_bytes max_result_rows max_rows_in_join
	max_rows_to_group_by max_rows_to_read max_threads min_insert_block_size_bytes
	min_insert_block_size_rows mutations_sync optimize_aggregation_in_order optimize_read_in_order
	optimize_skip_unused_shards os_thread_priority parallel_view_processing prefer_localhost_replica
	readonly receive_timeout select_sequential_consistency send_timeout session_timezone
	skip_unavailable_shards use_query_cache use_uncompressed_cache wait_for_async_insert`)

// serverSettings are common settings that only the server's configuration can have.
var serverSettings = wordSet(`
	builtin_dictionaries_reload_interval default_database default_profile default_replica_name
	default_replica_path dictionaries_config disable_internal_dns_cache format_schema_path http_port
	https_port interserver_http_port keep_alive_timeout listen_host logger macros mark_cache_size
	max_concurrent_insert_queries max_concurrent_queries max_concurrent_select_queries max_connections
	max_open_files max_server_memory_usage max_server_memory_usage_to_ram_ratio max_thread_pool_size
	merge_tree mysql_port openSSL postgresql_port prometheus remote_servers storage_configuration tcp_port
	tcp_port_secure timezone tmp_path uncompressed_cache_size user_files_path zookeeper`)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// checkServerSettings warns of keys that belong in another section.
func (r *resolver) checkServerSettings(settings section) {
	if r.keeper() {
		return
	}
	for _, path := range sortedKeys(settings) {
		at := settings[path].at
		first, rest, _ := strings.Cut(path, "/")
		switch {
		case profileSettings[path] || strings.HasPrefix(path, "allow_experimental_") && !strings.Contains(path, "transactions") && rest == "":
			r.warn(at, "is a profile setting; a server refuses to start with it among its own, or ignores it",
				fmt.Sprintf("move it to spec.configuration.profiles as default/%s", path))
		case rest != "" && (first == "users" || first == "profiles" || first == "quotas"):
			r.warn(at, fmt.Sprintf("has no effect: a server reads %s from users.d", first),
				fmt.Sprintf("move it to spec.configuration.%s as %s", first, rest))
		}
	}
}

func (r *resolver) checkProfiles(profiles section) {
	for _, path := range sortedKeys(profiles) {
		e := profiles[path]
		name, key, _ := strings.Cut(path, "/")
		first, _, _ := strings.Cut(key, "/")
		switch {
		case name == model.OperatorUser:
			r.fail(e.at, fmt.Sprintf("the profile %s is reserved for the operator", name), "choose another name")
		case key == "" && !e.removed() && (e.secret != nil || e.texts[0] != ""):
			r.warn(e.at, "has no effect: it names no profile", fmt.Sprintf("write default/%s", name))
		case serverSettings[first]:
			r.warn(e.at, "is a server setting; a server refuses to start with it in a profile",
				fmt.Sprintf("move it to spec.configuration.settings as %s", key))
		}
	}
}
