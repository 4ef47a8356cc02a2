package plan

import (
	"fmt"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
)

// hostsBudget is the room in status for what grows with the hosts. The spec needs the rest of a MiB.
const hostsBudget = 512 << 10

// fit gives up, as far as the budget demands, what status says of hosts only for people to read.
func (r *report) fit() {
	status := &r.status
	if hostsBytes(status) <= hostsBudget {
		return
	}
	status.HostsWithTablesCreated, status.HostsWithReplicaCaughtUp = nil, nil
	omitted := "hostsWithTablesCreated and hostsWithReplicaCaughtUp"
	if hostsBytes(status) > hostsBudget {
		omitted = "the reasons for restarts, " + omitted
		for i := range status.HostStates {
			state := &status.HostStates[i]
			if state.LastRestart = ""; state.PendingRestart != "" {
				state.PendingRestart = "see hearth plan"
			}
		}
	}
	r.warn(fmt.Sprintf("status leaves out %s, which would make the resource too large", omitted))
}

// hostsBytes estimates the JSON of the fields that grow with the hosts.
func hostsBytes(status *chiv1.Status) int {
	const markup = len(`{"name":"","state":"","version":"","pendingRestart":"","lastRestart":"","volume":"","wanted":"","released":true},`)
	size := 0
	for _, h := range status.HostStates {
		size += markup + len(h.Name) + len(h.State) + len(h.Version) + len(h.PendingRestart) + len(h.LastRestart) + len(h.Volume) + len(h.Wanted)
	}
	for _, names := range [][]string{status.Pods, status.FQDNs, status.HostsWithTablesCreated, status.HostsWithReplicaCaughtUp} {
		for _, name := range names {
			size += len(name) + len(`"",`)
		}
	}
	return size
}
