package plan

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
)

// planHostWrites turns what was decided for each host into one step. The StatefulSet, which holds
// the record, is written before the pod's label, which follows from it.
func (p *pass) planHostWrites() {
	for _, h := range p.hosts {
		if h.next.template == nil {
			continue
		}
		p.planService(h.Service, h.Name)
		actions := slices.Concat(h.next.first, p.createClaims(h))
		switch {
		case h.next.recreate:
			actions = h.next.first
		case p.claimsOutgrown(h):
			actions = append(p.dryRun(h), Delete{Object: h.set, Orphan: true})
			p.out.wait(Resizing, h.Name, "its StatefulSet is made anew with the new claim templates; the pod keeps running")
		default:
			actions = slices.Concat(actions, p.writeHost(h), h.next.last)
		}
		p.out.add(Act, Step{Host: h.Name, Actions: actions, Event: h.next.event})
		p.planClaims(h)
	}
	if p.config.forgetAddresses {
		var pods []string
		for _, h := range p.hosts {
			if h.server.Answers {
				pods = append(pods, h.PodName())
			}
		}
		p.out.add(Prepare, Step{Actions: []Action{ForgetAddresses{Pods: pods}}, Optional: true})
	}
}

// writeHost returns the writes to a host's StatefulSet and pod.
func (p *pass) writeHost(h *host) []Action {
	key := struct {
		spec                          *model.Host
		set                           *appsv1.StatefulSet
		pod                           *corev1.Pod
		template                      *template
		record                        record
		running, admits, takesClients bool
		nudge                         string
	}{h.Host, h.set, h.pod, h.next.template, h.next.record, h.next.running, h.admits(h.next.record), p.takesClients(h), h.next.nudge}
	return p.Memo.writes(key, func() []Action { return append(p.writeSet(h, p.statefulSet(h, h.next)), p.patchPod(h)...) })
}

// statefulSet renders a host's StatefulSet with the template and the record of a change.
func (p *pass) statefulSet(h *host, next change) *appsv1.StatefulSet {
	pod := corev1.PodTemplateSpec{Spec: next.template.Spec}
	pod.Name = h.Pod.Template
	if pod.Name == "" {
		pod.Name = h.Name
	}
	pod.Labels = merged(h.Labels, h.Pod.Labels)
	pod.Annotations = merged(h.Annotations, next.template.Annotations)
	recordKeys(&pod.ObjectMeta)
	pod.Annotations[digestKey] = next.template.Digest
	pod.Annotations[bootKey] = encode(next.template.Boot)
	// Once admitted, a restarted pod serves even while the operator is down.
	pod.Labels[p.inst.Kind.Label("ready")] = yesNo(h.admits(next.record) || p.inst.Kind == model.Keeper)

	set := render.StatefulSet(p.inst, h.Host, pod)
	set.Spec.Replicas = replicas(next.running)
	set.Annotations = merged(set.Annotations, map[string]string{
		recordKey: encode(next.record), templateKey: encode(next.template),
	})
	if p.inst.Kind == model.Keeper {
		set.Annotations[serverIDKey] = strconv.Itoa(h.ReplicaIndex)
	}
	recordKeys(&set.ObjectMeta)
	return set
}

// writeSet returns the write that makes a host's StatefulSet as wanted. What others have added to
// the pod's spec stays until Hearth has a new one to write.
func (p *pass) writeSet(h *host, wanted *appsv1.StatefulSet) []Action {
	live := h.set
	if live == nil {
		return []Action{Create{Object: wanted}}
	}
	next := *live
	next.ObjectMeta = overlay(live.ObjectMeta, wanted.ObjectMeta)
	next.Spec.Template.ObjectMeta = overlay(live.Spec.Template.ObjectMeta, wanted.Spec.Template.ObjectMeta)
	next.Spec.Replicas, next.Spec.UpdateStrategy = wanted.Spec.Replicas, wanted.Spec.UpdateStrategy
	next.Spec.RevisionHistoryLimit = wanted.Spec.RevisionHistoryLimit
	if policy := live.Spec.PersistentVolumeClaimRetentionPolicy; policy != nil && (policy.WhenDeleted != retainClaims || policy.WhenScaled != retainClaims) {
		next.Spec.PersistentVolumeClaimRetentionPolicy = nil // Or a stop would delete the volumes.
	}
	switching := live.Spec.Template.Annotations[digestKey] != h.next.template.Digest
	edited := !switching && !covers(&wanted.Spec.Template.Spec, &live.Spec.Template.Spec)
	if switching || edited {
		next.Spec.Template.Spec = wanted.Spec.Template.Spec
	} else if sameMeta(next.ObjectMeta, live.ObjectMeta) && sameMeta(next.Spec.Template.ObjectMeta, live.Spec.Template.ObjectMeta) &&
		ptr.Equal(next.Spec.Replicas, live.Spec.Replicas) && next.Spec.UpdateStrategy.Type == live.Spec.UpdateStrategy.Type &&
		ptr.Equal(next.Spec.RevisionHistoryLimit, live.Spec.RevisionHistoryLimit) &&
		next.Spec.PersistentVolumeClaimRetentionPolicy == live.Spec.PersistentVolumeClaimRetentionPolicy {
		return nil
	}
	return []Action{Patch{Old: live, New: &next}}
}

const retainClaims = appsv1.RetainPersistentVolumeClaimRetentionPolicyType

// patchPod keeps the live pod's labels and annotations current, which needs no restart.
func (p *pass) patchPod(h *host) []Action {
	if h.pod == nil || h.pod.DeletionTimestamp != nil {
		return nil
	}
	wanted := metav1.ObjectMeta{Labels: merged(h.Labels, h.Pod.Labels), Annotations: merged(h.Annotations)}
	// Those of the pod template change with the pod.
	for key := range h.next.template.Annotations {
		if value, set := h.pod.Annotations[key]; set {
			wanted.Annotations[key] = value
		}
	}
	recordKeys(&wanted)
	wanted.Labels[p.inst.Kind.Label("ready")] = yesNo(p.takesClients(h))
	if h.next.nudge != "" {
		wanted.Annotations[nudgeKey] = h.next.nudge
	}
	next := *h.pod
	next.ObjectMeta = overlay(h.pod.ObjectMeta, wanted)
	if sameMeta(next.ObjectMeta, h.pod.ObjectMeta) {
		return nil
	}
	return []Action{Patch{Old: h.pod, New: &next}}
}

// takesClients reports whether the client Services should select a host's pod.
func (p *pass) takesClients(h *host) bool {
	if p.inst.Kind == model.Keeper {
		return true
	}
	turn := h.next.record.Turn
	if !h.admits(h.next.record) || turn != nil && turn.Left {
		return false
	}
	return h.health.reason != ReadOnly || !slices.ContainsFunc(p.siblings(h), p.serving)
}

// fixedFieldsAgree reports whether the live StatefulSet can take the host's goal by an update.
func (p *pass) fixedFieldsAgree(h *host) bool {
	if h.goal != h.wanted {
		return true
	}
	var wanted, live []string
	for _, claim := range h.Claims {
		if !claim.ByOperator {
			wanted = append(wanted, claim.Volume)
		}
	}
	for _, claim := range h.set.Spec.VolumeClaimTemplates {
		live = append(live, claim.Name)
	}
	return slices.Equal(wanted, live) && h.set.Spec.ServiceName == h.Service.Name
}

func replicas(running bool) *int32 {
	if running {
		return ptr.To[int32](1)
	}
	return ptr.To[int32](0)
}

func yesNo(value bool) string {
	if value {
		return "yes"
	}
	return "no"
}
