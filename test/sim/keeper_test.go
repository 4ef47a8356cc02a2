package sim

import (
	"slices"
	"time"

	"github.com/hearth-operator/hearth/internal/plan"
	"github.com/hearth-operator/hearth/internal/render"
)

// Why Keeper refuses a Raft file at start.
const (
	notListed    flaw = "own id not listed"
	allFollowers flaw = "all start as followers"
)

// member is the Raft state of a Keeper process.
type member struct {
	// role is empty while it sees no leader.
	role   string
	heard  bool
	syncAt time.Time
}

// ensemble is the state that a Keeper's members share.
type ensemble struct {
	leader *node
	// term is the leader's process, with which its leadership ends.
	term    *server
	since   time.Time
	yielded *node
	// votesFrom delays the next election.
	votesFrom time.Time
	// acknowledged is the length of the log that clients were told is safe.
	acknowledged int
	committed    []int
	requests     []plan.Reconfigure
}

func raftFile(all []*files) []render.Member {
	for _, f := range all {
		if f.members != nil {
			return f.members
		}
	}
	return nil
}

func ids(members []render.Member) []int {
	result := make([]int, len(members))
	for i, m := range members {
		result[i] = m.ID
	}
	slices.Sort(result)
	return result
}

func raftObjection(n *node) flaw {
	switch file := raftFile(n.files); {
	case !slices.Contains(ids(file), replicaOf(n.host)):
		return notListed
	case !slices.ContainsFunc(file, func(m render.Member) bool { return !m.Follower }):
		return allFollowers
	}
	return ""
}

// membership returns the members as one of them knows them. What is stored beats the file.
func (w *world) membership(n *node) []int {
	if stored := w.diskOf(n).members; stored != nil {
		return stored
	}
	return ids(raftFile(n.server.booted))
}

// among returns those of the members with these ids that are up.
func among(hosts []*node, members []int) []*node {
	return slices.DeleteFunc(slices.Clone(hosts), func(n *node) bool { return !n.up() || !slices.Contains(members, replicaOf(n.host)) })
}

func majority(some int, members []int) bool {
	return some > len(members)/2
}

func (w *world) runKeeper() {
	e, hosts := &w.ensemble, w.hosts()
	if e.leader != nil && (e.leader.server != e.term || !majority(len(among(hosts, e.committed)), e.committed)) {
		w.logf("%s leads no more", e.leader.host)
		e.leader, e.requests = nil, nil
	}
	for _, n := range hosts {
		if n.up() && (e.leader == nil || !slices.Contains(e.committed, replicaOf(n.host))) {
			n.server.role = ""
		}
	}
	if !w.dawdles() && !w.now.Before(e.votesFrom) {
		w.elect(hosts)
	}
	if e.leader != nil && w.replicate(hosts) && !w.dawdles() {
		w.changeMembership(hosts)
	}
}

// elect lets members that follow no leader vote, each candidate by the membership that it knows.
func (w *world) elect(hosts []*node) {
	e := &w.ensemble
	free := slices.DeleteFunc(slices.Clone(hosts), func(n *node) bool {
		return !n.up() || e.leader != nil && slices.Contains(e.committed, replicaOf(n.host))
	})
	w.rng.Shuffle(len(free), func(i, j int) { free[i], free[j] = free[j], free[i] })
	yielded := e.yielded
	e.yielded = nil
	for _, n := range free {
		id, d, members := replicaOf(n.host), w.diskOf(n), w.membership(n)
		passive := !n.server.heard && slices.ContainsFunc(raftFile(n.server.booted), func(m render.Member) bool { return m.ID == id && m.Follower })
		voters := slices.DeleteFunc(among(free, members), func(voter *node) bool { return w.diskOf(voter).log > d.log })
		if passive || n == yielded || !slices.Contains(members, id) || !majority(len(voters), members) {
			continue
		}
		w.logf("%s is elected by %v", n.host, members)
		w.checkElection(n)
		e.leader, e.term, e.since, e.committed, d.members = n, n.server, w.now, members, members
		return
	}
}

// replicate brings followers up to date, and reports whether a client's write was acknowledged.
func (w *world) replicate(hosts []*node) bool {
	e := &w.ensemble
	leading := w.diskOf(e.leader)
	var synced []*disk
	for _, n := range among(hosts, e.committed) {
		s, d := n.server, w.diskOf(n)
		if s.role == "" && d.log < leading.log {
			s.syncAt = w.after(0, 4)
		}
		if s.role, s.heard = "follower", true; n == e.leader || w.synced(n) {
			synced = append(synced, d)
		}
	}
	if e.term.role = "leader"; len(e.committed) == 1 {
		e.term.role = "standalone"
	}
	if !majority(len(synced), e.committed) {
		return false
	}
	e.acknowledged = leading.log + 1
	for _, d := range synced {
		d.log, d.members = e.acknowledged, e.committed
	}
	return true
}

func (w *world) synced(n *node) bool {
	return n.up() && n.server.role != "" && !w.now.Before(n.server.syncAt)
}

// changeMembership commits one change: from the leader's own file, or from a request where
// reconfiguration is enabled. A member joins only once it has the log.
func (w *world) changeMembership(hosts []*node) {
	e := &w.ensemble
	changes := e.requests
	if e.requests = nil; !w.spec.Reconfiguration {
		changes = fileChanges(ids(raftFile(e.term.loaded)), e.committed)
	}
	for _, change := range changes {
		id := change.Member.ID
		next := slices.DeleteFunc(slices.Clone(e.committed), func(other int) bool { return other == id })
		if !change.Remove {
			next = append(next, id)
			slices.Sort(next)
		}
		if change.Remove && id == replicaOf(e.leader.host) {
			w.yield(e.leader)
			return
		}
		present := among(hosts, next)
		if len(next) == len(e.committed) || !majority(len(present), next) || !change.Remove && len(among(hosts, []int{id})) == 0 {
			continue
		}
		w.logf("membership %v is committed", next)
		e.committed = next
		e.acknowledged++
		for _, n := range present {
			w.diskOf(n).log, w.diskOf(n).members = e.acknowledged, next
		}
		return
	}
}

func fileChanges(listed, committed []int) []plan.Reconfigure {
	var changes []plan.Reconfigure
	for _, id := range slices.Concat(listed, committed) {
		if slices.Contains(listed, id) != slices.Contains(committed, id) {
			changes = append(changes, plan.Reconfigure{Member: render.Member{ID: id}, Remove: slices.Contains(committed, id)})
		}
	}
	return changes
}

func (w *world) yield(n *node) {
	if e := &w.ensemble; e.leader == n && len(e.committed) > 1 {
		e.leader, e.yielded = nil, n
	}
}

// survivesLoss reports whether Raft itself can bear the loss of one member's disk now.
func (w *world) survivesLoss() bool {
	e := &w.ensemble
	whole := e.leader != nil && len(e.committed) >= 3 && len(e.committed) == w.spec.Replicas && len(w.hosts()) == w.spec.Replicas
	return whole && !slices.ContainsFunc(w.hosts(), func(n *node) bool {
		return !w.synced(n) || w.diskOf(n).log < e.acknowledged || w.api.Claims[claimOf(n.host)].DeletionTimestamp != nil ||
			len(raftFile(n.files)) != len(e.committed)
	})
}
