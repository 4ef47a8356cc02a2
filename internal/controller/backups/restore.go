package backups

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/backup"
)

func (r *reconciler) restore(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	own, others, err := cached(r.view, backupv1.KindRestore, key)
	if err != nil || !slices.ContainsFunc(decode[backupv1.ClickHouseRestore](own), func(restore backupv1.ClickHouseRestore) bool {
		return !backup.Finished(restore.Status.Phase) || len(restore.Finalizers) > 0
	}) {
		return 0, err
	}
	// A stale status could have a statement run twice.
	restore := &backupv1.ClickHouseRestore{}
	if err := r.view.Client().Get(ctx, key, restore); err != nil {
		return 0, fmt.Errorf("read the restore: %w", err)
	}
	if ours, err := r.manages(ctx, restore, restore.Spec.Installation, restore.Status.Report); !ours {
		return patient, err
	}
	if err := r.claim(ctx, restore, &restore.Status.Report); err != nil {
		return 0, err
	}
	s3, unready := r.sourceOf(restore)
	s, err := r.surround(ctx, restore, restore.Spec.Installation, s3, restore.Status.StartedAt != nil)
	if err != nil {
		return 0, err
	}
	s.Unready = cmp.Or(unready, s.Unready)
	restoring := &backup.Restoring{Environment: s.Environment, Restore: restore, Others: decode[backupv1.ClickHouseRestore](others)}
	end := func() (time.Duration, error) {
		restoring.Cancel(ctx)
		return 0, r.setFinalizer(ctx, restore, false)
	}
	if restore.DeletionTimestamp != nil || backup.Finished(restore.Status.Phase) {
		return end()
	}
	if err := r.setFinalizer(ctx, restore, true); err != nil {
		return 0, err
	}

	before := restore.DeepCopy()
	work, cancel := context.WithTimeout(ctx, passLimit)
	defer cancel()
	if restoring.Advance(work); restore.Status.StartedAt != nil {
		restore.Status.S3 = s3
	}
	if err := r.store(ctx, before, restore); err != nil {
		return 0, err
	}
	r.announce(ctx, backupv1.KindRestore, restore, before.Status.Report, restore.Status.Report)
	if backup.Finished(restore.Status.Phase) {
		return end()
	}
	return pace(restore.CreationTimestamp), nil
}

// sourceOf returns where a restore's backup is, or why it has to wait for that.
func (r *reconciler) sourceOf(restore *backupv1.ClickHouseRestore) (*backupv1.S3, error) {
	if restore.Status.S3 != nil {
		return restore.Status.S3, nil
	}
	own, _, err := cached(r.view, backupv1.KindBackup, types.NamespacedName{Namespace: restore.Namespace, Name: restore.Spec.Backup})
	named, s3 := decode[backupv1.ClickHouseBackup](own), restore.Spec.S3
	switch {
	case len(named) > 0 && !backup.Finished(named[0].Status.Phase):
		return nil, backup.Wait(backup.AwaitingBackup, "backup %s is not finished", restore.Spec.Backup)
	case s3 != nil:
		return s3, nil
	case len(named) > 0:
		return &named[0].Spec.S3, nil
	default:
		return nil, cmp.Or(err, backup.Wait(backup.AwaitingBackup,
			"there is no ClickHouseBackup %s in this namespace; to read it from the bucket, make a restore that has spec.s3", restore.Spec.Backup))
	}
}
