package plan

import (
	"slices"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/revision"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// planRestore registers replicas with a Keeper that has lost them, at the owner's request. A shard's
// hosts go one at a time: the first seeds Keeper with its parts, and the others join it.
func (p *pass) planRestore() {
	request := p.snap.Annotations[RestoreRequest]
	key := "restore/" + revision.Digest(request)
	if request == "" || p.done(key) {
		return
	}
	for _, cluster := range p.inst.Clusters {
		for _, shard := range cluster.Shards {
			if h := p.nextToRestore(shard); h != nil {
				p.out.add(Act, Step{
					Host: h.Name, Actions: []Action{RestoreReplicas{Pod: h.PodName(), Cluster: cluster}},
					Event: &Event{Reason: "ReplicasRestored", Message: "Restored the Keeper entries of " + h.Name},
				})
			}
		}
	}
	// The request is spent once nothing is read-only, so that a later loss is not mended unasked.
	if !slices.ContainsFunc(p.hosts, func(h *host) bool { return h.server.ReadOnly > 0 || !h.server.Answers }) {
		p.out.report.markDone(key)
	}
}

// nextToRestore returns the unregistered replica with the most rows, since the others set theirs
// aside. It is nil until all that are running have said what they hold.
func (p *pass) nextToRestore(shard *model.Shard) *host {
	var fullest *host
	var most uint64
	known := true
	for _, h := range p.shards[shard] {
		if h.health.down || h.server.Answers && h.server.Loading == 0 && h.server.Replicated == 0 {
			continue
		}
		p.out.ask(h.PodName(), snapshot.Ask{Inventory: true})
		known = known && h.server.Inventory != nil
		if unregistered(h.server.Inventory) == "" {
			continue
		}
		var rows uint64
		for _, table := range h.server.Inventory.Tables {
			if table.Path != "" {
				rows += table.Rows
			}
		}
		if fullest == nil || rows > most {
			fullest, most = h, rows
		}
	}
	if !known {
		return nil
	}
	return fullest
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
