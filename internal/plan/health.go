package plan

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// state is a host's health in one word, as status shows it.
type state string

const (
	stateServing     state = "Serving"
	stateDegraded    state = "Degraded"
	stateStarting    state = "Starting"
	stateFailing     state = "Failing"
	stateUnreachable state = "Unreachable"
	stateAbsent      state = "Absent"
	stateStopped     state = "Stopped"
)

const (
	// sampleLife is how long a sample may justify a disruption or an admission.
	sampleLife = 3 * time.Second
	// inventoryLife is longer, since counting rows can take seconds.
	inventoryLife = 10 * time.Second
	bindingGrace  = 5 * time.Second
	// pendingGrace is how long a pod may stay pending before it counts as broken.
	pendingGrace = 30 * time.Second
	// siblingGrace is how long a shard may go without a host rather than serve stale rows.
	siblingGrace = 2 * time.Minute
)

type health struct {
	state state
	// down is set only when the host is known to serve nobody.
	down bool
	// reason and cause say why the host is not serving.
	reason Reason
	cause  string
}

var failingReasons = []string{
	"CrashLoopBackOff", "CreateContainerConfigError", "CreateContainerError", "RunContainerError",
	"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName",
}

func (p *pass) healthOf(h *host) health {
	switch {
	case h.pod == nil && (h.stopped() || p.inst.Stopped):
		return health{state: stateStopped, down: true}
	case h.pod == nil:
		return health{stateAbsent, true, Creating, "its pod does not exist yet; if this lasts, see the StatefulSet's events"}
	case h.pod.DeletionTimestamp != nil:
		return health{stateAbsent, true, PodTerminating, "its pod is shutting down"}
	}
	status := snapshot.ServerStatus(h.pod)
	// Without a readiness probe the kubelet calls any running container ready.
	unprobed := snapshot.ServerContainer(&h.pod.Spec).ReadinessProbe == nil
	down := status.State.Running == nil || !p.answers(h) && (!status.Ready || unprobed && h.server.Refused)
	if cause := failure(h); cause != "" {
		return health{stateFailing, down, HostFailing, cause}
	}
	// Every new pod is unschedulable for a moment, until its claims are bound.
	scheduled := podCondition(h.pod, corev1.PodScheduled)
	if scheduled.Reason == corev1.PodReasonUnschedulable && !p.before(h.pod.CreationTimestamp.Add(bindingGrace)) {
		return health{stateStarting, true, Unschedulable, scheduled.Message}
	}
	// Such a pod would pass for one that is loading, and never be replaced, once the spec no longer asks for it.
	inspected := p.inst.Troubleshoot || render.KeptAlive(snapshot.ServerContainer(&h.pod.Spec))
	switch {
	case down && inspected && status.State.Running != nil:
		return health{stateFailing, true, Troubleshooting, "its server is not running; the container is kept for inspection"}
	case down && status.State.Running == nil:
		return health{stateStarting, true, Starting, "its container has not started yet"}
	case down && p.inst.Kind == model.Keeper:
		return health{stateStarting, true, Loading, "the member is loading its log or looking for a leader"}
	case down:
		return health{stateStarting, true, Loading, "the server is starting; it is left alone however long that takes"}
	case h.server.At.IsZero():
		return health{stateUnreachable, false, Probing, "the server has not been asked yet"}
	case !h.server.Answers:
		return health{stateUnreachable, false, Unreachable, "the operator gets no answer: " + h.server.Error}
	case h.server.Loading > 0:
		return health{stateStarting, false, Loading, "the server is loading its tables"}
	}
	return p.healthOfAnswering(h)
}

func (p *pass) healthOfAnswering(h *host) health {
	rollout := h.Shard.Cluster.Rollout
	switch {
	case p.inst.Kind == model.Keeper && h.server.Role == "":
		return health{stateDegraded, false, NoQuorum, "the member sees no leader"}
	case podCondition(h.pod, corev1.PodReady).Status != corev1.ConditionTrue && rollout.WaitReadiness:
		return health{stateStarting, false, Starting, "its pod is not ready yet"}
	case p.inst.Kind == model.Keeper && !h.server.Synced:
		return health{stateDegraded, false, CatchingUp, "the member is behind its leader"}
	case h.server.LoadError != "":
		return health{stateDegraded, false, HostFailing, "a table failed to load: " + h.server.LoadError}
	case h.server.ReadOnly > 0:
		return health{stateDegraded, false, ReadOnly, "replicated tables are read-only; check that the server reaches Keeper"}
	case h.server.Lag > rollout.MaxLag && len(h.Shard.Hosts) > 1:
		return health{stateDegraded, false, CatchingUp, fmt.Sprintf("replication lags by more than %s", rollout.MaxLag)}
	}
	return health{state: stateServing}
}

// answers reports whether a server does its job: a Keeper member without a quorum does not.
func (p *pass) answers(h *host) bool {
	return h.server.Answers && (p.inst.Kind != model.Keeper || h.server.Role != "")
}

// failure describes why a pod's containers cannot run; empty if they can.
func failure(h *host) string {
	server := snapshot.ServerStatus(h.pod)
	// A server that has served may have been killed from outside. A new one that exits is failing,
	// also in the moments when it runs again.
	untried := !h.served() || h.record.Turn != nil && h.record.Turn.Pod != string(h.pod.UID)
	exit := snapshot.Exit(server)
	looping := server.State.Waiting != nil && server.RestartCount > 1
	if exit != nil && !server.Ready && !h.server.Answers && (looping || untried && exit.ExitCode != 0) {
		return describeExit(exit, h.server.Crash)
	}
	for _, status := range slices.Concat(h.pod.Status.InitContainerStatuses, h.pod.Status.ContainerStatuses) {
		waiting := status.State.Waiting
		if waiting == nil || !slices.Contains(failingReasons, waiting.Reason) {
			continue
		}
		if waiting.Reason != "CrashLoopBackOff" {
			return fmt.Sprintf("container %s cannot start: %s", status.Name, describeWaiting(status))
		}
		if status.Name != server.Name {
			return fmt.Sprintf("container %s keeps exiting; see its log", status.Name)
		}
	}
	return ""
}

func describeExit(exit *corev1.ContainerStateTerminated, crash string) string {
	switch {
	case exit.Reason == "OOMKilled":
		return "the server ran out of memory; raise its limit"
	case crash != "":
		return fmt.Sprintf("the server exited with status %d: %s", exit.ExitCode, crash)
	default:
		return fmt.Sprintf("the server exited with status %d; see its log", exit.ExitCode)
	}
}

// describeWaiting gives one text for a failed pull, since the kubelet alternates between two.
func describeWaiting(status corev1.ContainerStatus) string {
	if cannotPull(status) {
		return fmt.Sprintf("image %s cannot be pulled; check its name and the pull secrets", status.Image)
	}
	return status.State.Waiting.Message
}

func cannotPull(status corev1.ContainerStatus) bool {
	return status.State.Waiting != nil && slices.Contains(
		[]string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}, status.State.Waiting.Reason)
}

func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// serving reports whether a host takes clients and may be relied on to.
func (p *pass) serving(h *host) bool {
	return h.health.state == stateServing && h.admitted() && !h.out() && h.pod.Labels[p.inst.Kind.Label("ready")] == "yes"
}

// fresh reports whether a host's sample is recent, and asks for the next one.
func (p *pass) fresh(h *host) bool {
	p.out.ask(h.PodName(), snapshot.Ask{})
	return p.snap.Now.Sub(h.server.At) <= sampleLife
}
