package backup

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/bucket"
)

// Agenda is what a schedule does now.
type Agenda struct {
	// Create is the backup to make; nil for none.
	Create *backupv1.ClickHouseBackup
	// Expired are the backups to delete with their data.
	Expired []backupv1.ClickHouseBackup
	// Status holds once Create exists.
	Status backupv1.ScheduleStatus
}

// Plan decides what a schedule does now. Backups are all those of its namespace.
func Plan(s *backupv1.ClickHouseBackupSchedule, backups []backupv1.ClickHouseBackup, now time.Time) Agenda {
	a := Agenda{Status: *s.Status.DeepCopy()}
	own := slices.DeleteFunc(slices.Clone(backups), func(b backupv1.ClickHouseBackup) bool { return b.Labels[backupv1.ScheduleLabel] != s.Name })
	slices.SortFunc(own, func(a, b backupv1.ClickHouseBackup) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(b.Name, a.Name))
	})
	// What went to another place, or came from another installation, is no stand-in for what is backed up now.
	series := slices.DeleteFunc(slices.Clone(own), func(b backupv1.ClickHouseBackup) bool {
		return b.DeletionTimestamp != nil || b.Spec.Installation != s.Spec.Installation || !bucket.Same(b.Spec.S3, s.Spec.S3)
	})
	since := s.CreationTimestamp.Time
	a.Status.LastGoodBackup, a.Status.LastGoodTime, a.Status.NextRunTime = "", nil, nil
	if good := newest(series, isGood); good != nil {
		a.Status.LastGoodBackup, a.Status.LastGoodTime, since = good.Name, good.Status.StartedAt, cmp.Or(good.Status.FinishedAt, &good.CreationTimestamp).Time
	}
	if err := Invalid(CheckSchedule(s)); err != nil {
		Tell(&a.Status.Report, s.Generation, ObstacleOf(err), false)
		return a
	}
	if s.Spec.Suspend {
		a.Status.OverdueTime = nil
		Tell(&a.Status.Report, s.Generation, Obstacle{Reason: Suspended, Message: "it makes and removes no backup until spec.suspend is cleared"}, true)
		return a
	}
	zone, _ := zoneOf(s.Spec.TimeZone)
	times, _ := parseCron(s.Spec.Schedule, zone)
	a.Status.NextRunTime, a.Status.OverdueTime = stamp(times.next(now)), stamp(times.next(times.next(since)))
	a.Expired = expired(s.Spec.Keep, series, backups, now)

	state := Obstacle{Reason: Scheduled, Message: "the next run is at " + times.next(now).Format("2006-01-02 15:04 MST")}
	running := newest(own, func(b backupv1.ClickHouseBackup) bool { return !Finished(b.Status.Phase) && b.DeletionTimestamp == nil })
	switch due := times.lastDue(cmp.Or(s.Status.LastRunTime, &s.CreationTimestamp).Time, now); {
	case due.IsZero():
	case running != nil:
		state = Obstacle{Reason: AwaitingBackup, Message: fmt.Sprintf("a run is due, and waits for %s to end", running.Name)}
	default:
		a.Create, a.Status.LastRunTime = NewRun(s, fmt.Sprintf("%s-%s", s.Name, due.UTC().Format("20060102-1504"))), stamp(due)
		a.Create.Spec.Base = nextBase(s.Spec, series)
	}
	if last := newest(series, func(b backupv1.ClickHouseBackup) bool { return Finished(b.Status.Phase) }); last != nil && !isGood(*last) {
		state.Message += fmt.Sprintf("; the last one, %s, failed with %s", last.Name, last.Status.Reason)
	}
	Tell(&a.Status.Report, s.Generation, state, true)
	return a
}

// NewRun returns a full backup as a schedule would make it. It has no owner, so that deleting a
// schedule deletes no backup.
func NewRun(s *backupv1.ClickHouseBackupSchedule, name string) *backupv1.ClickHouseBackup {
	// GitOps tools prune what carries their labels, so the schedule's own are not passed on.
	labels := map[string]string{backupv1.ScheduleLabel: s.Name}
	return &backupv1.ClickHouseBackup{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: name, Labels: labels},
		Spec:       backupv1.BackupSpec{BackupTemplate: *s.Spec.BackupTemplate.DeepCopy()},
	}
}

// nextBase returns the backup that the next one builds on; empty if it is to be a full one.
func nextBase(spec backupv1.ScheduleSpec, series []backupv1.ClickHouseBackup) string {
	// The base may be the cause of these failures, and then every later run on it would fail too.
	suspect := []Reason{BrokenChain, UnknownFormat, ShardFailed}
	base := newest(series, func(b backupv1.ClickHouseBackup) bool {
		return isGood(b) || slices.Contains(suspect, Reason(b.Status.Reason))
	})
	if base == nil || !isGood(*base) || base.Status.Depth >= spec.Incrementals || !equality.Semantic.DeepEqual(base.Spec.Selection, spec.Selection) {
		return ""
	}
	return base.Name
}

func isGood(b backupv1.ClickHouseBackup) bool {
	return b.Status.Phase == backupv1.Completed
}

// newest takes backups that are sorted newest first.
func newest(backups []backupv1.ClickHouseBackup, holds func(backupv1.ClickHouseBackup) bool) *backupv1.ClickHouseBackup {
	if i := slices.IndexFunc(backups, holds); i >= 0 {
		return &backups[i]
	}
	return nil
}
