package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
	"github.com/hearth-operator/hearth/internal/revision"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// startTrial creates a preflight's Secret and pod. Failing to is no verdict: a quota may be full.
func (p *pass) startTrial(t *trial, name string) {
	scope := model.Scope{
		Labels: map[string]string{
			p.inst.Kind.Label("app"): "preflight", model.PreflightLabel: p.inst.Selector[p.inst.Kind.NameLabel()],
		},
	}
	files, items := model.Files{}, map[string][]corev1.KeyToPath{}
	volumes := map[revision.Folder]string{
		revision.Common: p.inst.Prefix + "-common-configd", revision.Users: p.inst.Prefix + "-common-usersd", revision.Host: t.host.ConfigName,
	}
	for folder, content := range p.isolated(t) {
		for i, file := range slices.Sorted(maps.Keys(content)) {
			key := fmt.Sprintf("%s.%d", folder, i)
			files[key] = content[file]
			items[volumes[folder]] = append(items[volumes[folder]], corev1.KeyToPath{Key: key, Path: file})
		}
	}
	// A user's own volume may project these objects too.
	for folder, object := range t.host.goal.Boot.Names(p.inst, t.host.Host) {
		items[object] = items[volumes[folder]]
	}
	for _, object := range p.config.topology {
		items[object] = nil
	}
	secret := render.Secret(p.inst, name, scope, files)
	pod := &corev1.Pod{ObjectMeta: *secret.ObjectMeta.DeepCopy(), Spec: trialSpec(t, name, items)}
	// A mesh's sidecar or an admission exemption may hang on these.
	pod.Annotations = merged(t.host.goal.Annotations)
	var actions []Action
	if p.snap.Secrets[name] == nil {
		actions = append(actions, Create{Object: secret})
	}
	p.out.add(Act, Step{Actions: append(actions, Create{Object: pod}), Optional: true})
	if t.host.set != nil && t.host.due() {
		p.out.add(Act, Step{Host: t.host.Name, Actions: p.dryRun(t.host)})
	}
}

// isolated returns a trial's files, cut off from Keeper, peers and remote storage. With real
// macros and a real Keeper the server would take part in the cluster's work.
func (p *pass) isolated(t *trial) revision.Content {
	content := revision.Content{}
	var all strings.Builder
	for folder, files := range t.content {
		content[folder] = merged(files)
		for _, text := range files {
			all.WriteString(text)
		}
	}
	delete(content[revision.Host], render.ZookeeperFile)
	var cut strings.Builder
	for _, path := range outsideWorld {
		// An old server takes the removal of a setting that it does not know for the setting.
		if parent, name, nested := strings.Cut(path, "/"); !nested {
			fmt.Fprintf(&cut, `<%s remove="1"/>`, path)
		} else if strings.Contains(all.String(), name) {
			fmt.Fprintf(&cut, `<%s><%s remove="1"/></%[1]s>`, parent, name)
		}
	}
	root := "yandex"
	if p.inst.Kind == model.Keeper {
		root = "clickhouse"
		fmt.Fprintf(&cut, `<keeper_server><raft_configuration replace="1"><server><id>%d</id><hostname>localhost</hostname>`+
			`<port>%d</port></server></raft_configuration></keeper_server>`, t.host.ReplicaIndex, t.host.Ports.Raft)
	} else {
		cut.WriteString(`<keeper_server remove="1"/>`)
	}
	content[revision.Common]["zzz-hearth-preflight.xml"] = fmt.Sprintf("<%s>%s</%[1]s>\n", root, cut.String())
	content[revision.Users]["zzz-hearth-preflight.xml"] = fmt.Sprintf("<%s/>\n", root) // A volume without items has them all.
	return content
}

// outsideWorld lists the settings through which a server reaches beyond its pod.
var outsideWorld = []string{
	"zookeeper", "auxiliary_zookeepers", "distributed_ddl", "remote_servers", "user_defined_zookeeper_path",
	"workload_zookeeper_path", "named_collections_storage", "storage_configuration", "tmp_policy",
	"temporary_data_in_cache", "startup_scripts", "dictionaries_config", "graphite",
	"merge_tree/storage_policy", "user_directories/replicated", "keeper_server/s3_snapshot",
}

