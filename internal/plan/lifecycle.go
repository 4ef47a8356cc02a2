package plan

import (
	"fmt"
	"slices"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/revision"
)

// Reasons of events, beside those of waits.
const (
	eventCreating   = "HostCreating"
	eventAdmitted   = "HostAdded"
	eventRestarting = "HostRestarting"
	eventRejoined   = "HostUpdated"
	eventRemoved    = "HostRemoved"
	eventReplacing  = "HostReplacing"
	eventRebuilt    = "HostRebuilt"
	eventCalledOff  = "RestartCalledOff"
	eventStopping   = "HostStopping"
	eventStarting   = "HostStarting"
)

// create makes a host's StatefulSet, for a new host or in place of one that was deleted.
func (p *pass) create(h *host) {
	if wait := p.holdCreation(h); wait != nil {
		wait.Host = h.Name
		p.out.Waits = append(p.out.Waits, *wait)
		return
	}
	p.ensureRevision(h)
	if p.established[h.Shard.Cluster] && (h.pod == nil || h.pod.DeletionTimestamp != nil) {
		h.next.first = p.dryRun(h) // Or only the StatefulSet's events would tell why it gets no pod.
	}
	h.next.template, h.next.running = h.wanted, !p.inst.Stopped
	h.next.record.Founder = !p.established[h.Shard.Cluster] && h.pod == nil
	if p.inst.Kind == model.Keeper {
		h.next.record.Founder = p.ensemble.founding
	}
	h.next.event = &Event{Reason: eventCreating, Message: "Creating " + h.Name}
	if h.pod != nil && h.pod.DeletionTimestamp == nil {
		h.next.event.Message = "Creating the StatefulSet of " + h.Name + " again; its pod keeps running"
	}
	if !p.inst.Stopped {
		p.out.wait(Creating, h.Name, "its StatefulSet is being created")
	}
}

func (p *pass) holdCreation(h *host) *Wait {
	zookeeper := h.Shard.Cluster.Zookeeper
	switch {
	case p.offline:
		return nil
	case p.formerVolume(h) != nil:
		return p.formerVolume(h)
	case p.inst.Kind == model.Keeper && !p.ensemble.lists(h.ReplicaIndex):
		return waitf(Membership, "members join one at a time")
	case p.inst.Stopped, h.runs(h.wanted):
		return nil
	case h.pod == nil && zookeeper != nil && zookeeper.Awaited != "":
		return waitf(AwaitingKeeper, "%s", zookeeper.Awaited)
	case h.pod == nil && !p.rootExists(zookeeper):
		return waitf(AwaitingKeeper, "the ZooKeeper root %s does not exist yet", zookeeper.Root)
	case p.Waived == Preflight:
		return nil
	}
	return p.tried(h)
}

// stop scales a host to zero. Its template stays, so that a start finds what last worked.
func (p *pass) stop(h *host) {
	if h.next.running {
		h.next.running = false
		h.next.first = hostHooks(h, h.Shard.Cluster.HostHooks.Pre, model.HostStop, model.HostShutdown)
		h.next.event = &Event{Reason: eventStopping, Message: "Stopping " + h.Name}
	}
	if h.pod != nil {
		p.out.wait(Stopping, h.Name, "its pod is shutting down")
	}
}

// start brings a stopped host back as it was. A pending change then rolls out under the usual rules,
// except that of spec.tls, which all hosts must take at once.
func (p *pass) start(h *host) {
	if h.goal == h.wanted && p.switchesTLS(&h.set.Spec.Template.Spec) && p.fixedFieldsAgree(h) {
		if wait := p.tried(h); wait != nil {
			wait.Host = h.Name
			p.out.Waits = append(p.out.Waits, *wait)
			return
		}
		p.ensureRevision(h)
		h.next.template = h.wanted
	}
	h.next.running = true
	h.next.record.Woken = true
	h.next.event = &Event{Reason: eventStarting, Message: "Starting " + h.Name}
	p.out.wait(Starting, h.Name, "it is being started")
}

// planZookeeperRoots creates each root, since a server refuses to work below one that is missing.
// It does so once more whenever tables turn read-only, as Keeper may have lost the root too.
func (p *pass) planZookeeperRoots() {
	planned := map[string]bool{}
	for _, cluster := range p.inst.Clusters {
		zookeeper := cluster.Zookeeper
		if zookeeper == nil || zookeeper.Root == "" {
			continue
		}
		key := rootKey(zookeeper)
		again := p.done(key) && slices.ContainsFunc(p.hosts, func(h *host) bool { return h.Shard.Cluster == cluster && h.server.ReadOnly > 0 })
		if again {
			key += "/again"
		}
		if !p.done(key) && zookeeper.Awaited == "" && !p.inst.Stopped && !planned[key] {
			planned[key] = true
			p.out.add(Act, Step{Actions: []Action{CreateRoot{Zookeeper: zookeeper}}, Done: key, Optional: again})
		}
	}
}

func (p *pass) rootExists(zookeeper *model.Zookeeper) bool {
	return zookeeper == nil || zookeeper.Root == "" || p.done(rootKey(zookeeper))
}

func rootKey(zookeeper *model.Zookeeper) string {
	var first string
	if len(zookeeper.Nodes) > 0 {
		first = fmt.Sprint(zookeeper.Nodes[0].Host, zookeeper.Nodes[0].Port)
	}
	return "root/" + revision.Digest(first, zookeeper.Root)
}
