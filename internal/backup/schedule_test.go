package backup

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
)

// calendar is a schedule with its backups, on which each agenda is carried out at once.
type calendar struct {
	schedule *backupv1.ClickHouseBackupSchedule
	backups  []backupv1.ClickHouseBackup
	now      time.Time
}

func newCalendar(cron, zone, start string) *calendar {
	now, _ := time.Parse(time.RFC3339, start)
	return &calendar{now: now, schedule: &backupv1.ClickHouseBackupSchedule{
		ObjectMeta: metav1.ObjectMeta{Name: "s", CreationTimestamp: metav1.Time{Time: now}},
		Spec:       backupv1.ScheduleSpec{Schedule: cron, TimeZone: zone, BackupTemplate: backupv1.BackupTemplate{Installation: "db", S3: s3}},
	}}
}

func (d *calendar) after(span time.Duration) Agenda {
	d.now = d.now.Add(span)
	agenda := Plan(d.schedule, d.backups, d.now)
	d.schedule.Status = agenda.Status
	for _, gone := range agenda.Expired {
		d.backups = slices.DeleteFunc(d.backups, func(b backupv1.ClickHouseBackup) bool { return b.Name == gone.Name })
	}
	if agenda.Create != nil {
		d.add(*agenda.Create)
	}
	return agenda
}

func (d *calendar) add(b backupv1.ClickHouseBackup) {
	b.CreationTimestamp, b.Status.StartedAt = metav1.Time{Time: d.now}, stamp(d.now)
	if base := d.find(b.Spec.Base); base != nil {
		b.Status.Depth = base.Status.Depth + 1
	}
	d.backups = append(d.backups, b)
}

func (d *calendar) find(name string) *backupv1.ClickHouseBackup {
	return newest(d.backups, func(b backupv1.ClickHouseBackup) bool { return b.Name == name })
}

// end finishes the backups that are under way.
func (d *calendar) end(phase backupv1.Phase) {
	for i := range d.backups {
		if run := &d.backups[i].Status.Run; !Finished(run.Phase) {
			finish(run, phase, d.now)
		}
	}
}

func (d *calendar) names() (names []string) {
	for _, b := range d.backups {
		names = append(names, b.Name)
	}
	return names
}

// run lets some time pass in steps of a quarter of an hour, in which every backup succeeds.
func (d *calendar) run(span time.Duration) {
	for range span / (15 * time.Minute) {
		d.after(15 * time.Minute)
		d.end(backupv1.Completed)
	}
}

const day = 24 * time.Hour

func TestADailyScheduleRunsOnceADayWhenTheClocksChange(t *testing.T) {
	spring := newCalendar("30 2 * * *", "Europe/Berlin", "2026-03-27T12:00:00Z")
	spring.run(3 * day)
	assert.Equal(t, []string{"s-20260328-0130", "s-20260329-0130", "s-20260330-0030"}, spring.names())
	autumn := newCalendar("30 2 * * *", "Europe/Berlin", "2026-10-23T12:00:00Z")
	autumn.run(3 * day)
	assert.Equal(t, []string{"s-20261024-0030", "s-20261025-0130", "s-20261026-0130"}, autumn.names())
}

func TestRunsNeverOverlapAndOneIsMadeUp(t *testing.T) {
	d := newCalendar("@hourly", "", "2026-03-01T00:30:00Z")
	require.NotNil(t, d.after(time.Hour).Create)
	agenda := d.after(5 * time.Hour)
	assert.Nil(t, agenda.Create)
	says(t, agenda.Status.Report, AwaitingBackup, "waits for s-20260301-0100")
	d.end(backupv1.Failed)
	d.after(time.Second)
	d.end(backupv1.Failed)
	says(t, d.after(time.Second).Status.Report, Scheduled, "the last one, s-20260301-0600, failed")
	assert.Equal(t, []string{"s-20260301-0100", "s-20260301-0600"}, d.names())
	assert.True(t, d.schedule.Status.OverdueTime.Time.Before(d.now))
}

