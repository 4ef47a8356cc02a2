package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClickHouseRestore is one restore of a backup into a ClickHouseInstallation.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=chr
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="installation",type=string,JSONPath=`.spec.installation`
// +kubebuilder:printcolumn:name="backup",type=string,JSONPath=`.spec.backup`
// +kubebuilder:printcolumn:name="phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="reason",type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name="size",type=string,JSONPath=`.status.size`
// +kubebuilder:printcolumn:name="duration",type=string,JSONPath=`.status.duration`
// +kubebuilder:printcolumn:name="age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClickHouseRestore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What is restored, and where to. It cannot be changed.
	// +required
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a restore cannot be changed; make another"
	Spec RestoreSpec `json:"spec"`
	// How far it has got.
	// +kubebuilder:default={observedGeneration:-1}
	Status RestoreStatus `json:"status,omitzero"`
}

// ClickHouseRestoreList is a list of ClickHouseRestore.
//
// +kubebuilder:object:root=true
type ClickHouseRestoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClickHouseRestore `json:"items"`
}

// RestoreSpec describes one restore.
type RestoreSpec struct {
	// The ClickHouseInstallation to restore into, in this namespace.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Installation string `json:"installation"`
	// The backup's name, which is that of its folder.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Backup string `json:"backup"`
	// Where that folder is. Default: where the ClickHouseBackup of that name says.
	S3        *S3 `json:"s3,omitempty"`
	Selection `json:",inline"`
	// Adds the backup's rows to tables that hold some already. Rows that are in both are then there twice.
	AllowNonEmptyTables bool `json:"allowNonEmptyTables,omitempty"`
	// How long it may wait to begin, and then how long it may run. Default: 24h.
	Timeout Duration `json:"timeout,omitempty"`
}

// RestoreStatus is the state of a restore.
type RestoreStatus struct {
	Report `json:",inline"`
	Run    `json:",inline"`
	// Where the backup is read from.
	S3 *S3 `json:"s3,omitempty"`
	// What deserves a look afterwards.
	Warnings []string `json:"warnings,omitempty"`
	// Whether shards begin one after the other, since they share objects through Keeper.
	Sequential bool `json:"sequential,omitempty"`
	// The result of each shard, in the order of the layout.
	Shards []ShardRestore `json:"shards,omitempty"`
}

// ShardRestore is the state of one shard's restore.
type ShardRestore struct {
	// The shard's cluster.
	Cluster string `json:"cluster"`
	// The shard's name.
	Shard string `json:"shard"`
	Run   `json:",inline"`
	// Tables that replicate across shards, and get their rows from an earlier one.
	Shared []Table `json:"shared,omitempty"`
	// Its replicas. The first reads the backup, and the others follow it.
	Hosts []HostRestore `json:"hosts,omitempty"`
	// What it waits for, or why it failed.
	Message string `json:"message,omitempty"`
}

// Step is what a replica does next in a restore.
type Step string

// The steps.
const (
	// Schema makes on the first replica what needs one UUID on all shards, and copies its definitions to the others.
	Schema Step = "Schema"
	// Structure makes empty tables from the backup.
	Structure Step = "Structure"
	// Data reads rows from the backup.
	Data Step = "Data"
	// Replication fetches rows from other replicas.
	Replication Step = "Replication"
	// Done ends them.
	Done Step = "Done"
)

// HostRestore is the state of one replica's restore.
type HostRestore struct {
	// Name of its StatefulSet.
	Name string `json:"name"`
	// Schema, Structure, Data, Replication or Done.
	Step Step `json:"step"`
	// Counts from 1 within the step.
	Attempt int `json:"attempt,omitempty"`
	// When the server had started, as the attempt began. A restart is noticed by it.
	ServerStart int64 `json:"serverStart,omitempty"`
	// Whether the server is known to have taken the attempt.
	Begun bool `json:"begun,omitempty"`
	// Bytes read from the bucket.
	Bytes int64 `json:"bytes,omitempty"`
}
