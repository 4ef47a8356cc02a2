package render

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hearth-operator/hearth/internal/model"
)

// The names of container ports, which probes refer to.
const (
	tcpPort   = "tcp"
	tlsPort   = "secureclient"
	httpPort  = "http"
	httpsPort = "https"
	zkPort    = "zk"
	zkTLSPort = "zk-secure"
	raftPort  = "raft"
)

// PodTemplate returns a host's pod template, without the ready label.
func PodTemplate(inst *model.Installation, host *model.Host, sources Sources) corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Name: host.Pod.Template,
			// The selector comes last: a StatefulSet whose pods it does not select is refused.
			Labels:      merged(host.Labels, host.Pod.Labels, host.Selector),
			Annotations: merged(host.Annotations, host.Pod.Annotations),
		},
		Spec: *host.Pod.Spec.DeepCopy(),
	}
	if template.Name == "" {
		template.Name = host.Name
	}
	delete(template.Labels, inst.Kind.Label("ready"))

	spec := &template.Spec
	// The server must find itself under its own name before DNS has heard of the pod.
	spec.HostAliases = slices.Insert(spec.HostAliases, 0, corev1.HostAlias{IP: "127.0.0.1", Hostnames: []string{host.Service.Name}})

	server := &spec.Containers[host.Pod.Server]
	addPorts(server, namedPorts(inst.Kind, host.Ports), spec.HostNetwork)
	addEnv(server, inst)
	if inst.Troubleshoot {
		keepAlive(server)
	} else {
		addProbes(server, inst.Kind, host.Ports)
	}
	if server.TerminationMessagePolicy == "" {
		// The pod's status then tells why a server would not start.
		server.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	}

	if inst.Kind == model.ClickHouse && host.LogVolume != "" {
		addLogSidecar(spec, server.SecurityContext)
	}
	addVolumes(spec, inst, host, sources)
	return template
}

func namedPorts(kind model.Kind, ports model.Ports) []corev1.ContainerPort {
	var named []corev1.ContainerPort
	add := func(name string, number int32) {
		if number != 0 {
			named = append(named, corev1.ContainerPort{Name: name, ContainerPort: number, Protocol: corev1.ProtocolTCP})
		}
	}
	if kind == model.Keeper {
		add(zkPort, ports.ZK)
		add(zkTLSPort, ports.TLS)
		add(raftPort, ports.Raft)
		return named
	}
	add(tcpPort, ports.TCP)
	add(tlsPort, ports.TLS)
	add(httpPort, ports.HTTP)
	add(httpsPort, ports.HTTPS)
	add("interserver", ports.Interserver)
	return named
}

// addPorts lists a number twice where the template has it under another name, since Services may
// target either name. On the host's network Kubernetes refuses that, and the standard name wins.
func addPorts(server *corev1.Container, ports []corev1.ContainerPort, hostNetwork bool) {
	for _, port := range ports {
		i := slices.IndexFunc(server.Ports, func(p corev1.ContainerPort) bool { return p.Name == port.Name })
		if i < 0 && hostNetwork {
			i = slices.IndexFunc(server.Ports, func(p corev1.ContainerPort) bool {
				return p.ContainerPort == port.ContainerPort && (p.Protocol == "" || p.Protocol == port.Protocol)
			})
		}
		if i < 0 {
			server.Ports = append(server.Ports, port)
			continue
		}
		listed := &server.Ports[i]
		listed.Name, listed.ContainerPort, listed.HostPort = port.Name, port.ContainerPort, 0
	}
}

func addEnv(server *corev1.Container, inst *model.Installation) {
	add := func(variable corev1.EnvVar) {
		if !slices.ContainsFunc(server.Env, func(v corev1.EnvVar) bool { return v.Name == variable.Name }) {
			server.Env = append(server.Env, *variable.DeepCopy())
		}
	}
	for _, variable := range inst.Env {
		add(variable)
	}
	switch {
	case inst.Kind == model.Keeper:
		add(corev1.EnvVar{Name: "CLICKHOUSE_DATA_DIR", Value: keeperData})
	case len(server.Command) == 0:
		// The image's entrypoint would otherwise write to users.d, which is read-only, and exit.
		add(corev1.EnvVar{Name: "CLICKHOUSE_SKIP_USER_SETUP", Value: "1"})
	}
}

const linger = " || sleep 1800"

// KeptAlive reports whether a container runs on after its server has failed, for troubleshooting.
func KeptAlive(server *corev1.Container) bool {
	return len(server.Command) > 2 && strings.HasSuffix(server.Command[2], linger)
}

// keepAlive leaves a container whose server fails running for half an hour, to be looked into.
func keepAlive(server *corev1.Container) {
	server.StartupProbe, server.LivenessProbe, server.ReadinessProbe = nil, nil, nil

	command := server.Command
	switch {
	case len(command) == 0 && len(server.Args) == 0:
		server.Command = []string{"/bin/sh", "-c", "/entrypoint.sh" + linger}
	case len(command) == 3 && command[1] == "-c" && takesSuffix(command[2]):
		command[2] += linger
	default:
		// Text added to anything but a plain shell command would break it, so it runs as arguments.
		if len(command) == 0 {
			command = []string{"/entrypoint.sh"}
		}
		server.Command = append([]string{"/bin/sh", "-c", `"$@"` + linger, "sh"}, command...)
	}
}

// takesSuffix reports whether a script surely ends in a command that || can follow.
func takesSuffix(script string) bool {
	script = strings.TrimRight(script, " ")
	return !strings.ContainsAny(script, "\n#") && !strings.HasSuffix(script, ";") && !strings.HasSuffix(script, "&")
}

// addLogSidecar adds a container from which the log volume can be read while the server is down.
// It shares the server's security context, so it is admitted wherever the server is.
func addLogSidecar(spec *corev1.PodSpec, security *corev1.SecurityContext) {
	const name = "clickhouse-log"
	if slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return c.Name == name }) {
		return
	}
	spec.Containers = append(spec.Containers, corev1.Container{
		Name:            name,
		Image:           "registry.access.redhat.com/ubi8/ubi-minimal:latest",
		Command:         []string{"/bin/sh", "-c", "--"},
		Args:            []string{"while true; do sleep 30; done;"},
		SecurityContext: security.DeepCopy(),
	})
}
