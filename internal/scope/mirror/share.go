package mirror

import (
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// share has a new version of an object use the memory of the one before, where they agree. A pass
// keeps the versions that it began with, so a large installation would otherwise be held several times.
func share(before, after client.Object) {
	if before == nil {
		return
	}
	switch after := after.(type) {
	case *corev1.Pod:
		old := before.(*corev1.Pod)
		shareTexts(old.Annotations, after.Annotations)
		shareField(&old.Labels, &after.Labels)
		shareField(&old.Spec, &after.Spec)
	case *appsv1.StatefulSet:
		old := before.(*appsv1.StatefulSet)
		shareTexts(old.Annotations, after.Annotations)
		shareField(&old.Labels, &after.Labels)
		shareField(&old.Spec.Template.Spec, &after.Spec.Template.Spec)
		shareField(&old.Spec.VolumeClaimTemplates, &after.Spec.VolumeClaimTemplates)
		shareField(&old.Spec.Selector, &after.Spec.Selector)
	}
}

func shareField[T any](before, after *T) {
	if reflect.DeepEqual(before, after) {
		*after = *before
	}
}

func shareTexts(before, after map[string]string) {
	for key, text := range before {
		if other, kept := after[key]; kept && other == text {
			after[key] = text
		}
	}
}
