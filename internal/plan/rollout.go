package plan

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/revision"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// planHosts moves each host one step on. Hosts in their turn come first and broken ones next, so
// that they get the places that the rules have to give.
func (p *pass) planHosts() {
	p.viewTurns()
	for _, h := range p.byUrgency() {
		switch {
		case h.set == nil:
			p.create(h)
		case h.set.DeletionTimestamp != nil:
			h.next.template = nil
			p.out.wait(Creating, h.Name, "its StatefulSet is being deleted, and will be made again")
		case p.inst.Stopped:
			p.stop(h)
		case h.stopped():
			p.start(h)
		default:
			p.advance(h)
		}
	}
}

func (p *pass) byUrgency() []*host {
	urgency := func(h *host) int {
		return slices.Index([]bool{h.record.Turn != nil, h.health.down, h.health.state != stateServing, true}, true)
	}
	order := slices.Clone(p.hosts)
	slices.SortStableFunc(order, func(a, b *host) int {
		return cmp.Or(urgency(a)-urgency(b), a.ReplicaIndex-b.ReplicaIndex)
	})
	return order
}

// advance looks after a host that should be running.
func (p *pass) advance(h *host) {
	if !h.rolledBack {
		h.next.record.RolledBack = ""
	} else {
		p.out.Waits = append(p.out.Waits, *takenBack(h))
	}
	if h.runs(h.goal) && !h.restartAsked() {
		h.next.template = h.goal // The pod is as wanted already, whatever the StatefulSet says.
	} else if h.due() && p.roll(h) {
		return
	}
	if p.rollBack(h) || p.retryCrashed(h) || p.replace(h) {
		return
	}
	p.admit(h)
	p.reportHealth(h)
}

// roll takes a host through its turn up to the deletion of its pod. It returns false if a rule
// leaves the host as it is.
func (p *pass) roll(h *host) bool {
	wait := p.hold(h)
	if h.record.Turn == nil && !h.health.down {
		wait = p.queue(h, wait)
	}
	if wait != nil {
		p.out.Waits = append(p.out.Waits, *wait)
		return h.record.Turn != nil && p.passes(h, wait)
	}
	beginning := h.record.Turn == nil && h.served()
	if beginning || h.applied.Digest != h.goal.Digest || !p.fixedFieldsAgree(h) {
		return p.switchTemplate(h, beginning)
	}
	switch {
	case h.pod.DeletionTimestamp != nil:
		p.out.wait(Restarting, h.Name, "its pod is shutting down")
	case h.set.Status.ObservedGeneration < h.set.Generation:
		p.out.wait(Restarting, h.Name, "Kubernetes has yet to see the new template")
	case h.health.down || !h.served() || p.drained(h):
		h.next.last = append(h.next.last, p.unchanged(h), Delete{Object: h.pod})
		p.out.wait(Restarting, h.Name, "its pod is being replaced")
	}
	return true
}

// queue lets a host that waits only for a sample keep its place, as the canary and in its shard.
// Otherwise the order would depend on which samples happened to be recent.
func (p *pass) queue(h *host, wait *Wait) *Wait {
	ahead := p.turns.next[h.Shard]
	if ahead == nil && !p.turns.proven[h.shape()] {
		ahead = p.turns.first
	}
	// A server that is too slow ever to be fresh must not stop the rollout that may mend it.
	slow := func(member *host) bool { return member.server.Took > sampleLife/2 }
	switch {
	case wait == nil && ahead != nil:
		return &Wait{Reason: Probing, Host: h.Name, Message: ahead.Name + " goes first"}
	case wait != nil && wait.Reason == Probing && !slices.ContainsFunc(p.shards[h.Shard], slow):
		p.turns.next[h.Shard], p.turns.first = cmp.Or(p.turns.next[h.Shard], h), cmp.Or(p.turns.first, h)
	}
	return wait
}

// passes reports whether a wait is too brief to call a host's turn off: a sample is on its way, or
// its own hand-over has caused an election.
func (p *pass) passes(h *host, wait *Wait) bool {
	turn := h.record.Turn
	return wait.Reason == Probing || wait.Reason == Quorum && turn != nil && p.before(turn.Since.Add(handOverGrace))
}

