package render_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
)

// lone returns an installation of one host, and the server container of that host's model.
func lone(kind model.Kind) (*model.Installation, *model.Host, *corev1.Container) {
	inst := installation(kind, 1)
	return inst, inst.Hosts[0], &inst.Hosts[0].Pod.Spec.Containers[0]
}

func server(inst *model.Installation) corev1.Container {
	return render.PodTemplate(inst, inst.Hosts[0], sources).Spec.Containers[0]
}

func TestPodMetadata(t *testing.T) {
	inst, host, _ := lone(model.ClickHouse)
	host.Pod.Labels = map[string]string{"team": "pod", inst.Kind.Label("shard"): "other", inst.Kind.Label("ready"): "yes"}
	host.Pod.Annotations = map[string]string{"checksum": "1"}
	template := render.PodTemplate(inst, host, sources)
	assert.Equal(t, "pod", template.Labels["team"])
	assert.Subset(t, template.Labels, host.Selector)
	assert.NotContains(t, template.Labels, inst.Kind.Label("ready"))
	assert.Equal(t, map[string]string{"checksum": "1", "note": "propagated"}, template.Annotations)
}

func TestPorts(t *testing.T) {
	inst, host, container := lone(model.ClickHouse)
	container.Ports = []corev1.ContainerPort{{Name: "http", ContainerPort: 80, HostPort: 80}, {Name: "client", ContainerPort: 9000}}
	http := corev1.ContainerPort{Name: "http", ContainerPort: 8123}
	interserver := corev1.ContainerPort{Name: "interserver", ContainerPort: 9009, Protocol: "TCP"}
	assert.Equal(t, []corev1.ContainerPort{
		http, {Name: "client", ContainerPort: 9000}, {Name: "tcp", ContainerPort: 9000, Protocol: "TCP"}, interserver,
	}, server(inst).Ports)

	host.Pod.Spec.HostNetwork = true
	assert.Equal(t, []corev1.ContainerPort{http, {Name: "tcp", ContainerPort: 9000}, interserver}, server(inst).Ports)
}

func TestEnv(t *testing.T) {
	inst, _, container := lone(model.ClickHouse)
	own, other := corev1.EnvVar{Name: "A", Value: "own"}, corev1.EnvVar{Name: "B"}
	container.Env = []corev1.EnvVar{own}
	inst.Env = []corev1.EnvVar{{Name: "A"}, other}
	assert.Equal(t, []corev1.EnvVar{own, other, {Name: "CLICKHOUSE_SKIP_USER_SETUP", Value: "1"}}, server(inst).Env)

	container.Command = []string{"clickhouse-server"}
	assert.Equal(t, []corev1.EnvVar{own, other}, server(inst).Env)
}

func TestProbes(t *testing.T) {
	inst, host, container := lone(model.ClickHouse)
	got := server(inst)
	assert.Equal(t, "http", got.ReadinessProbe.HTTPGet.Port.StrVal)
	assert.Zero(t, got.ReadinessProbe.InitialDelaySeconds)
	assert.Greater(t, got.StartupProbe.FailureThreshold*got.StartupProbe.PeriodSeconds, int32(7*24*3600))

	host.Ports = model.Ports{TLS: 9440, HTTPS: 8443}
	assert.Equal(t, corev1.URISchemeHTTPS, server(inst).LivenessProbe.HTTPGet.Scheme)
	host.Ports = model.Ports{TLS: 9440}
	assert.Equal(t, "secureclient", server(inst).ReadinessProbe.TCPSocket.Port.StrVal)

	container.LivenessProbe = &corev1.Probe{TimeoutSeconds: 5, ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"check"}}}}
	got = server(inst)
	assert.Equal(t, container.LivenessProbe, got.LivenessProbe)
	assert.Equal(t, container.LivenessProbe.ProbeHandler, got.StartupProbe.ProbeHandler)
	assert.EqualValues(t, 5, got.StartupProbe.TimeoutSeconds)

	container.StartupProbe, container.ReadinessProbe = &corev1.Probe{PeriodSeconds: 7}, &corev1.Probe{PeriodSeconds: 8}
	assert.Equal(t, container.StartupProbe, server(inst).StartupProbe)
	assert.Equal(t, container.ReadinessProbe, server(inst).ReadinessProbe)
}

func TestKeeperIsNotKilledForWantOfQuorum(t *testing.T) {
	got := server(installation(model.Keeper, 3))
	assert.Equal(t, "raft", got.StartupProbe.TCPSocket.Port.StrVal)
	assert.Equal(t, "raft", got.LivenessProbe.TCPSocket.Port.StrVal)
	assert.Equal(t, "/ready", got.ReadinessProbe.HTTPGet.Path)
	assert.EqualValues(t, 9182, got.ReadinessProbe.HTTPGet.Port.IntVal)
}

