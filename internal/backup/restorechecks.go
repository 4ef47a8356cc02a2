package backup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/schema"
)

// target is a shard that is to be restored, with what it holds now.
type target struct {
	Shard
	// chosen is what it gets from the backup.
	chosen []schema.Object
	// source names the Keeper that the backed-up shard had.
	source string
	// held has an entry for each host.
	held []schema.Contents
	// places says where in Keeper each chosen object that replicates is, or will be.
	places map[backupv1.Table]string
}

// prepare makes every check, and changes nothing on a server.
func (r *Restoring) prepare(ctx context.Context) error {
	if err := cmp.Or(Invalid(CheckRestore(r.Restore)), r.awaitOthers(), r.Unknown); err != nil {
		return err
	}
	if err := cmp.Or(r.refuseOldServers(), r.Unready); err != nil {
		return err
	}
	if err := r.Store.Check(ctx); err != nil {
		return err
	}
	chain, err := r.chain()
	if err != nil {
		return err
	}
	if err := cmp.Or(matchLayout(chain[0], r.Site), r.awaitHosts()); err != nil {
		return err
	}
	targets, err := r.readTargets(ctx, chain[0])
	if err != nil {
		return err
	}
	if err := r.refuseRows(ctx, targets); err != nil {
		return err
	}
	if err := refuseForeignPaths(ctx, targets); err != nil {
		return err
	}
	shards, sequential, err := divide(targets)
	if err != nil {
		return err
	}
	if err := checkChain(ctx, r.Store, chain); err != nil {
		return err
	}
	status := &r.Restore.Status
	status.Shards, status.Sequential, status.Warnings = shards, sequential, r.warnings(chain, targets)
	begin(&status.Run, r.Now())
	return nil
}

// awaitOthers lets restores into one installation go in turn, or each would find the tables empty.
func (r *Restoring) awaitOthers() error {
	for _, other := range r.Others {
		earlier := cmp.Or(other.CreationTimestamp.Compare(r.Restore.CreationTimestamp.Time), cmp.Compare(other.Name, r.Restore.Name)) < 0
		if other.Spec.Installation == r.Restore.Spec.Installation && !Finished(other.Status.Phase) && (earlier || other.Status.StartedAt != nil) {
			return Wait(InUse, "restore %s into the same installation goes first", other.Name)
		}
	}
	return nil
}

func (r *Restoring) refuseOldServers() error {
	for _, shard := range r.Site.Shards {
		if i := slices.IndexFunc(shard.Hosts, Host.TooOld); i >= 0 {
			return shard.Hosts[i].ageRefusal()
		}
	}
	return nil
}

func (r *Restoring) awaitHosts() error {
	for _, shard := range r.Site.Shards {
		for _, host := range shard.Hosts {
			if !host.Serves() {
				return Wait(AwaitingInstallation, "every replica must be in service, and %s is %s", host.Name, cmp.Or(host.Standing, "not running"))
			}
		}
	}
	return nil
}

// matchLayout compares by position, which is what decides a row's shard. Names may differ.
func matchLayout(m *Manifest, site *Site) error {
	var stored, present []string
	for _, shard := range m.Shards {
		stored = append(stored, shard.Cluster)
	}
	for _, shard := range site.Shards {
		present = append(present, shard.Cluster)
	}
	storedCounts, storedText := layoutOf(stored)
	counts, text := layoutOf(present)
	if !slices.Equal(storedCounts, counts) {
		return fail(ShardCountMismatch, "the backup has %s, and the installation has %s; give it the same number of shards, in the same order of clusters",
			storedText, text)
	}
	// Equal names in another order would put each cluster's rows into the other.
	for i, cluster := range stored {
		if cluster != present[i] && slices.Contains(present, cluster) {
			return fail(ShardCountMismatch, "the backup has %s, and the installation has %s; list its clusters in the backup's order", storedText, text)
		}
	}
	return nil
}

