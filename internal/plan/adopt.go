package plan

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/revision"
)

const (
	// adoptedDigest names the template that a StatefulSet had when Hearth took it over.
	adoptedDigest = "adopted"
	// versionLabel ends the label that Altinity's operator puts on all that it writes. Hearth removes
	// it, so finding it again means that the other operator has been at work.
	versionLabel = ".altinity.com/object-version"
	// truce is how long Altinity's operator must have been silent to count as stopped.
	truce = time.Minute
)

func stamped(object metav1.Object) bool {
	for key := range object.GetLabels() {
		if strings.HasSuffix(key, versionLabel) {
			return true
		}
	}
	return false
}

// foreign reports whether a StatefulSet was last written by Altinity's operator.
func foreign(set *appsv1.StatefulSet) bool {
	return set != nil && (stamped(set) || set.Annotations[recordKey] == "" && set.Spec.Template.Annotations[digestKey] == "")
}

// adoptedBoot counts a restart that is still in the spec as done.
func (p *pass) adoptedBoot() revision.Boot {
	return revision.Boot{Group: revision.Zero, Own: revision.Zero, Request: p.restartRequest()}
}

// adopt takes a host as it is: its template is the live one, and it has served on its volume.
func (p *pass) adopt(h *host) {
	annotations := merged(h.set.Spec.Template.Annotations)
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		_, propagated := h.Annotations[key]
		return propagated || strings.HasPrefix(key, "kubectl.kubernetes.io/") || strings.HasPrefix(key, model.Prefix)
	})
	h.applied = &template{Digest: adoptedDigest, Boot: p.adoptedBoot(), Annotations: annotations, Spec: h.set.Spec.Template.Spec}
	h.record = record{Volume: h.volume}
	ready := p.inst.Kind.Label("ready")
	switch claim := p.snap.Claims[dataMount(p.inst.Kind, &h.applied.Spec)+"-"+h.PodName()]; {
	case h.volume == "" && claim != nil:
		h.record.Volume = string(claim.UID)
	case h.volume == "":
		h.record.Volume = ephemeral + adoptedDigest
	case h.pod.Labels[ready] == "no" && slices.ContainsFunc(h.Shard.Hosts, func(other *model.Host) bool {
		return p.snap.Pods[other.PodName()] != nil && p.snap.Pods[other.PodName()].Labels[ready] == "yes"
	}):
		// It was left out of service, perhaps still without its tables, so it is checked like a new one.
		h.record.Volume = ephemeral + adoptedDigest
	}
}

func (h *host) onZero() bool {
	return h.applied != nil && h.applied.Boot.Group == revision.Zero
}

// refuseAdoption stops the pass where Altinity's objects are not those that the spec describes. A
// wrong name would mean a new, empty volume beside the real one.
func (p *pass) refuseAdoption() {
	const advice = "Nothing was changed. Give Hearth the templates and the operator configuration that it was built with; hearth plan shows the differences"
	for _, set := range p.leaving {
		switch {
		case !foreign(set):
		case p.inst.Kind == model.Keeper && set.Name == p.inst.Name:
			p.out.wait(CannotAdopt, set.Name, "this Keeper has the layout of Altinity's operator 0.23, with all members in one StatefulSet. "+
				"Nothing was changed. Move its volumes to the current layout first, as docs/migration.md describes")
		default:
			p.out.wait(CannotAdopt, set.Name, "this StatefulSet is not among the hosts of the spec, the first of which is %s. %s", p.hosts[0].Name, advice)
		}
	}
	for _, h := range p.hosts {
		if !foreign(h.set) {
			continue
		}
		var wanted []string
		for _, claim := range h.Claims {
			wanted = append(wanted, claim.Name)
			live := p.snap.Claims[claim.Name]
			if live != nil && live.Labels[p.inst.Kind.Label("reclaimPolicy")] == string(model.ReclaimRetain) && claim.Reclaim != model.ReclaimRetain {
				p.out.wait(CannotAdopt, h.Name, "claim %s is marked Retain, but the spec would have it deleted. %s", claim.Name, advice)
			}
		}
		slices.Sort(wanted)
		if live := ownClaims(h.set); !slices.Equal(live, wanted) {
			p.out.wait(CannotAdopt, h.Name, "its claims are %v, but the spec describes %v. %s", live, wanted, advice)
		} else if h.set.Spec.ServiceName != h.Service.Name {
			p.out.wait(CannotAdopt, h.Name, "its Service is %s, but the spec describes %s. %s", h.set.Spec.ServiceName, h.Service.Name, advice)
		}
	}
}

