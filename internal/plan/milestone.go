package plan

import (
	"slices"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
)

// Milestone is a point in the work on a host.
type Milestone int

// The milestones. Most steps reach none.
const (
	NoMilestone Milestone = iota
	// BuildBegun is the start of a host's creation, or of the replacement of its volumes.
	BuildBegun
	RestartBegun
	// InService ends either.
	InService
)

// Milestone returns what a step's success means for its host.
func (s Step) Milestone() Milestone {
	if s.Event == nil {
		return NoMilestone
	}
	switch s.Event.Reason {
	case eventCreating, eventReplacing:
		return BuildBegun
	case eventRestarting:
		return RestartBegun
	case eventAdmitted, eventRejoined, eventRebuilt, eventCalledOff:
		return InService
	default:
		return NoMilestone
	}
}

// IsStopped reports whether a status has hosts, and all of them are stopped.
func IsStopped(status chiv1.Status) bool {
	runs := func(h chiv1.HostStatus) bool { return h.State != string(stateStopped) }
	return len(status.HostStates) > 0 && !slices.ContainsFunc(status.HostStates, runs)
}
