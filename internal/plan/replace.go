package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/hearth-operator/hearth/internal/model"
)

// kubeletGrace is how long after its deadline a living kubelet has surely removed a pod.
const kubeletGrace = 10 * time.Second

// DataClaim returns the name of the claim on which a pod's server keeps its data; empty for none.
func DataClaim(kind model.Kind, pod *corev1.Pod) string {
	if volume := dataVolumeOf(kind, &pod.Spec); volume != nil && volume.PersistentVolumeClaim != nil {
		return volume.PersistentVolumeClaim.ClaimName
	}
	return ""
}

// toReplace returns a host's data claim while its owner asks for a new one. The request names the
// claim's UID, so it acts once.
func (p *pass) toReplace(h *host) *corev1.PersistentVolumeClaim {
	name, uid, _ := strings.Cut(p.snap.Annotations[ReplaceHost], "=")
	if name != h.Name || h.pod == nil {
		return nil
	}
	if claim := p.snap.Claims[DataClaim(p.inst.Kind, h.pod)]; claim != nil && string(claim.UID) == uid {
		return claim
	}
	return nil
}

// replace deletes a host's volumes and pod at its owner's request, so that it is rebuilt from a peer.
func (p *pass) replace(h *host) bool {
	claim := p.toReplace(h)
	switch {
	case claim == nil:
		return false
	case p.claimsOutgrown(h):
		return true // Or the new claims would be made like the old.
	}
	peers := slices.DeleteFunc(p.siblings(h), func(other *host) bool { return !p.serving(other) })
	if wait := p.holdReplacement(h, peers); wait != nil {
		if claim.DeletionTimestamp != nil {
			// It is too late to refuse, but while the pod lives so does the volume.
			wait = waitf(Restarting, "its volumes are being replaced, once a replica is seen to be healthy")
		}
		wait.Host = h.Name
		p.out.Waits = append(p.out.Waits, *wait)
		return p.passes(h, wait) || claim.DeletionTimestamp != nil
	}
	h.next.record.Volume, h.next.record.Schema = wipedVolume, nil
	if claim.DeletionTimestamp == nil && h.server.Answers && !p.drainedForReplacement(h) {
		return true
	}
	h.next.last = []Action{p.unchanged(h)}
	if claim.DeletionTimestamp == nil {
		if p.inst.Kind == model.ClickHouse && h.server.Answers && !p.consents(h.Name) {
			h.next.last = append(h.next.last, HandOver{From: h.PodName(), To: []string{peers[0].PodName()}})
		}
		if h.server.Role == roleLeader {
			h.next.last = append(h.next.last, Yield{Pod: h.PodName()})
		}
		// The data claim goes last, since the request ends with it.
		for _, other := range h.Claims {
			if live := p.snap.Claims[other.Name]; live != nil && live != claim && live.DeletionTimestamp == nil {
				h.next.last = append(h.next.last, Delete{Object: live})
			}
		}
		h.next.last = append(h.next.last, Delete{Object: claim})
		h.next.event = &Event{Reason: eventReplacing, Message: "Replacing the volumes of " + h.Name + ", as asked"}
	}
	p.vacate(h, claim)
	p.out.wait(Restarting, h.Name, "its volumes are being replaced")
	return true
}

// drainedForReplacement takes a host out of service as a restart would, so that no query fails.
func (p *pass) drainedForReplacement(h *host) bool {
	if h.record.Turn != nil {
		return p.drained(h)
	}
	h.next.record.Turn = &turn{Since: p.snap.Now, Reason: "its volumes were replaced", Left: p.inst.Kind == model.ClickHouse, Pod: string(h.pod.UID)}
	p.turns.out = append(p.turns.out, h)
	p.out.wait(Draining, h.Name, "it leaves service before its volumes are replaced")
	return false
}

// vacate removes the pod that keeps a deleted claim from going. On a dead node nobody confirms
// that it has ended. Its successor shares no volume with it, so it may go unconfirmed.
func (p *pass) vacate(h *host, claim *corev1.PersistentVolumeClaim) {
	switch {
	case h.pod.DeletionTimestamp == nil && (claim.DeletionTimestamp == nil || h.pod.Spec.NodeName != ""):
		h.next.last = append(h.next.last, Delete{Object: h.pod})
	case h.pod.DeletionTimestamp == nil || claim.DeletionTimestamp == nil || h.server.Answers:
	case ptr.Deref(h.pod.DeletionGracePeriodSeconds, 0) > 0 && !p.before(h.pod.DeletionTimestamp.Add(kubeletGrace)):
		h.next.last = append(h.next.last, Delete{Object: h.pod, Force: true})
		h.next.event = &Event{Reason: "PodForced", Warning: true, Message: fmt.Sprintf(
			"Deleted pod %s by force, since node %s does not confirm its end", h.PodName(), h.pod.Spec.NodeName)}
	}
}

func (p *pass) holdReplacement(h *host, peers []*host) *Wait {
	if len(peers) == 0 {
		// A refusal ends the owner's command, so it must not rest on a state that is about to pass.
		for _, other := range p.siblings(h) {
			if other.health.reason == Probing {
				return waitf(Probing, "%s is asked first", other.Name)
			}
			if p.inst.Kind == model.Keeper && other.admitted() && serverRuns(other.pod) {
				return waitf(Quorum, "it is replaced once the other members have a leader")
			}
		}
		return waitf(ChangeRefused, "it cannot be replaced, since no healthy replica could refill it; remove the annotation %s", ReplaceHost)
	}
	if wait := p.unseen(peers); wait != nil {
		return wait
	}
	if p.inst.Kind == model.Keeper {
		return p.breaksQuorum(h)
	}
	// On a lost node only the pod's condition changes; its containers seem ready for ever.
	lost := !h.server.At.IsZero() && !h.server.Answers && podCondition(h.pod, corev1.PodReady).Status != corev1.ConditionTrue
	if h.health.down || lost || p.consents(h.Name) {
		return nil
	}
	wait := p.loss(h.PodName(), h.server, peers)
	if wait != nil && wait.Reason == DataLossRefused {
		wait.Message = fmt.Sprintf("it was not replaced, since %s. To replace it anyway, %s", wait.Message, p.howToConsent([]string{h.Name}))
	}
	return wait
}