// trialSpec keeps of a host's pod what decides whether its server can start.
func trialSpec(t *trial, secret string, items map[string][]corev1.KeyToPath) corev1.PodSpec {
	spec := t.spec.DeepCopy()
	server := *snapshot.ServerContainer(spec)
	server.StartupProbe, server.LivenessProbe, server.ReadinessProbe, server.Lifecycle = nil, nil, nil, nil
	server.VolumeDevices, server.Resources.Claims, server.RestartPolicy = nil, nil, nil
	server.VolumeMounts = slices.DeleteFunc(server.VolumeMounts, func(mount corev1.VolumeMount) bool {
		return strings.HasPrefix(mount.MountPath, "/docker-entrypoint-initdb.d")
	})
	for i := range server.Ports {
		server.Ports[i].HostPort = 0
	}
	server.Resources.Requests = modest(server.Resources)

	trial := corev1.PodSpec{
		Containers: []corev1.Container{server}, RestartPolicy: corev1.RestartPolicyNever,
		ImagePullSecrets: spec.ImagePullSecrets, ServiceAccountName: spec.ServiceAccountName,
		AutomountServiceAccountToken: spec.AutomountServiceAccountToken, SecurityContext: spec.SecurityContext,
		Tolerations: spec.Tolerations, NodeSelector: spec.NodeSelector, RuntimeClassName: spec.RuntimeClassName,
		HostAliases: spec.HostAliases, EnableServiceLinks: spec.EnableServiceLinks, HostUsers: spec.HostUsers,
		TerminationGracePeriodSeconds: ptr.To[int64](1),
		// Never ready, so that not even a Service that selects every pod sends it clients.
		ReadinessGates: []corev1.PodReadinessGate{{ConditionType: model.Prefix + "preflight"}},
	}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		trial.Affinity = &corev1.Affinity{NodeAffinity: spec.Affinity.NodeAffinity}
	}
	for _, mount := range server.VolumeMounts {
		if !slices.ContainsFunc(trial.Volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name }) {
			trial.Volumes = append(trial.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: trialVolume(spec, mount.Name, secret, items)})
		}
	}
	// Other new images get a container that runs nothing of theirs, only to show that they pull.
	for i, image := range images(spec) {
		if image != server.Image && (t.host.pod == nil || !slices.Contains(images(&t.host.pod.Spec), image)) {
			trial.Containers = append(trial.Containers, corev1.Container{
				Name: fmt.Sprintf("pull-%d", i), Image: image, Command: []string{"true"},
				SecurityContext: server.SecurityContext, Resources: server.Resources,
			})
		}
	}
	return trial
}

// trialVolume keeps volumes that only hold configuration, and empties all that could hold data.
func trialVolume(spec *corev1.PodSpec, name, secret string, items map[string][]corev1.KeyToPath) corev1.VolumeSource {
	if keys, config := items[name]; config {
		return corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret, Items: keys}}
	}
	for _, volume := range spec.Volumes {
		switch {
		case volume.Name != name:
		case volume.Projected != nil:
			return corev1.VolumeSource{Projected: trialProjection(*volume.Projected, secret, items)}
		case volume.Secret != nil || volume.ConfigMap != nil || volume.DownwardAPI != nil:
			return volume.VolumeSource
		}
	}
	return corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
}

// trialProjection puts the trial's files in place of the objects in use.
func trialProjection(volume corev1.ProjectedVolumeSource, secret string, items map[string][]corev1.KeyToPath) *corev1.ProjectedVolumeSource {
	sources := volume.Sources
	volume.Sources = nil
	for _, source := range sources {
		if source.Secret != nil {
			if keys, config := items[source.Secret.Name]; config && keys == nil {
				continue
			} else if config {
				source.Secret = &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Items: keys}
			}
		}
		volume.Sources = append(volume.Sources, source)
	}
	return &volume
}

// modest lowers requests, so that a preflight finds room beside servers that fill their nodes.
func modest(resources corev1.ResourceRequirements) corev1.ResourceList {
	requests := corev1.ResourceList{}
	for name, most := range map[corev1.ResourceName]string{corev1.ResourceCPU: "100m", corev1.ResourceMemory: "256Mi"} {
		asked, set := resources.Requests[name]
		if !set {
			asked, set = resources.Limits[name]
		}
		if limit := resource.MustParse(most); set && asked.Cmp(limit) > 0 {
			requests[name] = limit
		} else if set {
			requests[name] = asked
		}
	}
	return requests
}
