package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/bucket"
)

// Restoring is one look at a restore that is not finished.
type Restoring struct {
	Environment
	Restore *backupv1.ClickHouseRestore
	// Others are the other restores of its namespace.
	Others []backupv1.ClickHouseRestore

	// chain reads the backup and what it builds on, once.
	chain func() ([]*Manifest, error)
	// readers holds each shard's first replica, since shards must not read each other's status.
	readers []reader
}

type reader struct {
	Host
	keeper string
}

// Advance moves the restore on, and says in its status where it stands.
func (r *Restoring) Advance(ctx context.Context) {
	restore, status := r.Restore, &r.Restore.Status
	r.chain = sync.OnceValues(func() ([]*Manifest, error) { return r.readBackup(ctx) })
	status.Phase = cmp.Or(status.Phase, backupv1.Pending)
	err := refusal(r.step(ctx), r.Place, status.StartedAt != nil)
	if err = overdue(err, status.Run, restore.CreationTimestamp, restore.Spec.Timeout, r.Now()); err == nil {
		finish(&status.Run, backupv1.Completed, r.Now())
		Tell(&status.Report, restore.Generation, Obstacle{Reason: Complete, Message: "every replica has the schema and the rows of backup " + restore.Spec.Backup}, true)
		return
	}
	state := r.obstacle(err)
	if state.Final && status.StartedAt != nil {
		state.Message += ". What was restored until then stays; empty or drop those tables before the next restore"
	}
	if Tell(&status.Report, restore.Generation, state, false); state.Final {
		finish(&status.Run, backupv1.Failed, r.Now())
		for i := range status.Shards {
			if shard := &status.Shards[i]; !Finished(shard.Phase) {
				finish(&shard.Run, backupv1.Failed, r.Now())
			}
		}
	}
}

// Cancel asks the servers to stop, once a failure or a deletion is on record. Any sooner, the
// cancellation could be taken for the cause.
func (r *Restoring) Cancel(ctx context.Context) {
	shards := r.Restore.Status.Shards
	if r.Site == nil {
		return
	}
	_ = each(len(shards), func(i int) (err error) {
		replicas := r.Site.shard(shards[i].Cluster, shards[i].Shard)
		for _, host := range shards[i].Hosts {
			if server := replicas.host(host.Name).Server; server != nil && host.Attempt > 0 {
				err = errors.Join(err, server.Cancel(ctx, r.id(&host)))
			}
		}
		return err
	})
}

func (r *Restoring) readBackup(ctx context.Context) ([]*Manifest, error) {
	chain, err := readChain(ctx, r.Store, r.Restore.Spec.Backup)
	if !errors.Is(err, bucket.ErrNotFound) {
		return chain, err
	}
	message := "there is no complete backup at " + r.Place.URL(r.Restore.Spec.Backup)
	// Whoever has only the bucket left may not know the names. Those of a schedule sort by time.
	if names, _ := r.Store.Folders(ctx, manifestFile); len(names) > 0 {
		slices.Sort(names)
		slices.Reverse(names)
		message += "; its prefix has the folders " + some(names)
	}
	return nil, fail(NotFound, "%s", message)
}

// step returns nil once the restore is complete.
func (r *Restoring) step(ctx context.Context) error {
	status := &r.Restore.Status
	if status.StartedAt == nil {
		return cmp.Or(r.prepare(ctx), Wait(InProgress, "every check has passed"))
	}
	if err := cmp.Or(r.Unknown, r.Unready); err != nil {
		return err
	}
	r.readers = nil
	for _, shard := range status.Shards {
		replicas := r.Site.shard(shard.Cluster, shard.Shard)
		r.readers = append(r.readers, reader{replicas.host(shard.Hosts[0].Name), replicas.Keeper})
	}
	// The shards up to this one may begin.
	turn := len(status.Shards)
	if status.Sequential {
		turn = slices.IndexFunc(status.Shards, func(s backupv1.ShardRestore) bool { return !hasRead(s) })
	}
	waiting := each(len(status.Shards), func(i int) error {
		shard := &status.Shards[i]
		if Finished(shard.Phase) || turn >= 0 && i > turn {
			return nil
		}
		shard.Message = ""
		if err := refusal(r.advanceShard(ctx, i), r.Place, true); err != nil {
			state := r.obstacle(err)
			if shard.Message = state.Message; !state.Final {
				return fmt.Errorf("%s: %w", shardName(shard.Cluster, shard.Shard), err)
			}
			finish(&shard.Run, backupv1.Failed, r.Now())
		}
		return nil
	})
	var bytes int64
	done := 0
	for _, shard := range status.Shards {
		if bytes += shard.Bytes; shard.Phase == backupv1.Failed {
			return fail(ShardFailed, "%s: %s", shardName(shard.Cluster, shard.Shard), shard.Message)
		} else if shard.Phase == backupv1.Completed {
			done++
		}
	}
	if setBytes(&status.Run, bytes); done < len(status.Shards) {
		return cmp.Or(waiting, Wait(InProgress, "%d of %d shards are restored", done, len(status.Shards)))
	}
	return nil
}

// hasRead reports whether a shard's first replica has all that it takes from the backup.
func hasRead(shard backupv1.ShardRestore) bool {
	return shard.Hosts[0].Step == backupv1.Replication || shard.Hosts[0].Step == backupv1.Done
}
