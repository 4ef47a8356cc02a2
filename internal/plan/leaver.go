package plan

import (
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// fileDelay is how long a kubelet may take to show a member a new file, if it misses every nudge.
const fileDelay = 90 * time.Second

// nextLeaver returns the place in the file of the member to remove next; -1 for none. One that is
// down goes first, since the quorum of a smaller ensemble could depend on it.
func (p *pass) nextLeaver() int {
	next := -1
	for i, m := range slices.Backward(p.ensemble.file) {
		switch {
		case m.ID < len(p.hosts):
		case !p.snap.Servers[p.memberPod(m)].Synced:
			return i
		case next < 0:
			next = i
		}
	}
	return next
}

// removeMember deletes a Keeper member once the ensemble has committed to doing without it. Until
// then it stops and starts with the others, who may need its vote.
func (p *pass) removeMember(r *removal) {
	if p.Waived == Membership || p.hasLeft(r) {
		var guard []Action
		if r.pod != nil && !serverRuns(r.pod) {
			guard = []Action{Unchanged{Objects: []client.Object{r.pod}}}
		}
		p.deleteHost(r, guard...)
		return
	}
	p.nudgeLeavingLeader(r.pod)
	if next := *r.set; !ptr.Equal(next.Spec.Replicas, replicas(!p.inst.Stopped)) {
		next.Spec.Replicas = replicas(!p.inst.Stopped)
		p.out.add(Act, Step{Host: r.set.Name, Actions: []Action{Patch{Old: r.set, New: &next}}})
	}
	if p.ensemble.committed == nil && !p.inst.Stopped && (r.pod == nil || !snapshot.ServerStatus(r.pod).Ready && !r.server.Answers) {
		p.out.wait(NoQuorum, r.set.Name, "the quorum may need this member, which the spec no longer has; "+
			"if it cannot start, put it back until it serves")
	}
}

// hasLeft reports whether a member is out of the ensemble for good. Only a leader that was asked
// after the file's last edit can tell, and one that has yet to see that edit may still take in a
// member that was joining.
func (p *pass) hasLeft(r *removal) bool {
	e, file := &p.ensemble, p.stored(p.config.topology[0])
	id, known := serverID(r.set)
	if !known || e.committed == nil || slices.Contains(e.committed, id) || e.lists(id) || p.storedLists(id) {
		return false
	}
	settled := file.editedAt()
	if delayed := file.noteTime(withdrawnKey).Add(fileDelay); serverRuns(r.pod) && delayed.After(settled) {
		settled = delayed
	}
	if p.before(settled) {
		return false
	}
	p.out.ask(e.leader, snapshot.Ask{})
	asked := p.snap.Servers[e.leader].At
	return asked.After(settled) && p.snap.Now.Sub(asked) <= sampleLife
}

// raftNotes returns what is noted on a Keeper's Raft file when it is given that content.
func (p *pass) raftNotes(files model.Files) map[string]string {
	if p.inst.Kind != model.Keeper {
		return nil
	}
	stored, now := p.stored(p.config.topology[0]), p.snap.Now.Format(time.RFC3339Nano)
	notes := map[string]string{editedKey: stored.note(editedKey), withdrawnKey: stored.note(withdrawnKey)}
	if len(p.snap.StatefulSets) > 0 && !maps.Equal(stored.files, files) {
		notes[editedKey] = now
	}
	if p.ensemble.withdrawn {
		notes[withdrawnKey] = now
	}
	return notes
}

// relistDropped puts back the members that were dropped from the file and are down while there is
// no leader. Their removal may not be committed, and Keeper does not start on a file without its id.
func (p *pass) relistDropped() {
	e := &p.ensemble
	for _, h := range p.hosts {
		// A founder votes from the start, and may have been dropped before it was ever admitted.
		voted := h.served() && p.hasData(h) || !h.served() && h.record.Founder
		if voted && !e.lists(h.ReplicaIndex) && !serverRuns(h.pod) {
			e.file = append(e.file, member(h))
		}
	}
	for _, r := range p.removals {
		id, known := serverID(r.set)
		deleting := slices.ContainsFunc(r.doomed, func(claim *corev1.PersistentVolumeClaim) bool { return claim.DeletionTimestamp != nil })
		if known && !e.lists(id) && !serverRuns(r.pod) && !deleting {
			e.file = append(e.file, leavingMember(r.set, id, e.file[0]))
		}
	}
	slices.SortFunc(e.file, func(a, b render.Member) int { return a.ID - b.ID })
}

// leavingMember describes a member that the spec no longer has, after the pattern of one that it does.
func leavingMember(set *appsv1.StatefulSet, id int, like render.Member) render.Member {
	return render.Member{ID: id, Host: set.Spec.ServiceName + strings.TrimPrefix(like.Host, serviceOf(like)), Port: like.Port}
}

func serverRuns(pod *corev1.Pod) bool {
	return pod != nil && snapshot.ServerStatus(pod).State.Running != nil
}