func TestRetentionKeepsANumberOrAnAge(t *testing.T) {
	for name, c := range map[string]struct {
		keep         *backupv1.Keep
		incrementals int
		left         int
	}{
		"all":                     {nil, 0, 10},
		"a number":                {&backupv1.Keep{Last: 3}, 0, 3},
		"an age":                  {&backupv1.Keep{Age: "4d"}, 0, 4},
		"the more of both":        {&backupv1.Keep{Last: 5, Age: "2d"}, 0, 5},
		"the last, however old":   {&backupv1.Keep{Age: "1s"}, 0, 1},
		"the last with its bases": {&backupv1.Keep{Last: 1}, 6, 3},
	} {
		d := newCalendar("0 3 * * *", "", "2026-03-01T00:00:00Z")
		d.schedule.Spec.Keep, d.schedule.Spec.Incrementals = c.keep, c.incrementals
		d.run(10 * day)
		assert.Len(t, d.backups, c.left, name)
		assert.Equal(t, "s-20260310-0300", d.schedule.Status.LastGoodBackup)
	}
}

func TestRetentionNeverTakesWhatIsNeeded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := newCalendar("@hourly", "", "2026-03-01T00:00:00Z")
		spec := &d.schedule.Spec
		spec.Incrementals = rapid.IntRange(0, 3).Draw(t, "incrementals")
		spec.Keep = &backupv1.Keep{Last: rapid.IntRange(0, 3).Draw(t, "last"), Age: rapid.SampledFrom([]backupv1.Duration{"1s", "3h"}).Draw(t, "age")}
		for n := range rapid.IntRange(1, 60).Draw(t, "steps") {
			switch rapid.IntRange(0, 9).Draw(t, "event") {
			case 0:
				spec.S3.Prefix = rapid.SampledFrom([]string{"db", "moved"}).Draw(t, "prefix")
			case 1:
				manual := NewRun(d.schedule, fmt.Sprint("manual-", n))
				if manual.Labels = nil; d.find(d.schedule.Status.LastGoodBackup) != nil {
					manual.Spec.Base = d.schedule.Status.LastGoodBackup
				}
				d.add(*manual)
			case 2, 3, 4:
				d.end(backupv1.Failed)
			case 5, 6, 7, 8:
				d.end(backupv1.Completed)
			}
			agenda := d.after(time.Duration(rapid.IntRange(1, 200).Draw(t, "minutes")) * time.Minute)
			for _, gone := range agenda.Expired {
				assert.Equal(t, spec.S3.Prefix, gone.Spec.S3.Prefix)
				assert.NotContains(t, gone.Name, "manual")
				assert.True(t, Finished(gone.Status.Phase))
				assert.NotEqual(t, agenda.Status.LastGoodBackup, gone.Name)
			}
			running := 0
			for _, b := range d.backups {
				if b.Spec.Base != "" && b.Status.Phase != backupv1.Failed {
					require.NotNil(t, d.find(b.Spec.Base), "%s has lost its base", b.Name)
				}
				if b.Labels != nil && !Finished(b.Status.Phase) {
					running++
					assert.LessOrEqual(t, b.Status.Depth, spec.Incrementals)
				}
			}
			require.LessOrEqual(t, running, 1)
		}
	})
}

func TestASuspendedOrInvalidScheduleDoesNothing(t *testing.T) {
	for reason, edit := range map[Reason]func(*backupv1.ScheduleSpec){
		Suspended:   func(s *backupv1.ScheduleSpec) { s.Suspend = true },
		InvalidSpec: func(s *backupv1.ScheduleSpec) { s.TimeZone = "Mars/Olympus" },
	} {
		d := newCalendar("@daily", "", "2026-03-01T00:00:00Z")
		d.run(3 * day)
		d.schedule.Spec.Keep = &backupv1.Keep{Last: 1}
		edit(&d.schedule.Spec)
		d.run(3 * day)
		says(t, d.schedule.Status.Report, reason, "")
		assert.Len(t, d.backups, 3)
	}
}

func TestAFailureThatTheBaseMayHaveCausedIsFollowedByAFullBackup(t *testing.T) {
	for reason, full := range map[Reason]bool{BrokenChain: true, UnknownFormat: true, ShardFailed: true, AccessDenied: false} {
		d := newCalendar("@daily", "", "2026-03-01T00:00:00Z")
		d.schedule.Spec.Incrementals = 5
		d.run(day)
		require.NotEmpty(t, d.after(day).Create.Spec.Base)
		d.end(backupv1.Failed)
		d.backups[1].Status.Reason = string(reason)
		assert.Equal(t, full, d.after(day).Create.Spec.Base == "", reason)
	}
}