// switchTemplate gives the StatefulSet its goal, once the API server has accepted it as a pod too.
func (p *pass) switchTemplate(h *host, beginning bool) bool {
	recreate := !p.fixedFieldsAgree(h)
	if recreate && !h.Shard.Cluster.Rollout.Recreate {
		p.out.wait(ChangeRefused, h.Name, "the change needs a new StatefulSet, and reconcile.statefulSet.recreate.onUpdateFailure is abort")
		return false
	}
	p.ensureRevision(h)
	h.next.template = h.goal
	h.next.first = append(h.next.first, p.dryRun(h)...)
	h.next.recreate = recreate
	if recreate {
		// The record would go with the StatefulSet, so the turn begins on its successor.
		h.next.first = append(h.next.first, Delete{Object: h.set, Orphan: true})
		p.turns.out = append(p.turns.out, h)
		p.out.wait(Restarting, h.Name, "its StatefulSet is made anew, keeping the pod and the volumes")
		return true
	}
	if beginning {
		p.beginTurn(h)
	}
	p.out.wait(Restarting, h.Name, "its turn has begun")
	return true
}

func (p *pass) beginTurn(h *host) {
	next := &turn{
		Since:   p.snap.Now,
		Reason:  p.restartReason(h),
		Healthy: h.health.state == stateServing,
		Events:  []model.Event{model.HostUpdate, model.HostShutdown, model.HostRollout},
		Left: p.inst.Kind == model.ClickHouse && slices.ContainsFunc(p.hosts, func(other *host) bool {
			return other != h && other.Shard.Cluster == h.Shard.Cluster && other.admitted() && other.server.Answers && !other.out()
		}),
		Previous: h.applied,
	}
	if h.pod != nil {
		next.Pod = string(h.pod.UID)
	}
	if len(specChanges(h.applied, h.goal)) == 0 {
		next.Events[2] = model.HostConfigRestart
	}
	h.next.record.Turn = next
	h.next.first = append(h.next.first, p.unchanged(h))
	h.next.first = append(h.next.first, hostHooks(h, h.Shard.Cluster.HostHooks.Pre, next.Events...)...)
	h.next.event = &Event{Reason: eventRestarting, Message: fmt.Sprintf("Restarting %s: %s%s", h.Name, next.Reason, p.caveat(h))}
	p.turns.out = append(p.turns.out, h)
}

// caveat says what clients will notice of a restart that no sibling covers.
func (p *pass) caveat(h *host) string {
	switch {
	case h.health.down:
		return ""
	case p.inst.Kind == model.Keeper && len(p.hosts) < 3:
		return "; a Keeper of fewer than three members pauses meanwhile"
	case p.inst.Kind == model.Keeper:
		return ""
	case len(h.Shard.Hosts) == 1:
		return "; its shard has no other replica and pauses meanwhile"
	case p.allDegraded(h.Shard):
		return "; every replica of its shard is degraded, so they go one at a time"
	default:
		return ""
	}
}

// unchanged guards a decision about a host with the objects that it rested on.
func (p *pass) unchanged(h *host) Action {
	var objects []client.Object
	for _, member := range p.shards[h.Shard] {
		if member.set != nil && member != h {
			objects = append(objects, member.set)
		}
		if member.pod != nil && member != h {
			objects = append(objects, member.pod)
		}
	}
	for _, r := range p.removals {
		if p.inst.Kind == model.Keeper && r.pod != nil {
			objects = append(objects, r.pod) // Its vote may have been counted.
		}
	}
	// A broken host that has come back since must not be restarted as if it were down, and a turn
	// must name the pod that is really there, or that pod would pass for its own successor.
	if h.pod != nil && (h.health.down && !h.forfeit() || h.record.Turn == nil && h.next.record.Turn != nil) {
		objects = append(objects, h.pod)
	}
	return Unchanged{Objects: objects}
}