func TestTroubleshoot(t *testing.T) {
	wrapped := func(command ...string) []string {
		return append([]string{"/bin/sh", "-c", `"$@" || sleep 1800`, "sh"}, command...)
	}
	for _, test := range []struct{ command, args, want []string }{
		{want: []string{"/bin/sh", "-c", "/entrypoint.sh || sleep 1800"}},
		{command: []string{"bash", "-c", "a && b"}, want: []string{"bash", "-c", "a && b || sleep 1800"}},
		{command: []string{"bash", "-c", "run; "}, want: wrapped("bash", "-c", "run; ")},
		{command: []string{"bash", "-c", "run\n"}, want: wrapped("bash", "-c", "run\n")},
		{command: []string{"clickhouse-server"}, want: wrapped("clickhouse-server")},
		{args: []string{"--flag"}, want: wrapped("/entrypoint.sh")},
	} {
		inst, _, container := lone(model.ClickHouse)
		inst.Troubleshoot = true
		container.Command, container.Args = test.command, test.args
		container.StartupProbe, container.LivenessProbe = &corev1.Probe{}, &corev1.Probe{}
		got := server(inst)
		assert.Equal(t, test.want, got.Command)
		assert.Equal(t, test.args, got.Args)
		assert.Equal(t, test.command == nil, len(got.Env) == 1, "the entrypoint still skips user setup")
		assert.Equal(t, []*corev1.Probe{nil, nil, nil}, []*corev1.Probe{got.StartupProbe, got.LivenessProbe, got.ReadinessProbe})
	}
}

func TestVolumes(t *testing.T) {
	inst, host, container := lone(model.ClickHouse)
	inst.SecretFiles = []model.SecretFile{{Volume: "crt", MountPath: "/crt", Secret: "tls", Key: "tls.crt"}}
	host.DataVolume, host.LogVolume = "data", "logs"
	host.Claims = []model.Claim{{Volume: "data", Name: "data-0", ByOperator: true}, {Volume: "logs"}}
	container.VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/own"}}
	container.SecurityContext = &corev1.SecurityContext{RunAsNonRoot: new(true)}
	host.Pod.Spec.InitContainers = []corev1.Container{{Name: "init"}}

	spec := render.PodTemplate(inst, host, sources).Spec
	assert.Equal(t, []corev1.VolumeMount{
		{Name: "data", MountPath: "/own"},
		{Name: "chi-demo-common-configd", MountPath: "/etc/clickhouse-server/config.d/"},
		{Name: "chi-demo-common-usersd", MountPath: "/etc/clickhouse-server/users.d/"},
		{Name: "chi-demo-main-0-0-confd", MountPath: "/etc/clickhouse-server/conf.d/"},
		{Name: "crt", MountPath: "/crt", ReadOnly: true},
		{Name: "logs", MountPath: "/var/log/clickhouse-server"},
	}, spec.Containers[0].VolumeMounts)
	assert.Empty(t, spec.InitContainers[0].VolumeMounts)

	require.Len(t, spec.Containers, 2)
	sidecar := spec.Containers[1]
	assert.Equal(t, container.SecurityContext, sidecar.SecurityContext)
	assert.Contains(t, sidecar.VolumeMounts, corev1.VolumeMount{Name: "data", MountPath: "/var/lib/clickhouse"})

	require.Len(t, spec.Volumes, 5)
	assert.Equal(t, []corev1.VolumeProjection{
		{Secret: &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: "common-1"}}},
		{Secret: &corev1.SecretProjection{LocalObjectReference: corev1.LocalObjectReference{Name: "topology"}}},
	}, spec.Volumes[0].Projected.Sources)
	assert.Equal(t, "data-0", spec.Volumes[4].PersistentVolumeClaim.ClaimName)

	host.Pod.Spec.Containers = append(host.Pod.Spec.Containers, corev1.Container{Name: "clickhouse-log", Image: "own"})
	assert.Len(t, render.PodTemplate(inst, host, sources).Spec.Containers, 2)
}

func TestVolumesThatNameAltinitysConfigMapsGetTheSecrets(t *testing.T) {
	inst, host, _ := lone(model.ClickHouse)
	named := func(name string) corev1.LocalObjectReference { return corev1.LocalObjectReference{Name: name} }
	secret := func(name string, items ...corev1.KeyToPath) corev1.VolumeProjection {
		return corev1.VolumeProjection{Secret: &corev1.SecretProjection{LocalObjectReference: named(name), Items: items}}
	}
	own := corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: named("handlers")}}
	item := corev1.KeyToPath{Key: render.RemoteServersFile, Path: "clusters.xml"}
	host.Pod.Spec.Volumes = []corev1.Volume{
		{Name: "both", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
			own, {ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: named("chi-demo-common-configd")}},
		}}}},
		{Name: "one-file", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
			LocalObjectReference: named("chi-demo-common-configd"), Items: []corev1.KeyToPath{item},
		}}},
		{Name: "other", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: named("other")}}},
	}
	volumes := render.PodTemplate(inst, host, sources).Spec.Volumes
	assert.Equal(t, []corev1.VolumeProjection{own, secret("common-1"), secret("topology")}, volumes[0].Projected.Sources)
	assert.Equal(t, []corev1.VolumeProjection{secret("topology", item)}, volumes[1].Projected.Sources)
	assert.Equal(t, host.Pod.Spec.Volumes[2], volumes[2])
}

func TestKeeperBeforeItsReadinessEndpointIsProbedOnItsClientPort(t *testing.T) {
	for tag, endpoint := range map[string]bool{"23.8.16-alpine": false, "23.11": false, "23.12": true, "latest": true, "custom": true} {
		inst := installation(model.Keeper, 3)
		pod := &inst.Hosts[0].Pod
		pod.Spec.Containers[pod.Server].Image = "clickhouse/clickhouse-keeper:" + tag
		probe := server(inst).ReadinessProbe
		if assert.Equal(t, endpoint, probe.HTTPGet != nil, tag) && !endpoint {
			assert.Equal(t, "zk", probe.TCPSocket.Port.StrVal)
		}
	}
}
