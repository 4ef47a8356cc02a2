package plan

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
	"github.com/hearth-operator/hearth/internal/revision"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// remoteServers stands for the generated list of clusters, whichever object holds it.
const remoteServers = "remote_servers"

// writes is what the actions of a pass mean to an owner.
type writes struct {
	// edited holds the changed entries of each configuration object.
	edited map[string][]string
	// updated and resized are by host.
	updated map[string][]string
	resized map[string][]Change
	// objects are the changes to Services and budgets.
	objects []Change
}

func (v *preview) readWrites() writes {
	w := writes{edited: map[string][]string{}, updated: map[string][]string{}, resized: map[string][]Change{}}
	for _, step := range v.out.Steps() {
		for _, action := range step.Actions {
			switch action := action.(type) {
			case Apply:
				v.readApply(&w, step.Host, action.Object)
			case Create:
				if secret, ok := action.Object.(*corev1.Secret); ok {
					w.edited[secret.Name] = []string{"Secret " + secret.Name + ", which is made again"}
				}
			case Patch:
				v.readPatch(&w, step.Host, action)
			case Delete:
				v.readDelete(&w, step, action)
			}
		}
	}
	// The pass lists a host only once it serves, so the end is rendered here.
	for part, files := range v.finalTopology() {
		name := v.config.topology[part]
		delete(w.edited, name)
		if stored := v.stored(name); stored.secret != nil && !maps.Equal(stored.files, files) {
			w.edited[name] = []string{remoteServers}
		}
	}
	if v.inst.Kind == model.Keeper {
		delete(w.edited, v.config.topology[0]) // It follows the members that come and go.
	}
	return w
}

func (v *preview) finalTopology() []model.Files {
	if v.inst.Kind == model.Keeper {
		return nil
	}
	return render.RemoteServers(v.inst, func(*model.Host) render.Route { return render.Listed })
}

func (v *preview) reloadFields(h *host, w writes) []string {
	spec := &h.applied.Spec
	if h.pod != nil {
		spec = &h.pod.Spec
	}
	var fields []string
	for _, name := range slices.Concat(revision.Mounted(spec, snapshot.ServerContainer(spec)), v.config.topology) {
		fields = append(fields, w.edited[name]...)
	}
	return distinct(fields)
}

func (v *preview) readPatch(w *writes, host string, patch Patch) {
	switch next := patch.New.(type) {
	case *corev1.Secret:
		w.edited[next.Name] = v.editedFields(next)
	case *corev1.ConfigMap:
		secret := &corev1.Secret{ObjectMeta: next.ObjectMeta, Data: map[string][]byte{}}
		for file, text := range next.Data {
			secret.Data[file] = []byte(text)
		}
		w.edited[next.Name] = v.editedFields(secret)
	case *corev1.PersistentVolumeClaim:
		if live := v.snap.Claims[next.Name]; !equality.Semantic.DeepEqual(live.Spec, next.Spec) {
			w.resized[host] = append(w.resized[host], v.resizeOf(host, live, next))
		}
		w.updated[host] = append(w.updated[host], v.metaFields(patch.Old, next)...)
	case *appsv1.StatefulSet:
		live := v.snap.StatefulSets[next.Name]
		w.updated[host] = append(w.updated[host], v.metaFields(live, next)...)
		if live.Spec.Template.Annotations[digestKey] == next.Spec.Template.Annotations[digestKey] &&
			!equality.Semantic.DeepEqual(live.Spec.Template.Spec, next.Spec.Template.Spec) {
			w.updated[host] = append(w.updated[host], "its edited StatefulSet")
		}
	case *corev1.Pod:
		w.updated[host] = append(w.updated[host], v.metaFields(patch.Old, next)...)
	}
}

// editedFields leaves out pod addresses, which follow pods rather than the spec.
func (v *preview) editedFields(next *corev1.Secret) []string {
	files, _ := revision.Open(next)
	var fields []string
	for _, entry := range revision.Diff(revision.Folder(next.Labels[configLabel]), v.stored(next.Name).files, files) {
		if strings.HasSuffix(entry.Path, "/"+render.RemoteServersFile) {
			fields = append(fields, remoteServers)
		} else if !entry.IsAddress() || revision.AddressesDiffer(v.stored(next.Name).files, files, strings.Fields(v.config.addresses)) {
			fields = append(fields, entry.Path)
		}
	}
	return fields
}

