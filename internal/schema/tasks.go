package schema

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
)

// workers hides the latency of disks and of Keeper without crowding out a server's clients.
const workers = 4

// each does the work for all items, a few at a time, and returns their errors in the items' order.
func each[T any](items []T, work func(i int, item T) error) []error {
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(workers)
	for i, item := range items {
		group.Go(func() error {
			errs[i] = work(i, item)
			return nil
		})
	}
	_ = group.Wait() // The errors are in errs.
	return errs
}

// task makes one object.
type task struct {
	// action completes "could not".
	action string
	run    func(context.Context) error
}

// perform runs the batches in turn. What fails is tried again for as long as anything succeeds,
// since it may need an object in a way that no definition shows.
func perform(ctx context.Context, batches ...[]task) []error {
	for {
		var failed [][]task
		var errs []error
		progress := false
		for _, batch := range batches {
			var again []task
			for i, err := range each(batch, func(_ int, t task) error { return about(t.run(ctx), "%s", t.action) }) {
				if err != nil {
					again, errs = append(again, batch[i]), append(errs, err)
				}
			}
			failed, progress = append(failed, again), progress || len(again) < len(batch)
		}
		if len(errs) == 0 || !progress || ctx.Err() != nil {
			return errs
		}
		batches = failed
	}
}

// about puts an action in front of an error, if there is one.
func about(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", fmt.Sprintf(format, args...), err)
}

func unfinished(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnfinished, fmt.Sprintf(format, args...))
}

// outcome sums errors up as the first failure. It is ErrUnfinished only if there is no failure.
func outcome(ctx context.Context, errs ...error) error {
	var failures, waits []error
	for _, err := range errs {
		switch {
		case err == nil:
		case errors.Is(err, ErrUnfinished):
			waits = append(waits, err)
		case ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))):
			waits = append(waits, unfinished("%v", err))
		default:
			failures = append(failures, err)
		}
	}
	if len(failures) > 1 {
		return fmt.Errorf("%w (and %d more)", failures[0], len(failures)-1)
	}
	if all := slices.Concat(failures, waits); len(all) > 0 {
		return all[0]
	}
	return nil
}
