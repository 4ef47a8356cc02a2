package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
	"github.com/hearth-operator/hearth/internal/revision"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// configState is what a pass knows and decides about configuration objects.
type configState struct {
	// topology names the objects that all revisions share.
	topology []string
	// addresses lists the pods' IPs, with spaces.
	addresses string
	users     map[*group]model.Files
	// kept holds the objects that something names, or will after this pass.
	kept map[string]bool
	// markers holds the marker that each written object has after this pass.
	markers map[string]string
	// unsettled holds the objects with an edit that is unconfirmed or was rejected.
	unsettled map[string]bool
	// ignoresPriority is set while some server can be steered only by leaving a host out.
	ignoresPriority bool
	peersLoaded     *bool
	forgetAddresses bool
}

// group is the configuration that all hosts with one image, variables and mounts share.
type group struct {
	version model.Version
	policy  *revision.Policy
	common  model.Files
	// anonymous is users.d without pod addresses, which change too often to identify anything.
	anonymous model.Files
	// boot digests what in common and users only a restart applies.
	boot string
}

func newConfigState(p *pass) configState {
	state := configState{
		users: map[*group]model.Files{}, kept: map[string]bool{}, markers: map[string]string{}, unsettled: map[string]bool{},
		topology: []string{p.inst.Prefix + "-topology"},
	}
	if p.inst.Kind == model.Keeper {
		return state
	}
	for part := range render.RemoteServersParts(p.inst) - 1 {
		state.topology = append(state.topology, fmt.Sprintf("%s-topology-%d", p.inst.Prefix, part+1))
	}
	var addresses []string
	for _, pod := range p.snap.Pods {
		state.ignoresPriority = state.ignoresPriority || !render.KnowsPriority(model.ImageVersion(snapshot.ServerContainer(&pod.Spec).Image))
		if pod.Status.PodIP != "" && pod.Labels[model.PreflightLabel] == "" {
			addresses = append(addresses, pod.Status.PodIP)
		}
	}
	slices.Sort(addresses)
	state.addresses = strings.Join(slices.Compact(addresses), " ")
	return state
}

func (p *pass) groupOf(h *host) *group {
	return p.Memo.groups.get([2]string{h.basis.runtime, p.password}, func() *group {
		version := model.ImageVersion(h.Pod.Image())
		g := &group{
			version:   version,
			policy:    revision.NewPolicy(p.inst, version),
			common:    render.Common(p.inst, version),
			anonymous: render.Users(p.inst, version, render.Access{Password: p.password}),
		}
		g.boot = revision.Digest(g.policy.Digest(revision.Common, g.common), g.policy.Digest(revision.Users, g.anonymous))
		return g
	})
}

type usersKey struct {
	group     *group
	addresses string
}

// usersOf returns a group's users.d. The pass has its own index, which spares hashing all addresses for each host.
func (p *pass) usersOf(g *group) model.Files {
	if p.config.users[g] == nil {
		p.config.users[g] = p.Memo.users.get(usersKey{g, p.config.addresses}, func() model.Files {
			return render.Users(p.inst, g.version, render.Access{Password: p.password, Addresses: strings.Fields(p.config.addresses)})
		})
	}
	return p.config.users[g]
}

// reach is how much of the wanted configuration an object in use receives.
type reach int

const (
	// essentials go to a revision that a rollout has superseded.
	essentials reach = iota
	// reloadables go to one whose successor is held.
	reloadables
	// everything goes to a revision that is wanted.
	everything
)

// configObject is one revision of one folder, with the hosts that use it.
type configObject struct {
	name   string
	folder revision.Folder
	reach  reach
	// hosts are those for which it has that reach.
	hosts []*host
	// readers are the hosts whose pod mounts it.
	readers []*host
}

