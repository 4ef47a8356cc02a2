package plan

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// removal is a host that the spec no longer has.
type removal struct {
	set    *appsv1.StatefulSet
	pod    *corev1.Pod
	server snapshot.Server
	record record
	// doomed are its claims that are to be deleted, and kept the others.
	doomed, kept []*corev1.PersistentVolumeClaim
	// cluster is nil if that is removed too. survivors are what stays of its shard.
	cluster   *model.Cluster
	survivors []*host
}

func (p *pass) viewRemoval(set *appsv1.StatefulSet) *removal {
	pod := set.Name + "-0"
	r := &removal{set: set, pod: p.snap.Pods[pod], server: p.snap.Servers[pod], record: read[record](&set.ObjectMeta, recordKey)}
	selector := set.Spec.Selector.MatchLabels
	for _, cluster := range p.inst.Clusters {
		if selects(cluster.Selector, selector) {
			r.cluster = cluster
		}
	}
	for shard, hosts := range p.shards {
		if shard.Cluster == r.cluster && selects(shard.Selector, selector) {
			r.survivors = slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool { return !h.admitted() })
		}
	}
	var names []string
	suffix := "-" + pod
	for name, claim := range p.snap.Claims {
		if strings.HasSuffix(name, suffix) && selects(selector, claim.Labels) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		claim := p.snap.Claims[name]
		if p.inst.Retain.Claims || protected(p.snap) || p.retains(claim, strings.TrimSuffix(name, suffix)) {
			r.kept = append(r.kept, claim)
		} else {
			r.doomed = append(r.doomed, claim)
		}
	}
	return r
}

// retains goes by a claim's label, and by the spec too, which may have changed in the same edit.
func (p *pass) retains(live *corev1.PersistentVolumeClaim, volume string) bool {
	return live.Labels[p.inst.Kind.Label("reclaimPolicy")] == string(model.ReclaimRetain) || slices.ContainsFunc(p.inst.Hosts, func(h *model.Host) bool {
		return slices.ContainsFunc(h.Claims, func(claim model.Claim) bool { return claim.Volume == volume && claim.Reclaim == model.ReclaimRetain })
	})
}

// planRemoval takes leaving hosts out of service, hands their work over, and deletes them.
func (p *pass) planRemoval() {
	for _, r := range p.removals {
		name := r.set.Name
		p.out.report.status.HostsDelete++
		switch {
		case r.set.DeletionTimestamp != nil:
		case p.inst.Kind == model.Keeper:
			p.removeMember(r)
		case r.pod != nil && r.pod.DeletionTimestamp == nil && r.pod.Labels[p.inst.Kind.Label("ready")] != "no":
			next := *r.pod
			next.Labels = merged(r.pod.Labels, map[string]string{p.inst.Kind.Label("ready"): "no"})
			p.out.add(Act, Step{Host: name, Actions: []Action{Patch{Old: r.pod, New: &next}}})
		case p.inst.Retain.StatefulSets:
			p.out.report.warn(name + " is no longer in the spec, and is kept because reconcile.cleanup.unknownObjects.statefulSet is Retain")
			continue
		case !r.record.Retired:
			p.retire(r)
		default:
			p.deleteHost(r)
		}
		p.out.wait(Removing, name, "it is being removed")
	}
}

// retire makes sure that nothing depends on a leaving host any more. Its record then forgets its
// volume, so that it is filled anew if the spec takes it back.
func (p *pass) retire(r *removal) {
	name, pod := r.set.Name, r.set.Name+"-0"
	var actions []Action
	if r.server.Answers {
		p.out.ask(pod, snapshot.Ask{})
		if r.record.Leaving.IsZero() {
			r.record.Leaving = p.snap.Now
			p.out.add(Act, Step{Host: name, Actions: []Action{r.storeRecord()}})
			return
		}
		if slices.ContainsFunc(p.hosts, p.isBehind) || p.stillUsed(r) {
			return
		}
		hostHooks := p.inst.HostHooks
		if r.cluster != nil {
			hostHooks = r.cluster.HostHooks
		}
		actions = append(hooks(pod, hostHooks.Pre, model.HostDelete, model.HostShutdown), p.handOver(r)...)
	}
	r.record.Retired, r.record.Volume = true, wipedVolume
	p.out.add(Act, Step{Host: name, Actions: append(actions, r.storeRecord())})
}

func (r *removal) storeRecord() Action {
	next := *r.set
	next.Annotations = merged(r.set.Annotations, map[string]string{recordKey: encode(r.record)})
	return Patch{Old: r.set, New: &next}
}

