package render

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/hearth-operator/hearth/internal/model"
)

// startupAttempts is a year of them. Killing a server that is loading only makes it start over.
const startupAttempts = 365 * 24 * 60 * 60

// addProbes fills in the probes that the container lacks.
func addProbes(server *corev1.Container, kind model.Kind, ports model.Ports) {
	alive, ready := checks(kind, server.Image, ports)
	if server.LivenessProbe == nil {
		// Two minutes without an answer: a server under heavy load is slow, not dead.
		server.LivenessProbe = probe(alive, 10, 10, 12)
	}
	if server.ReadinessProbe == nil {
		server.ReadinessProbe = probe(ready, 2, 3, 3)
	}
	if server.StartupProbe == nil {
		// It asks what the liveness probe asks, which may be the user's because /ping cannot work.
		liveness := server.LivenessProbe
		server.StartupProbe = probe(liveness.ProbeHandler, 1, max(liveness.TimeoutSeconds, 1), startupAttempts)
	}
}

// checks need no shell, which distroless images lack.
func checks(kind model.Kind, image string, ports model.Ports) (alive, ready corev1.ProbeHandler) {
	switch {
	case kind == model.Keeper:
		// Only this port opens before there is a quorum.
		alive = connect(raftPort)
		if version, known := model.TaggedVersion(image); ports.Control == 0 || known && !version.AtLeast(23, 12) {
			// Without the endpoint, the best sign is the client port, which opens with the first quorum.
			if ports.ZK == 0 {
				return alive, connect(zkTLSPort)
			}
			return alive, connect(zkPort)
		}
		// This fails without a quorum, which restarting the member would not mend.
		return alive, get(keeperReadyPath, intstr.FromInt32(ports.Control), corev1.URISchemeHTTP)
	case ports.HTTP != 0:
		alive = get("/ping", intstr.FromString(httpPort), corev1.URISchemeHTTP)
	case ports.HTTPS != 0:
		alive = get("/ping", intstr.FromString(httpsPort), corev1.URISchemeHTTPS)
	case ports.TCP != 0:
		alive = connect(tcpPort)
	default:
		alive = connect(tlsPort)
	}
	return alive, alive
}

func connect(port string) corev1.ProbeHandler {
	return corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromString(port)}}
}

func get(path string, port intstr.IntOrString, scheme corev1.URIScheme) corev1.ProbeHandler {
	return corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: port, Scheme: scheme}}
}

func probe(handler corev1.ProbeHandler, periodSeconds, timeoutSeconds, failures int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:     *handler.DeepCopy(),
		PeriodSeconds:    periodSeconds,
		TimeoutSeconds:   timeoutSeconds,
		SuccessThreshold: 1,
		FailureThreshold: failures,
	}
}
