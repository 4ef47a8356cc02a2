package plan

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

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

// planClaims keeps a host's live claims current. Each change is a step of its own, so that a
// rejected resize holds back neither the labels nor the host.
func (p *pass) planClaims(h *host) {
	for _, spec := range h.Claims {
		live := p.snap.Claims[spec.Name]
		if live == nil || live.DeletionTimestamp != nil {
			continue
		}
		next := *live
		if next.ObjectMeta = overlay(live.ObjectMeta, p.claim(spec).ObjectMeta); !sameMeta(next.ObjectMeta, live.ObjectMeta) {
			p.out.add(Act, Step{Host: h.Name, Actions: []Action{Patch{Old: live, New: &next}}})
		}
		if live.Status.Phase == corev1.ClaimBound {
			p.resize(h, spec, live)
		}
		if class, wanted := live.Spec.StorageClassName, spec.Spec.StorageClassName; wanted != nil && class != nil && *class != *wanted {
			p.out.report.warn(fmt.Sprintf("claim %s has storage class %q, which cannot be changed to %q in place; "+
				"to rebuild the host from a replica, run: hearth replace-host %s", live.Name, *class, *wanted, h.Name))
		}
	}
}

// resize treats the spec's size as a minimum, since a volume cannot shrink and may grow by other means.
func (p *pass) resize(h *host, spec model.Claim, live *corev1.PersistentVolumeClaim) {
	wanted, requested := spec.Spec.Resources.Requests.Storage(), live.Spec.Resources.Requests.Storage()
	next, changed := live.DeepCopy(), false
	switch wanted.Cmp(*requested) {
	case 1:
		next.Spec.Resources.Requests[corev1.ResourceStorage], changed = *wanted, true
	case -1:
		p.out.report.warn(fmt.Sprintf("claim %s stays at %s, which is more than the %s that the spec asks for", live.Name, requested, wanted))
	}
	if class := spec.Spec.VolumeAttributesClassName; class != nil && *class != "" && !covers(class, live.Spec.VolumeAttributesClassName) {
		next.Spec.VolumeAttributesClassName, changed = class, true
	}
	if changed {
		p.out.add(Act, Step{
			Host: h.Name, Actions: []Action{Patch{Old: live, New: next}},
			Event: &Event{Reason: string(Resizing), Message: fmt.Sprintf("Changing claim %s in place, to at least %s", live.Name, wanted)},
		})
	}
	if capacity := live.Status.Capacity.Storage(); !capacity.IsZero() && capacity.Cmp(*wanted) < 0 && h.pod != nil {
		p.out.wait(Resizing, h.Name, "claim %s has %s of %s; if this lasts, see the claim's events", live.Name, capacity, wanted)
	}
}
