package v1

// Spec is the body of an installation or of an installation template.
type Spec struct {
	// Echoed in status. A new value releases held restarts and retries rejected configuration.
	TaskID Text `json:"taskID,omitempty"`
	// Scales every host to zero and removes the installation-wide Services. Volumes stay.
	Stop StringBool `json:"stop,omitempty"`
	// Makes the operator leave the installation alone, deletion included.
	Suspend StringBool `json:"suspend,omitempty"`
	// Removes the probes and keeps a failed server's container alive for inspection.
	Troubleshoot StringBool `json:"troubleshoot,omitempty"`
	// RollingUpdate asks for one safe roll of all hosts for each generation of the spec.
	Restart string `json:"restart,omitempty"`
	// Suffix of host names, with %s for the namespace. Default: %s.svc.cluster.local.
	NamespaceDomainPattern string `json:"namespaceDomainPattern,omitempty"`
	// Which installations a template applies to. Read from templates only.
	Templating *Templating `json:"templating,omitempty"`
	// Templates to merge in, in this order.
	UseTemplates []TemplateRef `json:"useTemplates,omitempty"`
	// How changes are carried out.
	Reconcile *Reconcile `json:"reconcile,omitempty"`
	// Older name of reconcile. If both are given, this one is used.
	Reconciling *Reconcile `json:"reconciling,omitempty"`
	// Values that every cluster inherits.
	Defaults *Defaults `json:"defaults,omitempty"`
	// Turns TLS on for clients, distributed queries and replication, and implies secure.
	TLS *TLS `json:"tls,omitempty"`
	// Clusters and server configuration.
	Configuration *Configuration `json:"configuration,omitempty"`
	// Host, pod, claim and Service templates, referred to by name.
	Templates *Templates `json:"templates,omitempty"`
}

// Templating selects the installations that a template applies to.
type Templating struct {
	// auto applies the template unasked; manual (the default) needs useTemplates.
	Policy string `json:"policy,omitempty"`
	// Labels that an installation must carry.
	CHISelector map[string]Text `json:"chiSelector,omitempty"`
}

// TemplateRef names a ClickHouseInstallationTemplate.
type TemplateRef struct {
	// Name of the template.
	Name string `json:"name,omitempty"`
	// Its namespace. Default: the installation's.
	Namespace string `json:"namespace,omitempty"`
	// merge is the only value.
	UseType string `json:"useType,omitempty"`
}

// Defaults are inherited by every cluster.
type Defaults struct {
	// Makes hosts address each other by full domain name rather than by Service name.
	ReplicasUseFQDN StringBool `json:"replicasUseFQDN,omitempty"`
	// Options of the ON CLUSTER queue.
	DistributedDDL *DistributedDDL `json:"distributedDDL,omitempty"`
	// Who creates volume claims, and whether they outlive their host.
	StorageManagement *StorageManagement `json:"storageManagement,omitempty"`
	// Templates that apply where no lower level names another.
	Templates *TemplateNames `json:"templates,omitempty"`
}

// DistributedDDL configures the ON CLUSTER queue.
type DistributedDDL struct {
	// Settings profile that queued statements run with.
	Profile string `json:"profile,omitempty"`
}

// StorageManagement says who creates volume claims and what becomes of them.
type StorageManagement struct {
	// StatefulSet (the default) or Operator.
	Provisioner string `json:"provisioner,omitempty"`
	// Retain or Delete. Default: Delete for ClickHouse. A deleted Keeper keeps its claims unless Delete is explicit.
	ReclaimPolicy string `json:"reclaimPolicy,omitempty"`
}

// Configuration holds the clusters and the configuration that they share.
type Configuration struct {
	// The Keeper or ZooKeeper ensemble that coordinates replication.
	Zookeeper *Zookeeper `json:"zookeeper,omitempty"`
	// Users, keyed by user/setting.
	Users Settings `json:"users,omitempty"`
	// Settings profiles, keyed by profile/setting.
	Profiles Settings `json:"profiles,omitempty"`
	// Quotas, keyed by quota/setting.
	Quotas Settings `json:"quotas,omitempty"`
	// Server settings for every host.
	Settings Settings `json:"settings,omitempty"`
	// Extra files, keyed by name with an optional config.d/, users.d/ or conf.d/ prefix.
	Files Settings `json:"files,omitempty"`
	// The clusters. Default: one named cluster, with one host.
	Clusters []Cluster `json:"clusters,omitempty"`
}

// Zookeeper points at a Keeper or ZooKeeper ensemble.
type Zookeeper struct {
	// Addresses of the members.
	Nodes []ZookeeperNode `json:"nodes,omitempty"`
	// A ClickHouseKeeperInstallation to use in place of nodes.
	Keeper *KeeperRef `json:"keeper,omitempty"`
	// Session timeout in milliseconds.
	SessionTimeoutMs Int `json:"session_timeout_ms,omitempty"`
	// Timeout of one operation in milliseconds.
	OperationTimeoutMs Int `json:"operation_timeout_ms,omitempty"`
	// Path below which all nodes are kept. The operator creates it.
	Root string `json:"root,omitempty"`
	// Digest credentials, as user:password.
	Identity string `json:"identity,omitempty"`
	// Compresses the Keeper protocol.
	UseCompression StringBool `json:"use_compression,omitempty"`
}

// ZookeeperNode is the address of one member.
type ZookeeperNode struct {
	// Host name or IP address.
	Host string `json:"host,omitempty"`
	// Client port. Default: 2181.
	Port Int `json:"port,omitempty"`
	// Connects with TLS.
	Secure StringBool `json:"secure,omitempty"`
	// The member's zone, so that servers can prefer a near one.
	AvailabilityZone string `json:"availabilityZone,omitempty"`
}

// KeeperRef names a ClickHouseKeeperInstallation.
type KeeperRef struct {
	// Name of the Keeper installation.
	Name string `json:"name,omitempty"`
	// Its namespace. Default: this installation's.
	Namespace string `json:"namespace,omitempty"`
	// replicas (the default) lists each member; service lists the Keeper's common Service.
	ServiceType string `json:"serviceType,omitempty"`
}
