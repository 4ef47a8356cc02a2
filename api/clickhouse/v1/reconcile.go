package v1

// Reconcile says how changes are carried out.
type Reconcile struct {
	// wait or nowait: whether a host's clients and queries are waited for before it restarts.
	Policy string `json:"policy,omitempty"`
	// Longest wait, in seconds, for peers to load a change of routing. Default: 10.
	ConfigMapPropagationTimeout *Int `json:"configMapPropagationTimeout,omitempty"`
	// What becomes of objects that are no longer wanted.
	Cleanup *Cleanup `json:"cleanup,omitempty"`
	// Where name macros are expanded.
	Macros *Macros `json:"macros,omitempty"`
	// How many shards are rolled at once.
	Runtime *ReconcileRuntime `json:"runtime,omitempty"`
	// What happens when a host does not come up.
	StatefulSet *ReconcileStatefulSet `json:"statefulSet,omitempty"`
	// Waits, clean-up and hooks of each host.
	Host *ReconcileHost `json:"host,omitempty"`
	// Hooks of each cluster.
	Cluster *ReconcileClusters `json:"cluster,omitempty"`
}

// ClusterReconcile overrides spec.reconcile for one cluster.
type ClusterReconcile struct {
	// How many shards are rolled at once.
	Runtime *ReconcileRuntime `json:"runtime,omitempty"`
	// What happens when a host does not come up.
	StatefulSet *ReconcileStatefulSet `json:"statefulSet,omitempty"`
	// Waits, clean-up and hooks of each host.
	Host *ReconcileHost `json:"host,omitempty"`
	// Hooks of this cluster, run after the inherited ones.
	Hooks *Hooks `json:"hooks,omitempty"`
}

// ReconcileClusters applies to every cluster.
type ReconcileClusters struct {
	// Hooks for the events Any, ClusterCreate, ClusterReconcile and ClusterDelete.
	Hooks *Hooks `json:"hooks,omitempty"`
}

// Cleanup says what becomes of objects that are no longer wanted.
type Cleanup struct {
	// For objects that carry the installation's labels but are not in its spec. Default: Delete.
	UnknownObjects *ObjectsCleanup `json:"unknownObjects,omitempty"`
	// For objects whose update failed. They are always retained.
	ReconcileFailedObjects *ObjectsCleanup `json:"reconcileFailedObjects,omitempty"`
}

// ObjectsCleanup is Retain or Delete for each kind of object.
type ObjectsCleanup struct {
	// For StatefulSets.
	StatefulSet string `json:"statefulSet,omitempty"`
	// For volume claims.
	PVC string `json:"pvc,omitempty"`
	// For configuration objects.
	ConfigMap string `json:"configMap,omitempty"`
	// For Services.
	Service string `json:"service,omitempty"`
}

// Macros says where name macros such as {chi} are expanded.
type Macros struct {
	// The sections of spec.configuration.
	Sections MacroSections `json:"sections,omitzero"`
}

// MacroSections has a switch for each section of spec.configuration.
type MacroSections struct {
	// For users.
	Users MacroSection `json:"users,omitzero"`
	// For profiles.
	Profiles MacroSection `json:"profiles,omitzero"`
	// For quotas.
	Quotas MacroSection `json:"quotas,omitzero"`
	// For settings.
	Settings MacroSection `json:"settings,omitzero"`
	// For files.
	Files MacroSection `json:"files,omitzero"`
}

// MacroSection switches macro expansion for one section.
type MacroSection struct {
	// Expands macros in keys and values. Default: no.
	Enabled StringBool `json:"enabled,omitempty"`
}

// ReconcileRuntime limits how many shards are rolled at once. The lower limit applies.
type ReconcileRuntime struct {
	// As a number. Default: 5.
	ReconcileShardsThreadsNumber Int `json:"reconcileShardsThreadsNumber,omitempty"`
	// As a share of the cluster's shards. Default: 50.
	ReconcileShardsMaxConcurrencyPercent Int `json:"reconcileShardsMaxConcurrencyPercent,omitempty"`
}

// ReconcileStatefulSet says what happens when a host does not come up.
type ReconcileStatefulSet struct {
	// For a new host.
	Create StatefulSetCreate `json:"create,omitzero"`
	// For a changed host.
	Update StatefulSetUpdate `json:"update,omitzero"`
	// For a host whose StatefulSet must be made anew.
	Recreate StatefulSetRecreate `json:"recreate,omitzero"`
}

// StatefulSetCreate applies to new hosts.
type StatefulSetCreate struct {
	// abort, delete or ignore. A new host that fails is always kept and reported.
	OnFailure string `json:"onFailure,omitempty"`
}

