package plan

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// serverIDKey holds a Keeper member's id on its StatefulSet, for when the spec no longer has it.
const serverIDKey = model.Prefix + "server-id"

func serverID(set *appsv1.StatefulSet) (int, bool) {
	id, err := strconv.Atoi(set.Annotations[serverIDKey])
	return id, err == nil
}

func (p *pass) membershipChanging(h *host) *Wait {
	if !p.ensemble.changing || h.health.down || h.record.Turn != nil || p.changeAwaitsRestart() {
		return nil
	}
	return waitf(Membership, "members restart once the membership is settled")
}

// blindLeader reports whether the leader's configuration was deleted. Only it acts on the Raft
// file, and it then never sees a new one.
func (p *pass) blindLeader() bool {
	e := &p.ensemble
	return e.committed != nil && p.lacksConfig(&p.snap.Pods[e.leader].Spec) && !p.takesRequests(e.leader)
}

// changeAwaitsRestart reports whether the membership cannot change until some member has restarted
// on a configuration that exists, and can take over from a blind leader.
func (p *pass) changeAwaitsRestart() bool {
	return p.blindLeader() && !slices.ContainsFunc(p.hosts, func(h *host) bool { return p.serving(h) && !p.lacksConfig(&h.pod.Spec) })
}

func (p *pass) leadsOutdated(h *host) *Wait {
	if p.inst.Kind != model.Keeper || h.PodName() != p.ensemble.leader || h.record.Turn != nil {
		return nil
	}
	// Followers that wait for a change of membership cannot go first if that change waits for the leader.
	if slices.ContainsFunc(p.siblings(h), func(other *host) bool {
		remade := other.set == nil && other.pod != nil && !other.runs(other.wanted) && p.ensemble.lists(other.ReplicaIndex)
		return (other.due() || remade) && p.membershipChanging(other) == nil
	}) {
		return waitf(LeaderLast, "the leader restarts after its followers")
	}
	return nil
}

// breaksQuorum lets one member go at a time, and only if a majority is left in sync. Fewer than
// three members have none to spare, and go when all others serve.
func (p *pass) breaksQuorum(h *host) *Wait {
	if p.inst.Kind != model.Keeper || h.health.down {
		return nil
	}
	others := p.siblings(h)
	if i := slices.IndexFunc(others, (*host).out); i >= 0 && h.record.Turn == nil {
		return waitf(Quorum, "member %s is restarting", others[i].Name)
	}
	members := max(len(p.ensemble.committed), len(p.ensemble.file))
	if p.changeAwaitsRestart() {
		members = len(p.ensemble.committed)
	}
	needed := min(members/2+1, members-1)
	serving := slices.DeleteFunc(others, func(other *host) bool {
		return !p.serving(other) || !slices.Contains(p.ensemble.committed, other.ReplicaIndex)
	})
	if synced := len(serving) + p.syncedLeavers(); synced < needed {
		return waitf(Quorum, "%d other members must be in sync for it to restart, and %d are", needed, synced)
	}
	return p.unseen(serving)
}

// syncedLeavers counts the members that the spec no longer has, but that still vote.
func (p *pass) syncedLeavers() int {
	synced := 0
	for _, r := range p.removals {
		id, known := serverID(r.set)
		if !known || !slices.Contains(p.ensemble.committed, id) || !serverRuns(r.pod) || r.pod.DeletionTimestamp != nil {
			continue
		}
		p.out.ask(r.pod.Name, snapshot.Ask{})
		if r.server.Synced && p.snap.Now.Sub(r.server.At) <= sampleLife {
			synced++
		}
	}
	return synced
}

// reportNoLeader tells a planned pause or an election from a lost quorum.
func (p *pass) reportNoLeader() {
	if i := slices.IndexFunc(p.hosts, (*host).out); i >= 0 && len(p.ensemble.file) < 3 {
		p.out.wait(NoQuorum, "", "writes pause while %s restarts, since a Keeper of fewer than three members has none to spare", p.hosts[i].Name)
		return
	}
	voters := 0
	for _, h := range p.hosts {
		if p.ensemble.lists(h.ReplicaIndex) && p.hasData(h) && serverRuns(h.pod) && h.pod.DeletionTimestamp == nil {
			voters++
		}
	}
	if voters > len(p.ensemble.file)/2 {
		p.out.wait(NoQuorum, "", "a majority of the members runs and has yet to elect a leader; "+
			"if this lasts, check that they reach each other's Raft port")
		return
	}
	p.out.wait(NoQuorum, "", "no leader is known, so writes fail; bring a majority of the members back. "+
		"If their volumes are gone, recover by hand as docs/keeper.md describes: Hearth never forces that")
}