// ownClaims returns the sorted names of the claims that either provisioner made for a StatefulSet.
func ownClaims(set *appsv1.StatefulSet) []string {
	var names []string
	for _, claim := range set.Spec.VolumeClaimTemplates {
		names = append(names, claim.Name+"-"+set.Name+"-0")
	}
	for _, volume := range set.Spec.Template.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil && claim.ClaimName == volume.Name+"-"+set.Name+"-0" {
			names = append(names, claim.ClaimName)
		}
	}
	slices.Sort(names)
	return names
}

// yieldsToRival stops the pass while Altinity's operator is at work on the installation. Status
// remembers its latest writes, and when they were first seen.
func (p *pass) yieldsToRival() bool {
	const taken, contested = "taken-over", "contested/"
	status := p.snap.Status
	var writes []string
	for _, child := range owned(p.snap.Objects) {
		if set, isSet := child.(*appsv1.StatefulSet); stamped(child) && isSet {
			writes = append(writes, fmt.Sprint(set.Name, set.Generation))
		} else if stamped(child) {
			writes = append(writes, child.GetName()+child.GetResourceVersion())
		}
	}
	// It replaces the whole status, and Hearth never leaves an address there without its name.
	reported := status.Operator == "" && status.CHOpIP != ""
	known := slices.ContainsFunc(p.hosts, func(h *host) bool { return h.set != nil && h.set.Annotations[recordKey] != "" })
	prefix, since := contested+revision.Digest(writes...)+"/", p.snap.Now
	at := slices.IndexFunc(status.Progress.Done, func(key string) bool { return strings.HasPrefix(key, contested) })
	switch {
	case at >= 0:
		if seconds, err := strconv.ParseInt(strings.TrimPrefix(status.Progress.Done[at], prefix), 10, 64); err == nil {
			since = time.Unix(seconds, 0)
		}
		if !p.before(since.Add(truce)) {
			return false
		}
	case reported && (known || status.Status == chiv1.StatusInProgress), len(writes) > 0 && slices.Contains(status.Progress.Done, taken):
		p.before(since.Add(truce))
	default:
		if len(writes) == 0 && known {
			p.out.report.markDone(taken)
		}
		return false
	}
	p.out.report.last.Progress.Done = slices.DeleteFunc(slices.Clone(status.Progress.Done), func(key string) bool { return strings.HasPrefix(key, contested) })
	p.out.report.markDone(fmt.Sprint(prefix, since.Unix()))
	p.out.wait(OtherOperator, "", "Altinity's operator is writing to this installation or its objects, so Hearth changes nothing. "+
		"Scale that operator to zero; Hearth goes on once it has been silent for %s", truce)
	return true
}

// adopted reports whether Hearth was the last operator to write a Service.
func adopted(live *corev1.Service) bool {
	return live.Annotations[appliedKey] != "" && !stamped(live)
}

// adoptService returns what must precede the first apply to a Service of Altinity's. It reports
// true if the Service is to stay as it is, because it differs from the spec by no edit of the owner's.
func (p *pass) adoptService(wanted, live *corev1.Service) (actions []Action, held bool) {
	if live == nil || adopted(live) {
		return nil, false
	}
	digest := revision.DigestJSON(wanted.Spec)
	agrees := covers(&wanted.Spec, &live.Spec) && len(wanted.Spec.Ports) == len(live.Spec.Ports) &&
		maps.Equal(wanted.Spec.Selector, live.Spec.Selector) && headless(wanted) == headless(live)
	noted := live.Annotations[heldKey]
	held = !agrees && (noted == "" || noted == digest) && slices.ContainsFunc(p.hosts, func(h *host) bool { return h.onZero() && h.held() })
	next := *live
	next.ObjectMeta = overlay(live.ObjectMeta, metav1.ObjectMeta{})
	if held {
		next.Annotations[heldKey] = digest
		p.out.report.warn(fmt.Sprintf("Service %s is not as the spec describes, and stays so until the first restart or change of taskID", live.Name))
	} else {
		delete(next.Annotations, heldKey)
		actions = []Action{TakeOver{Object: live}}
	}
	if !sameMeta(next.ObjectMeta, live.ObjectMeta) {
		actions = slices.Insert(actions, 0, Action(Patch{Old: live, New: &next}))
	}
	return actions, held
}
