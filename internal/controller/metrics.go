package controller

import (
	"context"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
)

// publish tells the metrics and the directory what the pass has learnt. Before is the status that it began with.
func (p *pass) publish(before chiv1.Status) {
	if p.declined != "" || p.status.Operator != p.identity.String() {
		p.metrics.Forget(p.kind, p.key)
		p.directory.forget(p.kind, p.key)
		return
	}
	p.directory.record(p)
	p.learnt.Object, p.learnt.Before, p.learnt.After = p.object, before, p.status
	p.learnt.Suspended, p.learnt.Servers = Suspended(p.object), p.fleet
	p.metrics.Record(p.kind, p.learnt)
}

// keepInTouch follows the servers of an installation for which nothing is planned. They go on
// running, and their metrics matter most while someone is at work on them.
func (p *pass) keepInTouch(ctx context.Context) error {
	objects, err := p.view.Children(ctx, p.kind, p.key)
	if err != nil {
		return err
	}
	access := p.access(p.resolved, objects)
	// An unread spec may name a CA, and the password must not go to a server that fails it.
	access.VerifiedOnly = p.resolved == nil
	p.snapshot(objects, access)
	p.fleet.Ask(nil, patient)
	return nil
}
