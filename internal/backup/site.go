package backup

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hearth-operator/hearth/internal/bucket"
)

// Environment is what a backup or a restore works with.
type Environment struct {
	Place bucket.Place
	// Store is nil where Unready says why.
	Store   bucket.Store
	Unready error
	// Site is nil where Unknown says why.
	Site    *Site
	Unknown error
	Now     func() time.Time
}

// Site is an installation as its controller last saw it.
type Site struct {
	// Shards are in the order of the layout.
	Shards []Shard
	// Leaving counts the hosts that the spec no longer has.
	Leaving int
	// Mask hides the installation's credentials in a text.
	Mask func(string) string
}

// Shard is a set of replicas.
type Shard struct {
	Cluster, Name string
	// Keeper is the same for shards that share their Keeper and its root; empty for none.
	Keeper string
	MaxLag time.Duration
	Hosts  []Host
}

// Host is one replica.
type Host struct {
	Name, Version string
	// Standing is empty while it serves clients, and otherwise says how it is.
	Standing string
	// Restarting is set if a restart is due.
	Restarting bool
	// Container and Server are empty unless its server runs.
	Container string
	Server    Server
}

func (s Shard) String() string {
	return shardName(s.Cluster, s.Name)
}

func shardName(cluster, shard string) string {
	return fmt.Sprintf("shard %s of cluster %s", shard, cluster)
}

// shard returns a shard without hosts if the installation has none of that name.
func (s *Site) shard(cluster, name string) Shard {
	if i := slices.IndexFunc(s.Shards, func(s Shard) bool { return s.Cluster == cluster && s.Name == name }); i >= 0 {
		return s.Shards[i]
	}
	return Shard{}
}

// host returns a host without a server if the shard has none of that name.
func (s Shard) host(name string) Host {
	if i := slices.IndexFunc(s.Hosts, func(h Host) bool { return h.Name == name }); i >= 0 {
		return s.Hosts[i]
	}
	return Host{Name: name}
}

// Serves reports whether the host is in service and can be asked.
func (h Host) Serves() bool {
	return h.Standing == "" && h.Server != nil
}

// mask hides every credential that a text may hold.
func (e Environment) mask(text string) string {
	if e.Site != nil {
		text = e.Site.Mask(text)
	}
	return e.Place.Mask(text)
}

// obstacle makes an error fit for status.
func (e Environment) obstacle(err error) Obstacle {
	o := ObstacleOf(err)
	o.Message = e.mask(o.Message)
	return o
}

// some lists the first few names.
func some[T any](items []T) string {
	const shown = 5
	var names []string
	for _, item := range items[:min(len(items), shown)] {
		names = append(names, fmt.Sprint(item))
	}
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(items)-shown)
	}
	return strings.Join(names, ", ")
}
