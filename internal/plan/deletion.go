package plan

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// farewellLimit bounds what a deletion waits for servers to do, so that it always ends.
const farewellLimit = 2 * time.Minute

// Deletion describes an installation that is being deleted.
type Deletion struct {
	Kind model.Kind
	// Installation is the spec, or nil where that cannot be resolved any more.
	Installation *model.Installation
	Since        time.Time
	// Orphan is set when the children are to keep running.
	Orphan bool
	// Disown is set when the whole kind is being deleted, which must not take workloads with it.
	Disown bool
}

// Next returns the next steps of a deletion, which is over when there are neither steps nor
// waits. Garbage collection removes the rest; claims have no owner, and go only from here.
func (d Deletion) Next(snap snapshot.Snapshot) Plan {
	out := Plan{Asks: map[string]snapshot.Ask{}}
	if d.Disown {
		for _, child := range owned(snap.Objects) {
			if len(child.GetOwnerReferences()) > 0 {
				next, _ := child.DeepCopyObject().(client.Object)
				next.SetOwnerReferences(nil)
				out.do(Act, Patch{Old: child, New: next})
			}
		}
		return out
	}
	if d.Orphan || orphaned(snap.Objects) || protected(snap) {
		return out
	}
	var doomed []*corev1.PersistentVolumeClaim
	for _, name := range slices.Sorted(maps.Keys(snap.Claims)) {
		if d.deletes(snap.Claims[name]) {
			doomed = append(doomed, snap.Claims[name])
		}
	}
	begun := slices.ContainsFunc(doomed, func(claim *corev1.PersistentVolumeClaim) bool { return claim.DeletionTimestamp != nil })
	if d.Kind == model.ClickHouse && !begun && snap.Now.Sub(d.Since) < farewellLimit {
		d.farewell(&out, snap, doomed)
	}
	// The StatefulSets go first, or they would make the claims again.
	for _, name := range slices.Sorted(maps.Keys(snap.StatefulSets)) {
		if set := snap.StatefulSets[name]; set.DeletionTimestamp == nil {
			out.do(Act, Delete{Object: set})
		}
	}
	for _, claim := range doomed {
		if claim.DeletionTimestamp == nil {
			out.do(Tidy, Delete{Object: claim})
		}
	}
	// Whoever applies the same manifest next must not meet the old pods.
	if left := farewellLimit - snap.Now.Sub(d.Since); left > 0 && slices.ContainsFunc(slices.Collect(maps.Values(snap.Pods)), isHostPod) {
		out.Wake = left
		out.wait(Removing, "", "its pods are shutting down")
	}
	return out
}

func protected(snap snapshot.Snapshot) bool {
	return strings.EqualFold(snap.Annotations[Protect], "true")
}

func isHostPod(pod *corev1.Pod) bool {
	return pod.Annotations[digestKey] != "" && len(pod.OwnerReferences) > 0
}

// orphaned recognises an orphan deletion whose finalizer the garbage collector has already removed.
func orphaned(objects snapshot.Objects) bool {
	for _, set := range objects.StatefulSets {
		if len(set.OwnerReferences) == 0 {
			return true
		}
	}
	return false
}

// deletes needs the claim and the spec to agree. A Keeper's claims go only if Delete is explicit.
func (d Deletion) deletes(live *corev1.PersistentVolumeClaim) bool {
	if live.Labels[d.Kind.Label("reclaimPolicy")] == string(model.ReclaimRetain) {
		return false
	}
	if d.Installation != nil {
		for _, h := range d.Installation.Hosts {
			for _, claim := range h.Claims {
				if claim.Name == live.Name {
					return claim.Reclaim == model.ReclaimDelete || claim.Reclaim == model.ReclaimUnset && d.Kind == model.ClickHouse
				}
			}
		}
	}
	// Not in the spec: only what Hearth marked earlier can speak for it.
	if d.Kind == model.Keeper {
		return live.Annotations[reclaimKey] == string(model.ReclaimDelete)
	}
	return live.Labels[d.Kind.Label("reclaimPolicy")] == string(model.ReclaimDelete)
}

// farewell runs the last hooks, and clears from Keeper the replicas whose data is really deleted.
func (d Deletion) farewell(out *Plan, snap snapshot.Snapshot, doomed []*corev1.PersistentVolumeClaim) {
	answers := func(pod string) bool { return snap.Servers[pod].Answers && snap.Pods[pod].DeletionTimestamp == nil }
	var actions []Action
	keeps := map[string]bool{}
	if d.Installation != nil {
		for _, cluster := range d.Installation.Clusters {
			actions = append(actions, clusterHooks(cluster, cluster.Hooks.Pre, answers, model.ClusterDelete)...)
		}
		for _, h := range d.Installation.Hosts {
			keeps[h.PodName()] = !h.Shard.Cluster.Rollout.DropOnDelete
			if answers(h.PodName()) {
				actions = append(actions, hooks(h.PodName(), h.Shard.Cluster.HostHooks.Pre, model.HostDelete, model.HostShutdown)...)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(snap.Pods)) {
		if answers(name) && snap.Servers[name].Replicated > 0 && !dataOutlives(snap.Pods[name], snap.Claims, doomed) && !keeps[name] {
			actions = append(actions, DropReplicated{Pod: name})
		}
	}
	out.do(Prepare, actions...)
}

// dataOutlives reports whether a ClickHouse pod has a volume that may hold its tables' parts and
// stays when it goes. Its tables must then not be dropped.
func dataOutlives(pod *corev1.Pod, claims map[string]*corev1.PersistentVolumeClaim, doomed []*corev1.PersistentVolumeClaim) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			return !slices.Contains(doomed, claims[claim.ClaimName])
		}
		return volume.Name == dataMount(model.ClickHouse, &pod.Spec) && volume.EmptyDir == nil && volume.Ephemeral == nil
	})
}

func owned(objects snapshot.Objects) []client.Object {
	var all []client.Object
	all = appendValues(all, objects.StatefulSets)
	all = appendValues(all, objects.Secrets)
	all = appendValues(all, objects.ConfigMaps)
	all = appendValues(all, objects.Services)
	return appendValues(all, objects.Budgets)
}

func appendValues[T client.Object](all []client.Object, objects map[string]T) []client.Object {
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		all = append(all, objects[name])
	}
	return all
}
