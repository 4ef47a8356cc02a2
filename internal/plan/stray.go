package plan

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
)

// adoptsStrays stops the pass to give a StatefulSet back to each pod whose host left the spec while
// it had none, as it does for a moment when it is made anew. Only a StatefulSet is ever removed, and
// the pod would go on serving with its rows unasked for.
func (p *pass) adoptsStrays() bool {
	var strays []string
	for name, pod := range p.snap.Pods {
		if pod.Annotations[digestKey] != "" && len(pod.OwnerReferences) == 0 && pod.DeletionTimestamp == nil &&
			p.snap.StatefulSets[strings.TrimSuffix(name, "-0")] == nil &&
			!slices.ContainsFunc(p.inst.Hosts, func(h *model.Host) bool { return h.PodName() == name }) {
			strays = append(strays, name)
		}
	}
	slices.Sort(strays)
	for _, name := range strays {
		pod, host := p.snap.Pods[name], strings.TrimSuffix(name, "-0")
		selector := maps.Clone(p.inst.Hosts[0].Selector)
		for key := range selector {
			selector[key] = pod.Labels[key]
		}
		// It counts as having served, on a volume that is no longer known.
		notes := map[string]string{recordKey: encode(record{Volume: wipedVolume})}
		if p.inst.Kind == model.Keeper {
			notes[serverIDKey] = selector[p.inst.Kind.Label("replica")]
		}
		set := render.StatefulSet(p.inst,
			&model.Host{Name: host, Scope: model.Scope{Selector: selector, Labels: selector, Annotations: notes}, Service: &model.Service{Name: pod.Spec.Subdomain}},
			corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations}, Spec: pod.Spec})
		p.out.add(Act, Step{Host: host, Actions: []Action{Create{Object: set}}})
		p.out.wait(Removing, host, "it is being removed")
	}
	return len(strays) > 0
}

// planStrayClaims looks after the claims of hosts that left the spec while they had neither a
// StatefulSet nor a pod. Nobody can say what those hold, so they stay, and status says so.
func (p *pass) planStrayClaims() {
	taken := make(map[place]bool, len(p.hosts))
	for _, h := range p.hosts {
		taken[placeOf(p.inst.Kind, h.Selector)] = true
	}
	for _, set := range p.leaving {
		taken[placeOf(p.inst.Kind, set.Spec.Selector.MatchLabels)] = true
	}
	var strays []string
	for name, claim := range p.snap.Claims {
		retained := claim.Labels[p.inst.Kind.Label("reclaimPolicy")] == string(model.ReclaimRetain)
		if !taken[placeOf(p.inst.Kind, claim.Labels)] && !retained && claim.DeletionTimestamp == nil {
			strays = append(strays, name)
		}
	}
	slices.Sort(strays)
	for _, name := range strays {
		claim := p.snap.Claims[name]
		p.out.report.warn(fmt.Sprintf("claim %s belongs to no host, and is kept; delete it if its data is not needed", name))
		id, err := strconv.Atoi(claim.Labels[p.inst.Kind.Label("replica")])
		if e := &p.ensemble; err == nil && e.committed != nil && !slices.Contains(e.committed, id) && !e.lists(id) {
			p.out.do(Act, markFormer(claim)...)
		}
	}
}
