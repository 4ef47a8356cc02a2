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
// +kubebuilder:printcolumn:name="age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClickHouseOperatorConfiguration struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What is wanted.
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
	// Ready is true when the spec is in force.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// The namespaces that the operator watches.
	Namespaces string `json:"namespaces,omitempty"`
}
