// Package snapshot describes what is running: an installation's objects and what its servers say.
package snapshot

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

// Objects are the children of one installation, by name. They may be shared with a cache: never
// change them.
type Objects struct {
	StatefulSets map[string]*appsv1.StatefulSet
	Pods         map[string]*corev1.Pod
	Secrets      map[string]*corev1.Secret
	// ConfigMaps are those that Altinity's operator left.
	ConfigMaps map[string]*corev1.ConfigMap
	Services   map[string]*corev1.Service
	Claims     map[string]*corev1.PersistentVolumeClaim
	Budgets    map[string]*policyv1.PodDisruptionBudget
}
