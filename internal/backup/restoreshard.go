package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/schema"
)

// refill is one look at one shard of a restore. Only its first replica reads everything: were each
// to make its own tables, those with {uuid} in their path would not find each other in Keeper.
type refill struct {
	*Restoring
	index    int
	status   *backupv1.ShardRestore
	replicas Shard
	// stored reads the objects of this shard's backup, once.
	stored func() ([]schema.Object, error)
}

func (r *Restoring) advanceShard(ctx context.Context, index int) error {
	shard := &r.Restore.Status.Shards[index]
	f := &refill{Restoring: r, index: index, status: shard}
	f.replicas = r.Site.shard(shard.Cluster, shard.Shard)
	f.stored = sync.OnceValues(func() ([]schema.Object, error) {
		chain, err := r.chain()
		if err != nil {
			return nil, err
		}
		stored, err := readListing(ctx, r.Store, chain[0].folder(chain[0].Shards[index]))
		return stored.Objects, err
	})
	if err := f.followLayout(); err != nil {
		return err
	}
	begin(&shard.Run, r.Now())
	var waiting error
	var bytes int64
	for i := range shard.Hosts {
		host := &shard.Hosts[i]
		if host.Step != backupv1.Done && (i == 0 || shard.Hosts[0].Step == backupv1.Done) {
			err := f.advanceHost(ctx, host, i == 0)
			if errors.Is(err, schema.ErrUnfinished) {
				err = Wait(InProgress, "%v", err)
			}
			if err != nil && (waiting == nil || ObstacleOf(err).Final) {
				waiting = fmt.Errorf("%s: %w", host.Name, err)
			}
		}
		bytes += host.Bytes
	}
	setBytes(&shard.Run, bytes)
	if !slices.ContainsFunc(shard.Hosts, func(h backupv1.HostRestore) bool { return h.Step != backupv1.Done }) {
		finish(&shard.Run, backupv1.Completed, r.Now())
	}
	return waiting
}

// followLayout takes in the replicas that the shard has gained or lost since the restore began.
func (f *refill) followLayout() error {
	present := func(name string) bool {
		return slices.ContainsFunc(f.replicas.Hosts, func(h Host) bool { return h.Name == name })
	}
	if first := f.status.Hosts[0].Name; !present(first) {
		return fail(ShardFailed, "the installation no longer has %s", first)
	}
	f.status.Hosts = slices.DeleteFunc(f.status.Hosts, func(h backupv1.HostRestore) bool { return !present(h.Name) })
	for _, host := range f.replicas.Hosts {
		if !slices.ContainsFunc(f.status.Hosts, func(h backupv1.HostRestore) bool { return h.Name == host.Name }) {
			f.status.Hosts = append(f.status.Hosts, backupv1.HostRestore{Name: host.Name, Step: backupv1.Schema})
		}
	}
	return nil
}

func (f *refill) advanceHost(ctx context.Context, host *backupv1.HostRestore, first bool) error {
	source := f.readers[f.index]
	if first && host.Step == backupv1.Replication {
		return f.awaitShared(ctx, host)
	}
	server := f.replicas.host(host.Name).Server
	if server == nil || source.Server == nil {
		return Wait(AwaitingInstallation, "its server, or that of %s, is not running", source.Name)
	}
	switch {
	case host.Step == backupv1.Schema && first:
		return f.layGroundwork(ctx, host, server)
	case host.Step == backupv1.Schema:
		stored, err := f.stored()
		if err != nil {
			return err
		}
		chosen := choose(f.Restore.Spec.Selection, stored)
		if len(chosen) > 0 {
			if err := server.CopySchema(ctx, source.Server, chosen); err != nil {
				return err
			}
		}
		if host.Step = backupv1.Replication; slices.ContainsFunc(chosen, local) {
			host.Step = backupv1.Data
		}
		return nil
	case host.Step == backupv1.Replication:
		if err := server.CatchUp(ctx, source.Server); err != nil {
			return err
		}
		host.Step = backupv1.Done
		return nil
	default:
		return f.read(ctx, host, server, first)
	}
}

