package backup

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/bucket"
)

// Remove deletes a backup's stored data, and nothing that another backup wrote or needs. Restores
// are those of its namespace.
func (t *Taking) Remove(ctx context.Context, restores []backupv1.ClickHouseRestore) error {
	if err := refusal(t.remove(ctx, restores), t.Place, true); err != nil {
		state := t.obstacle(err)
		return Wait(state.Reason, "its data cannot be deleted yet: %s. To leave it in the bucket, set spec.deletionPolicy to Retain", state.Message)
	}
	return nil
}

func (t *Taking) remove(ctx context.Context, restores []backupv1.ClickHouseRestore) error {
	b := t.Backup
	for _, r := range restores {
		if r.Spec.Backup == b.Name && !Finished(r.Status.Phase) && r.DeletionTimestamp == nil {
			return Wait(InUse, "restore %s reads it", r.Name)
		}
	}
	for _, other := range t.Others {
		if other.Spec.Base == b.Name && other.Status.Phase == backupv1.Running && other.DeletionTimestamp == nil {
			return Wait(InUse, "backup %s builds on it", other.Name)
		}
	}
	if t.Store == nil {
		return t.Unready
	}
	for i, shard := range b.Status.Shards {
		if server := t.hostOf(&shard).Server; server != nil && shard.Phase != backupv1.Completed {
			if progress, _ := server.Progress(ctx, t.folder(&b.Status.Shards[i])); progress.running() {
				return Wait(InUse, "%s is still writing it", shard.Host)
			}
		}
	}
	stored, err := readManifest(ctx, t.Store, b.Name)
	switch {
	case errors.Is(err, bucket.ErrNoBucket):
		return nil
	case errors.Is(err, bucket.ErrNotFound):
	case err != nil:
		return err
	case stored.UID == string(b.UID):
		if err := t.refuseIfBase(ctx); err != nil {
			return err
		}
		if err := t.Store.Remove(ctx, path.Join(b.Name, manifestFile)); err != nil {
			return fmt.Errorf("remove its manifest: %w", err)
		}
	}
	return removeFolder(ctx, t.Store, path.Join(b.Name, string(b.UID)))
}

// refuseIfBase asks the bucket, since a backup whose resource is gone still needs its base.
func (t *Taking) refuseIfBase(ctx context.Context) error {
	names, err := t.Store.Folders(ctx, manifestFile)
	if err != nil {
		return fmt.Errorf("list the other backups: %w", err)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !isName(name) })
	return each(len(names), func(i int) error {
		base, err := readBaseOf(ctx, t.Store, names[i])
		switch {
		case base.UID != string(t.Backup.UID):
			return err
		case slices.ContainsFunc(t.Others, func(other backupv1.ClickHouseBackup) bool { return other.Name == names[i] }):
			return Wait(InUse, "backup %s builds on it", names[i])
		default:
			return Wait(InUse, "backup %s builds on it, and has no resource here; if it is not wanted, remove %s", names[i], t.Place.URL(names[i]))
		}
	})
}

func removeFolder(ctx context.Context, store bucket.Store, folder string) error {
	var keys []string
	err := store.Walk(ctx, folder, func(key string, _ int64) { keys = append(keys, key) })
	if err == nil {
		err = store.Remove(ctx, keys...)
	}
	if err != nil {
		return fmt.Errorf("remove %s: %w", folder, err)
	}
	return nil
}