// dryRun asks the API server about a host's goal. A StatefulSet's validation does not cover all
// that would keep its pod from being created.
func (p *pass) dryRun(h *host) []Action {
	if h.goal != h.wanted {
		return nil // It has run as it is.
	}
	set := p.statefulSet(h, change{template: h.goal, running: true})
	pod := &corev1.Pod{ObjectMeta: *set.Spec.Template.ObjectMeta.DeepCopy(), Spec: *set.Spec.Template.Spec.DeepCopy()}
	pod.Name, pod.Namespace = h.PodName(), p.inst.Namespace
	for _, claim := range h.Claims {
		if !claim.ByOperator {
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim.Volume, VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
			}})
		}
	}
	actions := []Action{Create{Object: set, DryRun: true}, Create{Object: pod, DryRun: true}}
	return append(actions, p.dryRunClaims(h)...)
}

// rollBack returns a host that failed in its turn to its last template, where the spec asks for that.
func (p *pass) rollBack(h *host) bool {
	turn := h.record.Turn
	if h.Shard.Cluster.Rollout.OnFailure != model.Rollback || turn == nil || turn.Previous == nil || h.rolledBack ||
		h.health.reason != HostFailing || !h.runs(h.wanted) || turn.Previous.Digest == h.wanted.Digest ||
		p.corrected(h) || p.lacksConfig(&turn.Previous.Spec) {
		return false
	}
	if server := snapshot.ServerStatus(h.pod); snapshot.Exit(server) != nil && (server.RestartCount == 0 || server.State.Running != nil) {
		return false // One exit may be a kill from outside, so it takes a second.
	}
	h.next.template = turn.Previous
	h.next.record.RolledBack = p.attempt(h)
	h.next.event = &Event{Reason: string(RolledBack), Warning: true,
		Message: fmt.Sprintf("Returning %s to its last template, since %s", h.Name, h.health.cause)}
	p.out.wait(HostFailing, h.Name, "%s", h.health.cause)
	return true
}

// corrected reports whether a host's configuration was, or is about to be, edited in place since its
// pod was made. Its failure then says nothing about the present spec.
func (p *pass) corrected(h *host) bool {
	for folder, name := range h.wanted.Boot.Names(p.inst, h.Host) {
		if slices.ContainsFunc(revision.Diff(folder, p.stored(name).files, h.content[folder]), revision.Entry.NeedsTrial) {
			return true
		}
	}
	return p.inst.Kind == model.Keeper && !p.storedLists(h.ReplicaIndex) ||
		slices.ContainsFunc(h.mounts, func(name string) bool { return p.stored(name).editedAt().After(h.pod.CreationTimestamp.Time) })
}

// retryCrashed replaces a failing pod whose configuration was since corrected in place, rather
// than sit out the kubelet's back-off.
func (p *pass) retryCrashed(h *host) bool {
	if h.health.reason != HostFailing || !h.health.down || snapshot.ServerStatus(h.pod).State.Running != nil {
		return false
	}
	for _, name := range h.mounts {
		if edited := p.stored(name).editedAt(); edited.After(h.pod.CreationTimestamp.Time) && p.snap.Now.Unix() > edited.Unix() {
			h.next.last = append(h.next.last, Unchanged{Objects: []client.Object{h.pod}}, Delete{Object: h.pod})
			p.out.wait(Restarting, h.Name, "its failing pod is replaced, since its configuration changed")
			return true
		}
	}
	return false
}

// reportHealth says why a host is not serving, unless something more specific was said.
func (p *pass) reportHealth(h *host) {
	lagging := h.health.reason == CatchingUp && p.inst.Kind == model.ClickHouse && h.admitted() && h.record.Turn == nil
	if lagging {
		p.out.report.warn(h.Name + ": " + h.health.cause) // It still serves, so it is ready.
	}
	if h.health.state == stateServing || lagging {
		return
	}
	p.out.ask(h.PodName(), snapshot.Ask{Inventory: h.health.reason == ReadOnly})
	if !p.reportLostEntries(h) {
		p.out.wait(h.health.reason, h.Name, "%s", h.health.cause)
	}
}
