package plan

import (
	"slices"
	"time"

	"github.com/hearth-operator/hearth/internal/model"
)

const (
	// clientGrace bounds the wait for clients to stop coming. The default Service is headless, so
	// they keep a host's address for as long as they cache DNS answers.
	clientGrace = 30 * time.Second
	// quietSpell is how long no query must arrive for clients to count as gone.
	quietSpell = 2 * time.Second
	// handOverGrace bounds the wait for a Keeper's leader to step down.
	handOverGrace = 30 * time.Second
)

// drained reports whether a host in its turn has no work left that a restart would cut short.
func (p *pass) drained(h *host) bool {
	turn, rollout := h.record.Turn, h.Shard.Cluster.Rollout
	switch {
	case p.Waived == Draining || !h.server.Answers:
		return true
	case turn.Left && h.pod.Labels[p.inst.Kind.Label("ready")] == "yes":
		// The turn was interrupted before the label changed, and clients' grace has yet to begin.
		restarted := *turn
		restarted.Since = p.snap.Now
		h.next.record.Turn = &restarted
		p.out.wait(Draining, h.Name, "it leaves the Services")
		return false
	case !p.fresh(h) || h.server.At.Before(turn.Since):
		p.out.wait(Draining, h.Name, "it is asked what it is running")
		return false
	case p.inst.Kind == model.Keeper:
		return p.handedOver(h)
	}
	// Queries that began before the cut-off may finish. Later ones would keep it waiting for ever.
	cutOff := turn.Since
	if rollout.WaitExclude && turn.Left {
		cutOff = turn.Since.Add(clientGrace)
		if !p.clientsGone(h) && p.before(cutOff) {
			p.out.wait(Draining, h.Name, "it has left the Services, and waits up to %s for new queries to stop", clientGrace)
			return false
		}
	}
	began := h.server.At.Add(-h.server.Oldest)
	if rollout.WaitQueries && h.server.Running > 0 && began.Before(cutOff) && p.before(cutOff.Add(rollout.QueryTimeout)) {
		p.out.wait(Draining, h.Name, "it waits up to %s for running queries to finish", rollout.QueryTimeout)
		return false
	}
	return true
}

func (p *pass) clientsGone(h *host) bool {
	if !slices.ContainsFunc(p.hosts, func(other *host) bool { return other.server.Used }) {
		return h.server.Quiet > 0 // Idle, as seen by two samples at least.
	}
	turn := h.record.Turn
	return p.peersCaughtUp(h, turn.Since) && h.server.Quiet >= quietSpell && h.server.At.Sub(turn.Since) >= quietSpell
}

// handedOver has a Keeper's leader step down first, which is quicker than an election timeout.
func (p *pass) handedOver(h *host) bool {
	if h.server.Role != roleLeader || len(p.hosts) < 2 || !p.before(h.record.Turn.Since.Add(handOverGrace)) {
		return true
	}
	p.out.add(Act, Step{Host: h.Name, Actions: []Action{Yield{Pod: h.PodName()}}, Optional: true})
	p.out.wait(HandingOver, h.Name, "the leader hands over before it restarts")
	return false
}