// layoutOf takes each shard's cluster.
func layoutOf(clusters []string) (counts []int, text string) {
	var parts []string
	for _, cluster := range slices.Compact(slices.Clone(clusters)) {
		count := len(slices.DeleteFunc(slices.Clone(clusters), func(other string) bool { return other != cluster }))
		noun := "shards"
		if count == 1 {
			noun = "shard"
		}
		counts, parts = append(counts, count), append(parts, fmt.Sprintf("%d %s in cluster %s", count, noun, cluster))
	}
	return counts, strings.Join(parts, " and ")
}

func (r *Restoring) readTargets(ctx context.Context, m *Manifest) ([]target, error) {
	targets := make([]target, len(m.Shards))
	err := each(len(targets), func(i int) error {
		stored, err := readListing(ctx, r.Store, m.folder(m.Shards[i]))
		if err != nil {
			return err
		}
		targets[i] = target{Shard: r.Site.Shards[i], chosen: choose(r.Restore.Spec.Selection, stored.Objects), source: stored.Keeper}
		for _, host := range targets[i].Hosts {
			// Such a restore may not have reached its tables yet, which would pass for empty.
			if busy, err := host.Server.Restoring(ctx); err != nil {
				return fmt.Errorf("ask %s: %w", host.Name, err)
			} else if busy {
				return Wait(InUse, "%s is running another RESTORE", host.Name)
			}
			contents, err := host.Server.Describe(ctx)
			if err != nil {
				return fmt.Errorf("ask %s: %w", host.Name, err)
			}
			targets[i].held = append(targets[i].held, contents)
		}
		targets[i].locate(r.seed())
		return nil
	})
	if err != nil {
		return nil, err
	}
	var all []schema.Object
	for _, t := range targets {
		all = append(all, t.chosen...)
	}
	if missing := unmatched(r.Restore.Spec.Selection, all); len(missing) > 0 {
		return nil, fail(NotFound, "backup %s does not have %s", m.Name, some(missing))
	}
	return targets, nil
}

// refuseRows looks at every replica first. A server would refuse only its own part, after others had begun.
func (r *Restoring) refuseRows(ctx context.Context, targets []target) error {
	if r.Restore.Spec.AllowNonEmptyTables {
		return nil
	}
	return each(len(targets), func(i int) error {
		for n, host := range targets[i].Hosts {
			inventory, err := host.Server.Inventory(ctx)
			if err != nil {
				return fmt.Errorf("ask %s: %w", host.Name, err)
			}
			filled := map[backupv1.Table]bool{}
			for _, table := range inventory.Tables {
				filled[backupv1.Table{Database: table.Database, Name: table.Name}] = table.Rows > 0
			}
			for _, view := range targets[i].held[n].Objects {
				for _, inner := range view.Inner {
					filled[nameOf(view)] = filled[nameOf(view)] || filled[backupv1.Table{Database: view.Database, Name: inner}]
				}
			}
			if full := those(targets[i].chosen, func(o schema.Object) bool { return filled[nameOf(o)] && !unsaved(o) }); len(full) > 0 {
				return fail(TablesNotEmpty, "%s has rows in %s; empty or drop those, choose other tables, or set allowNonEmptyTables to add the backup's rows to them",
					host.Name, some(full))
			}
		}
		return nil
	})
}

func (r *Restoring) warnings(chain []*Manifest, targets []target) (warnings []string) {
	m := chain[0]
	if len(chain) > 2 && m.Location != r.Place.URL(m.Name) {
		warnings = append(warnings, fmt.Sprintf("the backup was written as %s, and the servers look for %s and earlier bases at that address", m.Location, chain[2].Name))
	}
	stored, _ := model.ParseVersion(m.Shards[0].ServerVersion)
	if present, _ := model.ParseVersion(targets[0].Hosts[0].Version); !present.AtLeast(stored.Major, stored.Minor) {
		warnings = append(warnings, fmt.Sprintf("the backup is from ClickHouse %s, which is newer than these servers", m.Shards[0].ServerVersion))
	}
	return warnings
}
