package resolve

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
)

const logSidecar = "clickhouse-log"

func (r *resolver) checkStorage(at place, storage *chiv1.StorageManagement) {
	storage.Provisioner = r.enum(at.field("provisioner"), storage.Provisioner, "StatefulSet", "Operator")
	storage.ReclaimPolicy = r.strictEnum(at.field("reclaimPolicy"), storage.ReclaimPolicy, "Retain", "Delete")
}

// resolveClaims follows the mounts that the pod will have, and makes a claim for each that needs one.
func (r *resolver) resolveClaims(h *host) {
	p := h.pod
	containers := p.spec.Containers
	isSidecar := func(c corev1.Container) bool { return c.Name == logSidecar }
	if !r.keeper() && h.references[forLog].name != "" && !slices.ContainsFunc(containers, isSidecar) {
		containers = append(slices.Clone(containers), corev1.Container{Name: logSidecar})
	}
	stock := servers[r.inst.Kind]
	for i, c := range containers {
		for j, mount := range c.VolumeMounts {
			r.mount(h, mount.Name, func() place { return p.mountAt("containers", i, j).field("name") })
		}
		mounts := r.mountStandard(h, c.VolumeMounts, forData, stock.dataDir, &h.DataVolume)
		mounts = r.mountStandard(h, mounts, forLog, stock.logDir, &h.LogVolume)
		if i == p.server {
			r.checkDataVolume(h, mounts)
		}
	}
	for i, c := range p.spec.InitContainers {
		for j, mount := range c.VolumeMounts {
			r.mount(h, mount.Name, func() place { return p.mountAt("initContainers", i, j).field("name") })
		}
	}
	displaced := func(ref reference, volume string) {
		if ref.name != volume {
			r.warn(ref.at, "has no effect: the pod template mounts another volume at that path", "remove this field or that mount")
		}
	}
	displaced(h.references[forData], h.DataVolume)
	displaced(h.references[forLog], h.LogVolume)
}

// mountStandard returns a container's mounts with the data or log volume among them, unless
// something else is at its path.
func (r *resolver) mountStandard(h *host, mounts []corev1.VolumeMount, use role, dir string, volume *string) []corev1.VolumeMount {
	ref := h.references[use]
	switch {
	case ref.name == "":
	case slices.ContainsFunc(mounts, func(m corev1.VolumeMount) bool { return m.Name == ref.name }):
		*volume = ref.name
	case !slices.ContainsFunc(mounts, func(m corev1.VolumeMount) bool { return m.MountPath == dir }):
		*volume = ref.name
		r.mount(h, ref.name, func() place { return ref.at })
		return append(slices.Clone(mounts), corev1.VolumeMount{Name: ref.name, MountPath: dir})
	}
	return mounts
}

// mount sees to it that a volume of this name exists.
func (r *resolver) mount(h *host, name string, at func() place) {
	switch t := r.claimTemplates[name]; {
	case podVolume(h, name) != nil, slices.ContainsFunc(h.Claims, func(c model.Claim) bool { return c.Volume == name }):
	case t != nil:
		h.Claims = append(h.Claims, r.claim(h, t))
	case name == h.ConfigName, r.isConfigVolume(name) && strings.HasPrefix(name, r.inst.Prefix+"-common-"):
	case slices.ContainsFunc(r.inst.SecretFiles, func(f model.SecretFile) bool { return f.Volume == name }):
	default:
		known := sortedKeys(r.claimTemplates)
		for _, volume := range h.pod.spec.Volumes {
			known = append(known, volume.Name)
		}
		r.fail(at(), fmt.Sprintf("there is no volume or claim template %q to mount", name),
			suggest(name, known, "add it to spec.templates.volumeClaimTemplates or to the pod's volumes"))
	}
}

func podVolume(h *host, name string) *corev1.Volume {
	for i := range h.pod.spec.Volumes {
		if h.pod.spec.Volumes[i].Name == name {
			return &h.pod.spec.Volumes[i]
		}
	}
	return nil
}

func (r *resolver) claim(h *host, t *template[chiv1.VolumeClaimTemplate]) model.Claim {
	at, defaults := t.at(), orZero(r.defaults.StorageManagement)
	claim := model.Claim{
		Volume:     t.value.Name,
		Name:       t.value.Name + "-" + h.PodName(),
		Spec:       *t.value.Spec.DeepCopy(),
		ByOperator: cmp.Or(t.value.Provisioner, defaults.Provisioner) == "Operator",
		Reclaim:    model.Reclaim(cmp.Or(t.value.ReclaimPolicy, defaults.ReclaimPolicy)),
	}
	claim.Labels, claim.Annotations = r.expandMetadata(at, &t.value.Metadata, h.macros)
	maps.Copy(claim.Labels, h.Labels)
	maps.Copy(claim.Annotations, h.Annotations)
	claim.Labels[r.inst.Kind.Label("reclaimPolicy")] = string(cmp.Or(claim.Reclaim, model.ReclaimDelete))

	r.checkName(at.field("name"), "volume", claim.Volume, validation.DNS1123LabelMaxLength)
	if claim.Spec.Resources.Requests.Storage().Sign() <= 0 {
		r.fail(at.field("spec.resources.requests.storage"), "is missing or zero", "give a size, such as 100Gi")
	}
	if len(claim.Spec.AccessModes) == 0 {
		claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
		r.warn(at.field("spec.accessModes"), "is missing, so ReadWriteOnce is used", "name the mode")
	}
	if mode := claim.Spec.VolumeMode; mode != nil && *mode != corev1.PersistentVolumeFilesystem {
		r.unused(true, at.field("spec.volumeMode"), "claims are always mounted as a file system")
	}
	claim.Spec.VolumeMode = new(corev1.PersistentVolumeFilesystem)
	return claim
}

// checkDataVolume warns where the server's data would not outlive its pod.
func (r *resolver) checkDataVolume(h *host, mounts []corev1.VolumeMount) {
	dir, setting, risk := servers[r.inst.Kind].dataDir, "path", "all its tables are lost whenever its pod is replaced"
	if r.keeper() {
		dir, setting = dir+"/coordination/logs", "keeper_server/log_storage_path"
		risk = "it forgets everything whenever its pod is replaced; if most members do, every replicated table turns read-only"
	}
	if e := orZero(r.setting(h, setting)); len(e.texts) > 0 && !e.removed() {
		dir = path.Clean(e.texts[0])
	}
	var holder corev1.VolumeMount
	for _, mount := range mounts {
		if strings.HasPrefix(dir+"/", path.Clean(mount.MountPath)+"/") && len(mount.MountPath) > len(holder.MountPath) {
			holder = mount
		}
	}
	at := cmp.Or(h.references[forData].at, defaultsPlace.field("dataVolumeClaimTemplate"))
	const fix = "name a claim template in dataVolumeClaimTemplate"
	switch volume := orZero(podVolume(h, holder.Name)); {
	case holder.Name == "" && h.references[forData].name != "":
		r.warn(at, fmt.Sprintf("host %s keeps its data in %s, outside this volume, so %s", h.Name, dir, risk), "mount the volume there")
	case holder.Name == "":
		r.warn(at, fmt.Sprintf("host %s has no data volume, so %s", h.Name, risk), fix)
	case volume.EmptyDir != nil || volume.Ephemeral != nil:
		r.warn(at, fmt.Sprintf("host %s keeps its data in the temporary volume %q, so %s", h.Name, holder.Name, risk), fix)
	}
}
