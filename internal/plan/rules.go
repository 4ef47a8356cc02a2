package plan

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/revision"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// rule is one reason not to replace a host's pod now.
type rule struct {
	name Reason
	// holds returns the wait that the rule imposes, or nil.
	holds func(p *pass, h *host) *Wait
}

// rules are checked in this order, when a turn begins and again before its pod is deleted.
var rules = []rule{
	{RolledBack, (*pass).afterRollback},
	{Preflight, (*pass).untried},
	{Loading, (*pass).stillLoading},
	{DataLossRefused, (*pass).leavesDataBehind},
	{FailedHost, (*pass).anotherFailed},
	{Membership, (*pass).membershipChanging},
	{LeaderLast, (*pass).leadsOutdated},
	{BackupRunning, (*pass).backingUp},
	{Canary, (*pass).awaitsCanary},
	{Concurrency, (*pass).tooManyShards},
	{Reloading, (*pass).configInFlight},
	{LastReplica, (*pass).lastReplica},
	{HealthUnknown, (*pass).aloneAndUnknown},
	{Quorum, (*pass).breaksQuorum},
}

// turnState is what the rules know about the rollout as a whole.
type turnState struct {
	// out lists the hosts in their turn, and failed those that a change broke.
	out, failed []*host
	// proven holds the changes with which some host serves.
	proven     map[string]bool
	rolledBack *host
	// next holds the host of each shard that waits only for a sample, and first the earliest of those.
	next  map[*model.Shard]*host
	first *host
}

func (p *pass) viewTurns() {
	p.turns.proven, p.turns.next = map[string]bool{}, map[*model.Shard]*host{}
	rolling := slices.ContainsFunc(p.hosts, (*host).due)
	for _, h := range p.hosts {
		failing := h.health.state == stateFailing && h.health.reason == HostFailing
		ignored := failing && h.Shard.Cluster.Rollout.OnFailure == model.Ignore
		if h.record.Turn != nil && !ignored {
			p.turns.out = append(p.turns.out, h)
		}
		if h.rolledBack {
			p.turns.rolledBack = h
		}
		switch {
		case !rolling || h.set == nil || h.differs(h.wanted):
		case p.serving(h):
			p.turns.proven[h.shape()] = true
		case failing && !ignored:
			p.turns.failed = append(p.turns.failed, h)
		}
	}
}

// shape is the same for hosts to which a change means the same.
func (h *host) shape() string {
	return revision.Digest(h.wanted.Boot.GroupDigest, h.wanted.Boot.Request, h.Pod.Template,
		h.basis.trialDigest, h.Shard.Cluster.Name)
}

// hold returns the first rule's objection to replacing a host's pod, or nil.
func (p *pass) hold(h *host) *Wait {
	for _, rule := range rules {
		if rule.name == p.Waived {
			continue
		}
		if wait := rule.holds(p, h); wait != nil {
			wait.Host = h.Name
			return wait
		}
	}
	return nil
}

