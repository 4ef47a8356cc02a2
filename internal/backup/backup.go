// Package backup takes, restores, schedules and removes backups, with ClickHouse's own BACKUP and
// RESTORE. It knows nothing of the API server.
//
// A call of Advance does what can be done at once and records it in a status. It never starts a
// statement that the status given to it does not already name, so the operator may die at any point.
package backup

import (
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
)

const (
	// attempts is how often one statement is tried.
	attempts = 3
	// parallel bounds the shards that one call talks to at once.
	parallel = 16
)

// each does the work for so many items, and returns the error of the first that has one.
func each(items int, work func(i int) error) error {
	errs := make([]error, items)
	var group errgroup.Group
	group.SetLimit(parallel)
	for i := range items {
		group.Go(func() error {
			// This runs outside the reconciler's goroutine, where a panic would end the whole operator.
			defer func() {
				if cause := recover(); cause != nil {
					errs[i] = fmt.Errorf("panic: %v", cause)
				}
			}()
			errs[i] = work(i)
			return nil
		})
	}
	_ = group.Wait() // The errors are in errs.
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// Finished reports whether a phase is final.
func Finished(phase backupv1.Phase) bool {
	return phase == backupv1.Completed || phase == backupv1.Failed
}

func begin(run *backupv1.Run, now time.Time) {
	if run.Phase = backupv1.Running; run.StartedAt == nil {
		run.StartedAt = stamp(now)
	}
}

func finish(run *backupv1.Run, phase backupv1.Phase, now time.Time) {
	run.Phase, run.FinishedAt = phase, stamp(now)
	if run.StartedAt != nil {
		run.Duration = run.FinishedAt.Sub(run.StartedAt.Time).String()
	}
}

func setBytes(run *backupv1.Run, bytes int64) {
	if run.Bytes, run.Size = bytes, ""; bytes > 0 {
		run.Size = humanize.IBytes(uint64(bytes))
	}
}

// stamp keeps what survives the API server, so that an unchanged status compares as such.
func stamp(at time.Time) *metav1.Time {
	return &metav1.Time{Time: at.Truncate(time.Second)}
}

// overdue turns what a run waits for into a failure, once its time is up.
func overdue(cause error, run backupv1.Run, created metav1.Time, timeout backupv1.Duration, now time.Time) error {
	limit, since, what := limitOf(timeout), created.Time, "begun"
	if run.StartedAt != nil {
		since, what = run.StartedAt.Time, "finished"
	}
	if obstacle, _ := errors.AsType[*Obstacle](cause); cause == nil || obstacle != nil && obstacle.Final || now.Sub(since) < limit {
		return cause
	}
	return fail(TimedOut, "it has not %s within %s (spec.timeout): %v", what, limit, cause)
}
