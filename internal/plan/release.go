package plan

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/revision"
)

// release decides whether the owner asked for the restart that a host needs. A change of the
// wanted pod is the owner's if the owner's inputs changed in the same pass. Otherwise it came from
// the operator's configuration, its version or a foreign template, and is held.
func (p *pass) release(h *host, last chiv1.HostStatus, running revision.Boot) {
	if !h.differs(h.wanted) {
		// A pod that is not in sight may yet turn out to be made from an older template.
		h.asked = h.pod == nil && last.Released && last.Wanted == h.wanted.Digest
		return
	}
	progress := p.snap.Status.Progress
	known := progress.Inputs != ""
	edited := known && progress.Inputs != p.inst.Inputs && last.Wanted != h.wanted.Digest
	if last.Name == "" && meta.IsStatusConditionTrue(p.snap.Status.Conditions, chiv1.ConditionRestartPending) {
		edited = false // A leaving host that is taken back waits with the others.
	}
	newTask := known && progress.TaskID != p.inst.TaskID && p.inst.TaskID != "" && !strings.HasPrefix(p.inst.TaskID, "auto-")
	if (edited || newTask) && !last.Released {
		p.out.WriteAhead = true
	}
	requested := h.wanted.Boot.Request != running.Request || h.restartAsked()
	takenBack := last.Name == "" && slices.Contains(progress.Done, releaseKey(h.Name))
	h.asked = last.Released || takenBack || edited || newTask || requested || p.inst.RollHeld || h.record.RolledBack != ""
	// Nothing is lost by replacing a host that never served.
	h.released = h.asked || h.set != nil && !h.served()
}

// keepReleases remembers that the owner asked for a restart of hosts that status no longer lists,
// because they are leaving. The spec may yet take them back.
func (p *pass) keepReleases(states map[string]chiv1.HostStatus) {
	asked := slices.ContainsFunc(p.hosts, func(h *host) bool { return h.asked })
	for _, set := range p.leaving {
		if key := releaseKey(set.Name); !p.done(key) && (asked || states[set.Name].Released) {
			p.out.report.markDone(key)
		}
	}
}

func releaseKey(host string) string {
	return "released/" + host
}

// restartRequest identifies the rolls that the owner asks for outright, as GENERATION/ANNOTATION.
func (p *pass) restartRequest() string {
	var generation, annotation string
	if p.inst.Restart {
		generation = fmt.Sprint(p.inst.Generation)
	}
	if value := p.snap.Annotations[RestartRequest]; value != "" {
		annotation = revision.Digest(value)
	}
	if generation == "" && annotation == "" {
		return ""
	}
	return generation + "/" + annotation
}

// mergeRequests keeps each part of the last request that the new one lacks, so that withdrawing a
// request is not itself a reason to restart.
func mergeRequests(last, request string) string {
	lastGeneration, lastAnnotation, _ := strings.Cut(last, "/")
	generation, annotation, _ := strings.Cut(request, "/")
	if generation == "" {
		generation = lastGeneration
	}
	if annotation == "" {
		annotation = lastAnnotation
	}
	return generation + "/" + annotation
}

// attempt identifies the change that a host is to take, until any input changes.
func (p *pass) attempt(h *host) string {
	return revision.Digest(h.wanted.Digest, p.inst.Inputs)
}
