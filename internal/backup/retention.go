package backup

import (
	"cmp"
	"slices"
	"time"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
)

// failuresKept is how many failed backups stay to be looked at.
const failuresKept = 3

// expired returns those of a series, which is sorted newest first, that nothing keeps. All are the
// backups of the namespace, any of which may build on one of the series.
func expired(keep *backupv1.Keep, series, all []backupv1.ClickHouseBackup, now time.Time) []backupv1.ClickHouseBackup {
	if keep == nil {
		return nil
	}
	doomed := map[string]bool{}
	good, failed := 0, 0
	for _, b := range series {
		switch b.Status.Phase {
		case backupv1.Completed:
			good++
			young := now.Sub(cmp.Or(b.Status.StartedAt, &b.CreationTimestamp).Time) < spanOf(keep.Age)
			doomed[b.Name] = good > max(keep.Last, 1) && !young
		case backupv1.Failed:
			failed++
			doomed[b.Name] = failed > failuresKept
		}
	}
	bases := map[string]string{}
	for _, b := range all {
		// One that has a base may still have been stored in full.
		if !isGood(b) || b.Status.Depth > 0 {
			bases[b.Name] = b.Spec.Base
		}
	}
	for _, b := range all {
		if doomed[b.Name] || b.Status.Phase == backupv1.Failed || b.DeletionTimestamp != nil && b.Spec.DeletionPolicy == backupv1.Delete {
			continue
		}
		// The bound ends a circle, which only edits by hand could make.
		for base, n := bases[b.Name], 0; base != "" && n < len(all); base, n = bases[base], n+1 {
			doomed[base] = false
		}
	}
	return slices.DeleteFunc(slices.Clone(series), func(b backupv1.ClickHouseBackup) bool { return !doomed[b.Name] })
}
