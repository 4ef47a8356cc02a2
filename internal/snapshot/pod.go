package snapshot

import (
	corev1 "k8s.io/api/core/v1"
)

// ServerContainer returns the container that runs the server: the one with a standard name, or
// else the first.
func ServerContainer(spec *corev1.PodSpec) *corev1.Container {
	for _, name := range []string{"clickhouse", "clickhouse-keeper"} {
		for i := range spec.Containers {
			if spec.Containers[i].Name == name {
				return &spec.Containers[i]
			}
		}
	}
	return &spec.Containers[0]
}

// ServerStatus returns the status of a pod's server container; zero before the kubelet reports it.
func ServerStatus(pod *corev1.Pod) corev1.ContainerStatus {
	name := ServerContainer(&pod.Spec).Name
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == name {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

// Exit returns the latest exit of a container, or nil if it never exited.
func Exit(status corev1.ContainerStatus) *corev1.ContainerStateTerminated {
	if status.State.Terminated != nil {
		return status.State.Terminated
	}
	return status.LastTerminationState.Terminated
}

// ServerPort returns the number of the server's port of that name, or zero.
func ServerPort(pod *corev1.Pod, name string) int32 {
	for _, port := range ServerContainer(&pod.Spec).Ports {
		if port.Name == name {
			return port.ContainerPort
		}
	}
	return 0
}
