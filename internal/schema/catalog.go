package schema

import (
	"context"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/hearth-operator/hearth/internal/clickhouse"
)

type tableName struct {
	Database string `json:"database"`
	Table    string `json:"table"`
}

// String gives the name as SQL has it.
func (n tableName) String() string {
	return clickhouse.Name(n.Database) + "." + clickhouse.Name(n.Table)
}

// table is a table, a view or a dictionary.
type table struct {
	tableName
	UUID   string `json:"id"`
	Engine string `json:"engine"`
	// Definition and what the server knows it to need are read only for a source.
	Definition    definition `json:"definition"`
	NeedDatabases []string   `json:"need_databases"`
	NeedTables    []string   `json:"need_tables"`
	// owner is the view or table that made this one to keep its rows in.
	owner *table
}

// definition travels in hexadecimal, because JSON would spoil a string that is not UTF-8.
type definition struct{ statement }

func (d *definition) UnmarshalText(text []byte) error {
	raw, err := hex.DecodeString(string(text))
	d.statement = lex(string(raw))
	return err
}

// identity is the same on all hosts, although an inner table's name may hold its owner's UUID.
func (t *table) identity() tableName {
	if t.owner == nil {
		return t.tableName
	}
	role := strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(t.Table, ".inner"), "_id"), t.owner.UUID)
	return tableName{t.Database, ".inner" + strings.TrimSuffix(role, t.owner.Table) + t.owner.Table}
}

// transient reports whether the server is about to swap this table for another.
func (t *table) transient() bool {
	return strings.HasPrefix(t.Table, ".tmp.inner") || strings.HasPrefix(t.Table, "_tmp_replace_")
}

func (s *server) tables(ctx context.Context, definitions bool) ([]*table, error) {
	columns := fmt.Sprintf("database, name AS table, toString(%s) AS id, engine", s.column("tables.uuid", "''"))
	if definitions {
		columns += fmt.Sprintf(", hex(create_table_query) AS definition, %s AS need_databases, %s AS need_tables",
			s.column("tables.loading_dependencies_database", "emptyArrayString()"), s.column("tables.loading_dependencies_table", "emptyArrayString()"))
	}
	tables, err := query[*table](ctx, s, "SELECT "+columns+" FROM system.tables WHERE "+clickhouse.UserTables+" ORDER BY database, name")
	if err != nil {
		return nil, fmt.Errorf("list the tables: %w", err)
	}
	linkOwners(tables)
	return tables, nil
}

func linkOwners(tables []*table) {
	owners := map[tableName]*table{}
	for _, t := range tables {
		if t.Engine == "MaterializedView" || t.Engine == "WindowView" || t.Engine == "TimeSeries" {
			owners[t.tableName], owners[tableName{t.Database, t.UUID}] = t, t
		}
	}
	for _, t := range tables {
		if !strings.HasPrefix(t.Table, ".inner.") && !strings.HasPrefix(t.Table, ".inner_id.") {
			continue
		}
		// A role, as in .inner_id.tags.UUID, may come before the owner.
		_, rest, _ := strings.Cut(t.Table[1:], ".")
		if t.owner = owners[tableName{t.Database, rest}]; t.owner == nil {
			_, rest, _ = strings.Cut(rest, ".")
			if rest != "" {
				t.owner = owners[tableName{t.Database, rest}]
			}
		}
	}
}

type database struct {
	Name       string `json:"name"`
	Engine     string `json:"engine"`
	UUID       string `json:"id"`
	EngineFull string `json:"arguments"`
}

func (d database) replicated() bool {
	return d.Engine == "Replicated"
}

// registration returns a Replicated database's place in Keeper, for a server with these macros.
func (d database) registration(macros map[string]string) registration {
	s, own := lex("CREATE DATABASE d ENGINE = "+d.EngineFull), map[string]string{"uuid": d.UUID, "database": d.Name}
	return registration{
		path:     cleanPath(expand(s.argument(0), macros, own)),
		name:     expand(s.argument(1)+"|"+s.argument(2), macros, own),
		database: true,
	}
}

// databases returns users' databases by name.
func (s *server) databases(ctx context.Context) (map[string]database, error) {
	rows, err := query[database](ctx, s, fmt.Sprintf("SELECT name, engine, toString(%s) AS id, if(engine = 'Replicated', %s, '') AS arguments "+
		"FROM system.databases WHERE name NOT IN ('system', 'information_schema', 'INFORMATION_SCHEMA')",
		s.column("databases.uuid", "''"), s.column("databases.engine_full", "''")))
	if err != nil {
		return nil, fmt.Errorf("list the databases: %w", err)
	}
	databases := make(map[string]database, len(rows))
	for _, row := range rows {
		databases[row.Name] = row
	}
	return databases, nil
}

// replica is a replicated table on one server.
type replica struct {
	tableName
	Keeper   string `json:"keeper"`
	Path     string `json:"zookeeper_path"`
	Name     string `json:"replica_name"`
	ReadOnly int    `json:"read_only"`
}

func (r replica) registration() registration {
	place := registration{path: cleanPath(r.Path), name: r.Name}
	if r.Keeper != "default" {
		place.auxiliary = r.Keeper
	}
	return place
}

// replicas reads only columns that cost no request to Keeper.
func (s *server) replicas(ctx context.Context) ([]replica, error) {
	replicas, err := query[replica](ctx, s, fmt.Sprintf("SELECT database, table, %s AS keeper, zookeeper_path, replica_name, "+
		"is_readonly OR is_session_expired AS read_only FROM system.replicas WHERE database != 'system' ORDER BY database, table",
		s.column("replicas.zookeeper_name", "''")))
	if err != nil {
		return nil, fmt.Errorf("list the replicated tables: %w", err)
	}
	return replicas, nil
}

func index[K comparable, V any](items []V, key func(V) K) map[K]V {
	byKey := make(map[K]V, len(items))
	for _, item := range items {
		byKey[key(item)] = item
	}
	return byKey
}

func byName(replicas []replica) map[tableName]replica {
	return index(replicas, func(r replica) tableName { return r.tableName })
}
