package render

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/hearth-operator/hearth/internal/model"
)

// Access is what the users' files need that only a running cluster can tell.
type Access struct {
	// Password is that of model.OperatorUser.
	Password string
	// Addresses are the pods' IPs, from which the default user may connect.
	Addresses []string
}

const operatorPrefix = model.OperatorUser + "/"

// Users returns the files of users.d.
func Users(inst *model.Installation, version model.Version, access Access) model.Files {
	if inst.Kind == model.Keeper {
		return merged(inst.UsersFiles)
	}
	users := withOperator(inst.Users, operatorUser(version, access.Password))
	admitPods(users, access.Addresses)
	requireQuotas(users, version)

	files, root := profileDefaults(version), Root(version)
	addSettings(files, UsersFile, root, under("users", users))
	addSettings(files, ProfilesFile, root, under("profiles", withOperator(inst.Profiles, operatorProfile(version))))
	addSettings(files, QuotasFile, root, under("quotas", withOperator(inst.Quotas, operatorQuota())))
	maps.Copy(files, inst.UsersFiles)
	return files
}

// operatorUser may connect from anywhere: its password is random, and the operator's address
// changes with every restart.
func operatorUser(version model.Version, password string) model.Settings {
	digest := sha256.Sum256([]byte(password))
	return known(version, operatorPrefix, map[string]string{
		"password_sha256_hex":            hex.EncodeToString(digest[:]),
		"networks/ip":                    "::/0",
		"profile":                        model.OperatorUser,
		"quota":                          model.OperatorUser,
		"access_management":              "1",
		"named_collection_control":       "1",
		"show_named_collections":         "1",
		"show_named_collections_secrets": "1",
	})
}

// operatorProfile lifts limits by name, because every profile starts from the default one.
func operatorProfile(version model.Version) model.Settings {
	return known(version, operatorPrefix, map[string]string{
		"log_queries":                          "0",
		"readonly":                             "0",
		"allow_ddl":                            "1",
		"max_concurrent_queries_for_user":      "0",
		"max_concurrent_queries_for_all_users": "0",
		"max_execution_time":                   "0",
		"max_rows_to_read":                     "0",
		"max_bytes_to_read":                    "0",
		"max_result_rows":                      "0",
		"max_result_bytes":                     "0",
		"limit":                                "0",
		"offset":                               "0",
		"use_query_cache":                      "0",
		"os_thread_priority":                   "0",
		// Schema copied to a new host must carry its credentials rather than [HIDDEN].
		"format_display_secrets_in_show_and_select": "1",
	})
}

// operatorQuota counts and never refuses.
func operatorQuota() model.Settings {
	return model.Settings{operatorPrefix + "interval/duration": model.Text("3600")}
}

// withOperator returns a copy of settings in which own is all that concerns the operator's name.
func withOperator(settings, own model.Settings) model.Settings {
	for path, value := range settings {
		if path != model.OperatorUser && !strings.HasPrefix(path, operatorPrefix) {
			own[path] = value
		}
	}
	return own
}

// admitPods lets the default user in from the given addresses, as distributed queries need.
func admitPods(users model.Settings, addresses []string) {
	const path = "default/networks/ip"
	_, userIsLeaf := users["default"]
	_, networksIsLeaf := users["default/networks"]
	listed := users[path]
	if len(addresses) == 0 || userIsLeaf || networksIsLeaf || listed.Remove || listed.FromEnv != "" {
		return
	}
	added := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(addresses))), func(address string) bool {
		return address == "" || slices.Contains(listed.Texts, address)
	})
	users[path] = model.Text(slices.Concat(listed.Texts, added)...)
}

// userNames lists the users that have settings, which leaves out those that are removed.
func userNames(users model.Settings) []string {
	names := map[string]bool{}
	for path := range users {
		if name, _, nested := strings.Cut(path, "/"); nested {
			names[name] = true
		}
	}
	return slices.Collect(maps.Keys(names))
}

func under(section string, settings model.Settings) model.Settings {
	nested := make(model.Settings, len(settings))
	for path, value := range settings {
		nested[section+"/"+path] = value
	}
	return nested
}
