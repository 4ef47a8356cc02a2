package schema

import (
	"context"
	"errors"
	"fmt"

	"github.com/hearth-operator/hearth/internal/clickhouse"
	"github.com/hearth-operator/hearth/internal/model"
)

var errAbsent = errors.New("the server took the statement, but does not list the object; it may be detached there")

// copier holds what is fixed for one call of Copy.
type copier struct {
	from, to *server
	Options
	settings clickhouse.Settings
}

// Copy creates on one server the objects that another has and it lacks. It never drops or replaces
// one, and returns nil only after reading back that all are there.
//
// The scope narrows databases and tables. Functions, named collections and users are copied under
// every scope but none, because a distributed query needs them on each host that it reaches.
func Copy(ctx context.Context, from, to *clickhouse.Client, options Options) error {
	if options.Scope == model.SchemaNone {
		return nil
	}
	source, err := open(ctx, from)
	if err != nil {
		return fmt.Errorf("on the source: %w", err)
	}
	target, err := open(ctx, to)
	if err != nil {
		return err
	}
	c := &copier{from: source, to: target, Options: options, settings: target.lenient()}
	if options.Only != nil {
		return outcome(ctx, c.copyTables(ctx)...)
	}
	// A failure does not end the call, so that one object cannot hide what else is wrong.
	var errs []error
	for _, kind := range globals {
		errs = append(errs, c.copyGlobals(ctx, kind)...)
	}
	errs = append(errs, c.copyAccess(ctx)...)
	return outcome(ctx, append(errs, c.copyTables(ctx)...)...)
}

// replay runs a statement that may hold secrets.
func (c *copier) replay(ctx context.Context, s statement) error {
	return redact(c.to.client.Exec(ctx, s.text, c.settings), s)
}

// creation returns the task of replaying statements in turn, unless one is masked.
func (c *copier) creation(action string, statements ...statement) task {
	return task{action, func(ctx context.Context) error {
		for _, s := range statements {
			if s.masked() {
				return errMasked
			}
			if err := c.replay(ctx, s); err != nil {
				return err
			}
		}
		return nil
	}}
}

// sameShard reports whether the two servers are to hold the same rows.
func (c *copier) sameShard() bool {
	return c.from.macros["cluster"] == c.to.macros["cluster"] && c.from.macros["shard"] == c.to.macros["shard"]
}