// stillUsed reports whether a leaving host has clients, whose inserts would follow its hand-over.
// New queries get the grace of a restart. Running ones are not cut short, since nothing retries here.
func (p *pass) stillUsed(r *removal) bool {
	since, cutOff := r.record.Leaving, r.record.Leaving.Add(clientGrace)
	arriving := r.server.Used && (r.server.Quiet < quietSpell || r.server.At.Sub(since) < quietSpell) && p.before(cutOff)
	running := r.server.Running > 0 && r.server.At.Add(-r.server.Oldest).Before(cutOff)
	if arriving || running {
		p.out.wait(Draining, r.set.Name, "it has left the Services, and is removed once its queries have ended")
	}
	return arriving || running || !r.server.At.After(since)
}

func (p *pass) handOver(r *removal) []Action {
	if p.Waived == DataLossRefused || p.consents(r.set.Name) {
		return nil
	}
	var survivors []string
	for _, survivor := range r.survivors {
		if survivor.server.Answers {
			survivors = append(survivors, survivor.PodName())
		}
	}
	return []Action{HandOver{From: r.pod.Name, To: survivors}}
}

// deleteHost deletes the claims before the StatefulSet, which is all that remembers them.
func (p *pass) deleteHost(r *removal, actions ...Action) {
	if p.awaitsClaims(r) {
		return
	}
	outlives := p.retainsData(r) || r.pod != nil && dataOutlives(r.pod, p.snap.Claims, r.doomed)
	if p.inst.Kind == model.ClickHouse && !outlives && (r.cluster == nil || r.cluster.Rollout.DropOnDelete) {
		clearing, possible := p.clearEntries(r)
		if !possible {
			return
		}
		actions = append(actions, clearing...)
	}
	for _, claim := range r.doomed {
		if claim.DeletionTimestamp == nil {
			actions = append(actions, Delete{Object: claim})
		}
	}
	// From here on only its label speaks for a kept claim, when the installation is deleted.
	for _, live := range r.kept {
		if policy := p.inst.Kind.Label("reclaimPolicy"); live.Labels[policy] != string(model.ReclaimRetain) {
			next := *live
			next.Labels = merged(live.Labels, map[string]string{policy: string(model.ReclaimRetain)})
			actions = append(actions, Patch{Old: live, New: &next})
		}
	}
	if p.inst.Kind == model.Keeper {
		actions = append(actions, markFormerMember(r)...)
	}
	message := fmt.Sprintf("Removed %s; claims deleted: %d, kept: %d", r.set.Name, len(r.doomed), len(r.kept))
	p.out.add(Act, Step{Host: r.set.Name, Actions: append(actions, Delete{Object: r.set}), Event: &Event{Reason: eventRemoved, Message: message}})
}

// clearEntries removes a retired host from Keeper. A drop that fails may make it forget a table
// whose entry stays, so a survivor then looks for what is left.
func (p *pass) clearEntries(r *removal) (actions []Action, possible bool) {
	if !r.server.Answers && r.server.At.IsZero() && serverRuns(r.pod) {
		return nil, false // It has yet to be asked.
	}
	if r.server.Answers {
		// Once more, for a client that never let go.
		actions = append(p.handOver(r), DropReplicated{Pod: r.pod.Name})
	}
	answering := slices.DeleteFunc(slices.Clone(r.survivors), func(h *host) bool { return !h.server.Answers })
	if i := slices.IndexFunc(answering, func(h *host) bool { return h.server.Replicated > 0 }); i >= 0 {
		return append(actions, DropReplica{Pod: answering[i].PodName(), Replica: r.set.Spec.ServiceName, Cluster: r.cluster}), true
	}
	if len(answering) == 0 && len(r.survivors) > 0 && !p.inst.Stopped && !p.consents(r.set.Name) {
		p.out.wait(Removing, r.set.Name, "another replica must answer, to clear its entries from Keeper")
		return nil, false
	}
	return actions, true
}

// awaitsClaims reports whether a new StatefulSet may have made claims that are not in sight yet.
func (p *pass) awaitsClaims(r *removal) bool {
	return slices.ContainsFunc(r.set.Spec.VolumeClaimTemplates, func(claim corev1.PersistentVolumeClaim) bool {
		return p.snap.Claims[claim.Name+"-"+r.set.Name+"-0"] == nil
	}) && p.before(r.set.CreationTimestamp.Add(pendingGrace))
}

// retainsData reports whether a leaving host's data volume stays, and with it its Keeper entries.
func (p *pass) retainsData(r *removal) bool {
	name := dataMount(p.inst.Kind, &r.set.Spec.Template.Spec) + "-" + r.set.Name + "-0"
	return p.snap.Claims[name] != nil && !slices.Contains(r.doomed, p.snap.Claims[name])
}
