package schema

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hearth-operator/hearth/internal/clickhouse"
)

// Object is a database, or a table, view or dictionary in one. Backups store it as JSON.
type Object struct {
	Database string `json:"database"`
	// Table is empty for the database itself.
	Table string `json:"table,omitempty"`
	// Engine is, for a view with an inner table, that table's.
	Engine string `json:"engine"`
	// Inner names the hidden tables in which a view keeps its rows.
	Inner []string `json:"inner,omitempty"`
	// Path is a replicated object's place in Keeper as its definition has it, and Place the same
	// with the macros filled in.
	Path  string `json:"path,omitempty"`
	Place string `json:"place,omitempty"`
	// Replica is the server's name there.
	Replica string `json:"replica,omitempty"`
	// UUID is what {uuid} stood for in that path.
	UUID string `json:"uuid,omitempty"`
	// Groundwork is nil where RESTORE makes the object.
	Groundwork *Groundwork `json:"groundwork,omitempty"`
}

// String gives the object's name as SQL has it.
func (o Object) String() string {
	if o.Table == "" {
		return clickhouse.Name(o.Database)
	}
	return tableName{o.Database, o.Table}.String()
}

// Contents is what a server holds.
type Contents struct {
	Objects []Object
	Macros  map[string]string
}

// Describe lists users' databases and what is in them.
func Describe(ctx context.Context, c *clickhouse.Client) (Contents, error) {
	s, err := open(ctx, c)
	if err != nil {
		return Contents{}, err
	}
	databases, err := s.databases(ctx)
	if err != nil {
		return Contents{}, err
	}
	tables, err := s.tables(ctx, true)
	if err != nil {
		return Contents{}, err
	}
	replicas, err := s.replicas(ctx)
	if err != nil {
		return Contents{}, err
	}
	groundwork, err := s.groundwork(ctx, databases, tables)
	if err != nil {
		return Contents{}, err
	}
	contents := Contents{Macros: s.macros}
	for _, name := range slices.Sorted(maps.Keys(databases)) {
		d := databases[name]
		object := Object{Database: name, Engine: d.Engine}
		if d.replicated() {
			r := d.registration(s.macros)
			object.Path, object.Place, object.Replica = lex("CREATE DATABASE d ENGINE = "+d.EngineFull).argument(0), r.place(), r.name
			object.UUID = d.UUID
		}
		contents.Objects = append(contents.Objects, object)
	}
	inner, registered := map[*table][]*table{}, byName(replicas)
	for _, t := range tables {
		inner[t.owner] = append(inner[t.owner], t)
	}
	for _, t := range inner[nil] {
		if !t.transient() {
			contents.Objects = append(contents.Objects, t.object(inner[t], registered))
		}
	}
	for i, o := range contents.Objects {
		contents.Objects[i].Groundwork = groundwork[tableName{o.Database, o.Table}]
	}
	return contents, nil
}

func (t *table) object(inner []*table, registered map[tableName]replica) Object {
	object, holder := Object{Database: t.Database, Table: t.Table}, t
	for _, part := range inner {
		object.Inner, holder = append(object.Inner, part.Table), part
	}
	object.Engine = holder.Engine
	if r, replicated := registered[holder.tableName]; replicated {
		object.Path, object.Place, object.Replica = holder.keeperPath(), r.registration().place(), r.Name
		object.UUID = holder.UUID
	}
	return object
}

// PlaceOn returns where Lay, with a seed, would register the object on a server with these macros.
// It is empty unless the object is replicated.
func (o Object) PlaceOn(macros map[string]string, seed string) string {
	if o.Path == "" {
		return ""
	}
	own := map[string]string{"database": o.Database, "table": o.Table, "uuid": renew(seed, o.UUID)}
	return parseRegistration(expand(o.Path, macros, own), "").place()
}

// Member is a replica that Keeper lists for a table or a database.
type Member struct {
	Name   string
	Active bool
}

// Members returns who is registered at a place, as a server's Keeper has it.
func Members(ctx context.Context, c *clickhouse.Client, place string) ([]Member, error) {
	s, r := &server{client: c}, parseRegistration(place, "")
	names, err := s.children(ctx, r, r.path+"/replicas")
	members := make([]Member, len(names))
	for i, name := range names {
		nodes, err := s.children(ctx, r, r.path+"/replicas/"+name)
		if err != nil {
			return nil, err
		}
		members[i] = Member{name, slices.Contains(nodes, "is_active") || slices.Contains(nodes, "active")}
	}
	return members, err
}

// Lenient returns the settings under which a server accepts the definitions that another one held.
func Lenient(ctx context.Context, c *clickhouse.Client) (clickhouse.Settings, error) {
	s, err := open(ctx, c)
	if err != nil {
		return nil, fmt.Errorf("prepare to make tables: %w", err)
	}
	return s.lenient(), nil
}
