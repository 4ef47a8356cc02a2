package render

import "github.com/hearth-operator/hearth/internal/model"

// Everything that servers older than model.Oldest need done differently is in this file.

func supported(version model.Version) bool {
	return version.AtLeast(model.Oldest.Major, model.Oldest.Minor)
}

// Root returns the root element for files that only this version reads.
func Root(version model.Version) string {
	if supported(version) {
		return currentRoot
	}
	return sharedRoot
}

// closedPort returns the value of a port that is not in use. An old server takes a TLS port of 0
// as a request to listen, fails for want of a certificate, and opens no further ports.
func closedPort(version model.Version) model.Value {
	if supported(version) {
		return model.Text("0")
	}
	return model.Value{Remove: true}
}

// requireTCPPort keeps the setting without which an old server exits. Told 0, it listens on a port
// that the kernel picks and nothing advertises.
func requireTCPPort(ports model.Settings, version model.Version) model.Settings {
	if !supported(version) && ports["tcp_port"].Remove {
		ports["tcp_port"] = model.Text("0")
	}
	return ports
}

// introduced holds a release that is known to have each of Hearth's later default settings.
var introduced = map[string]model.Version{
	"os_thread_priority":                          {Major: 19, Minor: 14},
	"access_management":                           {Major: 20, Minor: 4},
	"max_concurrent_queries_for_all_users":        {Major: 20, Minor: 12},
	"do_not_merge_across_partitions_select_final": {Major: 20, Minor: 12},
	"limit":                          {Major: 21, Minor: 8},
	"offset":                         {Major: 21, Minor: 8},
	"use_query_cache":                {Major: 23, Minor: 8},
	"named_collection_control":       {Major: 23, Minor: 3},
	"show_named_collections":         {Major: 23, Minor: 3},
	"show_named_collections_secrets": {Major: 23, Minor: 3},
	"format_display_secrets_in_show_and_select": {Major: 23, Minor: 5},
}

// known returns, under prefix, the values whose names the version knows. An unknown profile
// setting stops a server from starting.
func known(version model.Version, prefix string, values map[string]string) model.Settings {
	settings := make(model.Settings, len(values))
	for name, text := range values {
		if since := introduced[name]; version.AtLeast(since.Major, since.Minor) {
			settings[prefix+name] = model.Text(text)
		}
	}
	return settings
}

// requireQuotas gives the default quota to users who have none, which an old server insists on.
func requireQuotas(users model.Settings, version model.Version) {
	if supported(version) {
		return
	}
	for _, user := range userNames(users) {
		if _, ok := users[user+"/quota"]; !ok {
			users[user+"/quota"] = model.Text("default")
		}
	}
}

// KnowsPriority reports whether a server honours a replica's priority in remote_servers. One that
// does not also fails a query outright when a listed replica's name does not resolve.
func KnowsPriority(version model.Version) bool {
	return version.AtLeast(20, 6)
}
