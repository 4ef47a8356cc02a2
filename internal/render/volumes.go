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
	for _, config := range []struct {
		volume, path string
		secrets      []string
	}{
		{inst.Prefix + "-common-configd", at.common, append([]string{sources.Common}, sources.Topology...)},
		{inst.Prefix + "-common-usersd", at.users, []string{sources.Users}},
		{host.ConfigName, at.host, []string{sources.Host}},
	} {
		for i := range spec.Volumes {
			redirect(&spec.Volumes[i], config.volume, config.secrets)
		}
		attach(corev1.VolumeMount{Name: config.volume, MountPath: config.path}, corev1.VolumeSource{
			Projected: &corev1.ProjectedVolumeSource{Sources: projections(config.secrets, nil), DefaultMode: new(fileMode)},
		})
	}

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

// redirect points a user's volume that names one of the ConfigMaps of Altinity's operator at the
// Secrets that take its place. Templates do this to project files of their own into config.d.
func redirect(volume *corev1.Volume, configMap string, secrets []string) {
	if plain := volume.ConfigMap; plain != nil && plain.Name == configMap {
		volume.VolumeSource = corev1.VolumeSource{
			Projected: &corev1.ProjectedVolumeSource{Sources: projections(secrets, plain.Items), DefaultMode: plain.DefaultMode},
		}
		return
	}
	if volume.Projected == nil {
		return
	}
	var sources []corev1.VolumeProjection
	for _, source := range volume.Projected.Sources {
		if source.ConfigMap != nil && source.ConfigMap.Name == configMap {
			sources = append(sources, projections(secrets, source.ConfigMap.Items)...)
		} else {
			sources = append(sources, source)
		}
	}
	volume.Projected.Sources = sources
}

// projections are never optional, so that no pod starts without its configuration. A user's items
// come from the first Secret, except the topology file, which is in the second.
func projections(secrets []string, items []corev1.KeyToPath) []corev1.VolumeProjection {
	chosen := make([][]corev1.KeyToPath, len(secrets))
	for _, item := range items {
		i := 0
		if len(secrets) > 1 && (item.Key == RemoteServersFile || item.Key == RaftFile) {
			i = 1
		}
		chosen[i] = append(chosen[i], item)
	}
	var sources []corev1.VolumeProjection
	for i, name := range secrets {
		if len(items) == 0 || len(chosen[i]) > 0 {
			sources = append(sources, corev1.VolumeProjection{
				Secret: &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: name}, Items: chosen[i]},
			})
		}
	}
	return sources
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
