// Package v1 holds the resources of the clickhouse.altinity.com API group.
//
// +kubebuilder:object:generate=true
// +kubebuilder:validation:Optional
// +groupName=clickhouse.altinity.com
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "clickhouse.altinity.com", Version: "v1"}

// AddToScheme registers this API's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&ClickHouseInstallation{}, &ClickHouseInstallationList{},
		&ClickHouseInstallationTemplate{}, &ClickHouseInstallationTemplateList{},
		&ClickHouseOperatorConfiguration{}, &ClickHouseOperatorConfigurationList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
