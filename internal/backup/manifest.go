package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/hearth-operator/hearth/internal/bucket"
	"github.com/hearth-operator/hearth/internal/schema"
)

const (
	// formatVersion changes only when an older Hearth could no longer restore what this one writes.
	formatVersion = 1
	manifestFile  = "manifest.json"
	// indexFile is the last that a server writes, and lockFile is there while it does.
	indexFile, lockFile = ".backup", ".lock"
)

// Manifest describes a complete backup. It is written last, and removed first.
type Manifest struct {
	FormatVersion int    `json:"formatVersion"`
	HearthVersion string `json:"hearthVersion"`
	// Name is that of the folder in which it was found.
	Name string `json:"-"`
	// UID tells it from another backup of the same name, and names the folder of its data.
	UID          string    `json:"uid"`
	Namespace    string    `json:"namespace"`
	Installation string    `json:"installation"`
	StartedAt    time.Time `json:"startedAt"`
	FinishedAt   time.Time `json:"finishedAt"`
	// Location is the address under which it was written.
	Location string `json:"location"`
	// Base is nil for a full backup.
	Base *Reference `json:"base,omitempty"`
	// Shards are in the order of the layout.
	Shards []StoredShard `json:"shards"`
}

// Reference names a backup under the same prefix.
type Reference struct {
	Name string `json:"name"`
	UID  string `json:"uid"`
}

// StoredShard is one shard's part of a backup.
type StoredShard struct {
	Cluster       string `json:"cluster"`
	Shard         string `json:"shard"`
	Replicas      int    `json:"replicas,omitempty"`
	Host          string `json:"host"`
	ServerVersion string `json:"serverVersion"`
	// Folder, within the backup's, is what RESTORE reads. The file of that name with .json added lists its objects.
	Folder string `json:"folder"`
	// Bytes is zero, and there is no such folder, for a shard that had none of what was chosen.
	Bytes int64 `json:"bytes"`
	// Incremental is set if it needs the base's shard of the same name.
	Incremental bool `json:"incremental,omitempty"`
}

func (m *Manifest) shard(cluster, name string) (StoredShard, bool) {
	if i := slices.IndexFunc(m.Shards, func(s StoredShard) bool { return s.Cluster == cluster && s.Shard == name }); i >= 0 {
		return m.Shards[i], true
	}
	return StoredShard{}, false
}

func (m *Manifest) folder(shard StoredShard) string {
	return path.Join(m.Name, shard.Folder)
}

// readManifest returns bucket.ErrNotFound where there is none.
func readManifest(ctx context.Context, store bucket.Store, name string) (*Manifest, error) {
	key := path.Join(name, manifestFile)
	data, err := store.Get(ctx, key)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", key, err)
	}
	m := &Manifest{Name: name}
	err = json.Unmarshal(data, m)
	unsafe := func(s StoredShard) bool { return !isPath(s.Folder) }
	switch {
	case m.FormatVersion > formatVersion:
		return nil, fail(UnknownFormat, "%s has format version %d, and this Hearth reads up to %d; upgrade it", key, m.FormatVersion, formatVersion)
	case err != nil || m.FormatVersion < 1 || m.UID == "" || len(m.Shards) == 0 || slices.ContainsFunc(m.Shards, unsafe) || m.Base != nil && !isName(m.Base.Name):
		return nil, fail(UnknownFormat, "%s is damaged, or is not the manifest of a Hearth backup", key)
	}
	return m, nil
}

// readChain returns a backup and those that it builds on, newest first.
func readChain(ctx context.Context, store bucket.Store, name string) ([]*Manifest, error) {
	m, err := readManifest(ctx, store, name)
	if err != nil {
		return nil, err
	}
	chain := []*Manifest{m}
	for m.Base != nil {
		base, err := readManifest(ctx, store, m.Base.Name)
		switch {
		case errors.Is(err, bucket.ErrNotFound):
			return nil, fail(BrokenChain, "backup %s builds on %s, which is no longer in the bucket", m.Name, m.Base.Name)
		case err != nil:
			return nil, err
		case base.UID != m.Base.UID || slices.ContainsFunc(chain, func(later *Manifest) bool { return later.Name == base.Name }):
			return nil, fail(BrokenChain, "backup %s builds on %s, which has since been replaced by another of that name", m.Name, base.Name)
		}
		chain, m = append(chain, base), base
	}
	return chain, nil
}

// checkChain finds out whether all data that the first of a chain needs is still stored.
func checkChain(ctx context.Context, store bucket.Store, chain []*Manifest) error {
	return each(len(chain[0].Shards), func(i int) error {
		wanted := chain[0].Shards[i]
		if wanted.Bytes == 0 {
			return nil
		}
		for _, m := range chain {
			shard, found := m.shard(wanted.Cluster, wanted.Shard)
			if !found {
				break
			}
			bytes, complete, err := measure(ctx, store, m.folder(shard))
			switch {
			case err != nil:
				return err
			case !complete || bytes < shard.Bytes:
				return fail(BrokenChain, "backup %s has lost files of %s: %d of %d bytes are left in %s",
					m.Name, shardName(shard.Cluster, shard.Shard), bytes, shard.Bytes, m.folder(shard))
			case !shard.Incremental:
				return nil
			}
		}
		return fail(BrokenChain, "no backup in the chain of %s has all of %s", chain[0].Name, shardName(wanted.Cluster, wanted.Shard))
	})
}

// measure returns what a server has stored in a folder, and whether it got to the end.
func measure(ctx context.Context, store bucket.Store, folder string) (bytes int64, complete bool, err error) {
	err = store.Walk(ctx, folder, func(key string, size int64) {
		if complete = complete || key == path.Join(folder, indexFile); key != path.Join(folder, lockFile) {
			bytes += size
		}
	})
	if err != nil {
		return 0, false, fmt.Errorf("list %s: %w", folder, err)
	}
	return bytes, complete, nil
}

// listing is the file beside a shard's folder.
type listing struct {
	// Keeper is the same for shards that shared their Keeper and its root.
	Keeper  string          `json:"keeper,omitempty"`
	Objects []schema.Object `json:"objects"`
}

func readListing(ctx context.Context, store bucket.Store, folder string) (l listing, err error) {
	data, err := store.Get(ctx, folder+".json")
	switch {
	case errors.Is(err, bucket.ErrNotFound):
		return l, fail(BrokenChain, "the backup has lost its file %s.json", folder)
	case err != nil:
		return l, fmt.Errorf("read %s.json: %w", folder, err)
	case json.Unmarshal(data, &l) != nil:
		return l, fail(UnknownFormat, "%s.json is damaged", folder)
	}
	return l, nil
}

func write(ctx context.Context, store bucket.Store, key string, value any) error {
	data, err := json.MarshalIndent(value, "", " ")
	if err == nil {
		err = store.Put(ctx, key, data)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", key, err)
	}
	return nil
}

// readBaseOf returns what the backup in a folder builds on, whatever its format version. It is empty
// where the folder holds something else.
func readBaseOf(ctx context.Context, store bucket.Store, name string) (Reference, error) {
	var m struct{ Base Reference }
	data, err := store.Get(ctx, path.Join(name, manifestFile))
	if err != nil && !errors.Is(err, bucket.ErrNotFound) {
		return Reference{}, fmt.Errorf("read the manifest of %s: %w", name, err)
	}
	_ = json.Unmarshal(data, &m) // What is no JSON is no backup.
	return m.Base, nil
}
