package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
)

// ClickHouseKeeperInstallation describes one ClickHouse Keeper ensemble.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=chk
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="version",type=string,priority=1,JSONPath=`.status.chop-version`
// +kubebuilder:printcolumn:name="clusters",type=integer,JSONPath=`.status.clusters`
// +kubebuilder:printcolumn:name="shards",type=integer,priority=1,JSONPath=`.status.shards`
// +kubebuilder:printcolumn:name="hosts",type=integer,JSONPath=`.status.hosts`
// +kubebuilder:printcolumn:name="taskID",type=string,priority=1,JSONPath=`.status.taskID`
// +kubebuilder:printcolumn:name="status",type=string,JSONPath=`.status.status`
// +kubebuilder:printcolumn:name="hosts-unchanged",type=integer,priority=1,JSONPath=`.status.hostsUnchanged`
// +kubebuilder:printcolumn:name="hosts-updated",type=integer,priority=1,JSONPath=`.status.hostsUpdated`
// +kubebuilder:printcolumn:name="hosts-added",type=integer,priority=1,JSONPath=`.status.hostsAdded`
// +kubebuilder:printcolumn:name="hosts-completed",type=integer,JSONPath=`.status.hostsCompleted`
// +kubebuilder:printcolumn:name="hosts-deleted",type=integer,priority=1,JSONPath=`.status.hostsDeleted`
// +kubebuilder:printcolumn:name="hosts-delete",type=integer,priority=1,JSONPath=`.status.hostsDelete`
// +kubebuilder:printcolumn:name="endpoint",type=string,priority=1,JSONPath=`.status.endpoint`
// +kubebuilder:printcolumn:name="age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="suspend",type=string,JSONPath=`.spec.suspend`
// +kubebuilder:printcolumn:name="ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
type ClickHouseKeeperInstallation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What is wanted.
	// +required
	Spec Spec `json:"spec"`
	// What the operator last saw and did.
	// +kubebuilder:default={observedGeneration:-1}
	Status chiv1.Status `json:"status,omitzero"`
}

// ClickHouseKeeperInstallationList is a list of ClickHouseKeeperInstallation.
//
// +kubebuilder:object:root=true
type ClickHouseKeeperInstallationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClickHouseKeeperInstallation `json:"items"`
}

// Spec is the body of a Keeper installation.
type Spec struct {
	// Echoed in status. A new value releases held restarts and retries rejected configuration.
	TaskID chiv1.Text `json:"taskID,omitempty"`
	// Scales every member to zero and removes the installation-wide Services. Volumes stay.
	Stop chiv1.StringBool `json:"stop,omitempty"`
	// Makes the operator leave the installation alone, deletion included.
	Suspend chiv1.StringBool `json:"suspend,omitempty"`
	// Suffix of host names, with %s for the namespace. Default: %s.svc.cluster.local.
	NamespaceDomainPattern string `json:"namespaceDomainPattern,omitempty"`
	// How changes are carried out.
	Reconcile *chiv1.Reconcile `json:"reconcile,omitempty"`
	// Older name of reconcile. If both are given, this one is used.
	Reconciling *chiv1.Reconcile `json:"reconciling,omitempty"`
	// Values that the cluster inherits.
	Defaults *chiv1.Defaults `json:"defaults,omitempty"`
	// Turns TLS on for clients and Raft, and implies secure.
	TLS *chiv1.TLS `json:"tls,omitempty"`
	// The ensemble and its configuration.
	Configuration *Configuration `json:"configuration,omitempty"`
	// Host, pod, claim and Service templates, referred to by name.
	Templates *chiv1.Templates `json:"templates,omitempty"`
}

// Configuration holds the ensemble and its configuration.
type Configuration struct {
	// Keeper settings for every member.
	Settings chiv1.Settings `json:"settings,omitempty"`
	// Extra files, keyed by name with an optional keeper_config.d/ or conf.d/ prefix.
	Files chiv1.Settings `json:"files,omitempty"`
	// The ensemble: one cluster, whose replicas are the members.
	Clusters []chiv1.ClusterBase `json:"clusters,omitempty"`
}
