// Package model describes an installation as it is wanted: templates merged, inheritance
// applied, macros expanded and names computed. It is read-only once resolved.
package model

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
)

// OperatorUser is the ClickHouse user, and profile, through which Hearth reaches servers.
const OperatorUser = "hearth_operator"

// Installation is a resolved ClickHouse or Keeper installation.
type Installation struct {
	Kind       Kind
	Namespace  string
	Name       string
	UID        types.UID
	Generation int64
	Scope
	// Prefix begins the names of configuration objects: chi-NAME or chk-NAME.
	Prefix string

	TaskID       string
	Stopped      bool
	Troubleshoot bool
	// Restart asks for one roll in this generation.
	Restart bool
	// Inputs changes whenever something that the owner controls does: the spec, a template of this
	// namespace that it names, or a Secret that it reads. No Secret's content goes into it.
	Inputs        string
	UsedTemplates []chiv1.TemplateRef

	// Users has passwords hashed and defaults filled in. It lacks OperatorUser and pod addresses.
	Users, Profiles, Quotas, Settings Settings
	// CommonFiles and UsersFiles include those from the operator's folders.
	CommonFiles, UsersFiles Files
	// Env holds the Secret-backed variables that the configuration refers to, in order.
	Env []corev1.EnvVar
	// EnvDigest changes with the values behind Env, which a server reads only at start.
	EnvDigest   string
	SecretFiles []SecretFile
	// TLS is nil without spec.tls.
	TLS *TLS
	// Confidential holds the credentials that must be masked in any text quoted from a server.
	Confidential []string
	// DDLProfile is the settings profile of the ON CLUSTER queue.
	DDLProfile string

	Clusters []*Cluster
	// Hosts lists every host by cluster, shard and replica.
	Hosts []*Host
	// Services are the installation-wide ones, whether or not it is stopped.
	Services []*Service

	// ClusterHooks and HostHooks are what every cluster inherits, and all that is known of a removed one's.
	ClusterHooks, HostHooks Hooks

	Retain               Retain
	RevisionHistoryLimit int32
	// RollHeld lets restarts that the owner did not ask for go out by themselves.
	RollHeld     bool
	RestartRules []RestartRule
}

// Scope is the metadata of the objects at one level of the layout.
type Scope struct {
	// Selector holds Altinity's labels that identify this level.
	Selector map[string]string
	// Labels holds Selector and what the installation propagates, with macros expanded.
	Labels map[string]string
	// Annotations holds what the installation propagates, with macros expanded.
	Annotations map[string]string
}

// SecretFile is a key of a Secret that every host mounts as a file.
type SecretFile struct {
	Volume, MountPath, Secret, Key string
}

// Service is a Service in its final form, selector included.
type Service struct {
	Name, FQDN          string
	Labels, Annotations map[string]string
	Spec                corev1.ServiceSpec
}

// Cluster is a grid of hosts.
type Cluster struct {
	Name string
	Scope
	// Prefix begins the names of disruption budgets: chi-NAME-CLUSTER or chk-NAME-CLUSTER.
	Prefix string
	Shards []*Shard
	// Service is nil without a template.
	Service *Service
	// Zookeeper is nil where the cluster has none.
	Zookeeper *Zookeeper
	// Secret is the inter-server secret, as text or from a variable; nil for none.
	Secret *Value
	// GeneratedSecret names the Secret that the operator creates, with the key "secret".
	GeneratedSecret string
	Trust           Trust

	PDBManaged bool
	// PDBMaxUnavailable is nil unless the spec gives it.
	PDBMaxUnavailable *int
	Schema            SchemaPolicy
	Rollout           Rollout
	Hooks, HostHooks  Hooks
}

// Shard is a set of hosts with the same data. A Keeper's members form one shard.
type Shard struct {
	Name string
	Scope
	Cluster *Cluster
	Hosts   []*Host
	// Service is nil without a template.
	Service *Service
	// Weight is nil unless the spec gives it.
	Weight              *int
	InternalReplication bool
}

// Zookeeper is the ensemble that a cluster replicates through.
type Zookeeper struct {
	Nodes                                []ZookeeperNode
	SessionTimeoutMs, OperationTimeoutMs int
	Root, Identity                       string
	UseCompression                       *bool
	Trust                                Trust
	// Awaited says why a referenced Keeper cannot be used yet; new hosts wait while it is set.
	Awaited string
}

// ZookeeperNode is the address of one member.
type ZookeeperNode struct {
	Host             string
	Port             int
	Secure           *bool
	AvailabilityZone string
}
