package schema

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hearth-operator/hearth/internal/clickhouse"
)

// DropReplica removes a dead replica, named as its {replica} macro was, from every replicated table
// and Replicated database that the survivor has. It returns nil once Keeper lists it nowhere.
func DropReplica(ctx context.Context, survivor *clickhouse.Client, replica string, k Keeper) error {
	s, err := open(ctx, survivor)
	if err != nil {
		return err
	}
	if replica == "" || replica == s.macros["replica"] {
		return fmt.Errorf("remove replica %q: that is not the name of another replica", replica)
	}
	entries, errs := s.entriesOf(ctx, replica)
	errs = append(errs, each(entries, func(_ int, e entry) error { return s.unregister(ctx, e.registration, e.from, k) })...)
	if err := outcome(ctx, errs...); err != nil || len(entries) == 0 {
		return err
	}
	if entries, errs = s.entriesOf(ctx, replica); len(entries) > 0 {
		errs = append(errs, fmt.Errorf("%s is still in Keeper after its removal", entries[0].registration))
	}
	return outcome(ctx, errs...)
}

// entry is a registration, and the survivor's table or database through which it is reached.
type entry struct {
	registration
	from string
	// members are the replicas that Keeper lists, where they are known already.
	members []string
}

// ownEntries returns the server's own registrations, databases first.
func (s *server) ownEntries(ctx context.Context) ([]entry, error) {
	databases, err := s.databases(ctx)
	if err != nil {
		return nil, err
	}
	replicas, err := s.replicas(ctx)
	if err != nil {
		return nil, err
	}
	var entries []entry
	for _, name := range slices.Sorted(maps.Keys(databases)) {
		if d := databases[name]; d.replicated() {
			entries = append(entries, entry{registration: d.registration(s.macros), from: "DATABASE " + clickhouse.Name(name)})
		}
	}
	type membership struct {
		tableName
		Members []string `json:"members"`
	}
	var rows []membership
	if s.has("replicas.replica_is_active") && len(replicas) > 0 {
		if rows, err = query[membership](ctx, s, "SELECT database, table, mapKeys(replica_is_active) AS members FROM system.replicas"); err != nil {
			return nil, fmt.Errorf("list the tables' replicas: %w", err)
		}
	}
	members := index(rows, func(m membership) tableName { return m.tableName })
	for _, r := range replicas {
		entries = append(entries, entry{r.registration(), "TABLE " + r.String(), members[r.tableName].Members})
	}
	return entries, nil
}

// entriesOf returns what Keeper holds of another host beside the server's own registrations.
func (s *server) entriesOf(ctx context.Context, host string) ([]entry, []error) {
	own, err := s.ownEntries(ctx)
	if err != nil {
		return nil, []error{err}
	}
	found := make([][]entry, len(own))
	errs := each(own, func(i int, e entry) (err error) {
		// An empty list may only mean that the table has no session.
		if len(e.members) == 0 && !s.shows(e.registration) {
			return about(errors.New("the server cannot show them"), "list the replicas of %s", e.place())
		} else if len(e.members) == 0 {
			e.members, err = s.children(ctx, e.registration, e.path+"/replicas")
		}
		for _, name := range e.members {
			if belongsTo(name, host, e.name, s.macros["replica"]) {
				other := e
				other.name = name
				found[i] = append(found[i], other)
			}
		}
		return err
	})
	return slices.Concat(found...), errs
}

// belongsTo reports whether a registered name is a host's, given the name under which a peer is
// registered beside it. Hosts' names hold hyphens, so a hyphen sets a name off only where the
// peer's has it too: replica a is not replica a-b.
func belongsTo(name, host, peerName, peer string) bool {
	if name == peerName {
		return false
	}
	return peer != "" && name == strings.ReplaceAll(peerName, peer, host) || containsName(name, host, alphanumeric+"-")
}
