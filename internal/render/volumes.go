package render

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
)

// Sources names the Secrets that hold a pod's configuration.
type Sources struct {
	Common, Users, Host string
	// Topology is projected into the same folder as Common.
	Topology []string
}

const fileMode int32 = 0o644

// folders are where an image keeps things. The configuration folders end in a slash, as in the
// pods that Altinity's operator makes.
type folders struct {
	common, users, host, data, logs string
}

var foldersOf = map[model.Kind]folders{
	model.ClickHouse: {
		common: "/etc/clickhouse-server/config.d/",
		users:  "/etc/clickhouse-server/users.d/",
		host:   "/etc/clickhouse-server/conf.d/",
		data:   serverData,
		logs:   serverLogs,
	},
	model.Keeper: {
		common: "/etc/clickhouse-keeper/keeper_config.d/",
		users:  "/etc/clickhouse-keeper/users.d/",
		host:   "/etc/clickhouse-keeper/conf.d/",
		data:   keeperData,
		logs:   keeperLogs,
	},
}

// addVolumes gives the pod its configuration and storage, and mounts them in every container.
func addVolumes(spec *corev1.PodSpec, inst *model.Installation, host *model.Host, sources Sources) {
	at := foldersOf[inst.Kind]
	attach := func(mount corev1.VolumeMount, source corev1.VolumeSource) {
		addVolume(spec, mount.Name, source)
		addMount(spec, mount)
	}
	attach(corev1.VolumeMount{Name: inst.Prefix + "-common-configd", MountPath: at.common},
		projected(append([]string{sources.Common}, sources.Topology...)...))
	attach(corev1.VolumeMount{Name: inst.Prefix + "-common-usersd", MountPath: at.users}, projected(sources.Users))
	attach(corev1.VolumeMount{Name: host.ConfigName, MountPath: at.host}, projected(sources.Host))

	for _, file := range inst.SecretFiles {
		attach(corev1.VolumeMount{Name: file.Volume, MountPath: file.MountPath, ReadOnly: true},
			corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{
				SecretName:  file.Secret,
				Items:       []corev1.KeyToPath{{Key: file.Key, Path: file.Key}},
				DefaultMode: new(fileMode),
			}})
	}

	if host.DataVolume != "" {
		addMount(spec, corev1.VolumeMount{Name: host.DataVolume, MountPath: at.data})
	}
	if host.LogVolume != "" {
		addMount(spec, corev1.VolumeMount{Name: host.LogVolume, MountPath: at.logs})
	}
	for _, claim := range host.Claims {
		if claim.ByOperator {
			addVolume(spec, claim.Volume, corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
			})
		}
	}
}

// projected has no items and is not optional, so that files added later arrive and a pod never
// starts without its configuration.
func projected(secrets ...string) corev1.VolumeSource {
	volume := &corev1.ProjectedVolumeSource{DefaultMode: new(fileMode)}
	for _, name := range secrets {
		volume.Sources = append(volume.Sources, corev1.VolumeProjection{
			Secret: &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: name}},
		})
	}
	return corev1.VolumeSource{Projected: volume}
}

func addVolume(spec *corev1.PodSpec, name string, source corev1.VolumeSource) {
	if !slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == name }) {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	}
}

// addMount passes over a container that has its own use for the volume or for the path.
func addMount(spec *corev1.PodSpec, mount corev1.VolumeMount) {
	taken := func(m corev1.VolumeMount) bool { return m.Name == mount.Name || m.MountPath == mount.MountPath }
	for i := range spec.Containers {
		if container := &spec.Containers[i]; !slices.ContainsFunc(container.VolumeMounts, taken) {
			container.VolumeMounts = append(container.VolumeMounts, mount)
		}
	}
}
