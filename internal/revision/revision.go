// Package revision keeps an image together with the configuration that was written for it.
//
// A host mounts three revisioned objects, whose names change whenever something changes that only
// a restart applies. Image and configuration then move in one write to the pod template, and a
// pod that restarts on its old template finds its old configuration. Everything else is edited in
// place and reloaded. The package is pure.
package revision

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
)

// Folder is one of the places where configuration is mounted.
type Folder string

// The folders. Topology is projected into Common's, and shared by all revisions.
const (
	Common   Folder = "config.d"
	Users    Folder = "users.d"
	Host     Folder = "conf.d"
	Topology Folder = "topology"
)

// Folders are the revisioned folders.
var Folders = []Folder{Common, Users, Host}

// Content is the configuration of one host.
type Content map[Folder]model.Files

// Boot identifies what a host starts on. It is recorded in the pod template.
type Boot struct {
	// Group is the revision of the objects that hosts share, and Own that of the host's own.
	Group string `json:"group"`
	Own   string `json:"own"`
	// Runtime, GroupDigest and OwnDigest describe what those revisions were last found to hold.
	Runtime     string `json:"runtime"`
	GroupDigest string `json:"groupDigest"`
	OwnDigest   string `json:"ownDigest"`
	// Request is the last restart that the owner asked for.
	Request string `json:"request,omitempty"`
}

// Names returns the names of the objects that a host mounts.
func (b Boot) Names(inst *model.Installation, host *model.Host) map[Folder]string {
	group, own := "-"+b.Group, "-"+b.Own
	if b.Group == Zero {
		group, own = "", ""
	}
	return map[Folder]string{
		Common: inst.Prefix + "-common-configd" + group,
		Users:  inst.Prefix + "-common-usersd" + group,
		Host:   host.ConfigName + own,
	}
}

// Runtime digests what, besides files, a configuration is written for: the image, and the
// variables and mounts that the configuration may refer to.
func Runtime(inst *model.Installation, host *model.Host) string {
	server := host.Pod.Spec.Containers[host.Pod.Server]
	return DigestJSON([]any{
		server.Image, server.Command, server.Args, server.Env, server.EnvFrom, server.VolumeMounts,
		inst.Env, inst.EnvDigest, inst.SecretFiles, host.DataVolume, host.LogVolume,
	})
}

// Wanted describes the configuration that a host should have.
type Wanted struct {
	Runtime string
	Content Content
	Policy  *Policy
	// Shared is Policy.Digest of the Common and Users folders, and Own that of the Host folder. Callers keep them.
	Shared, Own string
}

// Choose returns the revisions for wanted. Those of running stay wherever stored agrees with
// wanted on all that needs a restart, however their names were first computed. A folder that is
// absent from stored is unknown.
func Choose(wanted Wanted, running Boot, stored Content) Boot {
	agrees := func(folders ...Folder) bool {
		return !slices.ContainsFunc(folders, func(folder Folder) bool {
			files, known := stored[folder]
			return !known || len(wanted.Policy.Restarts(folder, files, wanted.Content[folder])) > 0
		})
	}
	next := running
	next.Runtime = wanted.Runtime
	next.GroupDigest = Digest(wanted.Runtime, wanted.Shared)
	if next.GroupDigest != running.GroupDigest && (next.Runtime != running.Runtime || !agrees(Common, Users)) {
		next.Group = otherThan(running.Group, next.GroupDigest)
	}
	next.OwnDigest = wanted.Own
	if next.Group != running.Group || next.OwnDigest != running.OwnDigest && !agrees(Host) {
		next.Own = otherThan(running.Own, Digest(next.Group, next.OwnDigest))
	}
	return next
}

// otherThan avoids a name that was inherited by content which now differs.
func otherThan(taken, name string) string {
	if name == taken {
		return Digest(name)
	}
	return name
}

// Mounted returns the names of the Secrets that the server of a pod has projected as folders, and of
// the ConfigMaps of revision zero.
func Mounted(spec *corev1.PodSpec, server *corev1.Container) []string {
	var names []string
	for _, volume := range spec.Volumes {
		mounted := slices.ContainsFunc(server.VolumeMounts, func(m corev1.VolumeMount) bool {
			return m.Name == volume.Name && m.SubPath == ""
		})
		if mounted && volume.ConfigMap != nil && IsZero(volume.ConfigMap.Name) {
			names = append(names, volume.ConfigMap.Name)
		}
		if volume.Projected == nil || !mounted {
			continue
		}
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				names = append(names, source.Secret.Name)
			} else if source.ConfigMap != nil && IsZero(source.ConfigMap.Name) {
				names = append(names, source.ConfigMap.Name)
			}
		}
	}
	return names
}

// Digest returns a short name for a list of texts.
func Digest(parts ...string) string {
	return hex.EncodeToString(sum(parts)[:5])
}

// DigestJSON returns a short name for a value's JSON form, which is stable for API types and maps.
func DigestJSON(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // Only plain data is digested.
	}
	return Digest(string(data))
}

// DigestFiles returns a short name for a folder's content.
func DigestFiles(files model.Files) string {
	return Digest(flatten(files)...)
}

func sum(parts []string) []byte {
	text := make([]byte, 0, 4<<10) // Most fit, and stay off the heap.
	for _, part := range parts {
		text = append(append(text, part...), 0)
	}
	hash := sha256.Sum256(text)
	return hash[:]
}

func flatten(files model.Files) []string {
	parts := make([]string, 0, 2*len(files))
	for _, name := range slices.Sorted(maps.Keys(files)) {
		parts = append(parts, name, files[name])
	}
	return parts
}
