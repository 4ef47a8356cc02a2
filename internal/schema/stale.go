package schema

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hearth-operator/hearth/internal/clickhouse"
)

var (
	takenByTable    = regexp.MustCompile(`Replica (/.*)/replicas/([^/]+?) already exists`)
	takenByDatabase = regexp.MustCompile(`Replica (.+?) of shard (.+?) of replicated database at (/.*?) already exists`)
	takenByNode     = regexp.MustCompile(`Replica node '(/.*?)/replicas/([^/']+\|[^/']+)[^']*' in ZooKeeper already exists`)
)

// taken returns the registration that made a server refuse to create a replica.
func taken(err error) (registration, bool) {
	if clickhouse.Code(err) != replicaAlreadyExists {
		return registration{}, false
	}
	if m := takenByNode.FindStringSubmatch(err.Error()); m != nil {
		return registration{path: cleanPath(m[1]), name: m[2], database: true}, true
	}
	if m := takenByDatabase.FindStringSubmatch(err.Error()); m != nil {
		return registration{path: cleanPath(m[3]), name: m[2] + "|" + m[1], database: true}, true
	}
	if m := takenByTable.FindStringSubmatch(err.Error()); m != nil {
		return registration{path: cleanPath(m[1]), name: m[2]}, true
	}
	return registration{}, false
}

// register replays a statement that may register a replica, over what is left of an earlier one.
// The peer is the source's replica of the same table, if there is one.
func (c *copier) register(ctx context.Context, s statement, peer replica) error {
	err := c.to.client.Exec(ctx, s.text, c.settings)
	stale, found := taken(err)
	if !found {
		return redact(err, s)
	}
	stale.auxiliary = peer.registration().auxiliary
	if err := c.clear(ctx, stale, peer); err != nil {
		return err
	}
	return c.replay(ctx, s)
}

func (c *copier) clear(ctx context.Context, stale registration, peer replica) error {
	own := c.to.macros["replica"]
	if !containsName(stale.name, own, alphanumeric) || stale == peer.registration() || own == c.from.macros["replica"] && c.sameShard() {
		return fmt.Errorf("%s already exists and is not this host's own; the definition must name the replica with the {replica} macro", stale)
	}
	if !c.DropStale {
		return fmt.Errorf("%s is left from this host's earlier volume, and reconcile.host.drop.replicas.onLostVolume forbids removing it", stale)
	}
	// A current server checks this itself.
	if c.to.legacy() {
		replicas, err := c.to.replicas(ctx)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(replicas, func(r replica) bool { return r.registration() == stale }); i >= 0 {
			return fmt.Errorf("%s is in use by table %s", stale, replicas[i].tableName)
		}
	}
	// Removal by path makes a server ask Keeper about each of its tables, so a peer's table is quicker.
	if peer.Path != "" && peer.registration().place() == stale.place() {
		return c.from.unregister(ctx, stale, "TABLE "+peer.String(), c.Keeper)
	}
	return c.to.unregister(ctx, stale, stale.byPath(), c.Keeper)
}

const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// containsName reports whether part stands in text with none of the joining characters beside it,
// so that replica 0-1 is never found in 0-10.
func containsName(text, part, joining string) bool {
	joins := func(i int) bool { return i >= 0 && i < len(text) && strings.IndexByte(joining, text[i]) >= 0 }
	for i := range len(text) {
		if part != "" && strings.HasPrefix(text[i:], part) && !joins(i-1) && !joins(i+len(part)) {
			return true
		}
	}
	return false
}
