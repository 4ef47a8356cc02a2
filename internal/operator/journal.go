package operator

import (
	"log/slog"
	"slices"
	"strings"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/problem"
)

// journal logs each fact about the configuration once, when it becomes true.
type journal struct {
	log *slog.Logger

	scope      string
	values     []chiv1.OperatorConfigurationValue
	problems   problem.List
	unreadable []string
	waitingFor string
}

func (j *journal) configuration(e config.Effective) {
	for _, p := range e.Problems {
		switch {
		case slices.Contains(j.problems, p):
		case p.Severity == problem.Warning:
			j.log.Warn("The configuration has a flaw", "problem", p.String())
		case e.Config == nil:
			j.log.Error("Rejected a configuration source; nothing is reconciled until it is corrected", "problem", p.String())
		default:
			j.log.Error("Rejected a configuration source; its last valid version, if any, stays in force", "problem", p.String())
		}
	}
	j.problems = e.Problems
	if e.Config == nil {
		return
	}

	for _, value := range e.Values {
		if !slices.Contains(j.values, value) && (j.values != nil || notable(value)) {
			j.log.Info("Configuration in force", "key", value.Key, "value", value.Value, "source", value.Source)
		}
	}
	j.values = e.Values
	if scope := e.Config.Scope(); scope != j.scope {
		j.scope = scope
		j.log.Info("Watching", "namespaces", scope)
	}
}

func (j *journal) faults(faults []string) {
	for _, fault := range faults {
		// A fault's list of kinds grows and shrinks as the watches retry one by one, which is no news.
		place, _, _ := strings.Cut(fault, ":")
		if !slices.ContainsFunc(j.unreadable, func(known string) bool { return strings.HasPrefix(known, place+":") }) {
			j.log.Warn("Cannot read part of the scope; retrying", "problem", fault)
		}
	}
	if len(faults) == 0 && len(j.unreadable) > 0 {
		j.log.Info("Access to the scope is no longer refused")
	}
	j.unreadable = faults
}

func (j *journal) obstacle(err error) {
	var text string
	if err != nil {
		text = err.Error()
	}
	switch text {
	case j.waitingFor:
	case "":
		j.log.Info("The configuration can be read and recorded again")
	default:
		j.log.Warn("Cannot read or record the configuration; retrying", "error", text)
	}
	j.waitingFor = text
}
