package backups

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/apply"
	"github.com/hearth-operator/hearth/internal/backup"
	"github.com/hearth-operator/hearth/internal/plan"
)

// sweep is the longest time between passes, which backups need to expire by age.
const sweep = 10 * time.Minute

func (r *reconciler) schedule(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	s, c := &backupv1.ClickHouseBackupSchedule{}, r.view.Client()
	if err := c.Get(ctx, key, s); err != nil {
		return 0, fmt.Errorf("read the schedule: %w", err)
	}
	if ours, err := r.manages(ctx, s, s.Spec.Installation, s.Status.Report); !ours || s.DeletionTimestamp != nil {
		return time.Minute, err
	}
	if err := r.claim(ctx, s, &s.Status.Report); err != nil {
		return 0, err
	}
	// No cache is trusted with whether a run is under way, or a base is needed.
	var backups backupv1.ClickHouseBackupList
	if err := c.List(ctx, &backups, client.InNamespace(key.Namespace)); err != nil {
		return 0, fmt.Errorf("list the backups: %w", err)
	}
	before, agenda := s.DeepCopy(), backup.Plan(s, backups.Items, time.Now())
	var failure error
	if agenda.Create != nil {
		if failure = r.create(ctx, s, agenda.Create); failure != nil {
			agenda.Status.LastRunTime = s.Status.LastRunTime
			backup.Tell(&agenda.Status.Report, s.Generation, backup.ObstacleOf(failure), false)
		}
	}
	s.Status = agenda.Status
	if err := r.store(ctx, before, s); err != nil {
		return 0, err
	}
	r.announce(ctx, backupv1.KindSchedule, s, before.Status.Report, s.Status.Report)
	for i := range agenda.Expired {
		failure = errors.Join(failure, r.expire(ctx, s, &agenda.Expired[i]))
	}
	if s.Status.NextRunTime == nil {
		return 0, failure
	}
	return max(min(time.Until(s.Status.NextRunTime.Time), sweep), eager), failure
}

// create may meet its own work, since a run's name follows from its time.
func (r *reconciler) create(ctx context.Context, s *backupv1.ClickHouseBackupSchedule, run *backupv1.ClickHouseBackup) error {
	switch err := r.view.Client().Create(ctx, run, apply.Manager); {
	case apierrors.IsAlreadyExists(err):
	case err != nil:
		return fmt.Errorf("create backup %s: %w", run.Name, err)
	default:
		r.emit(ctx, backupv1.KindSchedule, s, plan.Event{Reason: "BackupCreated", Message: "Created backup " + run.Name})
	}
	return nil
}

// expire acts only on the backup as it was judged: one that someone has relabelled since stays.
func (r *reconciler) expire(ctx context.Context, s *backupv1.ClickHouseBackupSchedule, b *backupv1.ClickHouseBackup) error {
	c, before := r.view.Client(), b.DeepCopy()
	b.Spec.DeletionPolicy = backupv1.Delete
	err := c.Patch(ctx, b, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}), apply.Manager)
	if err == nil {
		err = c.Delete(ctx, b, client.Preconditions{UID: &b.UID})
	}
	if err == nil {
		r.emit(ctx, backupv1.KindSchedule, s, plan.Event{Reason: "BackupExpired", Message: "Deleting backup " + b.Name + " and its data"})
	} else if !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete backup %s: %w", b.Name, err)
	}
	return nil
}
