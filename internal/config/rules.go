package config

import (
	"fmt"
	"maps"
	"slices"

	"github.com/Masterminds/semver/v3"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
)

func readRestartRules(f field) ([]model.RestartRule, bool) {
	blocks, ok := decoded[[]struct {
		Version string              `json:"version"`
		Rules   []map[string]string `json:"rules"`
	}](f)
	var rules []model.RestartRule
	for i, block := range blocks {
		versions := checkedVersions(f.at(fmt.Sprintf("[%d].version", i), nil), block.Version)
		for j, rule := range block.Rules {
			for _, pattern := range slices.Sorted(maps.Keys(rule)) {
				if restart, set := readBool(f.at(fmt.Sprintf("[%d].rules[%d][%s]", i, j, pattern), rule[pattern])); set {
					rules = append(rules, model.RestartRule{Versions: versions, Pattern: pattern, Restart: restart})
				}
			}
		}
	}
	return rules, ok && len(rules) > 0
}

func readAddons(f field) ([]Addon, bool) {
	blocks, ok := decoded[[]struct {
		Version string `json:"version"`
		Spec    struct {
			Configuration struct {
				Users    chiv1.Settings `json:"users"`
				Profiles chiv1.Settings `json:"profiles"`
				Quotas   chiv1.Settings `json:"quotas"`
				Settings chiv1.Settings `json:"settings"`
				Files    chiv1.Settings `json:"files"`
			} `json:"configuration"`
		} `json:"spec"`
	}](f)
	var addons []Addon
	for i, block := range blocks {
		c := block.Spec.Configuration
		addons = append(addons, Addon{
			Versions:      checkedVersions(f.at(fmt.Sprintf("[%d].version", i), nil), block.Version),
			Configuration: chiv1.Configuration{Users: c.Users, Profiles: c.Profiles, Quotas: c.Quotas, Settings: c.Settings, Files: c.Files},
		})
	}
	return addons, ok && len(addons) > 0
}

func checkedVersions(f field, constraint string) string {
	if constraint == "" {
		return "*"
	}
	if _, err := semver.NewConstraint(constraint); err != nil {
		f.fail(`write "*", or a range such as "21.*" or ">= 23.3"`, "%q is not a version constraint", constraint)
	}
	return constraint
}

// readHostHooks checks the hooks here, since a fault in one would otherwise fail every installation.
func readHostHooks(f field) ([]chiv1.Hook, bool) {
	event := oneOf(string(model.AnyEvent), string(model.HostCreate), string(model.HostUpdate), string(model.HostStart),
		string(model.HostStop), string(model.HostConfigRestart), string(model.HostRollout), string(model.HostShutdown),
		string(model.HostDelete))
	hooks, ok := decoded[[]chiv1.Hook](f)
	for i, hook := range hooks {
		place := f.at(fmt.Sprintf("[%d]", i), nil)
		if len(hook.Events) == 0 {
			place.fail("list the events at which it runs", "has no events")
		}
		for j, name := range hook.Events {
			event(place.at(fmt.Sprintf(".events[%d]", j), name))
		}
		oneOf("Fail", "Ignore")(place.at(".failurePolicy", hook.FailurePolicy))
		if hook.SQL == nil {
			place.warn("give it sql.queries", "has no effect: only SQL hooks run")
		}
	}
	return hooks, ok && len(hooks) > 0
}
