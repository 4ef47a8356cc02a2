package backup

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/bucket"
)

// Reason names a state or its cause. It appears in status, and docs/backup.md explains each.
type Reason string

// Ordinary states.
const (
	InProgress Reason = "InProgress"
	Complete   Reason = "Completed"
	Deleting   Reason = "Deleting"
	Scheduled  Reason = "Scheduled"
	Suspended  Reason = "Suspended"
)

// Causes of a wait.
const (
	AwaitingInstallation Reason = "AwaitingInstallation"
	AwaitingSecret       Reason = "AwaitingSecret"
	AwaitingBackup       Reason = "AwaitingBackup"
	InUse                Reason = "InUse"
	RequestFailed        Reason = "RequestFailed"
)

// Causes of a failure.
const (
	InvalidSpec        Reason = "InvalidSpec"
	AccessDenied       Reason = "AccessDenied"
	NoSuchBucket       Reason = "NoSuchBucket"
	ServerTooOld       Reason = "ServerTooOld"
	NameTaken          Reason = "NameTaken"
	NotFound           Reason = "NotFound"
	BrokenChain        Reason = "BrokenChain"
	UnknownFormat      Reason = "UnknownFormat"
	ShardCountMismatch Reason = "ShardCountMismatch"
	TablesNotEmpty     Reason = "TablesNotEmpty"
	KeeperPathTaken    Reason = "KeeperPathTaken"
	ShardFailed        Reason = "ShardFailed"
	TimedOut           Reason = "TimedOut"
)

// Obstacle is why something is not complete.
type Obstacle struct {
	Reason  Reason
	Message string
	// Final is set where trying again would not help.
	Final bool
}

func (o *Obstacle) Error() string {
	return o.Message
}

// Wait returns an obstacle that may pass.
func Wait(reason Reason, format string, args ...any) error {
	return &Obstacle{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func fail(reason Reason, format string, args ...any) error {
	return &Obstacle{Reason: reason, Message: fmt.Sprintf(format, args...), Final: true}
}

// ObstacleOf takes an error that is no obstacle for one that may pass.
func ObstacleOf(err error) Obstacle {
	if obstacle, ok := errors.AsType[*Obstacle](err); ok {
		return Obstacle{obstacle.Reason, err.Error(), obstacle.Final}
	}
	return Obstacle{Reason: RequestFailed, Message: err.Error()}
}

// refusal names a store's refusal. It is final only before work has begun: afterwards the servers
// may well succeed, and a key that was rotated meanwhile must not fail a good backup.
func refusal(err error, place bucket.Place, begun bool) error {
	switch {
	case errors.Is(err, bucket.ErrNoBucket):
		return &Obstacle{NoSuchBucket, fmt.Sprintf("%s has no bucket %s; create it, or correct s3.bucket", place.Endpoint, place.Bucket), !begun}
	case errors.Is(err, bucket.ErrDenied) && place.PodIdentity:
		return &Obstacle{AccessDenied, fmt.Sprintf("%v; check that its identity may list, read, write and delete in %s", err, place.URL("")), !begun}
	case errors.Is(err, bucket.ErrDenied):
		return &Obstacle{AccessDenied, fmt.Sprintf("%v; check Secret %s, and that its key may list, read, write and delete in %s",
			err, place.CredentialsSecret.Name, place.URL("")), !begun}
	default:
		return err
	}
}

// Tell puts a state into a report. Ready is for what is complete, or in good order.
func Tell(report *backupv1.Report, generation int64, state Obstacle, ready bool) {
	const longest = 2000
	if len(state.Message) > longest {
		state.Message = string([]rune(state.Message[:longest])) + "…"
	}
	report.ObservedGeneration, report.Reason, report.Message = generation, string(state.Reason), state.Message
	for _, condition := range []struct {
		name  string
		holds bool
	}{
		{chiv1.ConditionReady, ready},
		{chiv1.ConditionReconciling, !ready && !state.Final},
		{chiv1.ConditionStalled, state.Final},
	} {
		status := metav1.ConditionFalse
		if condition.holds {
			status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&report.Conditions, metav1.Condition{
			Type: condition.name, Status: status, ObservedGeneration: generation, Reason: report.Reason, Message: report.Message,
		})
	}
}
