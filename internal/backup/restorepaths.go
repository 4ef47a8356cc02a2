package backup

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/schema"
)

// locate fills in places. An object that the first replica has already stays where it is.
func (t *target) locate(seed string) {
	present := map[backupv1.Table]string{}
	for _, o := range t.held[0].Objects {
		present[nameOf(o)] = o.Place
	}
	t.places = map[backupv1.Table]string{}
	for _, o := range t.replicated() {
		t.places[nameOf(o)] = cmp.Or(present[nameOf(o)], o.PlaceOn(t.held[0].Macros, seed))
	}
}

func (t *target) replicated() []schema.Object {
	return those(t.chosen, func(o schema.Object) bool { return o.Path != "" })
}

// refuseForeignPaths keeps a restored table from joining other replicas and sending them its rows.
// A replica is ours only if one of our hosts holds it: an installation of the same name in another
// namespace has the same replica names.
func refuseForeignPaths(ctx context.Context, targets []target) error {
	type registration struct{ keeper, place, replica string }
	ours := map[registration]bool{}
	for _, t := range targets {
		for _, contents := range t.held {
			for _, o := range contents.Objects {
				ours[registration{t.Keeper, o.Place, o.Replica}] = true
			}
		}
	}
	return each(len(targets), func(i int) error {
		t := targets[i]
		for _, o := range t.replicated() {
			place := t.places[nameOf(o)]
			members, err := t.Hosts[0].Server.Members(ctx, place)
			if err != nil && t.Keeper == "" && refused(err) {
				return fail(InvalidSpec, "%s is replicated, and cluster %s has no Keeper; set spec.configuration.zookeeper of the installation", o, t.Cluster)
			} else if err != nil {
				return fmt.Errorf("ask %s about Keeper: %w", t.Hosts[0].Name, err)
			}
			members = slices.DeleteFunc(members, func(m schema.Member) bool { return ours[registration{t.Keeper, place, m.Name}] })
			if live := slices.IndexFunc(members, func(m schema.Member) bool { return m.Active }); live >= 0 {
				return fail(KeeperPathTaken, "%s would replicate through %s, where replica %s of another installation is live and would get the rows; "+
					"give this installation a Keeper or a zookeeper.root of its own", o, place, members[live].Name)
			} else if len(members) > 0 {
				return fail(KeeperPathTaken, "%s would replicate through %s, where replica %s is registered but not running; a DROP without SYNC leaves it "+
					"for 8 minutes. Otherwise give this installation a zookeeper.root of its own or, if that replica is gone for good, "+
					"remove it with SYSTEM DROP REPLICA", o, place, members[0].Name)
			}
		}
		return nil
	})
}

// divide says which shard reads what. Those that share an object through Keeper go in sequence, and
// only the first reads its rows.
func divide(targets []target) (shards []backupv1.ShardRestore, sequential bool, err error) {
	type place struct{ keeper, path string }
	origins := map[place]place{}
	for _, t := range targets {
		shard := backupv1.ShardRestore{Cluster: t.Cluster, Shard: t.Name, Run: backupv1.Run{Phase: backupv1.Pending}}
		for _, o := range t.replicated() {
			here, origin := place{t.Keeper, t.places[nameOf(o)]}, place{t.source, o.Place}
			switch earlier, shared := origins[here]; {
			case !shared:
				origins[here] = origin
			case earlier != origin:
				return nil, false, fail(KeeperPathTaken, "%s of %s would replicate through %s with that of an earlier shard, although their rows differ; "+
					"give the shards different names, or their clusters each a zookeeper.root", o, t.Shard, here.path)
			default:
				if sequential = true; o.Table != "" {
					shard.Shared = append(shard.Shared, nameOf(o))
				}
			}
		}
		for _, host := range t.Hosts {
			shard.Hosts = append(shard.Hosts, backupv1.HostRestore{Name: host.Name, Step: backupv1.Schema})
		}
		shards = append(shards, shard)
	}
	return shards, sequential, nil
}