// layGroundwork makes on the first replica what RESTORE would not make as on other shards.
func (f *refill) layGroundwork(ctx context.Context, host *backupv1.HostRestore, server Server) error {
	stored, err := f.stored()
	if err != nil {
		return err
	}
	chosen := choose(f.Restore.Spec.Selection, stored)
	switch err := server.Lay(ctx, chosen, f.seed()); {
	case refused(err):
		return fail(ShardFailed, "%v", err)
	case err != nil:
		return err
	case len(chosen) == 0:
		host.Step = backupv1.Done
	case len(f.status.Shared) > 0:
		host.Step = backupv1.Structure
	default:
		host.Step = backupv1.Data
	}
	return nil
}

// seed makes the UUIDs that this restore gives the same on every shard, and in every pass.
func (r *Restoring) seed() string {
	return string(r.Restore.UID)
}

// awaitShared waits for the rows that earlier shards have read on this one's behalf.
func (f *refill) awaitShared(ctx context.Context, host *backupv1.HostRestore) error {
	for _, source := range f.readers[:f.index] {
		server := f.replicas.host(host.Name).Server
		if server == nil || source.Server == nil {
			return Wait(AwaitingInstallation, "its server, or that of %s, is not running", source.Name)
		}
		if source.keeper == f.replicas.Keeper {
			if err := server.CatchUp(ctx, source.Server); err != nil {
				return err
			}
		}
	}
	host.Step = backupv1.Done
	return nil
}

func (r *Restoring) id(host *backupv1.HostRestore) string {
	return fmt.Sprintf("%s/%s/%s/%d", r.Restore.Name, r.Restore.UID, host.Step, host.Attempt)
}

// read sees one RESTORE through. It is repeated after a restart only where that cannot double a row.
func (f *refill) read(ctx context.Context, host *backupv1.HostRestore, server Server, first bool) error {
	progress, err := server.Progress(ctx, f.id(host))
	if err != nil {
		return err
	}
	const clockSlack = 2
	restarted := host.Begun || max(progress.ServerStart-host.ServerStart, host.ServerStart-progress.ServerStart) > clockSlack
	switch {
	case progress.running():
		host.Begun, host.Bytes = true, progress.Bytes
	case progress.succeeded():
		next := backupv1.Replication
		if host.Step == backupv1.Structure {
			next = backupv1.Data
		} else if first && len(f.status.Shared) == 0 {
			next = backupv1.Done
		}
		*host = backupv1.HostRestore{Name: host.Name, Step: next, Bytes: progress.Bytes}
	case progress.Status != "" && host.Attempt > 1 && strings.Contains(progress.Error, "already contains some data"):
		return fail(ShardFailed, "its server restarted after it had restored some rows, and how many cannot be told")
	case progress.Status != "":
		return fail(ShardFailed, "%s", progress.cause())
	case host.Attempt > 0 && !restarted:
		return f.start(ctx, host, server, first)
	case host.Attempt > 0 && f.Restore.Spec.AllowNonEmptyTables && host.Step == backupv1.Data:
		return fail(ShardFailed, "its server restarted, and to try again could add the rows twice")
	case host.Attempt >= attempts:
		return fail(ShardFailed, "its server restarted during each of %d attempts", host.Attempt)
	default:
		host.Attempt, host.ServerStart, host.Begun = host.Attempt+1, progress.ServerStart, false
	}
	return nil
}

func (f *refill) start(ctx context.Context, host *backupv1.HostRestore, server Server, first bool) error {
	stored, err := f.stored()
	if err != nil {
		return err
	}
	chain, _ := f.chain() // It has been read for the objects.
	shard, chosen := chain[0].Shards[f.index], choose(f.Restore.Spec.Selection, stored)
	op := Operation{
		ID: f.id(host), Restore: true, Place: f.Place, Folder: chain[0].folder(shard),
		StructureOnly: host.Step == backupv1.Structure, Append: f.Restore.Spec.AllowNonEmptyTables,
	}
	if shard.Incremental {
		base, _ := chain[1].shard(shard.Cluster, shard.Shard)
		op.Base = chain[1].folder(base)
	}
	switch {
	case !first:
		op.Objects = onlyTables(those(chosen, local))
	case op.StructureOnly:
		op.Objects = allBut(stored, chosen)
	default:
		op.Objects = allBut(stored, those(chosen, func(o schema.Object) bool { return !slices.Contains(f.status.Shared, nameOf(o)) }))
	}
	if err = server.Start(ctx, op); refused(err) {
		return fail(ShardFailed, "%s", schema.Redact(err.Error()))
	}
	host.Begun = err == nil
	return err
}
