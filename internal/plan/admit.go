package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// admit puts a host into service: a new one, one on a new volume, or one whose turn is over.
func (p *pass) admit(h *host) {
	if h.record.Lost != p.lossTask() {
		h.next.record.Lost = ""
	}
	h.next.record.Leaving, h.next.record.Retired = time.Time{}, false
	if p.wiped(h) {
		h.next.record.Volume = wipedVolume
		p.out.wait(CopyingSchema, h.Name, "its disk is empty, so it is rebuilt from a replica")
		return
	}
	if h.admitted() && h.record.Turn == nil && !h.record.Woken {
		return
	}
	if h.health.reason == Troubleshooting {
		h.next.record.Turn = nil // It will never serve, and must not keep the rollout's place.
		return
	}
	if h.health.state != stateServing && h.health.state != stateDegraded || !p.answers(h) || h.volume == "" {
		return
	}
	if wait := p.holdAdmission(h); wait != nil {
		wait.Host = h.Name
		p.out.Waits = append(p.out.Waits, *wait)
		return
	}
	p.enter(h)
}

func (p *pass) holdAdmission(h *host) *Wait {
	if !p.fresh(h) {
		return waitf(Probing, "it is asked again before it takes clients")
	}
	if p.inst.Kind == model.Keeper {
		if !slices.Contains(p.ensemble.committed, h.ReplicaIndex) || !h.server.Synced {
			return waitf(CatchingUp, "the member has yet to join and catch up")
		}
		return nil
	}
	if !h.admitted() {
		if wait := p.fill(h); wait != nil {
			return wait
		}
	}
	rollout, turn := h.Shard.Cluster.Rollout, h.record.Turn
	mayLag := h.admitted() && !rollout.CatchUpAll || !h.admitted() && !rollout.CatchUpNew
	replaced := turn != nil && turn.Pod != string(h.pod.UID)
	better := replaced && turn.Healthy || slices.ContainsFunc(p.siblings(h), p.serving)
	if h.health.state == stateDegraded && (better || p.awaitsFresher(h)) && (h.health.reason != CatchingUp || !mayLag) {
		return waitf(h.health.reason, "it stays out of service until it is healthy")
	}
	if h.record.Founder && !h.served() {
		return nil
	}
	if replaced && p.waveIsReturning() {
		return waitf(Reloading, "its peers will load its address with those of the rest of its wave")
	}
	// Peers let the default user in by address, so they must know this pod before it sends queries.
	if !p.peersCaughtUp(h, snapshot.ServerStatus(h.pod).State.Running.StartedAt.Time) {
		return waitf(Reloading, "its peers have yet to load its address")
	}
	return nil
}

// awaitsFresher reports whether a new host that lags, as on a retained volume, gives a sibling time
// to start. That one may have the rows that it lacks.
func (p *pass) awaitsFresher(h *host) bool {
	starting := func(other *host) bool { return other.health.state == stateStarting }
	return !h.served() && h.health.reason == CatchingUp && slices.ContainsFunc(p.siblings(h), starting) &&
		p.before(h.pod.CreationTimestamp.Add(siblingGrace))
}

// enter records the admission, from which the pod's ready label and the routing follow.
func (p *pass) enter(h *host) {
	var events []model.Event
	switch turn := h.record.Turn; {
	case turn != nil && turn.Pod == string(h.pod.UID):
		if turn.Previous != nil && h.runs(turn.Previous) {
			h.next.template = turn.Previous
		}
		h.next.event = &Event{Reason: eventCalledOff, Message: h.Name + " is back in service without a restart"}
	case turn != nil && turn.Previous != nil:
		events = turn.Events
		h.next.event = &Event{Reason: eventRejoined, Message: h.Name + " is back in service"}
	case !h.served():
		events = []model.Event{model.HostCreate}
		h.next.event = &Event{Reason: eventAdmitted, Message: h.Name + " is in service"}
	case !h.admitted():
		h.next.event = &Event{Reason: eventRebuilt, Message: h.Name + " is rebuilt and back in service"}
	}
	if h.record.Woken {
		events = append(slices.Clone(events), model.HostStart)
	}
	if p.lostForGood(h) {
		h.next.record.Lost = p.lossTask()
		h.next.event = &Event{Reason: "DataLost", Warning: true, Message: p.lossMessage(h)}
	}
	h.next.first = append(h.next.first, hostHooks(h, h.Shard.Cluster.HostHooks.Post, events...)...)
	h.next.record.Volume, h.next.record.Schema, h.next.record.Turn, h.next.record.Woken = h.volume, nil, nil, false
	p.config.forgetAddresses = p.config.forgetAddresses || h.served() && p.inst.Kind == model.ClickHouse
}

// wipedVolume stands in a record for a volume that is the same but has lost its content.
const wipedVolume = "wiped"

