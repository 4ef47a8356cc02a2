package sim

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/plan"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// checkShutdown judges the operator's stopping of a server, for a restart or for good.
func (w *world) checkShutdown(n *node, restart bool) {
	if n == nil || n.preflight || n.server == nil || w.deletion != "" {
		return
	}
	seen, reliable := w.seen[n.host], w.reliable[n.host]
	w.reliable[n.host] = false
	if restart && n.trusted && !n.up() && n.failure == "" && seen.status.State.Running != nil && !seen.status.Ready &&
		seen.status.ContainerID == n.container() && seen.status.RestartCount == 0 {
		w.violate(loadsInPeace, "%s is restarted", n.host)
	}
	if w.spec.Keeper && reliable && n.up() {
		w.checkQuorum(n)
	}
	if !restart || !n.up() || !n.trusted || !w.spec.Keeper && w.hasTables && !w.diskOf(n).schema {
		return
	}
	if !w.asked && !w.replacing(n.host) {
		w.violate(askedFor, "%s is restarted", n.host)
	}
	if backup := n.server.backup; backup.ends.After(w.now) && w.now.Sub(backup.began) < w.inst.Clusters[0].Rollout.BackupTimeout {
		w.violate(backupFinishes, "%s is restarted", n.host)
	}
	if seen.status.Ready {
		w.checkSpread(n)
		w.downed[n.host] = true
	}
	if seen.status.Ready && !w.spec.Keeper {
		w.checkShard(n, seen.server)
	}
}

func (w *world) checkQuorum(n *node) {
	members, left := w.ensemble.committed, 0
	for _, other := range w.hosts() {
		if w.reliable[other.host] && slices.Contains(members, replicaOf(other.host)) {
			left++
		}
	}
	if len(members) >= 3 && slices.Contains(members, replicaOf(n.host)) && !majority(left, members) {
		w.violate(keepsQuorum, "without %s, %d of %v are left", n.host, left, members)
	}
}

func (w *world) checkShard(n *node, seen snapshot.Server) {
	siblings, covered := false, false
	for _, h := range w.inst.Hosts {
		if h.Name != n.host && shardOf(h.Name) == shardOf(n.host) {
			siblings, covered = siblings || w.served[h.Name], covered || w.reliable[h.Name]
		}
	}
	switch {
	case siblings && !covered:
		w.violate(shardServes, "%s is restarted", n.host)
	case !covered && !seen.Answers:
		w.violate(neverBlind, "%s is restarted", n.host)
	case siblings && seen.Answers && len(n.server.queries) > 0:
		w.violate(noFailedQuery, "%s is running %d", n.host, len(n.server.queries))
	}
}

// checkSpread judges how far a rollout has gone.
func (w *world) checkSpread(n *node) {
	shards := map[int]bool{shardOf(n.host): true}
	for _, h := range w.inst.Hosts {
		if w.downed[h.Name] {
			shards[shardOf(h.Name)] = true
		}
		other, seen := w.nodes[h.PodName()], w.seen[h.Name]
		if other != nil && other.failure == w.spec.Flaw && other.failure != "" && w.downed[h.Name] && !other.trusted &&
			seen.status.ContainerID == other.container() && snapshot.Exit(seen.status) != nil &&
			commonConfig(&other.pod.Spec) == commonConfig(&w.api.StatefulSets[n.host].Spec.Template.Spec) {
			w.violate(stopsAtFailure, "%s follows %s", n.host, h.Name)
		}
	}
	if len(shards) > w.mostShards {
		w.violate(fewShards, "%s makes it %d", n.host, len(shards))
	}
}

// commonConfig names the revision of config.d that a pod mounts.
func commonConfig(spec *corev1.PodSpec) string {
	return secretsOf(spec.Volumes[0])[0]
}

// checkLeaderLast judges the beginning of a member's turn.
func (w *world) checkLeaderLast(next *appsv1.StatefulSet) {
	e := &w.ensemble
	if e.leader == nil || e.leader.host != next.Name || !w.inService(next.Name) || plan.Turn(&next.ObjectMeta) == "" ||
		w.seen[next.Name].server.Role != "leader" || w.now.Sub(e.since) < samplePeriod {
		return
	}
	for _, n := range w.hosts() {
		outdated := n.up() && bootOf(n.version, n.server.booted) != w.spec.boot
		if n != e.leader && outdated && w.spec.has(n.host) && w.reliable[n.host] && w.inService(n.host) && n.trusted {
			w.violate(leaderGoesLast, "%s goes before %s", next.Name, n.host)
		}
	}
}
