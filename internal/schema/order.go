package schema

import (
	"slices"
	"strings"
)

// queues are the engines that hand each message out once, from the moment that a view reads them.
var queues = []string{"Kafka", "RabbitMQ", "NATS", "FileLog", "S3Queue", "AzureQueue"}

// graph holds, for each table, the others that must exist before it.
type graph map[*table][]*table

func dependencies(tables []*table) graph {
	known := index(tables, func(t *table) tableName { return t.tableName })
	g := make(graph, len(tables))
	for _, t := range tables {
		for _, name := range t.mentions() {
			if other := known[name]; other != nil && other != t && !slices.Contains(g[t], other) {
				g[t] = append(g[t], other)
			}
		}
		if t.owner != nil {
			g[t.owner] = append(g[t.owner], t)
		}
	}
	return g
}

// mentions returns whatever could be the name of another table. The server's own list has only
// what it needs for loading, which leaves out the sources of views and the targets of proxies.
func (t *table) mentions() []tableName {
	var names []tableName
	for i := range min(len(t.NeedDatabases), len(t.NeedTables)) {
		names = append(names, tableName{t.NeedDatabases[i], t.NeedTables[i]})
	}
	s := t.Definition.statement
	for i := s.bodyAt(); i < len(s.tokens); i++ {
		first, second := s.tokens[i], s.at(i+2)
		if first.identifier() && s.reads(i+1, ".") && second.identifier() || first.kind == literal && s.reads(i+1, ",") && second.kind == literal {
			names = append(names, tableName{first.text, second.text})
		}
		// Functions such as dictGet take a table's name as a string.
		if database, name, ok := strings.Cut(first.text, "."); ok && first.kind == literal {
			names = append(names, tableName{database, name})
		}
	}
	switch t.Engine {
	case "Distributed":
		if s.argument(1) == "" {
			return append(names, tableName{t.Database, s.argument(2)}, tableName{"default", s.argument(2)})
		}
		return append(names, tableName{s.argument(1), s.argument(2)})
	case "Buffer":
		return append(names, tableName{s.argument(0), s.argument(1)})
	}
	return names
}

// closure returns the tables that match and all that they need, in the given order.
func (g graph) closure(tables []*table, match func(*table) bool) []*table {
	needed := map[*table]bool{}
	var visit func(*table)
	visit = func(t *table) {
		if !needed[t] {
			needed[t] = true
			for _, other := range g[t] {
				visit(other)
			}
		}
	}
	for _, t := range tables {
		if match(t) {
			visit(t)
		}
	}
	return slices.DeleteFunc(slices.Clone(tables), func(t *table) bool { return !needed[t] })
}

// order sorts tables into batches, each of which needs only earlier ones. The late batches are the
// views that consume a queue, and what needs those: whatever is missing by then misses messages.
func (g graph) order(tables []*table) (early, late [][]*table) {
	dependents := graph{}
	for _, t := range tables {
		for _, needed := range g[t] {
			dependents[needed] = append(dependents[needed], t)
		}
	}
	deferred := dependents.closure(tables, g.consumes)
	return g.layers(without(tables, deferred)), g.layers(deferred)
}

func (g graph) layers(tables []*table) [][]*table {
	var layers [][]*table
	for len(tables) > 0 {
		waiting := index(tables, func(t *table) *table { return t })
		layer := slices.DeleteFunc(slices.Clone(tables), func(t *table) bool {
			return slices.ContainsFunc(g[t], func(needed *table) bool { return waiting[needed] != nil })
		})
		if len(layer) == 0 { // A circle is left to the server, and to trying again.
			layer = tables
		}
		layers, tables = append(layers, layer), without(tables, layer)
	}
	return layers
}

func without(tables, unwanted []*table) []*table {
	set := index(unwanted, func(t *table) *table { return t })
	return slices.DeleteFunc(slices.Clone(tables), func(t *table) bool { return set[t] != nil })
}

func (g graph) consumes(t *table) bool {
	return t.Engine == "MaterializedView" && slices.ContainsFunc(g[t], func(source *table) bool { return slices.Contains(queues, source.Engine) })
}
