package backup

import (
	"slices"
	"strings"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/clickhouse"
	"github.com/hearth-operator/hearth/internal/schema"
)

func nameOf(o schema.Object) backupv1.Table {
	return backupv1.Table{Database: o.Database, Name: o.Table}
}

// choose returns the objects that a selection takes. A table brings its database's definition.
func choose(selection backupv1.Selection, objects []schema.Object) []schema.Object {
	named := map[backupv1.Table]bool{}
	for _, table := range selection.Tables {
		named[table], named[backupv1.Table{Database: table.Database}] = true, true
	}
	return slices.DeleteFunc(slices.Clone(objects), func(o schema.Object) bool {
		return len(selection.Databases)+len(named) > 0 && !slices.Contains(selection.Databases, o.Database) && !named[nameOf(o)]
	})
}

// unmatched returns the names in a selection that none of the objects has.
func unmatched(selection backupv1.Selection, objects []schema.Object) (names []schema.Object) {
	present := map[backupv1.Table]bool{}
	for _, o := range objects {
		present[nameOf(o)] = true
	}
	wanted := slices.Clone(selection.Tables)
	for _, database := range selection.Databases {
		wanted = append(wanted, backupv1.Table{Database: database})
	}
	for _, name := range wanted {
		if !present[name] {
			names = append(names, schema.Object{Database: name.Database, Table: name.Name})
		}
	}
	return names
}

// allBut says in SQL which of all objects are chosen, by naming the others. Naming the chosen tables
// would leave out their databases, and exceptions to a DATABASE cannot be followed by another.
func allBut(all, chosen []schema.Object) string {
	taken := map[backupv1.Table]bool{}
	for _, o := range chosen {
		taken[nameOf(o)] = true
	}
	databases, tables := []string{"system", "information_schema", "INFORMATION_SCHEMA"}, []string{}
	for _, o := range all {
		switch {
		case taken[nameOf(o)]:
		case o.Table == "":
			databases = append(databases, o.String())
		case taken[backupv1.Table{Database: o.Database}]:
			tables = append(tables, o.String())
			for _, inner := range o.Inner {
				tables = append(tables, clickhouse.Name(o.Database)+"."+clickhouse.Name(inner))
			}
		}
	}
	text := "ALL EXCEPT DATABASES " + strings.Join(databases, ", ")
	if len(tables) > 0 {
		text += " EXCEPT TABLES " + strings.Join(tables, ", ")
	}
	return text
}

// onlyTables says in SQL that just these tables are chosen.
func onlyTables(tables []schema.Object) string {
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = "TABLE " + table.String()
	}
	return strings.Join(names, ", ")
}

// local reports whether a backup holds rows of an object that no other replica would get by itself.
func local(o schema.Object) bool {
	return o.Table != "" && o.Path == "" &&
		(strings.HasSuffix(o.Engine, "MergeTree") || slices.Contains([]string{"Log", "TinyLog", "StripeLog", "Memory", "EmbeddedRocksDB"}, o.Engine))
}

// unsaved reports whether an object keeps rows on the server that BACKUP leaves out.
func unsaved(o schema.Object) bool {
	return o.Table != "" && slices.Contains([]string{"Set", "Join", "File", "EmbeddedRocksDB"}, o.Engine)
}

// distinct lists the first few objects, each once.
func distinct(objects []schema.Object) string {
	var names []string
	for _, o := range objects {
		names = append(names, o.String())
	}
	return some(slices.Compact(slices.Sorted(slices.Values(names))))
}

func those(objects []schema.Object, holds func(schema.Object) bool) []schema.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o schema.Object) bool { return !holds(o) })
}
