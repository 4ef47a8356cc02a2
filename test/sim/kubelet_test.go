package sim

import (
	"fmt"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// volumeSync is how often a kubelet refreshes a pod's volumes unasked.
const volumeSync = time.Minute

// node is a pod as its kubelet runs it.
type node struct {
	// pod is the version that the kubelet saw last.
	pod               *corev1.Pod
	host, ip, version string
	preflight         bool
	// trusted is set unless the pod was made for a host that was new or in its turn, and is still on trial.
	trusted bool

	// files is nil until the volumes are mounted.
	files  []*files
	syncAt time.Time

	// server is nil while no container runs.
	server *server
	starts int32
	// startAt is when the container is next started, and goneAt when a terminating pod ends.
	startAt, goneAt time.Time
	// failure is why the last start failed.
	failure flaw
	exited  bool

	reported containerState
}

// containerState is what a kubelet reports.
type containerState struct {
	starts                 int32
	running, ready, exited bool
	waiting                string
}

func (w *world) runKubelets() {
	for _, pod := range sorted(w.api.Pods) {
		n := w.nodes[pod.Name]
		if n == nil {
			n = w.schedule(pod)
		}
		if !maps.Equal(pod.Annotations, n.pod.Annotations) && !w.dawdles() {
			// Otherwise the annotation overtook the change that it was meant to hurry.
			n.syncAt = w.after(0, 1)
		}
		n.pod = pod
		if pod.DeletionTimestamp != nil {
			w.terminate(n)
			continue
		}
		if !w.now.Before(n.syncAt) {
			w.syncVolumes(n)
		}
		if n.server == nil && n.files != nil && !w.now.Before(n.startAt) && (!n.preflight || n.starts == 0) {
			w.startContainer(n)
		}
		w.runServer(n)
		if !w.dawdles() {
			w.report(n)
		}
	}
}

func (w *world) schedule(pod *corev1.Pod) *node {
	_, version, _ := strings.Cut(snapshot.ServerContainer(&pod.Spec).Image, ":")
	w.addresses++
	n := &node{
		pod: pod, host: hostOf(pod.Name), version: version, ip: fmt.Sprintf("10.0.%d.%d", w.addresses/250, w.addresses%250+1),
		preflight: pod.Labels[model.PreflightLabel] != "", startAt: w.after(0, 2),
	}
	n.trusted = w.inService(n.host)
	w.nodes[pod.Name] = n
	return n
}

func (w *world) terminate(n *node) {
	n.server = nil
	if n.goneAt.IsZero() {
		n.goneAt = w.after(0, 3)
	}
	if !w.now.Before(n.goneAt) {
		delete(w.nodes, n.pod.Name)
		w.write(clone(n.pod), true)
	}
}

// syncVolumes refreshes each volume whose Secrets all exist. A first mount needs every one.
func (w *world) syncVolumes(n *node) {
	var all []*files
	for _, volume := range n.pod.Spec.Volumes {
		names := secretsOf(volume)
		whole := true
		for _, name := range names {
			whole = whole && w.api.Secrets[name] != nil
		}
		for _, name := range names {
			switch {
			case whole:
				all = append(all, w.read(w.api.Secrets[name]))
			case n.files == nil:
				return
			default:
				all = append(all, n.files[len(all)])
			}
		}
	}
	n.files, n.syncAt = all, w.now.Add(volumeSync)
}

func secretsOf(volume corev1.Volume) []string {
	var names []string
	if volume.Secret != nil {
		names = append(names, volume.Secret.SecretName)
	}
	if volume.Projected != nil {
		for _, source := range volume.Projected.Sources {
			names = append(names, source.Secret.Name)
		}
	}
	return names
}

func (w *world) startContainer(n *node) {
	if n.version == missingVersion {
		n.failure = missingImage
		w.checkStart(n)
		return
	}
	if !w.dawdles() {
		w.syncVolumes(n)
	}
	n.starts++
	n.failure = w.objection(n)
	n.server = &server{started: w.now, upAt: w.after(1, 3), booted: n.files, loaded: n.files}
	if w.slow[n.host] && n.failure == "" {
		delete(w.slow, n.host)
		n.server.upAt = w.after(30, 90)
	}
	w.logf("%s starts %s %s", n.pod.Name, n.version, n.failure)
	w.checkStart(n)
}

// exit ends a container, which the kubelet starts again after a back-off.
func (w *world) exit(n *node) {
	n.server, n.exited = nil, true
	n.startAt = w.now.Add(min(5*time.Second<<min(n.starts-1, 6)-4*time.Second, 5*time.Minute))
}

func (w *world) report(n *node) {
	state := containerState{starts: n.starts, running: n.server != nil, ready: w.ready(n), exited: n.exited}
	switch {
	case state.running:
	case n.failure == missingImage:
		state.waiting = "ImagePullBackOff"
	case n.starts == 0:
		state.waiting = "ContainerCreating"
	case n.starts > 1:
		state.waiting = "CrashLoopBackOff"
	}
	if state == n.reported {
		return
	}
	n.reported = state
	container := snapshot.ServerContainer(&n.pod.Spec)
	status := corev1.ContainerStatus{
		Name: container.Name, Image: container.Image, Ready: state.ready, RestartCount: max(n.starts-1, 0), ContainerID: n.container(),
	}
	if state.exited {
		status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 115}
	}
	switch {
	case state.running:
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(n.server.started.Truncate(time.Second))}
	case state.waiting != "":
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: state.waiting}
	default:
		status.State = status.LastTerminationState
	}
	next := clone(n.pod)
	next.Status = corev1.PodStatus{Phase: corev1.PodRunning, PodIP: n.ip, ContainerStatuses: []corev1.ContainerStatus{status}}
	if n.starts == 0 {
		next.Status.Phase = corev1.PodPending
	}
	if state.ready && !n.preflight {
		next.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	}
	n.pod = next
	w.write(next, false)
}

func (n *node) container() string {
	return fmt.Sprint(n.pod.UID, "/", n.starts)
}

// up reports whether the pod's server listens.
func (n *node) up() bool {
	return n != nil && n.server != nil && n.server.up
}

// ready is the readiness probe, which a Keeper member fails while it sees no leader.
func (w *world) ready(n *node) bool {
	return n.up() && (!w.spec.Keeper || n.preflight || n.server.role != "")
}

// hosts returns the pods that are not preflights.
func (w *world) hosts() []*node {
	all := sorted(w.nodes)
	hosts := all[:0]
	for _, n := range all {
		if !n.preflight {
			hosts = append(hosts, n)
		}
	}
	return hosts
}
