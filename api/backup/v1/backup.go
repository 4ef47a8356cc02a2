package v1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ClickHouseBackup is one backup of a ClickHouseInstallation.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=chb
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="installation",type=string,JSONPath=`.spec.installation`
// +kubebuilder:printcolumn:name="phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="reason",type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name="size",type=string,JSONPath=`.status.size`
// +kubebuilder:printcolumn:name="duration",type=string,JSONPath=`.status.duration`
// +kubebuilder:printcolumn:name="base",type=string,JSONPath=`.spec.base`
// +kubebuilder:printcolumn:name="location",type=string,priority=1,JSONPath=`.status.location`
// +kubebuilder:printcolumn:name="age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClickHouseBackup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What is backed up, and where to. Neither can be changed.
	// +required
	// +kubebuilder:validation:XValidation:rule="self.installation == oldSelf.installation && (has(self.base) ? has(oldSelf.base) && self.base == oldSelf.base : !has(oldSelf.base))",message="installation and base cannot be changed; make another backup"
	// +kubebuilder:validation:XValidation:rule="(has(self.databases) ? has(oldSelf.databases) && self.databases == oldSelf.databases : !has(oldSelf.databases)) && (has(self.tables) ? has(oldSelf.tables) && self.tables == oldSelf.tables : !has(oldSelf.tables))",message="databases and tables cannot be changed; make another backup"
	// +kubebuilder:validation:XValidation:rule="self.s3.bucket == oldSelf.s3.bucket && (has(self.s3.prefix) ? has(oldSelf.s3.prefix) && self.s3.prefix == oldSelf.s3.prefix : !has(oldSelf.s3.prefix))",message="s3.bucket and s3.prefix cannot be changed; make another backup"
	Spec BackupSpec `json:"spec"`
	// How far it has got.
	// +kubebuilder:default={observedGeneration:-1}
	Status BackupStatus `json:"status,omitzero"`
}

// ClickHouseBackupList is a list of ClickHouseBackup.
//
// +kubebuilder:object:root=true
type ClickHouseBackupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClickHouseBackup `json:"items"`
}

// DeletionPolicy says what becomes of stored data when its resource is deleted.
//
// +kubebuilder:validation:Enum=Retain;Delete
type DeletionPolicy string

// The deletion policies.
const (
	Retain DeletionPolicy = "Retain"
	Delete DeletionPolicy = "Delete"
)

// BackupTemplate is what a backup and a schedule have in common.
type BackupTemplate struct {
	// The ClickHouseInstallation, in this namespace.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Installation string `json:"installation"`
	// Where backups are stored.
	// +required
	S3        S3 `json:"s3"`
	Selection `json:",inline"`
	// Whether deleting a ClickHouseBackup deletes its stored data: Retain (default) or Delete.
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
	// Bytes per second that each shard may read, such as 100Mi. Default: no limit.
	MaxBandwidth *resource.Quantity `json:"maxBandwidth,omitempty"`
	// How long a backup may wait to begin, and then how long it may run. Default: 24h.
	Timeout Duration `json:"timeout,omitempty"`
}

// BackupSpec describes one backup.
type BackupSpec struct {
	BackupTemplate `json:",inline"`
	// Makes it incremental: the name of an earlier backup under the same prefix. Its resource need not exist.
	// +kubebuilder:validation:MaxLength=253
	Base string `json:"base,omitempty"`
}

// BackupStatus is the state of a backup.
type BackupStatus struct {
	Report `json:",inline"`
	Run    `json:",inline"`
	// The address of its folder.
	Location string `json:"location,omitempty"`
	// How many earlier backups a restore of it needs; 0 for a full one.
	Depth int `json:"depth,omitempty"`
	// What it does not hold, although one might expect it to.
	Warnings []string `json:"warnings,omitempty"`
	// The result of each shard, in the order of the layout.
	Shards []ShardBackup `json:"shards,omitempty"`
}

// ShardBackup is the state of one shard's backup.
type ShardBackup struct {
	// The shard's cluster.
	Cluster string `json:"cluster"`
	// The shard's name.
	Shard string `json:"shard"`
	Run   `json:",inline"`
	// The replica that it is taken from.
	Host string `json:"host,omitempty"`
	// That replica's version.
	Version string `json:"version,omitempty"`
	// That replica's container, by which a restart is noticed.
	Container string `json:"container,omitempty"`
	// Counts from 1. Each attempt has a folder of its own.
	Attempt int `json:"attempt,omitempty"`
	// Whether it stores only what the base lacks.
	Incremental bool `json:"incremental,omitempty"`
	// What it waits for, or why the last attempt failed.
	Message string `json:"message,omitempty"`
}
