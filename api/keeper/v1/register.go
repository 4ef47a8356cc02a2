// Package v1 holds the resources of the clickhouse-keeper.altinity.com API group.
//
// +kubebuilder:object:generate=true
// +kubebuilder:validation:Optional
// +groupName=clickhouse-keeper.altinity.com
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "clickhouse-keeper.altinity.com", Version: "v1"}

// AddToScheme registers this API's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&ClickHouseKeeperInstallation{}, &ClickHouseKeeperInstallationList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
