package v1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ClickHouseOperatorConfiguration changes the configuration of the operator in its namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=chopconf
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="namespaces",type=string,JSONPath=`.status.namespaces`
// +kubebuilder:printcolumn:name="ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClickHouseOperatorConfiguration struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The same keys as in the operator's config.yaml.
	// +required
	Spec apiextensionsv1.JSON `json:"spec"`
	// What the operator last saw and did.
	Status OperatorConfigurationStatus `json:"status,omitzero"`
}

// ClickHouseOperatorConfigurationList is a list of ClickHouseOperatorConfiguration.
//
// +kubebuilder:object:root=true
type ClickHouseOperatorConfigurationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClickHouseOperatorConfiguration `json:"items"`
}

// OperatorConfigurationStatus says whether a configuration is in force.
type OperatorConfigurationStatus struct {
	// The generation of the spec that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Ready is true when the spec is in force, and Watching when every namespace can be read.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// The namespaces that the operator watches.
	Namespaces string `json:"namespaces,omitempty"`
	// Why the spec is rejected.
	Errors []string `json:"errors,omitempty"`
	// Keys of the spec that are unknown or have no effect.
	Warnings []string `json:"warnings,omitempty"`
	// The scope, and every other value in force that is not a built-in default, from all sources.
	Values []OperatorConfigurationValue `json:"values,omitempty"`
}

// OperatorConfigurationValue is one value of the operator's effective configuration.
type OperatorConfigurationValue struct {
	// The key, such as watch.namespaces.include.
	Key string `json:"key"`
	// The value in force. Passwords are masked.
	Value string `json:"value"`
	// Where it comes from.
	Source string `json:"source"`
}

// The conditions of an operator configuration, and their reasons.
const (
	// ConfigurationReady is true when the current spec is in force.
	ConfigurationReady = "Ready"
	// ConfigurationInForce is the reason for a spec that is in force.
	ConfigurationInForce = "InForce"
	// ConfigurationRejected is the reason for an invalid spec; the last valid one stays in force.
	ConfigurationRejected = "Rejected"
	// ConfigurationWaiting is the reason while the operator's file or a folder has never been valid.
	ConfigurationWaiting = "Waiting"

	// ConfigurationWatching is true when the operator can read every namespace in its scope.
	ConfigurationWatching = "Watching"
	// ConfigurationAccessible is the reason when it can.
	ConfigurationAccessible = "Accessible"
	// ConfigurationInaccessible is the reason when RBAC or a missing CRD keeps it from some.
	ConfigurationInaccessible = "Inaccessible"
)
