package schema

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hearth-operator/hearth/internal/clickhouse"
)

// globalKind is a kind of object that belongs to no database.
type globalKind struct {
	noun string
	// feature is what a server with such objects has.
	feature, query string
}

var globals = []globalKind{
	{"named collection", "named_collections", "SELECT * FROM system.named_collections"},
	{"function", "functions.create_query", "SELECT name, create_query FROM system.functions WHERE create_query != ''"},
	{"resource", "resources", "SELECT name, create_query FROM system.resources"},
	{"workload", "workloads", "SELECT name, create_query FROM system.workloads"},
}

type global struct {
	Name       string            `json:"name"`
	Definition string            `json:"create_query"`
	Source     string            `json:"source"`
	Collection map[string]string `json:"collection"`
}

func (g global) statement() statement {
	if g.Definition != "" && g.Collection == nil {
		return lex(g.Definition).ifNotExists()
	}
	if g.Definition != "" {
		return lex(g.Definition)
	}
	// Earlier releases show only a collection's content.
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(g.Collection)) {
		pairs = append(pairs, clickhouse.Name(key)+" = "+clickhouse.Literal(g.Collection[key]))
	}
	return lex("CREATE NAMED COLLECTION " + clickhouse.Name(g.Name) + " AS " + strings.Join(pairs, ", "))
}

func (s *server) globals(ctx context.Context, kind globalKind) ([]global, error) {
	if !s.has(kind.feature) {
		return nil, nil
	}
	rows, err := query[global](ctx, s, kind.query)
	return rows, about(err, "list each %s", kind.noun)
}

// lacking returns those of the objects that the server does not have.
func (s *server) lacking(ctx context.Context, kind globalKind, wanted []global) ([]global, error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	present, err := s.globals(ctx, kind)
	names := index(present, func(g global) string { return g.Name })
	return slices.DeleteFunc(wanted, func(g global) bool { return names[g.Name].Name != "" }), err
}

func (c *copier) copyGlobals(ctx context.Context, kind globalKind) []error {
	wanted, err := c.from.globals(ctx, kind)
	if err != nil {
		return []error{about(err, "on the source")}
	}
	wanted = slices.DeleteFunc(wanted, func(g global) bool { return g.Source == "CONFIG" })
	if wanted, err = c.to.lacking(ctx, kind, wanted); err != nil {
		return []error{err}
	}
	var tasks []task
	for _, g := range wanted {
		t := c.creation("create "+kind.noun+" "+clickhouse.Name(g.Name), g.statement())
		if kind.noun == "function" { // Servers mask nothing in these, so a mask is the author's own text.
			t.run = func(ctx context.Context) error { return c.replay(ctx, g.statement()) }
		}
		tasks = append(tasks, t)
	}
	if errs := perform(ctx, tasks); len(errs) > 0 {
		return errs
	}
	if wanted, err = c.to.lacking(ctx, kind, wanted); err == nil && len(wanted) > 0 {
		err = about(errAbsent, "create %s %s", kind.noun, clickhouse.Name(wanted[0].Name))
	}
	return []error{err}
}
