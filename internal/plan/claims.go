package plan

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
)

// reclaimKey marks a claim whose spec says Delete in so many words.
const reclaimKey = model.Prefix + "reclaim"

func claimAnnotations(claim model.Claim) map[string]string {
	if claim.Reclaim != model.ReclaimDelete {
		return claim.Annotations
	}
	return merged(claim.Annotations, map[string]string{reclaimKey: string(model.ReclaimDelete)})
}

func (p *pass) claim(spec model.Claim) *corev1.PersistentVolumeClaim {
	claim := render.Claim(p.inst, spec)
	claim.Annotations = claimAnnotations(spec)
	recordKeys(&claim.ObjectMeta)
	return claim
}

// createClaims makes the claims that no StatefulSet will.
func (p *pass) createClaims(h *host) []Action {
	var actions []Action
	for _, spec := range h.Claims {
		if spec.ByOperator && p.snap.Claims[spec.Name] == nil && h.next.template == h.wanted {
			actions = append(actions, Create{Object: p.claim(spec)})
		}
	}
	return actions
}

func (p *pass) dryRunClaims(h *host) []Action {
	var actions []Action
	for _, spec := range h.Claims {
		if p.snap.Claims[spec.Name] == nil {
			actions = append(actions, Create{Object: p.claim(spec), DryRun: true})
		}
	}
	return actions
}

// planClaims keeps a host's live claims current. A resize is an optional step of its own, so
// that its rejection holds nothing back.
func (p *pass) planClaims(h *host) {
	for _, spec := range h.Claims {
		live := p.snap.Claims[spec.Name]
		if live == nil || live.DeletionTimestamp != nil {
			continue
		}
		p.out.add(Act, Step{Host: h.Name, Actions: p.Memo.writes([2]any{h.Host, live}, func() []Action { return p.relabelClaim(spec, live) })})
		if live.Status.Phase == corev1.ClaimBound {
			p.resize(h, spec, live)
		}
		switch {
		case p.misclassed(h, spec):
			p.claimAgain(h, spec, live)
		case classDiffers(spec, live):
			p.out.report.warn(fmt.Sprintf("claim %s has storage class %q, which cannot be changed to %q in place; to rebuild the host "+
				"from a replica, run: hearth replace-host %s -n %s", live.Name, *live.Spec.StorageClassName, *spec.Spec.StorageClassName, h.Name, p.inst.Namespace))
		}
	}
}

func (p *pass) relabelClaim(spec model.Claim, live *corev1.PersistentVolumeClaim) []Action {
	next := *live
	next.ObjectMeta = overlay(live.ObjectMeta, p.claim(spec).ObjectMeta)
	delete(next.Annotations, formerMemberKey) // The member was wanted again before it was gone.
	if sameMeta(next.ObjectMeta, live.ObjectMeta) {
		return nil
	}
	return []Action{Patch{Old: live, New: &next}}
}

func classDiffers(spec model.Claim, live *corev1.PersistentVolumeClaim) bool {
	class, wanted := live.Spec.StorageClassName, spec.Spec.StorageClassName
	return class != nil && wanted != nil && *class != *wanted
}

// misclassed reports whether a host's pod waits for a claim that never got a volume, and whose
// class the spec has corrected since. Admission may rewrite classes, so each is tried once.
func (p *pass) misclassed(h *host, spec model.Claim) bool {
	live := p.snap.Claims[spec.Name]
	return live != nil && classDiffers(spec, live) && !p.done(classKey(spec)) &&
		live.Spec.VolumeName == "" && h.health.reason == Unschedulable
}

func classKey(spec model.Claim) string {
	return "class/" + spec.Name + "/" + *spec.Spec.StorageClassName
}

// claimAgain deletes a claim that has no volume, and the pod whose successor makes it anew.
func (p *pass) claimAgain(h *host, spec model.Claim, live *corev1.PersistentVolumeClaim) {
	if h.set == nil || h.differs(h.wanted) || p.templatesOutdated(h) {
		return
	}
	p.out.add(Act, Step{
		Host: h.Name, Done: classKey(spec),
		Actions: []Action{Unchanged{Objects: []client.Object{live}}, Delete{Object: live}, Delete{Object: h.pod}},
		Event: &Event{Reason: "ClaimReplaced", Message: fmt.Sprintf(
			"Claim %s never got a volume, and is made anew with storage class %q", live.Name, *spec.Spec.StorageClassName)},
	})
}

// claimsOutgrown reports whether a host's StatefulSet is to be made anew for its claim templates:
// when the host is settled, or is about to need a new claim.
func (p *pass) claimsOutgrown(h *host) bool {
	// For a moment the host would not count as serving, which would call a sibling's turn off.
	if slices.ContainsFunc(p.shards[h.Shard], (*host).out) {
		return false
	}
	if h.set == nil || h.differs(h.wanted) || h.next.record != h.record || h.next.event != nil || !h.Shard.Cluster.Rollout.Recreate {
		return false
	}
	needed := p.toReplace(h) != nil || slices.ContainsFunc(h.Claims, func(spec model.Claim) bool { return p.misclassed(h, spec) })
	return (needed || p.serving(h)) && p.templatesOutdated(h)
}

// templatesOutdated reports whether a StatefulSet with the wanted pod template would make its next
// claim, or name its next pod, other than the spec says.
func (p *pass) templatesOutdated(h *host) bool {
	return !p.fixedFieldsAgree(h) || slices.ContainsFunc(h.set.Spec.VolumeClaimTemplates, func(live corev1.PersistentVolumeClaim) bool {
		claim := h.Claims[slices.IndexFunc(h.Claims, func(claim model.Claim) bool { return claim.Volume == live.Name })]
		return !covers(&claim.Spec, &live.Spec) || !equality.Semantic.DeepEqual(claim.Spec.StorageClassName, live.Spec.StorageClassName)
	})
}

// resize treats the spec's size as a minimum, since a volume cannot shrink and may grow by other means.
func (p *pass) resize(h *host, spec model.Claim, live *corev1.PersistentVolumeClaim) {
	wanted, requested := spec.Spec.Resources.Requests.Storage(), live.Spec.Resources.Requests.Storage()
	next, changed := *live, false
	switch wanted.Cmp(*requested) {
	case 1:
		next.Spec.Resources.Requests = maps.Clone(live.Spec.Resources.Requests)
		next.Spec.Resources.Requests[corev1.ResourceStorage], changed = *wanted, true
	case -1:
		p.out.report.warn(fmt.Sprintf("claim %s stays at %s, which is more than the %s that the spec asks for", live.Name, requested, wanted))
	}
	if class := spec.Spec.VolumeAttributesClassName; class != nil && *class != "" && !covers(class, live.Spec.VolumeAttributesClassName) {
		next.Spec.VolumeAttributesClassName, changed = class, true
	}
	if changed {
		p.out.add(Act, Step{
			Host: h.Name, Actions: []Action{Patch{Old: live, New: &next}}, Optional: true,
			Event: &Event{Reason: string(Resizing), Message: fmt.Sprintf("Changing claim %s in place, to at least %s", live.Name, wanted)},
		})
	}
	if capacity := live.Status.Capacity.Storage(); !capacity.IsZero() && capacity.Cmp(*wanted) < 0 && h.pod != nil {
		p.out.wait(Resizing, h.Name, "claim %s has %s of %s; if this lasts, see the claim's events", live.Name, capacity, wanted)
	}
}
