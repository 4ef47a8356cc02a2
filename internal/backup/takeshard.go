package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/schema"
)

// folder is the present attempt's, and its id on the server too. As no two attempts share one, a
// server that was given up on can spoil nothing.
func (t *Taking) folder(shard *backupv1.ShardBackup) string {
	return path.Join(t.Backup.Name, string(t.Backup.UID), shard.Cluster, shard.Shard, strconv.Itoa(shard.Attempt))
}

// shardOf returns a shard without hosts where the installation has no such shard, or is unknown.
func (t *Taking) shardOf(shard *backupv1.ShardBackup) Shard {
	if t.Site == nil {
		return Shard{}
	}
	return t.Site.shard(shard.Cluster, shard.Shard)
}

func (t *Taking) hostOf(shard *backupv1.ShardBackup) Host {
	return t.shardOf(shard).host(shard.Host)
}

func (t *Taking) advanceShard(ctx context.Context, shard *backupv1.ShardBackup) error {
	if shard.Phase == backupv1.Pending {
		return t.assign(ctx, shard)
	}
	host, progress, silent := t.hostOf(shard), Progress{}, t.Unknown
	if host.Server != nil {
		progress, silent = host.Server.Progress(ctx, t.folder(shard))
	}
	if progress.running() {
		setBytes(&shard.Run, progress.Bytes)
		shard.Message = ""
		return nil
	}
	// The store has the last word: a server forgets, and a repeated request overwrites its record.
	complete, err := t.Store.Has(ctx, path.Join(t.folder(shard), indexFile))
	switch {
	case err != nil:
		return err
	case complete:
		return t.completeShard(ctx, shard)
	case progress.succeeded():
		return fail(ShardFailed, "%s reports success, but the store has no %s; check that the endpoint is the same store for the servers and the operator",
			host.Name, path.Join(t.folder(shard), indexFile))
	case progress.Status != "":
		return t.abandon(shard, progress.cause())
	case t.Site == nil:
		return t.Unknown
	case host.Container != shard.Container:
		return t.abandon(shard, "its server stopped")
	case host.Server == nil || silent != nil:
		return fmt.Errorf("ask %s: %w", host.Name, cmp.Or(silent, errors.New("it has no address")))
	}
	switch begun, err := t.Store.Has(ctx, path.Join(t.folder(shard), lockFile)); {
	case err != nil:
		return err
	case begun:
		return t.abandon(shard, "its server restarted")
	}
	return t.start(ctx, shard, host)
}

// assign names the next attempt in status. The next call starts it.
func (t *Taking) assign(ctx context.Context, shard *backupv1.ShardBackup) error {
	if t.Site == nil {
		return t.Unknown
	}
	replicas := t.shardOf(shard)
	if len(replicas.Hosts) == 0 {
		return fail(ShardFailed, "the installation no longer has it")
	}
	chain, err := t.chain()
	if err != nil {
		return err
	}
	var base StoredShard
	if len(chain) > 0 {
		base, _ = chain[0].shard(shard.Cluster, shard.Shard)
	}
	host, err := pick(ctx, replicas, base.Host, shard.Host)
	if err != nil {
		return err
	}
	shard.Incremental = base.Bytes > 0 && (t.Place.PodIdentity || !host.storesKey())
	shard.Host, shard.Version, shard.Container, shard.Attempt = host.Name, host.Version, host.Container, shard.Attempt+1
	begin(&shard.Run, t.Now())
	return nil
}

// pick returns a replica that is healthy and caught up now. Tables that do not replicate differ
// between replicas, so it keeps to the favourite or else the first, unless another is plainly better.
func pick(ctx context.Context, shard Shard, favourite, failed string) (Host, error) {
	hosts := slices.Clone(shard.Hosts)
	rank := func(h Host) int {
		return slices.Index([]bool{h.Name == failed, h.Restarting, h.Name != favourite, true}, true)
	}
	slices.SortStableFunc(hosts, func(a, b Host) int { return rank(b) - rank(a) })
	var reasons []string
	for _, host := range hosts {
		reason := cmp.Or(host.Standing, "not running")
		if host.TooOld() {
			reason = "too old"
		} else if host.Serves() {
			switch state, err := host.Server.State(ctx); {
			case err != nil:
				reason = "not answering"
			case state.Loading > 0 || state.LoadError != "":
				reason = "without some of its tables"
			case state.ReadOnly > 0:
				reason = "read-only"
			case state.Lag() > shard.MaxLag && len(hosts) > 1:
				reason = "behind its replicas"
			default:
				return host, nil
			}
		}
		reasons = append(reasons, host.Name+" is "+reason)
	}
	return Host{}, Wait(AwaitingInstallation, "no replica is healthy and caught up: %s", some(reasons))
}

func (t *Taking) start(ctx context.Context, shard *backupv1.ShardBackup, host Host) error {
	op := Operation{ID: t.folder(shard), Place: t.Place, Folder: t.folder(shard)}
	if limit := t.Backup.Spec.MaxBandwidth; limit != nil {
		op.Bandwidth = limit.Value()
	}
	if shard.Incremental {
		chain, err := t.chain()
		if err != nil {
			return err
		}
		base, _ := chain[0].shard(shard.Cluster, shard.Shard)
		op.Base = chain[0].folder(base)
	}
	contents, err := host.Server.Describe(ctx)
	if err != nil {
		return fmt.Errorf("ask %s: %w", host.Name, err)
	}
	chosen, _ := host.storable(choose(t.Backup.Spec.Selection, contents.Objects))
	if err := write(ctx, t.Store, op.Folder+".json", listing{t.shardOf(shard).Keeper, chosen}); err != nil {
		return err
	}
	// A server refuses to make an empty backup.
	if len(chosen) == 0 {
		shard.Incremental, shard.Message = false, "it has none of what is chosen"
		finish(&shard.Run, backupv1.Completed, t.Now())
		return nil
	}
	op.Objects = allBut(contents.Objects, chosen)
	if err = host.Server.Start(ctx, op); refused(err) {
		return t.abandon(shard, schema.Redact(err.Error()))
	} else if err != nil {
		return fmt.Errorf("ask %s: %w", host.Name, err)
	}
	return nil
}

// abandon ends an attempt that is known to have stored no backup.
func (t *Taking) abandon(shard *backupv1.ShardBackup, cause string) error {
	setBytes(&shard.Run, 0)
	if shard.Attempt >= attempts {
		return fail(ShardFailed, "%d attempts failed, the last on %s: %s", shard.Attempt, shard.Host, cause)
	}
	shard.Phase = backupv1.Pending
	return Wait(InProgress, "attempt %d on %s failed, and another follows: %s", shard.Attempt, shard.Host, cause)
}

func (t *Taking) completeShard(ctx context.Context, shard *backupv1.ShardBackup) error {
	bytes, complete, err := measure(ctx, t.Store, t.folder(shard))
	if err != nil || !complete {
		return err
	}
	setBytes(&shard.Run, bytes)
	finish(&shard.Run, backupv1.Completed, t.Now())
	shard.Message = ""
	return nil
}
