package plan

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
	"github.com/hearth-operator/hearth/internal/revision"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// Annotations of configuration objects.
const (
	// editedKey holds when the content last changed in more than pod addresses.
	editedKey = model.Prefix + "edited"
	// attemptKey identifies the inputs that the last such change was made for.
	attemptKey = model.Prefix + "attempt"
	// withdrawnKey holds when the Raft file last dropped a member that was not seen to join.
	withdrawnKey = model.Prefix + "withdrawn"
	// rejectedKey identifies content that a server refused to reload, and rejectionKey says why.
	rejectedKey  = model.Prefix + "rejected"
	rejectionKey = model.Prefix + "rejection"
)

// storedObject is a configuration object as the cluster has it. It is zero for one that is absent.
type storedObject struct {
	secret *corev1.Secret
	files  model.Files
	marker string
	intact bool
	// zero is set for a ConfigMap of revision zero.
	zero bool
}

func (p *pass) stored(name string) *storedObject {
	secret := p.snap.Secrets[name]
	return p.Memo.opened.get(secret, func() *storedObject {
		if secret == nil {
			return &storedObject{}
		}
		object := &storedObject{secret: secret, marker: revision.Marker(secret), zero: p.snap.ConfigMaps[name] != nil && revision.IsZero(name)}
		object.files, object.intact = revision.Open(secret)
		return object
	})
}

func (o *storedObject) note(key string) string {
	if o.secret == nil {
		return ""
	}
	return o.secret.Annotations[key]
}

func (o *storedObject) editedAt() time.Time {
	return o.noteTime(editedKey)
}

func (o *storedObject) noteTime(key string) time.Time {
	at, _ := time.Parse(time.RFC3339Nano, o.note(key)) // Never is the zero time.
	return at
}

// store returns the write that gives a configuration object exactly these files and notes.
func (p *pass) store(name string, folder revision.Folder, part int, scope model.Scope, files model.Files, notes map[string]string) []Action {
	p.config.markers[name] = revision.MarkerOf(files)
	key := struct {
		live          *corev1.Secret
		marker, notes string
	}{p.snap.Secrets[name], p.config.markers[name], encode(notes)}
	return p.Memo.writes(key, func() []Action { return p.writeSecret(name, folder, part, scope, files, notes) })
}

func (p *pass) writeSecret(name string, folder revision.Folder, part int, scope model.Scope, files model.Files, notes map[string]string) []Action {
	wanted := render.Secret(p.inst, name, scope, revision.Mark(p.inst.Kind, folder, part, files))
	wanted.Labels[configLabel] = string(folder)
	wanted.Annotations = merged(wanted.Annotations, notes)
	maps.DeleteFunc(wanted.Annotations, func(key, value string) bool { _, noted := notes[key]; return noted && value == "" })
	recordKeys(&wanted.ObjectMeta)
	if p.stored(name).zero {
		return storeZero(p.snap.ConfigMaps[name], wanted)
	}
	live := p.snap.Secrets[name]
	if live == nil {
		return []Action{Create{Object: wanted}}
	}
	next := *live
	next.ObjectMeta, next.Data = overlay(live.ObjectMeta, wanted.ObjectMeta), wanted.Data
	if sameMeta(next.ObjectMeta, live.ObjectMeta) && maps.EqualFunc(next.Data, live.Data, bytes.Equal) {
		return nil
	}
	return []Action{Patch{Old: live, New: &next}}
}

// mounted returns the names of the objects that a pod's server has as configuration folders.
func mounted(pod *corev1.Pod) []string {
	if pod == nil {
		return nil
	}
	return revision.Mounted(&pod.Spec, snapshot.ServerContainer(&pod.Spec))
}

// projectMarkers adds its marker where a user's volume picks single files of a configuration object.
func (p *pass) projectMarkers(spec *corev1.PodSpec, names map[revision.Folder]string) {
	files := map[string]string{p.config.topology[0]: revision.MarkerFile(revision.Topology, 0)}
	for folder, name := range names {
		files[name] = revision.MarkerFile(folder, 0)
	}
	for _, volume := range spec.Volumes {
		if volume.Projected == nil {
			continue
		}
		for _, source := range volume.Projected.Sources {
			if secret := source.Secret; secret != nil && len(secret.Items) > 0 && files[secret.Name] != "" {
				secret.Items = append(slices.Clone(secret.Items), corev1.KeyToPath{Key: files[secret.Name], Path: files[secret.Name]})
			}
		}
	}
}

// lacksConfig reports whether some configuration object of a pod was deleted. Such a pod cannot
// start, and the kubelet no longer refreshes the folder of one that runs.
func (p *pass) lacksConfig(spec *corev1.PodSpec) bool {
	return slices.ContainsFunc(revision.Mounted(spec, snapshot.ServerContainer(spec)), func(name string) bool {
		return p.snap.Secrets[name] == nil && strings.HasPrefix(name, p.inst.Prefix)
	})
}

// planTidying deletes the revisions and preflights that nothing names any more.
func (p *pass) planTidying() {
	keep := func(spec *corev1.PodSpec) {
		for _, name := range revision.Mounted(spec, snapshot.ServerContainer(spec)) {
			p.config.kept[name] = true
		}
	}
	for _, set := range p.snap.StatefulSets {
		keep(&set.Spec.Template.Spec)
	}
	for _, pod := range p.snap.Pods {
		keep(&pod.Spec)
	}
	for _, r := range p.removals {
		if turn := r.record.Turn; turn != nil && turn.Previous != nil {
			keep(&turn.Previous.Spec) // The spec may take the host back.
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.snap.Secrets)) {
		secret := p.snap.Secrets[name]
		revisioned := secret.Labels[configLabel] != "" && !p.inst.Retain.Config
		if (revisioned || secret.Labels[model.PreflightLabel] != "") && !p.config.kept[name] && p.owns(secret) {
			p.out.do(Tidy, Delete{Object: secret})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.snap.Pods)) {
		pod := p.snap.Pods[name]
		if pod.Labels[model.PreflightLabel] != "" && !p.config.kept[name] && pod.DeletionTimestamp == nil && p.owns(pod) {
			p.out.do(Tidy, Delete{Object: pod})
		}
	}
}
