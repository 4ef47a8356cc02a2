package plan

import (
	"slices"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/revision"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// restoreRequest returns the key of the owner's request to restore replicas, until that is spent.
func (p *pass) restoreRequest() (key string, open bool) {
	request := p.snap.Annotations[RestoreRequest]
	key = "restore/" + revision.Digest(request)
	return key, request != "" && !p.done(key)
}

// planRestore registers replicas with a Keeper that has lost them, at the owner's request. A shard's
// hosts go one at a time: the first seeds Keeper with its parts, and the others join it.
func (p *pass) planRestore() {
	key, open := p.restoreRequest()
	if !open {
		return
	}
	// The request is spent once nothing is read-only, so that a later loss is not mended unasked.
	spent := !slices.ContainsFunc(p.hosts, func(h *host) bool { return h.server.ReadOnly > 0 || !h.server.Answers })
	for _, cluster := range p.inst.Clusters {
		for _, shard := range cluster.Shards {
			h, unknown := p.nextToRestore(shard)
			switch {
			case unknown != nil:
				p.out.wait(Restoring, unknown.Name, "it is asked what it holds")
			case h != nil:
				p.restore(h)
			default:
				continue
			}
			spent = false
		}
	}
	if spent {
		p.out.report.markDone(key)
	}
}

func (p *pass) restore(h *host) {
	// One that joins a peer sets its parts aside, so it must catch up like a new replica.
	if h.admitted() && h.Shard.Cluster.Rollout.Rebuild && slices.ContainsFunc(p.siblings(h), p.serving) {
		h.next.record.Volume, h.next.record.Schema = wipedVolume, &schemaMark{Volume: h.volume}
	}
	p.out.add(Act, Step{
		Host: h.Name, Actions: []Action{RestoreReplicas{Pod: h.PodName(), Cluster: h.Shard.Cluster}},
		Event: &Event{Reason: "ReplicasRestored", Message: "Restored the Keeper entries of " + h.Name},
	})
	p.out.wait(Restoring, h.Name, "its tables are being registered with Keeper")
}

// nextToRestore returns the unregistered replica with the most rows, since the others set theirs
// aside, and any running one that has yet to say what it holds.
func (p *pass) nextToRestore(shard *model.Shard) (fullest, unknown *host) {
	var most uint64
	for _, h := range p.shards[shard] {
		if h.health.down {
			continue
		}
		p.out.ask(h.PodName(), snapshot.Ask{Inventory: true})
		if h.server.Inventory == nil {
			unknown = h
		}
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
	return fullest, unknown
}

// reportLostEntries says so if Keeper has lost the entries of a read-only host.
func (p *pass) reportLostEntries(h *host) bool {
	table := unregistered(h.server.Inventory)
	if h.health.reason != ReadOnly || table == "" {
		return false
	}
	if _, open := p.restoreRequest(); open {
		p.out.wait(Restoring, h.Name, "its tables are being registered with Keeper")
	} else {
		p.out.wait(KeeperMetadataLost, h.Name, "Keeper has lost the entries of table %s; run: hearth restore-replicas %s -n %s",
			table, p.inst.Name, p.inst.Namespace)
	}
	return true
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
