package plan

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
)

// formerMemberKey marks a claim that was kept when its Keeper member left the ensemble.
const formerMemberKey = model.Prefix + "former-member"

// markFormerMember marks the claim with a leaving member's log, if that is kept.
func markFormerMember(r *removal) []Action {
	name := dataMount(model.Keeper, &r.set.Spec.Template.Spec) + "-" + r.set.Name + "-0"
	for _, live := range r.kept {
		if live.Name == name {
			return markFormer(live)
		}
	}
	return nil
}

func markFormer(live *corev1.PersistentVolumeClaim) []Action {
	if live.Annotations[formerMemberKey] != "" {
		return nil
	}
	next := *live
	next.Annotations = merged(live.Annotations, map[string]string{formerMemberKey: "true"})
	return []Action{Patch{Old: live, New: &next}}
}

// formerVolume keeps a new member from starting on the log of one that left. The membership stored
// there beats the file, so two such members could elect a leader of their own. The claim was to be
// kept, so only its owner deletes it.
func (p *pass) formerVolume(h *host) *Wait {
	for _, claim := range h.Claims {
		if live := p.snap.Claims[claim.Name]; h.set == nil && live != nil && live.Annotations[formerMemberKey] != "" {
			return &Wait{Reason: ChangeRefused, Host: h.Name, Message: "its claim was kept when the member left the ensemble, and holds an " +
				"outdated log; it joins once that is gone: kubectl delete -n " + p.inst.Namespace + " pvc " + live.Name}
		}
	}
	return nil
}