func (v *preview) resizeOf(host string, live, next *corev1.PersistentVolumeClaim) Change {
	change := Change{Step: v.step, Action: VerbResize, Host: host, Object: objectName(live)}
	template := fmt.Sprintf("spec.templates.volumeClaimTemplates[%s].spec.", strings.TrimSuffix(live.Name, "-"+host+"-0"))
	if from, to := live.Spec.Resources.Requests.Storage(), next.Spec.Resources.Requests.Storage(); from.Cmp(*to) != 0 {
		change.Fields, change.Note = []string{template + "resources.requests.storage"}, fmt.Sprintf("from %s to %s", from, to)
	} else {
		change.Action = VerbUpdate
	}
	if !covers(next.Spec.VolumeAttributesClassName, live.Spec.VolumeAttributesClassName) {
		change.Fields = append(change.Fields, template+"volumeAttributesClassName")
	}
	return change
}

// metaFields names the labels and annotations that differ, other than either operator's bookkeeping.
func (v *preview) metaFields(live, next client.Object) []string {
	var fields []string
	for section, pair := range map[string][2]map[string]string{
		"labels": {live.GetLabels(), next.GetLabels()}, "annotations": {live.GetAnnotations(), next.GetAnnotations()},
	} {
		for key := range merged(pair[0], pair[1]) {
			old, had := pair[0][key]
			value, has := pair[1][key]
			own := strings.HasPrefix(key, model.Prefix) && key != reclaimKey || strings.HasSuffix(key, versionLabel) || key == v.inst.Kind.Label("ready")
			if !own && (old != value || had != has) {
				fields = append(fields, fmt.Sprintf("metadata.%s[%s]", section, key))
			}
		}
	}
	return distinct(fields)
}

func (v *preview) readApply(w *writes, host string, wanted client.Object) {
	change := Change{Step: v.step, Action: VerbCreate, Object: objectName(wanted)}
	var live client.Object
	switch wanted := wanted.(type) {
	case *corev1.Service:
		if service := v.snap.Services[wanted.Name]; service != nil {
			live, change.Fields = service, specFields(wanted.Spec, service.Spec)
		} else if host != "" && v.snap.StatefulSets[host] == nil {
			return // It is part of creating the host.
		}
	case *policyv1.PodDisruptionBudget:
		if budget := v.snap.Budgets[wanted.Name]; budget != nil {
			live, change.Fields = budget, specFields(wanted.Spec, budget.Spec)
		}
	}
	if live != nil {
		next := wanted.DeepCopyObject().(client.Object)
		next.SetLabels(merged(live.GetLabels(), wanted.GetLabels()))
		next.SetAnnotations(merged(live.GetAnnotations(), wanted.GetAnnotations()))
		change.Action, change.Fields = VerbUpdate, append(change.Fields, v.metaFields(live, next)...)
		if live.GetAnnotations()[appliedKey] == "" {
			change.Action = VerbAdopt
		} else if len(change.Fields) == 0 {
			change.Note = "it loses a field that the spec no longer sets"
		}
	}
	w.objects = append(w.objects, change)
}

// specFields names the fields that wanted sets and live does not have so.
func specFields[T any](wanted, live T) []string {
	var fields []string
	to, from := reflect.ValueOf(wanted), reflect.ValueOf(live)
	for i := range to.NumField() {
		field := to.Field(i)
		shrinks := (field.Kind() == reflect.Slice || field.Kind() == reflect.Map) && field.Len() > 0 && field.Len() < from.Field(i).Len()
		if shrinks || !coversValue(field, from.Field(i)) {
			name, _, _ := strings.Cut(to.Type().Field(i).Tag.Get("json"), ",")
			fields = append(fields, "spec."+name)
		}
	}
	return fields
}

func (v *preview) readDelete(w *writes, step Step, action Delete) {
	change := Change{Step: v.step, Action: VerbDelete, Object: objectName(action.Object), Note: "the spec no longer has it"}
	if v.inst.Stopped {
		change.Fields, change.Note = []string{"spec.stop"}, ""
	}
	switch action.Object.(type) {
	case *appsv1.StatefulSet:
		if action.Orphan {
			w.updated[step.Host] = append(w.updated[step.Host], "spec.templates.volumeClaimTemplates")
		}
	case *corev1.Service:
		if len(step.Actions) > 1 {
			change.Action, change.Fields, change.Note = VerbReplace, []string{"spec.clusterIP"}, "it is made anew, with another address"
		}
		w.objects = append(w.objects, change)
	case *policyv1.PodDisruptionBudget:
		w.objects = append(w.objects, change)
	}
}

func objectName(object client.Object) string {
	return strings.Replace(describeObject(object), " ", "/", 1)
}
