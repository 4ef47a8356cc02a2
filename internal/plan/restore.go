package plan

import (
	"slices"

	"github.com/hearth-operator/hearth/internal/revision"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// planRestore registers replicas with a Keeper that has lost them, at the owner's request. Hosts go
// one at a time: the first of a shard seeds Keeper with its parts, and the others join it.
func (p *pass) planRestore() {
	request := p.snap.Annotations[RestoreRequest]
	key := "restore/" + revision.Digest(request)
	if request == "" || p.done(key) {
		return
	}
	for _, h := range p.hosts {
		if unregistered(h.server.Inventory) != "" {
			p.out.add(Act, Step{
				Host: h.Name, Actions: []Action{RestoreReplicas{Pod: h.PodName(), Cluster: h.Shard.Cluster}},
				Event: &Event{Reason: "ReplicasRestored", Message: "Restored the Keeper entries of " + h.Name},
			})
			return
		}
	}
	// The request is spent once nothing is read-only, so that a later loss is not mended unasked.
	if !slices.ContainsFunc(p.hosts, func(h *host) bool { return h.server.ReadOnly > 0 || !h.server.Answers }) {
		p.out.report.markDone(key)
	}
}

// unregistered names a table whose entries Keeper has lost; empty for none.
func unregistered(inventory *snapshot.Inventory) string {
	if inventory == nil {
		return ""
	}
	for _, table := range inventory.Tables {
		if table.Unregistered {
			return table.Database + "." + table.Name
		}
	}
	return ""
}
