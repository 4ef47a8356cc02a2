package render

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hearth-operator/hearth/internal/model"
)

var claimType = metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}

// StatefulSet returns a host's StatefulSet around a copy of template.
func StatefulSet(inst *model.Installation, host *model.Host, template corev1.PodTemplateSpec) *appsv1.StatefulSet {
	replicas := int32(1)
	if inst.Stopped {
		replicas = 0
	}
	set := &appsv1.StatefulSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "StatefulSet"},
		ObjectMeta: owned(inst, host.Name, host.Labels, host.Annotations),
		Spec: appsv1.StatefulSetSpec{
			Replicas:    &replicas,
			Selector:    &metav1.LabelSelector{MatchLabels: merged(host.Selector)},
			ServiceName: host.Service.Name,
			Template:    *template.DeepCopy(),
			// This cannot change on a StatefulSet that Altinity's operator made.
			PodManagementPolicy:  appsv1.OrderedReadyPodManagement,
			UpdateStrategy:       appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
			RevisionHistoryLimit: new(inst.RevisionHistoryLimit),
		},
	}
	for _, claim := range host.Claims {
		if claim.ByOperator {
			continue
		}
		set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, corev1.PersistentVolumeClaim{
			TypeMeta: claimType,
			// Claim templates are immutable, so metadata that may change goes on the live claim.
			ObjectMeta: metav1.ObjectMeta{Name: claim.Volume, Labels: merged(host.Selector)},
			Spec:       claimSpec(claim),
		})
	}
	return set
}

// Claim returns a volume claim. It has no owner, so that garbage collection never takes data.
func Claim(inst *model.Installation, claim model.Claim) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		TypeMeta:   claimType,
		ObjectMeta: metadata(inst, claim.Name, claim.Labels, claim.Annotations),
		Spec:       claimSpec(claim),
	}
}

func claimSpec(claim model.Claim) corev1.PersistentVolumeClaimSpec {
	spec := *claim.Spec.DeepCopy()
	spec.VolumeMode = new(corev1.PersistentVolumeFilesystem)
	return spec
}

// Service returns a Service of any level.
func Service(inst *model.Installation, service *model.Service) *corev1.Service {
	return &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: owned(inst, service.Name, service.Labels, service.Annotations),
		Spec:       *service.Spec.DeepCopy(),
	}
}

// Secret returns a Secret with one key for each file.
func Secret(inst *model.Installation, name string, scope model.Scope, files model.Files) *corev1.Secret {
	data := make(map[string][]byte, len(files))
	for key, content := range files {
		data[key] = []byte(content)
	}
	return &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: owned(inst, name, scope.Labels, scope.Annotations),
		Type:       corev1.SecretTypeOpaque,
		Data:       data,
	}
}

func metadata(inst *model.Installation, name string, labels, annotations map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: inst.Namespace, Name: name, Labels: merged(labels), Annotations: merged(annotations)}
}

// owned names no owner for an installation that was read from a file: a reference needs a UID.
func owned(inst *model.Installation, name string, labels, annotations map[string]string) metav1.ObjectMeta {
	meta := metadata(inst, name, labels, annotations)
	if inst.UID != "" {
		owner := &metav1.ObjectMeta{Name: inst.Name, UID: inst.UID}
		meta.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, inst.Kind.GroupVersionKind())}
	}
	return meta
}

// merged returns a new map, never nil, in which later layers win.
func merged[M ~map[string]string](layers ...M) M {
	all := make(M, len(layers[0]))
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}
