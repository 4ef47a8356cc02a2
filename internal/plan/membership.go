package plan

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

const (
	roleLeader = "leader"
	// roleStandalone is what a leader calls itself while it counts no followers.
	roleStandalone = "standalone"
)

// ensemble is a Keeper's membership. The file says what is being aimed at, one step from what is
// committed; the spec may be several steps further.
type ensemble struct {
	file []render.Member
	// committed is empty while no leader is known.
	committed []int
	// leader is the pod of the leader, which may be a leaving member.
	leader string
	// founding is set until some member has served.
	founding bool
	changing bool
	// withdrawn is set when this pass drops from the file a member that was not seen to join.
	withdrawn bool
}

func (e *ensemble) lists(id int) bool {
	return slices.ContainsFunc(e.file, func(member render.Member) bool { return member.ID == id })
}

func member(h *host) render.Member {
	return render.Member{ID: h.ReplicaIndex, Host: h.Peer, Port: h.Ports.Raft}
}

// memberPod returns the pod of a member, whether or not the spec still has it.
func (p *pass) memberPod(m render.Member) string {
	if m.ID < len(p.hosts) {
		return p.hosts[m.ID].PodName()
	}
	for _, set := range p.leaving {
		if set.Spec.ServiceName == serviceOf(m) {
			return set.Name + "-0"
		}
	}
	return ""
}

func serviceOf(m render.Member) string {
	service, _, _ := strings.Cut(m.Host, ".")
	return service
}

// storedMembers returns the members of the Raft file, if it is as Hearth wrote it.
func (p *pass) storedMembers() []render.Member {
	stored := p.stored(p.config.topology[0])
	members, err := render.ReadRaft(stored.files)
	if !stored.intact || err != nil {
		return nil
	}
	return members
}

func (p *pass) storedLists(id int) bool {
	return slices.ContainsFunc(p.storedMembers(), func(m render.Member) bool { return m.ID == id })
}

// refuseRenamedMembers keeps each id at its address: Keeper ignores a file that moves one.
func (p *pass) refuseRenamedMembers() {
	if p.inst.Kind != model.Keeper || len(p.established) == 0 && len(p.leaving) == 0 {
		return
	}
	for _, m := range p.storedMembers() {
		if m.ID < len(p.hosts) && (serviceOf(m) != p.hosts[m.ID].Service.Name || m.Port != p.hosts[m.ID].Ports.Raft) {
			p.out.wait(ChangeRefused, p.hosts[m.ID].Name, "member %d is %s:%d, and Keeper cannot move a member to another name or Raft port; "+
				"put the spec back", m.ID, m.Host, m.Port)
		}
	}
}

// planMembership takes the ensemble one member closer to the spec, once the last step is committed
// and everyone is in sync.
func (p *pass) planMembership() {
	if p.inst.Kind != model.Keeper {
		return
	}
	e := &p.ensemble
	e.founding = len(p.established) == 0 && len(p.leaving) == 0
	for _, pod := range slices.Sorted(maps.Keys(p.snap.Servers)) {
		server := p.snap.Servers[pod]
		leads := server.Role == roleLeader || server.Role == roleStandalone
		if leads && p.snap.Pods[pod].Labels[model.PreflightLabel] == "" && (e.leader == "" || server.At.After(p.snap.Servers[e.leader].At)) {
			e.leader, e.committed = pod, slices.Sorted(slices.Values(server.Members))
		}
	}
	if e.file = p.storedMembers(); e.file == nil {
		e.file = p.presumedMembers()
	}
	if !p.inst.Stopped {
		p.stepMembership()
	}
	// An empty member must not stand for election beside members that have data.
	intact := slices.ContainsFunc(p.hosts, func(h *host) bool { return h.admitted() && h.volume != "" })
	for i, m := range e.file {
		e.file[i].Follower = false
		if m.ID < len(p.hosts) {
			h := p.hosts[m.ID]
			e.file[i].Follower = intact && !p.hasData(h) && (h.served() || !h.record.Founder)
		}
	}
}

// hasData reports whether a member will start on the volume with which it last served.
func (p *pass) hasData(h *host) bool {
	if h.pod != nil {
		return h.admitted() && h.volume != ""
	}
	return p.formerVolume(h) == nil && slices.ContainsFunc(h.Claims, func(claim model.Claim) bool {
		live := p.snap.Claims[claim.Name]
		return live != nil && live.DeletionTimestamp == nil && (h.set == nil || string(live.UID) == h.record.Volume)
	})
}

// presumedMembers stands in for a file that does not exist. Members with a past go first, since
// the empty ones could otherwise outvote them.
func (p *pass) presumedMembers() []render.Member {
	var all, known []render.Member
	for _, h := range p.hosts {
		all = append(all, member(h))
		if committed := p.ensemble.committed; slices.Contains(committed, h.ReplicaIndex) || committed == nil && (h.set != nil || p.hasData(h)) {
			known = append(known, member(h))
		}
	}
	if len(known) == 0 {
		return all
	}
	for _, set := range p.leaving {
		if id, ok := serverID(set); ok && (p.ensemble.committed == nil || slices.Contains(p.ensemble.committed, id)) {
			known = append(known, leavingMember(set, id, known[0]))
		}
	}
	return known
}

