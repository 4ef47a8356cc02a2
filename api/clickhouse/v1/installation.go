package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClickHouseInstallation describes one or more ClickHouse clusters.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=chi
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="version",type=string,priority=1,JSONPath=`.status.chop-version`
// +kubebuilder:printcolumn:name="clusters",type=integer,JSONPath=`.status.clusters`
// +kubebuilder:printcolumn:name="shards",type=integer,priority=1,JSONPath=`.status.shards`
// +kubebuilder:printcolumn:name="hosts",type=integer,JSONPath=`.status.hosts`
// +kubebuilder:printcolumn:name="taskID",type=string,priority=1,JSONPath=`.status.taskID`
// +kubebuilder:printcolumn:name="status",type=string,JSONPath=`.status.status`
// +kubebuilder:printcolumn:name="hosts-completed",type=integer,JSONPath=`.status.hostsCompleted`
// +kubebuilder:printcolumn:name="hosts-updated",type=integer,priority=1,JSONPath=`.status.hostsUpdated`
// +kubebuilder:printcolumn:name="hosts-added",type=integer,priority=1,JSONPath=`.status.hostsAdded`
// +kubebuilder:printcolumn:name="hosts-deleted",type=integer,priority=1,JSONPath=`.status.hostsDeleted`
// +kubebuilder:printcolumn:name="endpoint",type=string,priority=1,JSONPath=`.status.endpoint`
// +kubebuilder:printcolumn:name="age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="suspend",type=string,JSONPath=`.spec.suspend`
// +kubebuilder:printcolumn:name="ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
type ClickHouseInstallation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What is wanted.
	// +required
	Spec Spec `json:"spec"`
	// What the operator last saw and did.
	// +kubebuilder:default={observedGeneration:-1}
	Status Status `json:"status,omitzero"`
}

// ClickHouseInstallationList is a list of ClickHouseInstallation.
//
// +kubebuilder:object:root=true
type ClickHouseInstallationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClickHouseInstallation `json:"items"`
}

// ClickHouseInstallationTemplate is a partial installation that others merge in.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=chit
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="version",type=string,priority=1,JSONPath=`.status.chop-version`
// +kubebuilder:printcolumn:name="clusters",type=integer,JSONPath=`.status.clusters`
// +kubebuilder:printcolumn:name="shards",type=integer,priority=1,JSONPath=`.status.shards`
// +kubebuilder:printcolumn:name="hosts",type=integer,JSONPath=`.status.hosts`
// +kubebuilder:printcolumn:name="taskID",type=string,priority=1,JSONPath=`.status.taskID`
// +kubebuilder:printcolumn:name="status",type=string,JSONPath=`.status.status`
// +kubebuilder:printcolumn:name="hosts-completed",type=integer,JSONPath=`.status.hostsCompleted`
// +kubebuilder:printcolumn:name="hosts-updated",type=integer,priority=1,JSONPath=`.status.hostsUpdated`
// +kubebuilder:printcolumn:name="hosts-added",type=integer,priority=1,JSONPath=`.status.hostsAdded`
// +kubebuilder:printcolumn:name="hosts-deleted",type=integer,priority=1,JSONPath=`.status.hostsDeleted`
// +kubebuilder:printcolumn:name="endpoint",type=string,priority=1,JSONPath=`.status.endpoint`
// +kubebuilder:printcolumn:name="age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="suspend",type=string,JSONPath=`.spec.suspend`
type ClickHouseInstallationTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What is wanted.
	// +required
	Spec Spec `json:"spec"`
	// What the operator last saw and did.
	Status Status `json:"status,omitzero"`
}

// ClickHouseInstallationTemplateList is a list of ClickHouseInstallationTemplate.
//
// +kubebuilder:object:root=true
type ClickHouseInstallationTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClickHouseInstallationTemplate `json:"items"`
}
