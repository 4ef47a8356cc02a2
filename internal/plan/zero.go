package plan

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
	"github.com/hearth-operator/hearth/internal/revision"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// heldKey holds, on an object of Altinity's, how it differed from the spec when it was adopted.
const heldKey = model.Prefix + "held"

// viewZero shows the ConfigMaps of revision zero among the Secrets, so that they are edited,
// delivered and confirmed like any other revision.
func (p *pass) viewZero() {
	if len(p.snap.ConfigMaps) == 0 {
		return
	}
	secrets := make(map[string]*corev1.Secret, len(p.snap.Secrets))
	maps.Copy(secrets, p.snap.Secrets)
	for name, live := range p.snap.ConfigMaps {
		if !revision.IsZero(name) {
			continue
		}
		secret := &corev1.Secret{ObjectMeta: live.ObjectMeta, Data: map[string][]byte{}}
		secret.OwnerReferences = nil // It is not for planTidying to delete.
		if stamped(live) {
			secret.Annotations = nil
		}
		for file, text := range revision.Normalize(live.Data) {
			secret.Data[file] = []byte(text)
		}
		secrets[name] = secret
	}
	p.snap.Secrets = secrets
}

// held returns how an object of revision zero differed from the spec when it was adopted.
func (p *pass) held(h *host, folder revision.Folder, stored *storedObject) revision.Held {
	if stored.note(heldKey) != "" {
		return read[revision.Held](&stored.secret.ObjectMeta, heldKey)
	}
	return revision.Hold(folder, stored.files, h.content[folder])
}

// zeroGoal returns what an object of revision zero should hold.
func (p *pass) zeroGoal(h *host, folder revision.Folder, stored *storedObject, advance func(model.Files) model.Files) model.Files {
	var running model.Files
	if folder == revision.Users {
		running = render.Users(p.inst, p.oldestOnZero(), render.Access{Password: p.password})
	}
	goal := p.held(h, folder, stored).Goal(folder, stored.files, h.content[folder], running, advance)
	if folder == revision.Common {
		maps.Copy(goal, p.topology()[0])
	}
	return goal
}

// oldestOnZero returns the oldest version that may start on revision zero.
func (p *pass) oldestOnZero() model.Version {
	oldest := model.Newest
	for _, h := range p.hosts {
		templates := []*template{h.applied}
		if h.record.Turn != nil {
			templates = append(templates, h.record.Turn.Previous)
		}
		for _, t := range templates {
			if t == nil || t.Boot.Group != revision.Zero {
				continue
			}
			if version := model.ImageVersion(snapshot.ServerContainer(&t.Spec).Image); !version.AtLeast(oldest.Major, oldest.Minor) {
				oldest = version
			}
		}
	}
	return oldest
}

// storeZero returns the write that gives a ConfigMap the content and metadata of wanted.
func storeZero(live *corev1.ConfigMap, wanted *corev1.Secret) []Action {
	next := *live
	next.ObjectMeta, next.Data = overlay(live.ObjectMeta, wanted.ObjectMeta), make(map[string]string, len(wanted.Data))
	for file, text := range wanted.Data {
		next.Data[file] = string(text)
	}
	if sameMeta(next.ObjectMeta, live.ObjectMeta) && maps.Equal(next.Data, live.Data) {
		return nil
	}
	return []Action{Patch{Old: live, New: &next}}
}

// heldDifferences lists, by ConfigMap, what a host on revision zero has other than the spec says.
func (p *pass) heldDifferences(h *host) map[string][]string {
	differences := map[string][]string{}
	for folder, name := range h.applied.Boot.Names(p.inst, h.Host) {
		if paths := revision.Differences(folder, p.stored(name).files, h.content[folder]); len(paths) > 0 {
			differences[name] = paths
		}
	}
	return differences
}

// planZero lists what is held, and deletes the ConfigMaps that nothing names any more.
func (p *pass) planZero() {
	differences := map[string][]string{}
	for _, h := range p.hosts {
		if h.onZero() && h.held() {
			maps.Copy(differences, p.heldDifferences(h))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.snap.ConfigMaps)) {
		if paths := differences[name]; paths != nil {
			p.out.report.warn(fmt.Sprintf("ConfigMap %s is not as the spec describes in %s, and stays so until the first restart; hearth plan lists all",
				name, list(paths)))
		}
		if live := p.snap.ConfigMaps[name]; revision.IsZero(name) && !p.config.kept[name] && !p.inst.Retain.Config && p.owns(live) {
			p.out.do(Tidy, Delete{Object: live})
		}
	}
}
