package backup

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // The operator's image has no zone files.

	"github.com/robfig/cron/v3"
)

// timetable takes each time of day once. The cron library, given a zone, would skip a night's backup
// when the clocks go forward, and make two when they go back.
type timetable struct {
	// wall works on what clocks show, written as UTC.
	wall *cron.SpecSchedule
	zone *time.Location
}

func zoneOf(name string) (*time.Location, error) {
	if name == "Local" {
		return nil, errors.New("the operator's own zone is nobody's intent")
	}
	return time.LoadLocation(name)
}

func parseCron(text string, zone *time.Location) (timetable, error) {
	if strings.Contains(text, "TZ=") {
		return timetable{}, errors.New("holds a time zone, which goes in spec.timeZone")
	}
	parsed, err := cron.ParseStandard(strings.TrimSpace(text))
	if err != nil {
		return timetable{}, fmt.Errorf("is not cron: %w", err)
	}
	wall, fixed := parsed.(*cron.SpecSchedule)
	if !fixed {
		return timetable{}, errors.New("@every names no fixed times")
	}
	if wall.Location = time.UTC; wall.Next(time.Unix(0, 0)).IsZero() {
		return timetable{}, errors.New("names a day that never comes")
	}
	return timetable{wall, zone}, nil
}

// next returns the first run after an instant; zero for none in the next years.
func (t timetable) next(after time.Time) time.Time {
	// Around a change of the clocks, an earlier time of day can be a later instant.
	_, before := after.Add(-2 * time.Hour).In(t.zone).Zone()
	_, later := after.Add(2 * time.Hour).In(t.zone).Zone()
	wall := after.UTC().Add(time.Duration(min(before, later)) * time.Second)
	for {
		if wall = t.wall.Next(wall); wall.IsZero() {
			return wall
		}
		if at := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), 0, 0, t.zone); at.After(after) {
			return at
		}
	}
}

// lastDue returns the latest run after the last one, so that any number of missed runs makes one.
// It is zero if there is none.
func (t timetable) lastDue(last, now time.Time) (due time.Time) {
	for next := t.next(last); !next.IsZero() && !next.After(now); next = t.next(next) {
		due = next
	}
	return due
}
