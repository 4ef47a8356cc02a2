package plan

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/revision"
)

// readRestarts plays the rollout through, as if all turns took equally long.
func (v *preview) readRestarts() {
	pending := slices.DeleteFunc(v.byUrgency(), func(h *host) bool { return !h.due() || v.refuses(h) })
	for len(pending) > 0 {
		v.nextStep()
		v.turns.out = nil
		for _, h := range pending {
			if v.inst.Stopped || !v.queues(h, pending) {
				v.turns.out = append(v.turns.out, h)
				v.add(v.restartOf(h))
			}
		}
		for _, h := range v.turns.out {
			v.turns.proven[h.shape()] = true
		}
		pending = slices.DeleteFunc(pending, func(h *host) bool { return slices.Contains(v.turns.out, h) })
	}
}

// queues reports whether a host waits for the turns of this step. The leader is the only one that
// can wait while none is out, and it does not once it is alone.
func (v *preview) queues(h *host, pending []*host) bool {
	siblingOut := slices.ContainsFunc(v.turns.out, func(other *host) bool { return other.Shard == h.Shard })
	leads := v.inst.Kind == model.Keeper && h.PodName() == v.ensemble.leader && h.record.Turn == nil
	return leads && len(pending) > 1 || siblingOut && !h.health.down ||
		len(v.turns.out) > 0 && (v.awaitsCanary(h) != nil || v.tooManyShards(h) != nil)
}

func (v *preview) restartOf(h *host) Change {
	change := Change{Action: VerbRestart, Host: h.Name}
	var notes []string
	if h.onZero() {
		change.Fields = imageChanges(h.applied, h.wanted)
		differences := v.heldDifferences(h)
		for _, name := range slices.Sorted(maps.Keys(differences)) {
			change.Fields = append(change.Fields, differences[name]...)
		}
		notes = append(notes, "it gets Hearth's pod template and configuration")
	} else if change.Fields = v.restartFields(h); len(change.Fields) == 0 {
		notes = append(notes, v.restartReason(h))
	}
	change.Fields = append(v.requestFields(h), change.Fields...)
	if h.held() {
		change.Note = sentences(notes...)
		return change
	}
	switch old := dataMount(v.inst.Kind, &h.applied.Spec); {
	case v.inst.Stopped:
		notes = append(notes, "only once spec.stop is lifted")
	case h.ephemeral():
		change.Destructive, notes = h.served() && len(h.Shard.Hosts) == 1, append(notes, volatile)
	case old != "" && old != dataMount(v.inst.Kind, &h.goal.Spec):
		change.Destructive, notes = true, append(notes, "it leaves its data volume "+old+" behind", v.doubt(h.Name))
	}
	change.Note = sentences(append(notes, strings.TrimPrefix(v.caveat(h), "; "))...)
	return change
}

// requestFields names the outright requests for a roll that a host has yet to follow.
func (v *preview) requestFields(h *host) []string {
	generation, annotation, _ := strings.Cut(h.applied.Boot.Request, "/")
	wantedGeneration, wantedAnnotation, _ := strings.Cut(h.wanted.Boot.Request, "/")
	var fields []string
	if generation != wantedGeneration {
		fields = append(fields, "spec.restart")
	}
	if annotation != wantedAnnotation {
		fields = append(fields, annotationField(RestartRequest))
	}
	return fields
}

// Restarted reports whether a pod was made after the RestartRequest with that value.
func Restarted(pod *corev1.Pod, value string) bool {
	return strings.HasSuffix(read[revision.Boot](&pod.ObjectMeta, bootKey).Request, "/"+revision.Digest(value))
}
