package model

import corev1 "k8s.io/api/core/v1"

// Host is one server: a StatefulSet with a single pod.
type Host struct {
	// Name is the StatefulSet's name.
	Name string
	Scope
	Shard *Shard
	// Index is the host's position in the installation. ReplicaIndex is that in its shard, and a
	// Keeper member's server id.
	Index, ReplicaIndex int
	// ConfigName is the name of the conf.d volume, and begins that of each revision of it.
	ConfigName string
	Service    *Service
	// Peer is the name by which other hosts address this one.
	Peer   string
	Secure bool
	Ports  Ports

	Settings Settings
	// Files includes those from the operator's folder.
	Files Files

	Pod Pod
	// Claims are the claim templates that some container mounts, in order of first mount.
	Claims []Claim
	// DataVolume and LogVolume name the volumes to mount at the standard paths; empty for none.
	DataVolume, LogVolume string
}

// PodName returns the name of the host's pod.
func (h *Host) PodName() string {
	return h.Name + "-0"
}

// Ports are a host's ports. Zero means closed.
type Ports struct {
	TCP, TLS, HTTP, HTTPS, Interserver int32
	ZK, Raft                           int32
	// Control is the port of Keeper's readiness endpoint.
	Control int32
}

// Pod is a host's pod template before Hearth adds ports, probes, variables and mounts.
type Pod struct {
	// Template is the name of the pod template; empty for the built-in one.
	Template string
	// Labels and Annotations are the template's own, with macros expanded.
	Labels, Annotations map[string]string
	// Spec has its final affinity, DNS policy and grace period, and always a server container.
	// Hosts may share its slices: copy before changing it.
	Spec corev1.PodSpec
	// Server is the index of the server's container.
	Server int
}

// Image returns the server's image.
func (p *Pod) Image() string {
	return p.Spec.Containers[p.Server].Image
}

// Claim is one volume claim of a host.
type Claim struct {
	// Volume is the name of the template and of the volume; Name is that of the claim.
	Volume, Name string
	// Labels and Annotations are final, the reclaimPolicy label included.
	Labels, Annotations map[string]string
	Spec                corev1.PersistentVolumeClaimSpec
	// ByOperator is set where the operator creates the claim rather than the StatefulSet.
	ByOperator bool
	Reclaim    Reclaim
}

// Reclaim is what the spec says becomes of a claim when its host goes.
type Reclaim string

// The reclaim policies.
const (
	// ReclaimUnset deletes the claim, except when a whole Keeper is deleted.
	ReclaimUnset  Reclaim = ""
	ReclaimRetain Reclaim = "Retain"
	ReclaimDelete Reclaim = "Delete"
)
