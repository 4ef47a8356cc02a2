package plan

import (
	"fmt"
	"reflect"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
)

// Action is one request to the API server or to a server. Actions are plain data, so that the
// controller and the simulator carry out the same plan. String never reveals a credential.
type Action interface {
	fmt.Stringer
}

// Apply writes an object by server-side apply.
type Apply struct {
	Object client.Object
}

// Create makes an object that must not exist yet.
type Create struct {
	Object client.Object
	// DryRun only asks whether the API server would accept it, were its name free.
	DryRun bool
}

// Patch sends the difference between two versions of a live object, provided that it still has
// the same UID. It serves where server-side apply cannot: that refuses a pod with two names for one
// port, and never removes what another writer, or Kubernetes itself, has put there.
type Patch struct {
	Old, New client.Object
}

// Delete removes a live object, provided that it still has the same UID.
type Delete struct {
	Object client.Object
	// Orphan leaves what the object owns running.
	Orphan bool
	// Force removes a pod without waiting for its node.
	Force bool
}

// TakeOver makes Hearth the manager of the fields that Altinity's operator set in an object, so that
// server-side apply can withdraw them.
type TakeOver struct {
	Object client.Object
}

// Unchanged fails unless the API server still has these objects as the snapshot does. It precedes
// each disruption, so that a stale cache cannot approve one.
type Unchanged struct {
	Objects []client.Object
}

// RunHook runs a hook's statements on a pod's server.
type RunHook struct {
	Pod  string
	Hook model.Hook
}

// ForgetAddresses makes servers look up their peers again.
type ForgetAddresses struct {
	Pods []string
}

// CreateRoot makes the ZooKeeper node below which a cluster keeps its own.
type CreateRoot struct {
	Zookeeper *model.Zookeeper
}

// Reconfigure asks a Keeper's leader to add one member or remove one.
type Reconfigure struct {
	Pod    string
	Member render.Member
	Remove bool
}

// Yield asks a Keeper's leader to hand over.
type Yield struct {
	Pod string
}

// CopySchema gives a server the objects that a peer has. It may need several passes.
type CopySchema struct {
	From, To string
	Scope    model.SchemaScope
	Cluster  *model.Cluster
}

// HandOver makes sure that the surviving replicas have all that a leaving one has.
type HandOver struct {
	From string
	To   []string
}

// DropReplicated drops a server's replicated tables, and with them its entries in Keeper.
type DropReplicated struct {
	Pod string
}

// RestoreReplicas registers a server's replicated tables with Keeper again, from their local parts.
type RestoreReplicas struct {
	Pod     string
	Cluster *model.Cluster
}

// DropReplica removes, through a survivor, the Keeper entries of a replica that is gone.
type DropReplica struct {
	Pod, Replica string
	Cluster      *model.Cluster
}

func (a Apply) String() string { return "apply " + describeObject(a.Object) }
func (a Create) String() string {
	if a.DryRun {
		return "dry-run " + describeObject(a.Object)
	}
	return "create " + describeObject(a.Object)
}
func (a Patch) String() string  { return "patch " + describeObject(a.Old) }
func (a Delete) String() string { return "delete " + describeObject(a.Object) }
func (Unchanged) String() string {
	return "check that the snapshot is current"
}
func (a TakeOver) String() string      { return "take over " + describeObject(a.Object) }
func (a RunHook) String() string       { return fmt.Sprintf("run hook %s on %s", a.Hook.Path, a.Pod) }
func (ForgetAddresses) String() string { return "drop the servers' DNS caches" }
func (a CreateRoot) String() string    { return "create ZooKeeper root " + a.Zookeeper.Root }
func (a Reconfigure) String() string {
	if a.Remove {
		return fmt.Sprintf("remove member %d from the ensemble", a.Member.ID)
	}
	return fmt.Sprintf("add member %d to the ensemble", a.Member.ID)
}
func (a Yield) String() string { return fmt.Sprintf("ask %s to give up leadership", a.Pod) }
func (a CopySchema) String() string {
	return fmt.Sprintf("copy the schema from %s to %s", a.From, a.To)
}
func (a HandOver) String() string {
	return fmt.Sprintf("hand the data of %s over to %s", a.From, strings.Join(a.To, ", "))
}
func (a RestoreReplicas) String() string { return "restore the replicas of " + a.Pod }
func (a DropReplicated) String() string  { return "drop the replicated tables of " + a.Pod }
func (a DropReplica) String() string     { return fmt.Sprintf("remove replica %s from Keeper", a.Replica) }

// describeObject goes by the Go type, since cached objects carry no kind.
func describeObject(object client.Object) string {
	return reflect.TypeOf(object).Elem().Name() + " " + object.GetName()
}
