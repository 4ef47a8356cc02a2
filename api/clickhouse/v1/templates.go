package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TemplateNames picks entries of spec.templates.
type TemplateNames struct {
	// Host template.
	HostTemplate string `json:"hostTemplate,omitempty"`
	// Pod template.
	PodTemplate string `json:"podTemplate,omitempty"`
	// Claim template for the data directory.
	DataVolumeClaimTemplate string `json:"dataVolumeClaimTemplate,omitempty"`
	// Older name of dataVolumeClaimTemplate.
	VolumeClaimTemplate string `json:"volumeClaimTemplate,omitempty"`
	// Claim template for the log directory.
	LogVolumeClaimTemplate string `json:"logVolumeClaimTemplate,omitempty"`
	// Template of the installation-wide Service. Read from defaults only.
	ServiceTemplate string `json:"serviceTemplate,omitempty"`
	// Templates of further installation-wide Services. Read from defaults only.
	ServiceTemplates []string `json:"serviceTemplates,omitempty"`
	// Template of a Service for each cluster.
	ClusterServiceTemplate string `json:"clusterServiceTemplate,omitempty"`
	// Template of a Service for each shard.
	ShardServiceTemplate string `json:"shardServiceTemplate,omitempty"`
	// Template of each host's Service.
	ReplicaServiceTemplate string `json:"replicaServiceTemplate,omitempty"`
}

// Templates are the named building blocks of an installation.
type Templates struct {
	// Ports of hosts.
	HostTemplates []HostTemplate `json:"hostTemplates,omitempty"`
	// Pods of hosts.
	PodTemplates []PodTemplate `json:"podTemplates,omitempty"`
	// Volume claims of hosts.
	VolumeClaimTemplates []VolumeClaimTemplate `json:"volumeClaimTemplates,omitempty"`
	// Services.
	ServiceTemplates []ServiceTemplate `json:"serviceTemplates,omitempty"`
}

// HostTemplate gives hosts their ports.
type HostTemplate struct {
	// Name to refer to it by.
	Name string `json:"name,omitempty"`
	// How ports are spread over hosts.
	PortDistribution []PortDistribution `json:"portDistribution,omitempty"`
	// Ports, secure, insecure and templates for hosts that set none.
	Spec Host `json:"spec,omitzero"`
}

// PortDistribution spreads ports over hosts.
type PortDistribution struct {
	// Unspecified, or ClusterScopeIndex to add each host's index in its cluster to its ports.
	Type string `json:"type,omitempty"`
}

// PodTemplate describes the pods of hosts.
type PodTemplate struct {
	// Name to refer to it by.
	Name string `json:"name,omitempty"`
	// Pattern of the StatefulSet's name, with macros such as {chi} and {host}.
	GenerateName string `json:"generateName,omitempty"`
	// Keeps the pods on nodes with one of these label values.
	Zone *Zone `json:"zone,omitempty"`
	// Has no effect; use podDistribution.
	Distribution string `json:"distribution,omitempty"`
	// Shorthands for pod affinity and anti-affinity.
	PodDistribution []PodDistribution `json:"podDistribution,omitempty"`
	// Labels and annotations of the pods. Changing an annotation asks for a safe roll.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Metadata metav1.ObjectMeta `json:"metadata,omitzero"`
	// A Kubernetes PodSpec.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Spec corev1.PodSpec `json:"spec,omitzero"`
}

// Zone is a required node affinity.
type Zone struct {
	// Node label. Default: topology.kubernetes.io/zone.
	Key string `json:"key,omitempty"`
	// Values that it may have.
	Values []Text `json:"values,omitempty"`
}

// PodDistribution is a shorthand for an affinity term.
type PodDistribution struct {
	// Such as ClickHouseAntiAffinity, ShardAntiAffinity, ReplicaAntiAffinity or MaxNumberPerNode.
	Type string `json:"type,omitempty"`
	// Which pods the term looks at: Shard, Replica, Cluster, ClickHouseInstallation or Namespace.
	Scope string `json:"scope,omitempty"`
	// Pods per node, for MaxNumberPerNode.
	Number Int `json:"number,omitempty"`
	// Node label that defines a domain. Default: kubernetes.io/hostname.
	TopologyKey string `json:"topologyKey,omitempty"`
}

// VolumeClaimTemplate describes a volume claim that each host gets when a container mounts it.
type VolumeClaimTemplate struct {
	// Name to refer to it by, and of the volume.
	Name string `json:"name,omitempty"`

	StorageManagement `json:",inline"`

	// Labels and annotations of the claims.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Metadata metav1.ObjectMeta `json:"metadata,omitzero"`
	// A Kubernetes PersistentVolumeClaimSpec. The size is a minimum.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Spec corev1.PersistentVolumeClaimSpec `json:"spec,omitzero"`
}

// ServiceTemplate describes a Service.
type ServiceTemplate struct {
	// Name to refer to it by.
	Name string `json:"name,omitempty"`
	// Pattern of the Service's name, with macros such as {chi}.
	GenerateName string `json:"generateName,omitempty"`
	// Labels and annotations of the Service.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Metadata metav1.ObjectMeta `json:"metadata,omitzero"`
	// A Kubernetes ServiceSpec. The operator adds the selector.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Spec corev1.ServiceSpec `json:"spec,omitzero"`
}