// planConfig edits in place the revisions that some template or pod names.
func (p *pass) planConfig() {
	objects := map[string]*configObject{}
	for _, h := range p.hosts {
		wanted, goal := h.wanted.Boot.Names(p.inst, h.Host), h.goal.Boot.Names(p.inst, h.Host)
		for _, boot := range p.bootsOf(h) {
			for folder, name := range boot.Names(p.inst, h.Host) {
				if objects[name] == nil {
					objects[name] = &configObject{name: name, folder: folder}
				}
				switch {
				case h.rolledBack && h.applied.Boot.Group != h.wanted.Boot.Group:
					objects[name].claim(h, essentials)
				case name == wanted[folder]:
					objects[name].claim(h, everything)
				case name == goal[folder] && h.held():
					// Only the goal's image is tried, so no other revision may take more than essentials.
					objects[name].claim(h, reloadables)
				default:
					objects[name].claim(h, essentials)
				}
			}
		}
	}
	for _, h := range p.hosts {
		for folder, name := range h.wanted.Boot.Names(p.inst, h.Host) {
			if object := objects[name]; object != nil && folder != revision.Host && !h.rolledBack {
				object.claim(h, everything)
			}
		}
		for _, name := range h.mounts {
			if object := objects[name]; object != nil {
				object.readers = append(object.readers, h)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		p.config.kept[name] = true
		p.edit(objects[name])
	}
}

// claim raises an object's reach to the widest that any host gives it.
func (o *configObject) claim(h *host, r reach) {
	if r > o.reach {
		o.reach, o.hosts = r, nil
	}
	if r == o.reach {
		o.hosts = append(o.hosts, h)
	}
}

// bootsOf returns the revisions that a host runs on or may start on.
func (p *pass) bootsOf(h *host) []revision.Boot {
	var boots []revision.Boot
	if h.applied != nil {
		boots = append(boots, h.applied.Boot)
	}
	if h.pod != nil && (h.applied == nil || !h.runs(h.applied)) {
		boots = append(boots, p.bootOf(h.pod.Annotations))
	}
	if turn := h.record.Turn; turn != nil && turn.Previous != nil {
		boots = append(boots, turn.Previous.Boot)
	}
	return slices.DeleteFunc(boots, func(boot revision.Boot) bool { return boot.Group == "" })
}

// goalOf returns what an object should hold, given what it does.
func (p *pass) goalOf(h *host, folder revision.Folder, r reach, stored *storedObject) model.Files {
	advance := func(wanted model.Files) model.Files {
		switch {
		case r == everything, p.Waived == FrozenRevision:
			return wanted
		case r == reloadables:
			return h.group.policy.Reloadable(folder, stored.files, wanted)
		default:
			return revision.Essentials(folder, stored.files, wanted)
		}
	}
	if stored.zero {
		return p.zeroGoal(h, folder, stored, advance)
	}
	return advance(h.content[folder])
}

// ensureRevision writes the objects of a host's goal that nothing uses yet.
func (p *pass) ensureRevision(h *host) {
	if h.goal != h.wanted {
		return
	}
	names := h.wanted.Boot.Names(p.inst, h.Host)
	for _, folder := range revision.Folders {
		if name := names[folder]; !p.config.kept[name] {
			p.config.kept[name] = true
			p.out.do(Prepare, p.store(name, folder, 0, p.scopeOf(h, folder), h.content[folder], nil)...)
		}
	}
}

func (p *pass) scopeOf(h *host, folder revision.Folder) model.Scope {
	if folder == revision.Host {
		return h.Scope
	}
	return p.inst.Scope
}

// planTopology writes the objects that tell hosts about each other. They reach all revisions at once.
func (p *pass) planTopology() {
	for part, files := range p.topology() {
		name := p.config.topology[part]
		p.config.kept[name] = true
		p.out.do(Prepare, p.store(name, revision.Topology, part, p.inst.Scope, files, p.raftNotes(files))...)
	}
}

func (p *pass) topology() []model.Files {
	if p.inst.Kind == model.Keeper {
		return []model.Files{render.Raft(p.ensemble.file)}
	}
	routes := make([]byte, len(p.hosts))
	for i, h := range p.hosts {
		routes[i] = byte(p.route(h))
	}
	return p.Memo.listings.get(string(routes), func() []model.Files {
		return render.RemoteServers(p.inst, func(h *model.Host) render.Route { return render.Route(routes[h.Index]) })
	})
}

// route says whether distributed queries go to a host. One that has never served lacks tables, so
// it is listed only if its whole cluster is as new.
func (p *pass) route(h *host) render.Route {
	record := h.next.record
	switch {
	case record.Volume == "" && !record.Founder && p.established[h.Shard.Cluster]:
		return render.Unlisted
	case len(h.Shard.Hosts) > 1 && (record.Turn != nil || record.Volume != "" && !h.admits(record)):
		// A shard must never drop out of the list: queries would silently miss its rows.
		if p.config.ignoresPriority && slices.ContainsFunc(p.siblings(h), func(other *host) bool {
			return other.admits(other.next.record) && other.next.record.Turn == nil
		}) {
			return render.Unlisted
		}
		return render.Steered
	default:
		return render.Listed
	}
}