// wiped reports whether a host has no tables although Keeper still lists a replica that is absent.
func (p *pass) wiped(h *host) bool {
	if p.inst.Kind == model.Keeper || !h.admitted() || h.health.state != stateServing || h.server.Tables > 0 ||
		h.Shard.Cluster.Schema.Replica == model.SchemaNone {
		return false
	}
	siblings := p.siblings(h)
	absent := 0
	for _, other := range siblings {
		if other.health.state != stateServing {
			absent++
		}
	}
	for _, other := range siblings {
		if other.server.Replicated == 0 {
			continue
		}
		p.out.ask(h.PodName(), snapshot.Ask{})
		p.out.ask(other.PodName(), snapshot.Ask{Inventory: true})
		started := snapshot.ServerStatus(h.pod).State.Running.StartedAt
		inventory := other.server.Inventory
		if inventory != nil && !slices.ContainsFunc(inventory.Tables, func(table snapshot.Table) bool { return table.Inactive > absent }) {
			continue
		}
		if inventory != nil && other.server.At.After(started.Time) && !h.server.At.Before(other.server.At) {
			return true
		}
		p.out.wait(Probing, h.Name, "it has no tables, so %s is asked whether it should", other.Name)
	}
	return false
}

// fill gives a host that awaits admission its schema, and waits until it has the rows too.
func (p *pass) fill(h *host) *Wait {
	cluster := h.Shard.Cluster
	if h.served() && !strings.HasPrefix(h.record.Volume, ephemeral) && !cluster.Rollout.Rebuild {
		return waitf(VolumeLost, "it has lost its volume, and reconcile.statefulSet.recreate.onDataLoss is abort")
	}
	mark := h.record.Schema
	if mark != nil && mark.Volume == h.volume {
		return p.catchUp(h, mark)
	}
	peers, scope := p.schemaSources(h)
	if len(peers) == 0 || scope == model.SchemaNone {
		return nil
	}
	i := slices.IndexFunc(peers, func(peer *host) bool { return peer.server.Answers && peer.server.Loading == 0 })
	switch {
	case i < 0 && h.record.Founder && !h.served():
		return nil
	case i < 0:
		return waitf(CopyingSchema, "no host that has the schema answers")
	case peers[i].server.Tables == 0 && h.record.Founder && !h.served():
		return nil
	}
	h.next.first = append(h.next.first, CopySchema{From: peers[i].PodName(), To: h.PodName(), Scope: scope, Cluster: cluster})
	h.next.record.Schema = &schemaMark{Volume: h.volume}
	if h.served() {
		h.next.event = &Event{Reason: "HostRebuilding", Warning: true, Message: fmt.Sprintf(
			"%s came back empty, and is refilled from %s; tables that are not replicated stay empty", h.Name, peers[i].Name)}
	}
	return waitf(CopyingSchema, "it gets its schema from %s", peers[i].Name)
}

// catchUp waits for the parts that existed when a host got its tables. Lag alone misleads here,
// since those are queued as new, and under constant inserts the queue may never be empty.
func (p *pass) catchUp(h *host, mark *schemaMark) *Wait {
	switch {
	case h.server.Backlog == 0 || !h.Shard.Cluster.Rollout.CatchUpNew:
		return nil
	case mark.At.IsZero():
		h.next.record.Schema = &schemaMark{Volume: mark.Volume, At: p.snap.Now}
	case h.server.Lag+2*time.Second < h.server.At.Sub(mark.At):
		return nil
	}
	return waitf(CatchingUp, "it fetches the rows of its shard")
}

// schemaSources returns the hosts that have what a host should get: its siblings, or failing
// that the other shards.
func (p *pass) schemaSources(h *host) ([]*host, model.SchemaScope) {
	policy := h.Shard.Cluster.Schema
	if siblings := slices.DeleteFunc(p.siblings(h), func(other *host) bool { return !other.admitted() }); len(siblings) > 0 {
		return siblings, policy.Replica
	}
	var others []*host
	if !h.record.Founder || h.served() {
		for _, other := range p.hosts {
			if other.Shard.Cluster == h.Shard.Cluster && other.admitted() {
				others = append(others, other)
			}
		}
	}
	return others, policy.Shard
}

// lostForGood reports whether a host lost a persistent volume that no sibling can make up for.
func (p *pass) lostForGood(h *host) bool {
	return h.served() && !h.admitted() && !strings.HasPrefix(h.record.Volume, ephemeral) &&
		!slices.ContainsFunc(p.siblings(h), (*host).admitted)
}

// lossTask makes a report of lost data last until the owner changes taskID.
func (p *pass) lossTask() string {
	return "task/" + p.inst.TaskID
}

func (p *pass) lossMessage(h *host) string {
	remedy := "restore it from a backup"
	if p.inst.Kind == model.Keeper {
		remedy = "run hearth restore-replicas for each installation that uses this Keeper"
	}
	return fmt.Sprintf("%s came back on an empty volume and had no replica, so its data is lost; "+
		"%s, then change taskID to clear this warning", h.Name, remedy)
}
