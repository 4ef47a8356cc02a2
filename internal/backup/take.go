package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/bucket"
	"github.com/hearth-operator/hearth/internal/schema"
	"github.com/hearth-operator/hearth/internal/version"
)

// Taking is one look at a backup that is not finished.
type Taking struct {
	Environment
	Backup *backupv1.ClickHouseBackup
	// Others are the other backups of its namespace.
	Others []backupv1.ClickHouseBackup

	// chain reads the base and what that builds on, once. It is empty for a full backup.
	chain func() ([]*Manifest, error)
}

// Advance moves the backup on, and says in its status where it stands.
func (t *Taking) Advance(ctx context.Context) {
	b, status := t.Backup, &t.Backup.Status
	t.chain = sync.OnceValues(func() ([]*Manifest, error) { return t.readBase(ctx) })
	status.Phase = cmp.Or(status.Phase, backupv1.Pending)
	err := refusal(t.step(ctx), t.Place, status.StartedAt != nil)
	if err = overdue(err, status.Run, b.CreationTimestamp, b.Spec.Timeout, t.Now()); err == nil {
		finish(&status.Run, backupv1.Completed, t.Now())
		Tell(&status.Report, b.Generation, Obstacle{Reason: Complete, Message: "every shard is stored in " + status.Location}, true)
		return
	}
	state := t.obstacle(err)
	if Tell(&status.Report, b.Generation, state, false); state.Final {
		finish(&status.Run, backupv1.Failed, t.Now())
		for i := range status.Shards {
			if shard := &status.Shards[i]; !Finished(shard.Phase) {
				finish(&shard.Run, backupv1.Failed, t.Now())
			}
		}
	}
}

// Cancel asks the servers to stop, once a failure or a deletion is on record. One that misses it
// finishes its part, which does no harm.
func (t *Taking) Cancel(ctx context.Context) {
	shards := t.Backup.Status.Shards
	_ = each(len(shards), func(i int) error {
		if server := t.hostOf(&shards[i]).Server; server != nil && shards[i].Phase != backupv1.Completed {
			return server.Cancel(ctx, t.folder(&shards[i]))
		}
		return nil
	})
}

// step returns nil once the backup is complete.
func (t *Taking) step(ctx context.Context) error {
	status := &t.Backup.Status
	if status.StartedAt == nil {
		if err := t.prepare(ctx); err != nil {
			return err
		}
	} else if t.Store == nil {
		return t.Unready
	}
	waiting := each(len(status.Shards), func(i int) error {
		shard := &status.Shards[i]
		if Finished(shard.Phase) {
			return nil
		}
		err := refusal(t.advanceShard(ctx, shard), t.Place, true)
		if err != nil {
			state := t.obstacle(err)
			if shard.Message = state.Message; !state.Final {
				return fmt.Errorf("%s: %w", shardName(shard.Cluster, shard.Shard), err)
			}
			finish(&shard.Run, backupv1.Failed, t.Now())
		}
		return nil
	})
	var bytes int64
	count := map[backupv1.Phase]int{}
	for _, shard := range status.Shards {
		bytes, count[shard.Phase] = bytes+shard.Bytes, count[shard.Phase]+1
	}
	setBytes(&status.Run, bytes)
	switch failed := slices.IndexFunc(status.Shards, func(s backupv1.ShardBackup) bool { return s.Phase == backupv1.Failed }); {
	case failed >= 0:
		shard := status.Shards[failed]
		return fail(ShardFailed, "%s: %s", shardName(shard.Cluster, shard.Shard), shard.Message)
	case waiting != nil:
		return waiting
	case count[backupv1.Completed] < len(status.Shards):
		return Wait(InProgress, "%d of %d shards are stored", count[backupv1.Completed], len(status.Shards))
	}
	return t.seal(ctx)
}

// prepare makes every check that can be made beforehand, and fixes which shards there are.
func (t *Taking) prepare(ctx context.Context) error {
	b, status := t.Backup, &t.Backup.Status
	if err := cmp.Or(Invalid(CheckBackup(b)), t.Unknown); err != nil {
		return err
	}
	for _, shard := range t.Site.Shards {
		if !slices.ContainsFunc(shard.Hosts, func(h Host) bool { return !h.TooOld() }) {
			return shard.Hosts[0].ageRefusal()
		}
	}
	if err := cmp.Or(t.Unready, t.awaitBase()); err != nil {
		return err
	}
	status.Location = t.Place.URL(b.Name)
	if err := t.Store.Check(ctx); err != nil {
		return err
	}
	if _, err := t.ownsName(ctx); err != nil {
		return err
	}
	chain, err := t.chain()
	if err == nil && len(chain) > 0 {
		err = checkChain(ctx, t.Store, chain)
	}
	if err != nil {
		return err
	}
	if err := t.survey(ctx); err != nil {
		return err
	}
	// A key that may only read is found out here, where the cause can be named.
	if err := write(ctx, t.Store, path.Join(b.Name, string(b.UID), "begun.json"), map[string]string{"namespace": b.Namespace}); err != nil {
		return err
	}
	for _, shard := range t.Site.Shards {
		status.Shards = append(status.Shards, backupv1.ShardBackup{Cluster: shard.Cluster, Shard: shard.Name, Run: backupv1.Run{Phase: backupv1.Pending}})
	}
	begin(&status.Run, t.Now())
	return nil
}

