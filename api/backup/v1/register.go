// Package v1 holds the resources of the hearth-operator.github.io API group.
//
// +kubebuilder:object:generate=true
// +kubebuilder:validation:Optional
// +groupName=hearth-operator.github.io
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "hearth-operator.github.io", Version: "v1"}

// The kinds of this API.
const (
	KindBackup   = "ClickHouseBackup"
	KindSchedule = "ClickHouseBackupSchedule"
	KindRestore  = "ClickHouseRestore"
)

// AddToScheme registers this API's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&ClickHouseBackup{}, &ClickHouseBackupList{},
		&ClickHouseBackupSchedule{}, &ClickHouseBackupScheduleList{},
		&ClickHouseRestore{}, &ClickHouseRestoreList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
