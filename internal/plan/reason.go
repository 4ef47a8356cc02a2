package plan

// Reason names a safety rule or a state. It appears in status, and docs/troubleshooting.md explains each.
type Reason string

// Safety rules, each of which can hold back a disruption.
const (
	// Preflight: no host takes an image or configuration that has not been tried.
	Preflight Reason = "Preflight"
	// Canary: one host takes a change before any other does.
	Canary Reason = "Canary"
	// FailedHost: a change that broke a host goes no further.
	FailedHost Reason = "FailedHost"
	// Concurrency: only so many shards have a host out at once.
	Concurrency Reason = "Concurrency"
	// LastReplica: a shard's last serving replica stays up.
	LastReplica Reason = "LastReplica"
	// HealthUnknown: a host that may be the only one serving is not restarted unseen.
	HealthUnknown Reason = "HealthUnknown"
	// Loading: a host that is starting is left alone.
	Loading Reason = "Loading"
	// Quorum: a Keeper keeps its majority.
	Quorum Reason = "Quorum"
	// LeaderLast: a Keeper's leader restarts after its followers.
	LeaderLast Reason = "LeaderLast"
	// Membership: a Keeper gains or loses one member at a time, and restarts none meanwhile.
	Membership Reason = "Membership"
	// FrozenRevision: a host that awaits its turn keeps the configuration written for its image.
	FrozenRevision Reason = "FrozenRevision"
	// DataLossRefused: rows are deleted only with consent.
	DataLossRefused Reason = "DataLossRefused"
	// BackupRunning: a host finishes its backup or restore before it restarts.
	BackupRunning Reason = "BackupRunning"
	// Draining: a host's queries finish before it restarts.
	Draining Reason = "Draining"
)

// States that pass by themselves.
const (
	Creating        Reason = "Creating"
	Starting        Reason = "Starting"
	Restarting      Reason = "Restarting"
	Stopping        Reason = "Stopping"
	Removing        Reason = "Removing"
	PodTerminating  Reason = "PodTerminating"
	Unschedulable   Reason = "Unschedulable"
	Unreachable     Reason = "Unreachable"
	Probing         Reason = "Probing"
	Reloading       Reason = "Reloading"
	CopyingSchema   Reason = "CopyingSchema"
	CatchingUp      Reason = "CatchingUp"
	Restoring       Reason = "Restoring"
	ReadOnly        Reason = "ReadOnly"
	Resizing        Reason = "Resizing"
	AwaitingKeeper  Reason = "AwaitingKeeper"
	NoQuorum        Reason = "NoQuorum"
	HandingOver     Reason = "HandingOver"
	RunningHooks    Reason = "RunningHooks"
	OtherOperator   Reason = "OtherOperator"
	Troubleshooting Reason = "Troubleshooting"
	RequestFailed   Reason = "RequestFailed"
)

// States that need a person.
const (
	InvalidSpec        Reason = "InvalidSpec"
	PreflightFailed    Reason = "PreflightFailed"
	ObjectRejected     Reason = "ObjectRejected"
	ReloadFailed       Reason = "ReloadFailed"
	HostFailing        Reason = "HostFailing"
	RolledBack         Reason = "RolledBack"
	HookFailed         Reason = "HookFailed"
	SchemaCopyFailed   Reason = "SchemaCopyFailed"
	RevisionLost       Reason = "RevisionLost"
	VolumeLost         Reason = "VolumeLost"
	KeeperMetadataLost Reason = "KeeperMetadataLost"
	CannotAdopt        Reason = "CannotAdopt"
	ChangeRefused      Reason = "ChangeRefused"
	InternalError      Reason = "InternalError"
)

// Stalls reports whether only a person can end this wait.
func (r Reason) Stalls() bool {
	switch r {
	case InvalidSpec, PreflightFailed, ObjectRejected, ReloadFailed, HostFailing, RolledBack, HookFailed,
		SchemaCopyFailed, RevisionLost, VolumeLost, KeeperMetadataLost, ChangeRefused, CannotAdopt, DataLossRefused, InternalError:
		return true
	default:
		return false
	}
}

// queues reports whether a wait only means that it is another host's turn.
func (r Reason) queues() bool {
	switch r {
	case Canary, FailedHost, Concurrency, LastReplica, Quorum, LeaderLast, Preflight, PreflightFailed, RolledBack:
		return true
	default:
		return false
	}
}
