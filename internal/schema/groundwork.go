package schema

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/hearth-operator/hearth/internal/clickhouse"
)

// Groundwork makes an object before RESTORE does. Outside ON CLUSTER, RESTORE draws another UUID on
// each shard, which would part the replicas of whatever has {uuid} in its Keeper path and spans shards.
type Groundwork struct {
	// Rank is above those of the objects that it needs.
	Rank int `json:"rank"`
	// Statements are bytes, because JSON would spoil a string that is not UTF-8.
	Statements [][]byte `json:"statements"`
}

// groundwork returns that of Replicated databases and tables at {uuid} paths, and of all that these need.
// Whatever hides a secret gets none, and is left to RESTORE.
func (s *server) groundwork(ctx context.Context, databases map[string]database, tables []*table) (map[tableName]*Groundwork, error) {
	tables = slices.DeleteFunc(slices.Clone(tables), func(t *table) bool { return t.transient() || databases[t.Database].replicated() })
	g := dependencies(tables)
	needed := g.closure(tables, func(t *table) bool {
		holders := slices.DeleteFunc(append([]*table{t}, g[t]...), func(other *table) bool { return other != t && other.owner != t })
		return slices.ContainsFunc(holders, func(holder *table) bool { return strings.Contains(holder.keeperPath(), "{uuid}") })
	})
	work := map[tableName]*Groundwork{}
	for rank, layer := range g.layers(needed) {
		for _, t := range layer {
			if t.owner == nil && !t.Definition.masked() {
				work[t.tableName] = &Groundwork{Rank: rank + 1, Statements: t.statements(g)}
			}
		}
	}
	used := index(needed, func(t *table) string { return t.Database })
	for name, d := range databases {
		if used[name] == nil && !d.replicated() {
			continue
		}
		definition, err := s.definitionOf(ctx, d)
		if err == nil {
			work[tableName{Database: name}] = &Groundwork{Statements: [][]byte{[]byte(definition.text)}}
		} else if !errors.Is(err, errMasked) {
			return nil, fmt.Errorf("read the definition of database %s: %w", clickhouse.Name(name), err)
		}
	}
	return work, nil
}

// keeperPath is as BACKUP stores it, with {uuid} in the place of the table's own. It is empty unless the table replicates.
func (t *table) keeperPath() string {
	if !t.Definition.replicated() {
		return ""
	}
	if t.UUID == "" {
		return t.Definition.argument(0)
	}
	return strings.ReplaceAll(t.Definition.argument(0), t.UUID, "{uuid}")
}

// statements attach a view to its inner table, which leaves its definition as RESTORE expects to find it.
func (t *table) statements(g graph) [][]byte {
	inner := slices.IndexFunc(g[t], func(other *table) bool { return other.owner == t })
	if inner < 0 || t.Engine != "MaterializedView" || t.Definition.refreshable() {
		return [][]byte{[]byte(t.Definition.text)}
	}
	return [][]byte{[]byte(g[t][inner].Definition.text), []byte(t.Definition.splice(0, 1, "ATTACH").text)}
}

// Lay makes those of some objects that have groundwork, unless the server has them. They get new
// UUIDs, which are the same wherever the seed is.
func Lay(ctx context.Context, client *clickhouse.Client, objects []Object, seed string) error {
	s, err := open(ctx, client)
	if err != nil {
		return err
	}
	databases, err := s.databases(ctx)
	if err != nil {
		return err
	}
	tables, err := s.tables(ctx, false)
	if err != nil {
		return err
	}
	c, present := &copier{to: s, settings: s.lenient()}, index(tables, func(t *table) tableName { return t.tableName })
	ranks := map[int][]task{}
	for _, o := range objects {
		if o.Groundwork == nil || present[tableName{o.Database, o.Table}] != nil || o.Table == "" && databases[o.Database].Name != "" {
			continue
		}
		var statements []statement
		for _, text := range o.Groundwork.Statements {
			statements = append(statements, lex(string(text)).renewed(seed))
		}
		ranks[o.Groundwork.Rank] = append(ranks[o.Groundwork.Rank], c.creation("create "+o.String(), statements...))
	}
	var batches [][]task
	for _, rank := range slices.Sorted(maps.Keys(ranks)) {
		batches = append(batches, ranks[rank])
	}
	errs := perform(ctx, batches...)
	// A replica of a database takes no statement while it is far behind the others.
	for _, o := range objects {
		if len(errs) == 0 && o.Table == "" && o.Path != "" {
			if err := c.awaitDatabase(ctx, o.Database); err != nil {
				errs = append(errs, err)
			}
		}
	}
	return outcome(ctx, errs...)
}

// renewed returns a statement that makes its object under new UUIDs, and so with a place of its own in Keeper.
func (s statement) renewed(seed string) statement {
	const innerPrefix = ".inner_id."
	name := s.bodyAt() - 1
	if owner, inner := strings.CutPrefix(s.at(name).text, innerPrefix); inner {
		s = s.splice(name, name+1, clickhouse.Name(innerPrefix+renew(seed, owner)))
	}
	own := ""
	if s.reads(name+1, "UUID") && s.at(name+2).text != zeroUUID {
		own = s.at(name + 2).text
	}
	for i := name + 1; i < s.clausesEnd(); i++ {
		if t := s.tokens[i]; t.depth == 0 && t.kind == literal && s.at(i-1).is("UUID") && t.text != zeroUUID {
			s = s.splice(i, i+1, clickhouse.Literal(renew(seed, t.text)))
		}
	}
	if own == "" || !s.reads(s.nameAt()-1, "TABLE") {
		return s.replayable("")
	}
	if path := s.argument(0); s.replicated() && strings.Contains(path, own) {
		i := s.engineArguments()[0]
		s = s.splice(i, i+1, clickhouse.Literal(strings.ReplaceAll(path, own, "{uuid}")))
	}
	return s.replayable(renew(seed, own))
}

func renew(seed, old string) string {
	return uuid.NewSHA1(uuid.Nil, []byte(seed+"/"+old)).String()
}
