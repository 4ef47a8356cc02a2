package backups

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/backup"
	"github.com/hearth-operator/hearth/internal/controller"
	"github.com/hearth-operator/hearth/internal/plan"
)

func (r *reconciler) backup(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	own, others, err := cached(r.view, backupv1.KindBackup, key)
	if err != nil {
		return 0, err
	}
	// A new operator has hundreds of finished backups to get through, and asks nothing about them.
	if !slices.ContainsFunc(decode[backupv1.ClickHouseBackup](own), r.needsWork) {
		return 0, nil
	}
	b := &backupv1.ClickHouseBackup{}
	if err := r.view.Client().Get(ctx, key, b); err != nil {
		return 0, fmt.Errorf("read the backup: %w", err)
	}
	if ours, err := r.manages(ctx, b, b.Spec.Installation, b.Status.Report); !ours {
		return patient, err
	}
	deleted := b.DeletionTimestamp != nil
	if deleted && !slices.Contains(b.Finalizers, controller.BackupFinalizer) {
		return 0, nil
	}
	if err := r.claim(ctx, b, &b.Status.Report); err != nil {
		return 0, err
	}
	if err := r.setFinalizer(ctx, b, true); err != nil {
		return 0, err
	}
	before := b.DeepCopy()
	if backup.Finished(b.Status.Phase) && !deleted {
		state := backup.Obstacle{Reason: backup.Reason(b.Status.Reason), Message: b.Status.Message, Final: b.Status.Phase == backupv1.Failed}
		backup.Tell(&b.Status.Report, b.Generation, state, !state.Final)
		return 0, r.store(ctx, before, b)
	}

	s, err := r.surround(ctx, b, b.Spec.Installation, &b.Spec.S3, b.Status.StartedAt != nil)
	if err != nil {
		return 0, err
	}
	taking := &backup.Taking{Environment: s.Environment, Backup: b, Others: decode[backupv1.ClickHouseBackup](others)}
	work, cancel := context.WithTimeout(ctx, passLimit)
	defer cancel()
	since := b.CreationTimestamp
	if deleted {
		since = *b.DeletionTimestamp
		obstacle := r.discard(work, taking, s.lost)
		if obstacle == nil {
			return 0, r.setFinalizer(ctx, b, false)
		}
		backup.Tell(&b.Status.Report, b.Generation, backup.ObstacleOf(obstacle), false)
	} else {
		taking.Advance(work)
	}
	if err := r.store(ctx, before, b); err != nil {
		return 0, err
	}
	r.announce(ctx, backupv1.KindBackup, b, before.Status.Report, b.Status.Report)
	if backup.Finished(b.Status.Phase) && !deleted {
		taking.Cancel(ctx)
		return 0, nil
	}
	return pace(since), nil
}

func (r *reconciler) needsWork(b backupv1.ClickHouseBackup) bool {
	return !backup.Finished(b.Status.Phase) || b.DeletionTimestamp != nil || b.Status.ObservedGeneration != b.Generation ||
		!slices.Contains(b.Finalizers, controller.BackupFinalizer)
}

// discard does what a deletion asks for, and returns what keeps the resource from going.
func (r *reconciler) discard(ctx context.Context, taking *backup.Taking, lost string) error {
	b := taking.Backup
	taking.Cancel(ctx)
	if b.Spec.DeletionPolicy != backupv1.Delete || b.Status.StartedAt == nil {
		return nil
	}
	if left := controller.DiscoveryLag - time.Since(b.DeletionTimestamp.Time); left > 0 && left <= controller.DiscoveryLag {
		return backup.Wait(backup.Deleting, "its data is deleted from %s", b.Status.Location)
	}
	// Whoever removes a CRD is uninstalling, and has asked for no backup to be destroyed.
	going, err := controller.KindIsGoing(r.discovery, backupv1.GroupVersion.WithKind(backupv1.KindBackup))
	if going || err != nil {
		return err
	}
	// To wait would hold up the deletion of a namespace for ever.
	if lost != "" {
		r.emit(ctx, backupv1.KindBackup, b, plan.Event{Reason: "DataLeft", Warning: true, Message: fmt.Sprintf("%s is gone, so the data stays in %s", lost, b.Status.Location)})
		return nil
	}
	restores, err := r.view.Backups(backupv1.KindRestore, b.Namespace)
	if err != nil {
		return err
	}
	if err = taking.Remove(ctx, decode[backupv1.ClickHouseRestore](restores)); err == nil {
		r.emit(ctx, backupv1.KindBackup, b, plan.Event{Reason: "DataDeleted", Message: "Deleted its data from " + b.Status.Location})
	}
	return err
}
