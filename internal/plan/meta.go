package plan

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hearth-operator/hearth/internal/model"
)

// keysKey lists the labels and annotations that Hearth put on an object, so that it can withdraw
// them, and only them.
const keysKey = model.Prefix + "keys"

// recordKeys notes in wanted metadata which keys it has now.
func recordKeys(meta *metav1.ObjectMeta) {
	list := func(entries map[string]string) string {
		return strings.Join(slices.Sorted(maps.Keys(entries)), ",")
	}
	meta.Annotations = merged(meta.Annotations, map[string]string{keysKey: list(meta.Labels) + ";" + list(meta.Annotations)})
}

// overlay returns live with the labels, annotations and owner of wanted, and without the keys that
// Hearth set earlier and no longer wants. Other people's stay.
func overlay(live, wanted metav1.ObjectMeta) metav1.ObjectMeta {
	over := func(live map[string]string, earlier string, wanted map[string]string) map[string]string {
		result := merged(live)
		for key := range strings.SplitSeq(earlier, ",") {
			delete(result, key)
		}
		maps.Copy(result, wanted)
		return result
	}
	labels, annotations, _ := strings.Cut(live.Annotations[keysKey], ";")
	live.Labels = over(live.Labels, labels, wanted.Labels)
	maps.DeleteFunc(live.Labels, func(key, _ string) bool { return strings.HasSuffix(key, versionLabel) })
	live.Annotations = over(live.Annotations, annotations, wanted.Annotations)
	for _, owner := range wanted.OwnerReferences {
		if !slices.ContainsFunc(live.OwnerReferences, func(other metav1.OwnerReference) bool { return other.UID == owner.UID }) {
			live.OwnerReferences = append(slices.Clone(live.OwnerReferences), owner)
		}
	}
	return live
}

// sameMeta reports whether an overlay changed nothing.
func sameMeta(a, b metav1.ObjectMeta) bool {
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations) && len(a.OwnerReferences) == len(b.OwnerReferences)
}

// owns reports whether an object is this installation's to delete. Labels alone do not make it so:
// people copy them onto Services of their own.
func (p *pass) owns(object metav1.Object) bool {
	owner := metav1.GetControllerOfNoCopy(object)
	return owner != nil && owner.UID == p.inst.UID
}

// selects reports whether labels have every entry of selector.
func selects(selector, labels map[string]string) bool {
	for key, value := range selector {
		if other, has := labels[key]; !has || other != value {
			return false
		}
	}
	return true
}

// merged returns a new map with the entries of all, the last winning.
func merged(all ...map[string]string) map[string]string {
	size := 0
	for _, entries := range all {
		size += len(entries)
	}
	result := make(map[string]string, size)
	for _, entries := range all {
		maps.Copy(result, entries)
	}
	return result
}
