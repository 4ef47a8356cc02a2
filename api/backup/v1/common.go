package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Phase is how far a backup, a restore or one shard of either has got.
type Phase string

// The phases. Completed and Failed are final.
const (
	Pending   Phase = "Pending"
	Running   Phase = "Running"
	Completed Phase = "Completed"
	Failed    Phase = "Failed"
)

// Duration is a time such as 90m, 1h30m or 7d.
//
// +kubebuilder:validation:Pattern=`^([0-9]{1,4}w)?([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,6}m)?([0-9]{1,7}s)?$`
// +kubebuilder:validation:MaxLength=32
type Duration string

// S3 is a folder in an S3-compatible store.
//
// +kubebuilder:validation:XValidation:rule="has(self.credentialsSecret) != (has(self.podIdentity) && self.podIdentity)",message="give either credentialsSecret or podIdentity: true"
type S3 struct {
	// The store's address, without the bucket, such as https://s3.eu-west-1.amazonaws.com. The servers and the operator must both reach it.
	// +required
	// +kubebuilder:validation:MaxLength=300
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/@?# ]+/?$')",message="write http:// or https:// and a host, with no path and no credentials"
	Endpoint string `json:"endpoint"`
	// The bucket, which must exist.
	// +required
	// +kubebuilder:validation:MaxLength=63
	Bucket string `json:"bucket"`
	// The folder in the bucket. Each backup gets a folder of its own name in it.
	// +kubebuilder:validation:MaxLength=300
	Prefix string `json:"prefix,omitempty"`
	// Puts the bucket in the host name rather than the path, for stores that demand it.
	VirtualHosted bool `json:"virtualHosted,omitempty"`
	// The Secret, in this namespace, that holds the access key.
	CredentialsSecret *CredentialsSecret `json:"credentialsSecret,omitempty"`
	// Uses the identity of the servers' pods, such as an IAM role for their service account.
	PodIdentity bool `json:"podIdentity,omitempty"`
}

// CredentialsSecret names a Secret and its keys. If it has the key ca.crt, the operator trusts that CA too.
type CredentialsSecret struct {
	// The Secret's name.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// The key of the access key's ID. Default: AWS_ACCESS_KEY_ID.
	// +kubebuilder:validation:MaxLength=253
	AccessKeyIDKey string `json:"accessKeyIDKey,omitempty"`
	// The key of the secret. Default: AWS_SECRET_ACCESS_KEY.
	// +kubebuilder:validation:MaxLength=253
	SecretAccessKeyKey string `json:"secretAccessKeyKey,omitempty"`
}

// Selection chooses databases and tables. An empty one chooses all.
type Selection struct {
	// Whole databases. With neither these nor tables, everything is taken.
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=255
	Databases []string `json:"databases,omitempty"`
	// Single tables, views and dictionaries, besides those databases.
	// +kubebuilder:validation:MaxItems=1000
	Tables []Table `json:"tables,omitempty"`
}

// Table names a table, a view or a dictionary, without quotes.
type Table struct {
	// Its database.
	// +required
	// +kubebuilder:validation:MaxLength=255
	Database string `json:"database"`
	// Its name.
	// +required
	// +kubebuilder:validation:MaxLength=255
	Name string `json:"name"`
}

// Report is what the status of every kind here has.
type Report struct {
	// The generation of the spec that this status describes; -1 until an operator has seen it.
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Ready, Reconciling and Stalled.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// The present state, or the cause of a wait or a failure, in one word.
	Reason string `json:"reason,omitempty"`
	// The same in a sentence, with what to do about it.
	Message string `json:"message,omitempty"`
	// The operator that manages this resource, as namespace/name.
	Operator string `json:"operator,omitempty"`
}

// Run is the course of a backup, a restore or one shard of either.
type Run struct {
	// Pending, Running, Completed or Failed.
	Phase Phase `json:"phase,omitempty"`
	// When it passed its checks and began.
	StartedAt *metav1.Time `json:"startedAt,omitempty"`
	// When it was seen to end.
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`
	// The time between those two.
	Duration string `json:"duration,omitempty"`
	// Bytes written to the bucket or read from it so far.
	Bytes int64 `json:"bytes,omitempty"`
	// The same for people to read.
	Size string `json:"size,omitempty"`
}
