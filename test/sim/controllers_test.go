package sim

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// runControllers gives each of Kubernetes' own controllers a chance to act.
func (w *world) runControllers() {
	for _, set := range sorted(w.api.StatefulSets) {
		if !w.dawdles() {
			w.syncSet(set)
		}
	}
	if !w.dawdles() {
		w.collectGarbage()
		w.releaseClaims()
	}
}

func podOf(set *appsv1.StatefulSet) string {
	return set.Name + "-0"
}

func ownerOf(object metav1.Object) types.UID {
	if owners := object.GetOwnerReferences(); len(owners) > 0 {
		return owners[0].UID
	}
	return ""
}

// syncSet is the StatefulSet controller under OnDelete. Its own cache is one sync behind, so it may
// make a pod from the template that it saw last.
func (w *world) syncSet(live *appsv1.StatefulSet) {
	set := w.seenSets[live.UID]
	if w.seenSets[live.UID] = live; set == nil || !w.dawdles() {
		set = live
	}
	if live.DeletionTimestamp != nil {
		return
	}
	owner := []metav1.OwnerReference{{Kind: "StatefulSet", Name: set.Name, UID: set.UID, Controller: new(true)}}
	switch pod := w.api.Pods[podOf(set)]; {
	case pod == nil && *set.Spec.Replicas > 0:
		w.createPod(set, owner)
	case pod == nil, pod.DeletionTimestamp != nil:
	case ownerOf(pod) == "":
		adopted := clone(pod)
		adopted.OwnerReferences = owner
		w.write(adopted, false)
	case ownerOf(pod) == set.UID && *set.Spec.Replicas == 0:
		_ = w.remove(pod, false)
	}
	status := appsv1.StatefulSetStatus{ObservedGeneration: set.Generation}
	if pod := w.api.Pods[podOf(set)]; pod != nil && ownerOf(pod) == set.UID {
		status.Replicas = 1
	}
	if status.ObservedGeneration != live.Status.ObservedGeneration || status.Replicas != live.Status.Replicas {
		next := clone(live)
		next.Status = status
		w.write(next, false)
	}
}

func (w *world) createPod(set *appsv1.StatefulSet, owner []metav1.OwnerReference) {
	pod := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
	pod.Name, pod.OwnerReferences, pod.Spec.Volumes = podOf(set), owner, slices.Clone(pod.Spec.Volumes)
	pod.Spec.Subdomain = set.Spec.ServiceName
	for _, claim := range set.Spec.VolumeClaimTemplates {
		volume := claim.Name
		claim.Name += "-" + pod.Name
		if live := w.api.Claims[claim.Name]; live == nil {
			_ = w.create(&claim, false)
		} else if live.DeletionTimestamp != nil {
			return
		}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: volume, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
		}})
	}
	if w.create(pod, false) != nil {
		w.checkRejection(set.Name)
	}
}

func (w *world) collectGarbage() {
	for _, set := range sorted(w.api.StatefulSets) {
		if !slices.Contains(set.Finalizers, orphanFinalizer) {
			continue
		}
		if pod := w.api.Pods[podOf(set)]; pod != nil && ownerOf(pod) == set.UID {
			orphan := clone(pod)
			orphan.OwnerReferences = nil
			w.write(orphan, false)
		}
		w.write(clone(set), true)
	}
	for _, pod := range sorted(w.api.Pods) {
		set := w.api.StatefulSets[hostOf(pod.Name)]
		if owner := ownerOf(pod); owner == installationUID && w.gone || owner != installationUID && owner != "" && (set == nil || set.UID != owner) {
			_ = w.remove(pod, false)
		}
	}
	if !w.gone && w.deletion != orphaning {
		return
	}
	for _, child := range w.api.owned() {
		if ownerOf(child) != "" && w.deletion == orphaning {
			orphan := clone(child)
			orphan.SetOwnerReferences(nil)
			w.write(orphan, false)
		} else if ownerOf(child) != "" {
			_ = w.remove(child, false)
		}
	}
}

// releaseClaims is PVC protection: a deleted claim stays while a pod uses it.
func (w *world) releaseClaims() {
	for _, claim := range sorted(w.api.Claims) {
		if claim.DeletionTimestamp != nil && w.api.Pods[podOfClaim(claim.Name)] == nil {
			delete(w.disks, claim.Name)
			w.write(clone(claim), true)
		}
	}
}
