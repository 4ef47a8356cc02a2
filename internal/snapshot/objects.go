// Package snapshot describes what is running: an installation's objects and what its servers say.
package snapshot

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// Put adds a child, or replaces the one of its kind and name.
func (o *Objects) Put(object metav1.Object) {
	switch object := object.(type) {
	case *appsv1.StatefulSet:
		put(&o.StatefulSets, object)
	case *corev1.Pod:
		put(&o.Pods, object)
	case *corev1.Secret:
		put(&o.Secrets, object)
	case *corev1.ConfigMap:
		put(&o.ConfigMaps, object)
	case *corev1.Service:
		put(&o.Services, object)
	case *corev1.PersistentVolumeClaim:
		put(&o.Claims, object)
	case *policyv1.PodDisruptionBudget:
		put(&o.Budgets, object)
	}
}

func put[T metav1.Object](byName *map[string]T, object T) {
	if *byName == nil {
		*byName = map[string]T{}
	}
	(*byName)[object.GetName()] = object
}
