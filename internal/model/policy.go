package model

import "time"

// Rollout is how a cluster's hosts are restarted.
type Rollout struct {
	// Shards is how many shards may have a host out at once; at least 1.
	Shards int
	// WaitExclude waits for new queries to stop arriving, and WaitQueries for running ones to end.
	WaitExclude, WaitQueries bool
	// WaitInclude waits until peers route to a host again before the next one leaves.
	WaitInclude bool
	// WaitReadiness waits for the pod's readiness as well as for the server's answer.
	WaitReadiness bool
	// CatchUpAll and CatchUpNew keep restarted and new hosts from clients while they lag.
	CatchUpAll, CatchUpNew bool
	MaxLag                 time.Duration
	// QueryTimeout bounds the wait for running queries.
	QueryTimeout time.Duration
	// BackupTimeout bounds the wait for a backup or a restore, from its start.
	BackupTimeout time.Duration
	// RoutingTimeout bounds the wait for peers to load a change of routing.
	RoutingTimeout time.Duration
	OnFailure      OnFailure
	// Recreate allows replacing a StatefulSet, but not its pod or claims, to change a fixed field.
	Recreate bool
	// Rebuild allows refilling a host that lost its volume.
	Rebuild bool
	// DropOnDelete and DropOnLostVolume allow removing a replica's Keeper entries, and DropActive
	// even while its session lives.
	DropOnDelete, DropOnLostVolume, DropActive bool
}

// OnFailure is what happens when a restarted host does not come up.
type OnFailure string

// The answers to a failed host.
const (
	Abort    OnFailure = "abort"
	Rollback OnFailure = "rollback"
	Ignore   OnFailure = "ignore"
)

// RestartRule is one entry of the operator's configurationRestartPolicy.
type RestartRule struct {
	// Versions is * or a semantic version constraint.
	Versions string
	// Pattern matches a whole path such as settings/logger/level; * matches anything.
	Pattern string
	Restart bool
}

// Retain lists the kinds of object that stay when they are no longer wanted.
type Retain struct {
	StatefulSets, Claims, Config, Services bool
}

// SchemaPolicy says which schema new hosts receive.
type SchemaPolicy struct {
	Replica, Shard SchemaScope
}

// SchemaScope is a part of a schema.
type SchemaScope string

// The parts of a schema.
const (
	SchemaAll         SchemaScope = "All"
	SchemaDistributed SchemaScope = "DistributedTablesOnly"
	SchemaNone        SchemaScope = "None"
)

// Hooks are the SQL hooks of a cluster, or of each of its hosts.
type Hooks struct {
	Pre, Post []Hook
}

// Hook is a list of statements to run at some events.
type Hook struct {
	// Path is where the spec declares it.
	Path          string
	Events        []Event
	Queries       []string
	Target        HookTarget
	IgnoreFailure bool
}

// Event is a moment at which hooks run.
type Event string

// The events.
const (
	AnyEvent          Event = "Any"
	HostCreate        Event = "HostCreate"
	HostUpdate        Event = "HostUpdate"
	HostStart         Event = "HostStart"
	HostStop          Event = "HostStop"
	HostConfigRestart Event = "HostConfigRestart"
	HostRollout       Event = "HostRollout"
	HostShutdown      Event = "HostShutdown"
	HostDelete        Event = "HostDelete"
	ClusterCreate     Event = "ClusterCreate"
	ClusterReconcile  Event = "ClusterReconcile"
	ClusterDelete     Event = "ClusterDelete"
)

// HookTarget is where a cluster's hook runs.
type HookTarget string

// The targets.
const (
	FirstHost HookTarget = "FirstHost"
	AllHosts  HookTarget = "AllHosts"
	AllShards HookTarget = "AllShards"
)
