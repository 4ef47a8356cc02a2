package config

import (
	"time"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
)

// Default returns the configuration in force when no source sets anything.
func Default() *Config {
	return &Config{
		Addons: []Addon{
			{Versions: ">= 23.3", Configuration: chiv1.Configuration{Users: switchedOn(
				"{clickhouseOperatorUser}/access_management",
				"{clickhouseOperatorUser}/named_collection_control",
				"{clickhouseOperatorUser}/show_named_collections",
				"{clickhouseOperatorUser}/show_named_collections_secrets",
			)}},
			{Versions: ">= 23.5", Configuration: chiv1.Configuration{
				Profiles: switchedOn("clickhouse_operator/format_display_secrets_in_show_and_select"),
				Settings: switchedOn("display_secrets_in_show_and_select"),
			}},
		},
		Users: UserDefaults{
			Profile:    "default",
			Quota:      "default",
			Password:   "default",
			Networks:   []string{"::1", "127.0.0.1"},
			HostRegexp: `(chi-{chi}-[^.]+\d+-\d+|clickhouse\-{chi})\.{namespace}\.svc\.cluster\.local$`,
		},
		Access: Access{
			Scheme:         "auto",
			Username:       "clickhouse_operator",
			Password:       "clickhouse_operator_password",
			ConnectTimeout: 2 * time.Second,
			QueryTimeout:   4 * time.Second,
		},
		Metrics: Metrics{
			Timeout: 9 * time.Second,
			Tables:  "^(metrics|custom_metrics)$",
			// These come once for each of the node's CPUs.
			Exclude: []string{`^metric\.(OS.*CPU[0-9]+|CPUFrequencyMHz_[0-9]+)$`},
		},
		Workers:                10,
		KeeperWorkers:          10,
		Verbosity:              1,
		StatusFields:           StatusFields{Error: true, Errors: true},
		RevisionHistoryLimit:   10,
		TerminationGracePeriod: 30,
	}
}

func switchedOn(paths ...string) chiv1.Settings {
	settings := chiv1.Settings{}
	for _, path := range paths {
		value := settings[path]
		value.Raw = []byte("1")
		settings[path] = value
	}
	return settings
}