func waitf(reason Reason, format string, args ...any) *Wait {
	return &Wait{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// forfeit reports whether a host is down and has never served on its pod, so that replacing that
// pod risks nothing.
func (h *host) forfeit() bool {
	turn := h.record.Turn
	// A pod that is made just as the turn begins may still be of the template that served.
	if h.served() && turn != nil && turn.Previous != nil && h.runs(turn.Previous) {
		return false
	}
	return h.health.down && (!h.served() || turn != nil && (h.pod == nil || turn.Pod != string(h.pod.UID)))
}

func (p *pass) afterRollback(h *host) *Wait {
	if p.turns.rolledBack == nil || h.rolledBack {
		return nil
	}
	return takenBack(p.turns.rolledBack)
}

func takenBack(h *host) *Wait {
	return waitf(RolledBack, "the change failed on %s and was taken back; correct the spec, or change taskID to try again", h.Name)
}

func (p *pass) untried(h *host) *Wait {
	if h.rolledBack || p.inst.Troubleshoot && h.health.down {
		return nil
	}
	return p.tried(h)
}

func (p *pass) stillLoading(h *host) *Wait {
	if h.forfeit() || !h.served() {
		return nil
	}
	switch {
	case h.pod == nil && h.set.Status.Replicas > 0:
		return waitf(Loading, "its pod is being replaced; it takes the change once it serves")
	case h.pod == nil:
		return nil
	case h.pod.DeletionTimestamp != nil:
		return waitf(PodTerminating, "its pod is shutting down")
	case h.health.state != stateStarting || h.health.reason == Starting && !h.health.down:
		return nil
	case h.pod.Status.Phase == corev1.PodPending && !p.before(h.pod.CreationTimestamp.Add(pendingGrace)):
		return nil
	}
	return waitf(Loading, "it is starting, and takes the change once it serves")
}

func (p *pass) anotherFailed(h *host) *Wait {
	if h.forfeit() {
		return nil
	}
	for _, failed := range p.turns.failed {
		if failed != h && (failed.record.Turn != nil || failed.shape() == h.shape()) {
			return waitf(FailedHost, "%s failed with this change, so no other host takes it", failed.Name)
		}
	}
	return nil
}

// backingUp also sees a backup that someone began by hand. One that begins after the turn has is
// seen by the sample that the drain insists on.
func (p *pass) backingUp(h *host) *Wait {
	limit := h.Shard.Cluster.Rollout.BackupTimeout
	if h.server.Backups == 0 || !p.before(h.server.At.Add(limit-h.server.BackupAge)) {
		return nil
	}
	p.out.ask(h.PodName(), snapshot.Ask{})
	return waitf(BackupRunning, "it runs a backup or a restore, which gets %s from its start (reconcile.host.wait.backupTimeout)", limit)
}

func (p *pass) awaitsCanary(h *host) *Wait {
	if h.forfeit() || h.record.Turn != nil || len(p.turns.out) == 0 || p.turns.proven[h.shape()] {
		return nil
	}
	// A lone canary cannot serve in a Keeper whose other members cannot start, so those are mended with it.
	if p.inst.Kind == model.Keeper && p.ensemble.committed == nil && h.health.down &&
		(h.health.reason == HostFailing || p.lacksConfig(&h.applied.Spec)) {
		return nil
	}
	// A canary that has started on the change may be waiting for this host's schema.
	canary := p.turns.out[0]
	if h.health.down && h.health.reason == HostFailing && canary.runs(canary.wanted) && canary.server.Answers && !canary.admitted() {
		return nil
	}
	return waitf(Canary, "%s takes the change first", canary.Name)
}

func (p *pass) tooManyShards(h *host) *Wait {
	if h.health.down || h.record.Turn != nil || p.inst.Kind == model.Keeper {
		return nil
	}
	cluster, shards := h.Shard.Cluster, map[*model.Shard]bool{}
	for _, other := range p.turns.out {
		if other.Shard.Cluster == cluster && other.Shard != h.Shard {
			shards[other.Shard] = true
		}
	}
	if len(shards) < cluster.Rollout.Shards {
		return nil
	}
	return waitf(Concurrency, "cluster %s restarts hosts in at most %d shards at once", cluster.Name, cluster.Rollout.Shards)
}

// configInFlight keeps a host from booting on content that a reload may yet show to be bad.
func (p *pass) configInFlight(h *host) *Wait {
	if h.health.down {
		return nil
	}
	for _, name := range h.goal.Boot.Names(p.inst, h.Host) {
		if p.config.unsettled[name] {
			return waitf(Reloading, "a change to its configuration is not confirmed yet")
		}
	}
	if h.Shard.Cluster.Rollout.WaitInclude && h.record.Turn == nil && len(p.turns.out) == 0 && !p.peersLoaded() {
		return waitf(Reloading, "peers have yet to route to the host that restarted last")
	}
	return nil
}

// lastReplica lets a host go only if a sibling is known to serve. Where all are known to be
// degraded, none is better than another, and they go one at a time.
func (p *pass) lastReplica(h *host) *Wait {
	if h.health.down || p.inst.Kind == model.Keeper {
		return nil
	}
	// A sibling that is not on record as having served is waited for, unless it may be waiting for this host to be mended.
	siblings := slices.DeleteFunc(p.siblings(h), func(other *host) bool {
		return h.health.state == stateDegraded && !other.served() && !other.out()
	})
	if len(siblings) == 0 || !h.admitted() {
		return nil
	}
	for _, other := range siblings {
		if other.out() && h.record.Turn == nil {
			return waitf(LastReplica, "its sibling %s is restarting", other.Name)
		}
	}
	witnesses := slices.DeleteFunc(slices.Clone(siblings), func(other *host) bool { return !p.serving(other) })
	if len(witnesses) == 0 && p.allDegraded(h.Shard) {
		witnesses = siblings
	}
	if len(witnesses) == 0 {
		return waitf(LastReplica, "no other replica of its shard is known to serve: %s is %s", siblings[0].Name, siblings[0].standing())
	}
	return p.unseen(witnesses)
}

func (p *pass) allDegraded(shard *model.Shard) bool {
	return !slices.ContainsFunc(p.shards[shard], func(h *host) bool { return h.served() && h.health.state != stateDegraded })
}

// standing says why a host cannot be relied on.
func (h *host) standing() string {
	switch {
	case h.out():
		return "restarting"
	case h.health.state == stateServing:
		return "not in service yet"
	default:
		return string(h.health.state)
	}
}

// unseen holds a disruption until the hosts that justify it have been asked again.
func (p *pass) unseen(witnesses []*host) *Wait {
	var wait *Wait
	for _, witness := range witnesses {
		if !p.fresh(witness) {
			wait = waitf(Probing, "%s is asked again first", witness.Name)
		}
	}
	return wait
}

func (p *pass) aloneAndUnknown(h *host) *Wait {
	if h.health.state != stateUnreachable || !h.served() || slices.ContainsFunc(p.siblings(h), p.serving) {
		return nil
	}
	// A pod that never served cannot be reached perhaps because of the very change being corrected.
	if turn := h.record.Turn; turn != nil && turn.Pod != string(h.pod.UID) {
		return nil
	}
	if h.health.reason == Probing {
		return waitf(Probing, "it is asked first")
	}
	return waitf(HealthUnknown, "it may be serving, and the operator cannot tell: %s", h.server.Error)
}
