package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Values of status.status.
const (
	StatusInProgress  = "InProgress"
	StatusCompleted   = "Completed"
	StatusAborted     = "Aborted"
	StatusTerminating = "Terminating"
)

// Condition types.
const (
	// ConditionReady is true when clients can use what the current spec describes.
	ConditionReady = "Ready"
	// ConditionReconciling is true while the operator works towards the spec.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is true when only a person can move things on.
	ConditionStalled = "Stalled"
	// ConditionStopped stands in for Ready once the spec has stopped every host: kstatus would take
	// a false Ready for work in progress, and wait for ever.
	ConditionStopped = "Stopped"
	// ConditionRestartPending is true while a restart that the owner did not ask for is held.
	ConditionRestartPending = "RestartPending"
)

// Status is the state of a ClickHouse or Keeper installation.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Status struct {
	// The generation of the spec that this status describes; -1 until an operator has seen it.
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Ready, Reconciling, Stalled, Stopped and RestartPending.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// InProgress, Completed, Aborted or Terminating.
	Status string `json:"status,omitempty"`
	// What the operator is waiting for.
	Waits []Wait `json:"waits,omitempty"`
	// What in the spec works but deserves a look.
	Warnings []string `json:"warnings,omitempty"`
	// The state of each host.
	HostStates []HostStatus `json:"hostStates,omitempty"`
	// What the operator remembers between passes.
	Progress Progress `json:"progress,omitzero"`
	// The operator that manages this installation, as namespace/name.
	Operator string `json:"operator,omitempty"`

	// Version of the operator.
	CHOpVersion string `json:"chop-version,omitempty"`
	// Commit that the operator was built from.
	CHOpCommit string `json:"chop-commit,omitempty"`
	// Date of that commit.
	CHOpDate string `json:"chop-date,omitempty"`
	// IP address of the operator's pod.
	CHOpIP string `json:"chop-ip,omitempty"`
	// Number of clusters.
	Clusters int `json:"clusters,omitempty"`
	// Number of shards.
	Shards int `json:"shards,omitempty"`
	// Number of hosts.
	Hosts int `json:"hosts,omitempty"`
	// spec.taskID, or auto-GENERATION without one.
	TaskID string `json:"taskID,omitempty"`
	// The last ten tasks that began, newest first.
	TaskIDsStarted []string `json:"taskIDsStarted,omitempty"`
	// The last ten tasks that ended, newest first.
	TaskIDsCompleted []string `json:"taskIDsCompleted,omitempty"`
	// The latest step, if the operator configuration asks for it.
	Action string `json:"action,omitempty"`
	// The last ten steps, if the operator configuration asks for them.
	Actions []string `json:"actions,omitempty"`
	// Why the installation is stalled.
	Error string `json:"error,omitempty"`
	// The last ten errors, newest first.
	Errors []string `json:"errors,omitempty"`
	// Hosts that the running task added.
	HostsAdded int `json:"hostsAdded,omitempty"`
	// Hosts that the running task restarted.
	HostsUpdated int `json:"hostsUpdated,omitempty"`
	// Hosts that the running task left as they were.
	HostsUnchanged int `json:"hostsUnchanged,omitempty"`
	// Hosts that the running task is done with.
	HostsCompleted int `json:"hostsCompleted,omitempty"`
	// Hosts that the running task removed.
	HostsDeleted int `json:"hostsDeleted,omitempty"`
	// Hosts that are still to be removed.
	HostsDelete int `json:"hostsDelete,omitempty"`
	// Pod names, in host order.
	Pods []string `json:"pods,omitempty"`
	// Host names, in host order.
	FQDNs []string `json:"fqdns,omitempty"`
	// Domain name of the first installation-wide Service.
	Endpoint string `json:"endpoint,omitempty"`
	// Domain names of all installation-wide Services.
	Endpoints []string `json:"endpoints,omitempty"`
	// Hosts that have their schema.
	HostsWithTablesCreated []string `json:"hostsWithTablesCreated,omitempty"`
	// Hosts that have caught up with their shard.
	HostsWithReplicaCaughtUp []string `json:"hostsWithReplicaCaughtUp,omitempty"`
	// Templates that were merged in, in order.
	UsedTemplates []TemplateRef `json:"usedTemplates,omitempty"`
}

// Wait is one thing that holds the installation back.
type Wait struct {
	// Name of the rule or state.
	Reason string `json:"reason"`
	// The host that it concerns, if one.
	Host string `json:"host,omitempty"`
	// The cause, and what to do about it.
	Message string `json:"message"`
}

// HostStatus is the state of one host.
type HostStatus struct {
	// Name of its StatefulSet.
	Name string `json:"name"`
	// Serving, Degraded, Starting, Failing, Unreachable, Absent or Stopped.
	State string `json:"state,omitempty"`
	// The version that the server reports.
	Version string `json:"version,omitempty"`
	// Replication lag, rounded down to 0, 30, 60, 300, 900, 3600, 21600 or 86400.
	LagSeconds int `json:"lagSeconds,omitempty"`
	// Keeper only: leader, follower, observer or standalone.
	Role string `json:"role,omitempty"`
	// Keeper only: the member's client address, while it is in the committed membership.
	Member string `json:"member,omitempty"`
	// Keeper only: whether the member takes clients by TLS.
	Secure bool `json:"secure,omitempty"`
	// Keeper only: whether the member has caught up with the leader.
	Synced bool `json:"synced,omitempty"`
	// The changes for which it is to restart.
	PendingRestart string `json:"pendingRestart,omitempty"`
	// The changes for which the operator last restarted it.
	LastRestart string `json:"lastRestart,omitempty"`
	// The data volume with which it last entered service, in case its StatefulSet is deleted.
	Volume string `json:"volume,omitempty"`
	// Digest of the pod that is wanted. It tells whose edit changed that pod.
	Wanted string `json:"wanted,omitempty"`
	// Whether the owner asked for the pending restart.
	Released bool `json:"released,omitempty"`
}

// Progress is what the operator remembers between passes.
type Progress struct {
	// Digest of the owner's inputs at the last pass.
	Inputs string `json:"inputs,omitempty"`
	// spec.taskID at the last pass.
	TaskID string `json:"taskID,omitempty"`
	// Trials of configuration that some host has yet to take.
	Preflights []Preflight `json:"preflights,omitempty"`
	// One-off steps that are done, such as hooks.
	Done []string `json:"done,omitempty"`
}

// Preflight is one trial of an image with a configuration.
type Preflight struct {
	// Digest of what is tried.
	Key string `json:"key"`
	// When the trial began.
	Since metav1.Time `json:"since"`
	// Passed, Failed or Inconclusive; empty while it runs.
	Result string `json:"result,omitempty"`
	// The server's version or error, or why the trial could not run.
	Message string `json:"message,omitempty"`
}
