package revision

import (
	"slices"
	"strings"

	"github.com/hearth-operator/hearth/internal/model"
)

// readAtStart are the profile settings that a server reads only once.
var readAtStart = []string{"default/background_*_pool_size", "default/max_*_for_server", "default/compatibility"}

var (
	always    = model.Version{}
	supported = model.Oldest
	// Checked is the release whose system.server_settings the table was compared with. A setting
	// whose history is not known counts as reloadable from there on.
	Checked = model.Version{Major: 26, Minor: 7}
)

// sectionsSince gives the first release that reloads each nested section or path, of which
// system.server_settings knows nothing.
var sectionsSince = map[string]model.Version{
	"remote_servers":      always,
	"macros":              always,
	"logger/level":        always,
	"logger/levels":       supported,
	"dictionaries_config": supported,
	"named_collections":   supported,
	"query_masking_rules": {Major: 24, Minor: 8},

	"interserver_http_credentials":             supported,
	"user_defined_executable_functions_config": supported,
}

// settingsSince gives the first release that reloads each server setting. Settings that may only
// grow or only shrink are left out, and so restart.
var settingsSince = map[string]model.Version{
	"max_server_memory_usage":       supported,
	"max_table_size_to_drop":        supported,
	"max_partition_size_to_drop":    supported,
	"max_concurrent_queries":        supported,
	"max_concurrent_insert_queries": supported,
	"max_concurrent_select_queries": supported,
	"mark_cache_size":               {Major: 24, Minor: 8},
	"uncompressed_cache_size":       {Major: 24, Minor: 8},
}

// checkedSettings are the others that the Checked release reloads.
var checkedSettings = strings.Fields(`
	abort_on_logical_error allow_feature_tier backups_io_thread_pool_queue_size concurrent_threads_lazy_allocation
	concurrent_threads_scheduler concurrent_threads_soft_limit_num concurrent_threads_soft_limit_ratio_to_cores
	config_reload_interval_ms cpu_slot_preemption cpu_slot_preemption_timeout_ms cpu_slot_quantum_ns
	disk_connections_rcvbuf disk_connections_sndbuf dns_allow_resolve_names_to_ipv4 dns_allow_resolve_names_to_ipv6
	encryption_header_cache_size format_parsing_thread_pool_queue_size http_connections_rcvbuf http_connections_sndbuf
	iceberg_metadata_files_cache_size index_mark_cache_size index_uncompressed_cache_size io_thread_pool_queue_size
	license_file max_active_parts_loading_thread_pool_size max_backups_io_thread_pool_free_size
	max_backups_io_thread_pool_size max_database_num_to_throw max_database_num_to_warn max_dictionary_num_to_throw
	max_dictionary_num_to_warn max_distributed_cache_read_bandwidth_for_server
	max_distributed_cache_write_bandwidth_for_server max_fetch_partition_thread_pool_size
	max_format_parsing_thread_pool_free_size max_format_parsing_thread_pool_size max_io_thread_pool_free_size
	max_io_thread_pool_size max_local_read_bandwidth_for_server max_local_write_bandwidth_for_server
	max_named_collection_num_to_throw max_named_collection_num_to_warn max_os_cpu_wait_time_ratio_to_drop_connection
	max_outdated_parts_loading_thread_pool_size max_part_num_to_warn max_parts_cleaning_thread_pool_size
	max_pending_mutations_execution_time_to_warn max_pending_mutations_to_warn max_per_cpu_untracked_memory
	max_prefixes_deserialization_thread_pool_free_size max_prefixes_deserialization_thread_pool_size
	max_remote_read_network_bandwidth_for_server max_remote_write_network_bandwidth_for_server
	max_replicated_table_num_to_throw max_snapshot_commit_thread_pool_free_size max_snapshot_commit_thread_pool_size
	max_table_num_to_throw max_table_num_to_warn max_view_num_to_throw max_view_num_to_warn max_waiting_queries
	merge_workload message_queue_disable_insertion min_allocation_size_to_throw_on_memory_limit
	min_os_cpu_wait_time_ratio_to_drop_connection mmap_cache_size mutation_workload
	paimon_metadata_files_cache_max_entries paimon_metadata_files_cache_size parquet_metadata_cache_size
	per_cpu_untracked_memory_thread_buffer point_in_polygon_cache_size
	prefixes_deserialization_thread_pool_thread_pool_queue_size primary_index_cache_size query_cache/max_size_in_bytes
	query_condition_cache_size s3queue_disable_streaming show_license_expiration_warnings storage_connections_rcvbuf
	storage_connections_sndbuf text_index_header_cache_size text_index_postings_cache_size text_index_tokens_cache_size
	throw_on_unknown_workload unique_key_bitmap_cache_size_bytes vector_similarity_index_cache_size
`)

// Reloads reports whether a server of that version applies a setting when it reloads. An unknown
// setting does not reload.
func Reloads(path string, version model.Version) bool {
	since, known := settingsSince[path]
	if !known && slices.Contains(checkedSettings, path) {
		since, known = Checked, true
	}
	for section := path; !known && section != ""; section = section[:max(strings.LastIndex(section, "/"), 0)] {
		since, known = sectionsSince[section]
	}
	return known && version.AtLeast(since.Major, since.Minor)
}
