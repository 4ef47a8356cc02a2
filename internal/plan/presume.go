package plan

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/revision"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// presumeServers stands in for samples where pods cannot be reached. Status says what the operator
// last saw; where it says nothing, a ready pod counts as healthy.
func presumeServers(inst *model.Installation, snap snapshot.Snapshot, inventories map[string]*snapshot.Inventory) map[string]snapshot.Server {
	var markers []string
	for _, secret := range snap.Secrets {
		markers = append(markers, revision.Marker(secret))
	}
	ids := map[string]int{}
	for _, h := range inst.Hosts {
		ids[h.Name] = h.ReplicaIndex
	}
	var members []int
	for name, set := range snap.StatefulSets {
		if id, known := serverID(set); known {
			members = append(members, id)
		} else if id, known := ids[name]; known {
			members = append(members, id)
		}
	}
	states, servers := previous(snap.Status), map[string]snapshot.Server{}
	for name := range snap.StatefulSets {
		pod, last := snap.Pods[name+"-0"], states[name]
		if pod == nil {
			continue
		}
		if !snapshot.ServerStatus(pod).Ready || last.State == string(stateUnreachable) {
			servers[pod.Name] = snapshot.Server{At: snap.Now, Error: "its pod is not ready, or status says that it is unreachable"}
			continue
		}
		server := snapshot.Server{
			At: snap.Now, Answers: true, Version: last.Version, Markers: markers, Reloaded: true,
			Lag: time.Duration(last.LagSeconds) * time.Second, Inventory: inventories[pod.Name],
		}
		if inst.Kind == model.Keeper {
			server.Role, server.Synced, server.Members = last.Role, last.Synced, members
			if last.Name == "" {
				server.Role, server.Synced = "follower", true
			}
		}
		servers[pod.Name] = server
	}
	return servers
}

// PresumeSecrets stands in for an installation's Secrets where they may not be read, by taking them
// to hold what its live spec describes. It reports false if that spec does not lead to the pods
// that the operator wants, as when a server's environment comes from a Secret.
func PresumeSecrets(live *model.Installation, snap snapshot.Snapshot) (map[string]*corev1.Secret, bool) {
	p := Planner{}.begin(live, snap)
	p.viewZero()
	p.planCredentials()
	p.viewHosts()
	p.planMembership()
	p.planTopology()
	states := previous(snap.Status)
	for _, h := range p.hosts {
		if wanted := states[h.Name].Wanted; wanted != "" && wanted != h.wanted.Digest && !h.onZero() {
			return nil, false
		}
		for _, boot := range p.bootsOf(h) {
			for folder, name := range boot.Names(p.inst, h.Host) {
				p.out.do(Prepare, p.store(name, folder, 0, p.scopeOf(h, folder), h.content[folder], nil)...)
			}
		}
	}
	secrets := map[string]*corev1.Secret{}
	for _, step := range p.out.Stages[Prepare] {
		if create, ok := step.Actions[0].(Create); ok {
			secrets[create.Object.GetName()] = create.Object.(*corev1.Secret)
		}
	}
	return secrets, true
}
