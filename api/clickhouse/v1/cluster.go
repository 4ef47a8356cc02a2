package v1

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// Overrides are what each level of the layout may set for the hosts below it.
type Overrides struct {
	// Server settings for the hosts at this level.
	Settings Settings `json:"settings,omitempty"`
	// Extra conf.d files for the hosts at this level.
	Files Settings `json:"files,omitempty"`
	// Templates for the hosts at this level.
	Templates *TemplateNames `json:"templates,omitempty"`
}

// ClusterBase is what ClickHouse and Keeper clusters have in common.
type ClusterBase struct {
	// Name of the cluster and part of its objects' names: up to 15 letters, digits and dashes.
	Name Text `json:"name,omitempty"`

	Overrides `json:",inline"`

	// Opens the plain ports. Default: yes.
	Insecure StringBool `json:"insecure,omitempty"`
	// Opens the TLS ports and uses TLS between hosts. Default: no, unless spec.tls is set.
	Secure StringBool `json:"secure,omitempty"`
	// Keeps PodDisruptionBudgets for this cluster. Default: yes.
	PDBManaged StringBool `json:"pdbManaged,omitempty"`
	// How many hosts of a shard, or members of a Keeper, may be evicted at once.
	PDBMaxUnavailable *Int `json:"pdbMaxUnavailable,omitempty"`
	// How changes to this cluster are carried out.
	Reconcile *ClusterReconcile `json:"reconcile,omitempty"`
	// Shards and replicas.
	Layout *Layout `json:"layout,omitempty"`
}

// Cluster is a grid of ClickHouse hosts.
type Cluster struct {
	ClusterBase `json:",inline"`

	// An ensemble of this cluster's own.
	Zookeeper *Zookeeper `json:"zookeeper,omitempty"`
	// Which schema new hosts receive.
	SchemaPolicy *SchemaPolicy `json:"schemaPolicy,omitempty"`
	// The secret with which hosts authenticate distributed queries to each other.
	Secret *ClusterSecret `json:"secret,omitempty"`
	// How the operator verifies this cluster: clickhouse.tls.{verify, minVersion, serverName, rootCA, rootCASecretRef} and zookeeper.tls.{verify, minVersion}.
	Security *apiextensionsv1.JSON `json:"security,omitempty"`
}

// SchemaPolicy says which schema new hosts receive.
type SchemaPolicy struct {
	// For a new replica: All (the default) or None.
	Replica string `json:"replica,omitempty"`
	// For a new shard: All (the default), DistributedTablesOnly or None.
	Shard string `json:"shard,omitempty"`
}

// ClusterSecret gives the inter-server secret. The first source that is set is used.
type ClusterSecret struct {
	// The secret itself.
	Value Text `json:"value,omitempty"`
	// A key of a Secret in this namespace.
	ValueFrom *ValueFrom `json:"valueFrom,omitempty"`
	// Lets the operator generate one.
	Auto StringBool `json:"auto,omitempty"`
}

// ValueFrom takes a value from another object.
type ValueFrom struct {
	// The Secret and key to read.
	SecretKeyRef *SecretKeyRef `json:"secretKeyRef,omitempty"`
}

// SecretKeyRef names one key of a Secret.
type SecretKeyRef struct {
	// Name of the Secret.
	// +required
	Name string `json:"name"`
	// Key within it.
	// +required
	Key string `json:"key"`
	// Lets pods start without it.
	Optional *bool `json:"optional,omitempty"`
}

// Layout describes the grid of hosts by counts, by shard, or by replica.
type Layout struct {
	// Number of shards. Default: 1.
	ShardsCount Int `json:"shardsCount,omitempty"`
	// Number of replicas in each shard. Default: 1.
	ReplicasCount Int `json:"replicasCount,omitempty"`
	// The grid by shard.
	Shards []Shard `json:"shards,omitempty"`
	// The grid by replica.
	Replicas []Replica `json:"replicas,omitempty"`
}

// Shard is one row of the grid.
type Shard struct {
	// Name of the shard and value of the shard macro. Default: its index.
	Name Text `json:"name,omitempty"`
	// Has no effect.
	DefinitionType string `json:"definitionType,omitempty"`
	// Share of distributed inserts.
	Weight *Int `json:"weight,omitempty"`
	// Leaves copying to replicated tables. Default: yes with more than one host.
	InternalReplication StringBool `json:"internalReplication,omitempty"`
	// Number of hosts in this shard.
	ReplicasCount Int `json:"replicasCount,omitempty"`
	// The hosts of this shard.
	Replicas []Host `json:"replicas,omitempty"`

	Overrides `json:",inline"`
}

// Replica is one column of the grid.
type Replica struct {
	// Name of the replica. Default: its index.
	Name Text `json:"name,omitempty"`
	// Least number of shards.
	ShardsCount Int `json:"shardsCount,omitempty"`
	// The hosts of this replica.
	Shards []Host `json:"shards,omitempty"`

	Overrides `json:",inline"`
}

// Host is one server: a StatefulSet with a single pod.
type Host struct {
	// Name of the host. Default: shard-replica.
	Name Text `json:"name,omitempty"`
	// Opens the plain ports.
	Insecure StringBool `json:"insecure,omitempty"`
	// Opens the TLS ports.
	Secure StringBool `json:"secure,omitempty"`
	// ClickHouse's native port. Default: 9000.
	TCPPort Int `json:"tcpPort,omitempty"`
	// ClickHouse's native TLS port. Default: 9440.
	TLSPort Int `json:"tlsPort,omitempty"`
	// ClickHouse's HTTP port. Default: 8123.
	HTTPPort Int `json:"httpPort,omitempty"`
	// ClickHouse's HTTPS port. Default: 8443.
	HTTPSPort Int `json:"httpsPort,omitempty"`
	// ClickHouse's replication port. Default: 9009.
	InterserverHTTPPort Int `json:"interserverHTTPPort,omitempty"`
	// Keeper's client port. Default: 2181.
	ZKPort Int `json:"zkPort,omitempty"`
	// Keeper's Raft port. Default: 9444.
	RaftPort Int `json:"raftPort,omitempty"`

	Overrides `json:",inline"`
}
