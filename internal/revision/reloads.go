package revision

import (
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

// sectionsSince gives the first release that reloads each nested section or path, none of which
// system.server_settings lists.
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

// SettingsSince gives the first release that reloads each server setting. Settings that may only
// grow or only shrink are left out, and so restart.
var SettingsSince = map[string]model.Version{
	"max_server_memory_usage":                    supported,
	"max_server_memory_usage_to_ram_ratio":       supported,
	"merges_mutations_memory_usage_soft_limit":   supported,
	"merges_mutations_memory_usage_to_ram_ratio": supported,
	"max_table_size_to_drop":                     supported,
	"max_partition_size_to_drop":                 supported,
	"max_concurrent_queries":                     supported,
	"max_concurrent_insert_queries":              supported,
	"max_concurrent_select_queries":              supported,
	"mark_cache_size":                            {Major: 24, Minor: 8},
	"uncompressed_cache_size":                    {Major: 24, Minor: 8},
	"max_waiting_queries":                        Checked,
}

// Reloads reports whether a server of that version applies a setting when it reloads. An unknown
// setting does not reload.
func Reloads(path string, version model.Version) bool {
	since, known := SettingsSince[path]
	for section := path; !known && section != ""; section = section[:max(strings.LastIndex(section, "/"), 0)] {
		since, known = sectionsSince[section]
	}
	return known && version.AtLeast(since.Major, since.Minor)
}