func (p *pass) stepMembership() {
	e := &p.ensemble
	listed := make([]int, len(e.file))
	for i, m := range e.file {
		listed[i] = m.ID
	}
	slices.Sort(listed)
	settled := len(listed) == len(p.hosts) && listed[len(listed)-1] == len(p.hosts)-1
	switch {
	case p.Waived == Membership:
		e.file = nil
		for _, h := range p.hosts {
			e.file = append(e.file, member(h))
		}
	case e.committed == nil:
		for _, m := range e.file {
			p.out.ask(p.memberPod(m), snapshot.Ask{}) // Any of them may be elected at any moment.
		}
		p.relistDropped()
		e.changing = !settled
		if !e.founding {
			p.reportNoLeader()
		}
	case !slices.Equal(listed, e.committed):
		e.changing = true
		p.awaitCommit()
	case !settled:
		e.changing = true
		p.nextMember()
	}
}

// awaitCommit sees the file's one difference from the committed membership through.
func (p *pass) awaitCommit() {
	e := &p.ensemble
	p.out.ask(e.leader, snapshot.Ask{})
	if p.blindLeader() && !p.changeAwaitsRestart() {
		p.out.add(Act, Step{Actions: []Action{Yield{Pod: e.leader}}, Optional: true})
	}
	for i, m := range e.file {
		if slices.Contains(e.committed, m.ID) {
			continue
		}
		if m.ID >= len(p.hosts) {
			e.file, e.withdrawn = slices.Delete(e.file, i, i+1), true
			p.out.wait(Membership, "", "member %d no longer joins", m.ID)
			return
		}
		joiner := p.hosts[m.ID]
		if joiner.pod != nil && snapshot.ServerStatus(joiner.pod).State.Running != nil {
			p.reconfigure(Reconfigure{Pod: e.leader, Member: m})
		}
		p.out.wait(Membership, joiner.Name, "member %d is joining", m.ID)
		return
	}
	for _, id := range e.committed {
		if e.lists(id) {
			continue
		}
		if id < len(p.hosts) {
			e.file = append(e.file, member(p.hosts[id])) // Wanted again before it left.
			slices.SortFunc(e.file, func(a, b render.Member) int { return a.ID - b.ID })
		} else {
			p.reconfigure(Reconfigure{Pod: e.leader, Member: render.Member{ID: id}, Remove: true})
		}
		p.out.wait(Membership, "", "the removal of member %d is not settled yet", id)
		return
	}
}

var reconfiguration = regexp.MustCompile(`<enable_reconfiguration>\s*(\w+)`)

// reconfigure sends a request to a leader that ignores the file. A repeated one is declined, and
// only the committed membership tells what became of it.
func (p *pass) reconfigure(request Reconfigure) {
	if p.takesRequests(request.Pod) {
		p.out.add(Act, Step{Actions: []Action{request}, Optional: true})
	}
}

// takesRequests reports whether a member's own configuration has enable_reconfiguration on.
func (p *pass) takesRequests(pod string) bool {
	enabled := false
	names := mounted(p.snap.Pods[pod])
	// A host's own folder merges first, and is mounted last.
	slices.Reverse(names)
	for _, name := range names {
		files := p.stored(name).files
		for _, file := range slices.Sorted(maps.Keys(files)) {
			if match := reconfiguration.FindStringSubmatch(files[file]); match != nil {
				enabled = slices.Contains([]string{"true", "1", "yes", "on"}, strings.ToLower(match[1]))
			}
		}
	}
	return enabled
}

// nextMember adds or removes one member, if all that stay are in sync.
func (p *pass) nextMember() {
	e := &p.ensemble
	joiner := slices.IndexFunc(p.hosts, func(h *host) bool { return !e.lists(h.ReplicaIndex) })
	leaver := p.nextLeaver()
	var staying []*host
	for _, h := range p.hosts {
		if !e.lists(h.ReplicaIndex) {
			continue
		}
		if !p.serving(h) {
			p.out.wait(Membership, h.Name, "the membership changes only while this member is in sync")
			return
		}
		staying = append(staying, h)
	}
	if wait := p.unseen(staying); wait != nil {
		p.out.Waits = append(p.out.Waits, *wait)
		return
	}
	switch {
	case joiner >= 0:
		// The step must not begin with a member that cannot start.
		if p.formerVolume(p.hosts[joiner]) != nil {
			return
		}
		if wait := p.tried(p.hosts[joiner]); wait != nil {
			p.out.Waits = append(p.out.Waits, *wait)
			return
		}
		e.file = append(e.file, member(p.hosts[joiner]))
		slices.SortFunc(e.file, func(a, b render.Member) int { return a.ID - b.ID })
		p.out.wait(Membership, p.hosts[joiner].Name, "member %d is joining", joiner)
	case p.memberPod(e.file[leaver]) == e.leader:
		p.out.ask(e.leader, snapshot.Ask{})
		p.out.add(Act, Step{Actions: []Action{Yield{Pod: e.leader}}, Optional: true})
		p.out.wait(HandingOver, "", "member %d hands over before it leaves", e.file[leaver].ID)
	case !p.majorityWithout(e.file[leaver].ID):
		p.out.wait(Quorum, "", "member %d leaves once a majority of the others is in sync", e.file[leaver].ID)
	default:
		p.out.wait(Membership, "", "the removal of member %d is not settled yet", e.file[leaver].ID)
		e.file = slices.Delete(e.file, leaver, leaver+1)
	}
}

// majorityWithout reports whether the ensemble that is left after a removal has a quorum.
func (p *pass) majorityWithout(id int) bool {
	synced := 0
	for _, m := range p.ensemble.file {
		p.out.ask(p.memberPod(m), snapshot.Ask{})
		if m.ID != id && p.snap.Servers[p.memberPod(m)].Synced {
			synced++
		}
	}
	return synced > (len(p.ensemble.file)-1)/2
}