// StatefulSetUpdate applies to changed hosts.
type StatefulSetUpdate struct {
	// Longest wait, in seconds, for running queries before a restart. Default: 300.
	Timeout Int `json:"timeout,omitempty"`
	// Has no effect: the operator is woken by events.
	PollInterval Int `json:"pollInterval,omitempty"`
	// abort (the default) stops at the failed host, rollback also puts it back as it was, and
	// ignore goes on with other shards.
	OnFailure string `json:"onFailure,omitempty"`
}

// StatefulSetRecreate applies where a StatefulSet must be made anew.
type StatefulSetRecreate struct {
	// After a host lost its volume: recreate (the default) or abort.
	OnDataLoss string `json:"onDataLoss,omitempty"`
	// When a field that Kubernetes cannot update changes: recreate (the default) or abort.
	OnUpdateFailure string `json:"onUpdateFailure,omitempty"`
}

// ReconcileHost holds the waits, clean-up and hooks of a host.
type ReconcileHost struct {
	// What a host's restart waits for.
	Wait HostWait `json:"wait,omitzero"`
	// What is removed from Keeper.
	Drop HostDrop `json:"drop,omitzero"`
	// Hooks for the events Any, HostCreate, HostUpdate, HostStart, HostStop, HostConfigRestart,
	// HostRollout, HostShutdown and HostDelete.
	Hooks *Hooks `json:"hooks,omitempty"`
}

// HostWait says what a host's restart waits for.
type HostWait struct {
	// Waits until new queries stop arriving, for 30 seconds at most. Default: yes.
	Exclude StringBool `json:"exclude,omitempty"`
	// Waits for running queries. Default: yes.
	Queries StringBool `json:"queries,omitempty"`
	// Waits until every peer routes to the host again before the next one leaves. Default: no.
	Include StringBool `json:"include,omitempty"`
	// Seconds, from its start, for which a running backup or restore is waited for. Default: 3600.
	BackupTimeout *Int `json:"backupTimeout,omitempty"`
	// Which hosts catch up before they take clients.
	Replicas WaitReplicas `json:"replicas,omitzero"`
	// Which probes must pass before a host takes clients.
	Probes WaitProbes `json:"probes,omitzero"`
}

// WaitReplicas says which hosts catch up before they take clients.
type WaitReplicas struct {
	// Restarted hosts do. Default: yes.
	All StringBool `json:"all,omitempty"`
	// New hosts do. Default: yes.
	New StringBool `json:"new,omitempty"`
	// Lag, in seconds, that counts as caught up. Default: 10.
	Delay *Int `json:"delay,omitempty"`
}

// WaitProbes says which probes must pass before a host takes clients.
type WaitProbes struct {
	// The startup probe. It is always added and waited for.
	Startup StringBool `json:"startup,omitempty"`
	// The readiness probe. Default: yes.
	Readiness StringBool `json:"readiness,omitempty"`
}

// HostDrop says what is removed from Keeper.
type HostDrop struct {
	// When a replica's entries are removed.
	Replicas DropReplicas `json:"replicas,omitzero"`
}

// DropReplicas says when a replica's entries are removed from Keeper.
type DropReplicas struct {
	// When the replica is removed. Default: yes.
	OnDelete StringBool `json:"onDelete,omitempty"`
	// When it lost its volume. Default: yes.
	OnLostVolume StringBool `json:"onLostVolume,omitempty"`
	// Even while Keeper reports it active. Default: no.
	Active StringBool `json:"active,omitempty"`
}

// Hooks run before and after an event.
type Hooks struct {
	// Run before.
	Pre []Hook `json:"pre,omitempty"`
	// Run after.
	Post []Hook `json:"post,omitempty"`
}

// Hook is something to run at an event. It may run more than once.
type Hook struct {
	// Events at which it runs.
	// +required
	Events []string `json:"events"`
	// Statements to run.
	SQL *SQLHook `json:"sql,omitempty"`
	// Accepted with a warning; not run.
	Shell *ShellHook `json:"shell,omitempty"`
	// Accepted with a warning; not run.
	HTTP *HTTPHook `json:"http,omitempty"`
	// Where a cluster's hook runs: FirstHost (the default), AllHosts or AllShards.
	Target string `json:"target,omitempty"`
	// Fail (the default) holds the change back until the hook succeeds; Ignore goes on.
	FailurePolicy string `json:"failurePolicy,omitempty"`
}

// SQLHook runs statements.
type SQLHook struct {
	// The statements, in order.
	Queries []string `json:"queries,omitempty"`
}

// ShellHook describes a command.
type ShellHook struct {
	// The command and its arguments.
	Command []string `json:"command,omitempty"`
	// The container to run it in.
	Container string `json:"container,omitempty"`
}

// HTTPHook describes a request.
type HTTPHook struct {
	// Where to send it.
	URL string `json:"url,omitempty"`
	// Its method.
	Method string `json:"method,omitempty"`
}