func (t *Taking) awaitBase() error {
	for _, other := range t.Others {
		switch {
		case other.Name != t.Backup.Spec.Base:
		case !Finished(other.Status.Phase):
			return Wait(AwaitingBackup, "its base %s is not finished", other.Name)
		case other.DeletionTimestamp != nil && other.Spec.DeletionPolicy == backupv1.Delete:
			return fail(BrokenChain, "its base %s is being deleted", other.Name)
		}
	}
	return nil
}

func (t *Taking) readBase(ctx context.Context) (chain []*Manifest, err error) {
	base := t.Backup.Spec.Base
	if base == "" {
		return chain, nil
	}
	if chain, err = readChain(ctx, t.Store, base); errors.Is(err, bucket.ErrNotFound) {
		return nil, fail(BrokenChain, "there is no complete backup at %s to build on", t.Place.URL(base))
	}
	return chain, err
}

// ownsName refuses a folder that holds another backup, and reports whether it holds this one.
func (t *Taking) ownsName(ctx context.Context) (sealed bool, err error) {
	stored, err := readManifest(ctx, t.Store, t.Backup.Name)
	switch {
	case errors.Is(err, bucket.ErrNotFound):
		return false, nil
	case err != nil:
		return false, err
	case stored.UID != string(t.Backup.UID):
		return false, fail(NameTaken, "%s holds a backup of %s/%s from %s, which is left as it is; choose another name or prefix",
			t.Place.URL(t.Backup.Name), stored.Namespace, stored.Installation, stored.StartedAt.Format("2006-01-02 15:04 MST"))
	}
	return true, nil
}

// survey compares the selection with what the shards hold.
func (t *Taking) survey(ctx context.Context) error {
	count := len(t.Site.Shards)
	hosts, held, left := make([]Host, count), make([][]schema.Object, count), make([][]schema.Object, count)
	err := each(count, func(i int) error {
		host, err := pick(ctx, t.Site.Shards[i], "", "")
		if err != nil {
			return fmt.Errorf("%s: %w", t.Site.Shards[i], err)
		}
		contents, err := host.Server.Describe(ctx)
		hosts[i] = host
		held[i], left[i] = host.storable(choose(t.Backup.Spec.Selection, contents.Objects))
		return err
	})
	if err != nil {
		return err
	}
	stored, omitted := slices.Concat(held...), slices.Concat(left...)
	if missing := unmatched(t.Backup.Spec.Selection, slices.Concat(stored, omitted)); len(missing) > 0 {
		return fail(NotFound, "no shard has %s", some(missing))
	}
	if len(stored) == 0 {
		return fail(InvalidSpec, "BACKUP refuses the engines of all that is chosen: %s", distinct(omitted))
	}
	var warnings []string
	if len(omitted) > 0 {
		warnings = append(warnings, "BACKUP refuses the engines of these databases, so they are left out: "+distinct(omitted))
	}
	if hollow := those(stored, unsaved); len(hollow) > 0 {
		warnings = append(warnings, "BACKUP saves the definitions but not the rows of Set, Join, File and EmbeddedRocksDB tables: "+distinct(hollow))
	}
	if i := slices.IndexFunc(hosts, Host.storesKey); i >= 0 && t.Backup.Spec.Base != "" && !t.Place.PodIdentity {
		warnings = append(warnings, fmt.Sprintf("ClickHouse %s would write the S3 key into an incremental backup, so its shards are stored in full; "+
			"upgrade to 25.8.26, 26.3.17 or 26.7, or give the pods the key and set s3.podIdentity", hosts[i].Version))
	}
	if t.Site.Leaving > 0 {
		warnings = append(warnings, fmt.Sprintf("%d hosts that the installation's spec no longer has are not backed up", t.Site.Leaving))
	}
	t.Backup.Status.Warnings = warnings
	return nil
}

// seal writes the manifest, by which the backup comes to exist.
func (t *Taking) seal(ctx context.Context) error {
	b := t.Backup
	sealed, err := t.ownsName(ctx)
	if err != nil {
		return err
	}
	var chain []*Manifest
	if slices.ContainsFunc(b.Status.Shards, func(s backupv1.ShardBackup) bool { return s.Incremental }) {
		chain, err = t.chain()
	}
	if b.Status.Depth = len(chain); sealed || err != nil {
		return err
	}
	m := &Manifest{
		FormatVersion: formatVersion, HearthVersion: version.Version, UID: string(b.UID), Namespace: b.Namespace, Installation: b.Spec.Installation,
		StartedAt: b.Status.StartedAt.UTC(), FinishedAt: stamp(t.Now()).UTC(), Location: b.Status.Location,
	}
	if len(chain) > 0 {
		m.Base = &Reference{Name: chain[0].Name, UID: chain[0].UID}
	}
	for _, shard := range b.Status.Shards {
		// What broken attempts left is of no use, and nothing else would ever remove it. A key may lack the right to.
		for earlier := shard; earlier.Attempt > 1; {
			earlier.Attempt--
			_ = cmp.Or(removeFolder(ctx, t.Store, t.folder(&earlier)), t.Store.Remove(ctx, t.folder(&earlier)+".json"))
		}
		m.Shards = append(m.Shards, StoredShard{
			Cluster: shard.Cluster, Shard: shard.Shard, Replicas: len(t.shardOf(&shard).Hosts), Host: shard.Host, ServerVersion: shard.Version,
			Folder: strings.TrimPrefix(t.folder(&shard), b.Name+"/"), Bytes: shard.Bytes, Incremental: shard.Incremental,
		})
	}
	return write(ctx, t.Store, path.Join(b.Name, manifestFile), m)
}
