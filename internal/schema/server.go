package schema

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hearth-operator/hearth/internal/clickhouse"
)

// server is a client together with what its server can do, which is asked rather than inferred
// from a version number.
type server struct {
	client *clickhouse.Client
	// features holds system tables by name, and their columns as table.column.
	features map[string]bool
	macros   map[string]string
	// settings are those of the settings below that the server knows and lets this user change.
	settings clickhouse.Settings
}

var systemTables = []string{"database_replicas", "databases", "detached_parts", "detached_tables", "distribution_queue", "dropped_tables",
	"functions", "named_collections", "replicas", "resources", "settings", "tables", "users", "workloads", "zookeeper"}

// fixedSettings make a stored definition mean what it meant, whatever the default profile says.
var fixedSettings = clickhouse.Settings{
	"show_table_uuid_in_table_create_query_if_not_nil": "1",
	"format_display_secrets_in_show_and_select":        "1",
	"select_sequential_consistency":                    "0",
	"data_type_default_nullable":                       "0",
	"flatten_nested":                                   "0",
	"allow_materialized_view_with_bad_select":          "1",
	"max_query_size":                                   "268435456",
	"max_ast_elements":                                 "5000000",
}

// dropSettings lift the guards against dropping a table by mistake.
var dropSettings = clickhouse.Settings{
	"max_table_size_to_drop":               "0",
	"check_table_dependencies":             "0",
	"check_referential_table_dependencies": "0",
}

// A definition does not record the switches that its author turned on, so all are turned on to
// replay it, except those that change how queries run.
const switches = `^allow_(experimental|suspicious|deprecated)_`

var runSwitches = regexp.MustCompile(`analyzer|parallel|dialect|join|deduplication|query_cache`)

func open(ctx context.Context, client *clickhouse.Client) (*server, error) {
	s := &server{client: client, features: map[string]bool{}, macros: map[string]string{}, settings: clickhouse.Settings{}}
	type pair struct{ Key, Value string }
	columns, err := query[pair](ctx, s, "SELECT table AS key, name AS value FROM system.columns WHERE database = 'system' AND table IN "+list(systemTables))
	if err != nil {
		return nil, fmt.Errorf("ask the server what it supports: %w", err)
	}
	for _, column := range columns {
		s.features[column.Key], s.features[column.Key+"."+column.Value] = true, true
	}
	macros, err := query[pair](ctx, s, "SELECT macro AS key, substitution AS value FROM system.macros")
	if err != nil {
		return nil, fmt.Errorf("read the server's macros: %w", err)
	}
	for _, macro := range macros {
		s.macros[macro.Key] = macro.Value
	}
	names := slices.AppendSeq(slices.Sorted(maps.Keys(fixedSettings)), maps.Keys(dropSettings))
	settings, err := query[pair](ctx, s, fmt.Sprintf("SELECT name AS key, value FROM system.settings WHERE (name IN %s OR match(name, '%s') AND value = '0') AND NOT %s",
		list(names), switches, s.column("settings.readonly", "0")))
	if err != nil {
		return nil, fmt.Errorf("read the server's settings: %w", err)
	}
	for _, setting := range settings {
		s.settings[setting.Key] = setting.Value
	}
	return s, nil
}

func (s *server) has(feature string) bool {
	return s.features[feature]
}

// column returns the name of a system table's column, or what stands in where the server lacks it.
func (s *server) column(feature, otherwise string) string {
	if _, name, _ := strings.Cut(feature, "."); s.has(feature) {
		return name
	}
	return otherwise
}

// known returns those of the wanted settings that the server takes and that would change something.
func (s *server) known(wanted clickhouse.Settings) clickhouse.Settings {
	settings := clickhouse.Settings{}
	for name, value := range wanted {
		if present, ok := s.settings[name]; ok && present != value {
			settings[name] = value
		}
	}
	return settings
}

// lenient returns the settings under which definitions are replayed.
func (s *server) lenient() clickhouse.Settings {
	settings := s.known(fixedSettings)
	for name := range s.settings {
		if strings.HasPrefix(name, "allow_") && fixedSettings[name] == "" && !runSwitches.MatchString(name) {
			settings[name] = "1"
		}
	}
	return settings
}

// exec runs a statement that holds no secret.
func (s *server) exec(ctx context.Context, text string, settings clickhouse.Settings) error {
	return redact(s.client.Exec(ctx, text, settings), statement{})
}

func query[T any](ctx context.Context, s *server, text string) ([]T, error) {
	rows, err := clickhouse.Select[T](ctx, s.client, text, s.known(fixedSettings))
	return rows, redact(err, statement{})
}

// texts runs a query with one column of text, whatever that is called.
func (s *server) texts(ctx context.Context, text string) ([]string, error) {
	rows, err := query[map[string]string](ctx, s, text)
	var texts []string
	for _, row := range rows {
		texts = slices.AppendSeq(texts, maps.Values(row))
	}
	return texts, err
}

// show runs a query that returns statements.
func (s *server) show(ctx context.Context, text string) ([]statement, error) {
	texts, err := s.texts(ctx, text)
	statements := make([]statement, len(texts))
	for i, text := range texts {
		statements[i] = lex(text)
	}
	return statements, err
}

// number runs a query for one number, named n.
func (s *server) number(ctx context.Context, text string) (uint64, error) {
	rows, err := query[struct{ N uint64 }](ctx, s, text)
	if len(rows) == 0 {
		return 0, err
	}
	return rows[0].N, err
}

func list(texts []string) string {
	literals := make([]string, len(texts))
	for i, text := range texts {
		literals[i] = clickhouse.Literal(text)
	}
	return "(" + strings.Join(literals, ", ") + ")"
}
