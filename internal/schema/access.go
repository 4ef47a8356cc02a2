package schema

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hearth-operator/hearth/internal/clickhouse"
)

// entity names a user, a role, a settings profile, a quota or a row policy.
type entity struct {
	Kind string `json:"kind"`
	Name string `json:"entity"`
	// The table is a row policy's.
	tableName
}

func (e entity) String() string {
	text := strings.ToLower(e.Kind) + " " + clickhouse.Name(e.Name)
	if e.Database != "" {
		text += " on " + e.tableName.String()
	}
	return text
}

// storedEntity is an entity that SQL made.
type storedEntity struct {
	entity
	Storage string `json:"storage"`
}

const entitiesQuery = `SELECT * FROM (
  SELECT 'PROFILE' AS kind, name AS entity, '' AS database, '' AS table, storage FROM system.settings_profiles
  UNION ALL SELECT 'ROLE', name, '', '', storage FROM system.roles
  UNION ALL SELECT 'USER', name, '', '', storage FROM system.users WHERE NOT endsWith(name, ':definer')
  UNION ALL SELECT 'QUOTA', name, '', '', storage FROM system.quotas
  UNION ALL SELECT 'POLICY', short_name, database, table, storage FROM system.row_policies)
WHERE storage IN (` + writableQuery + `) ORDER BY entity`

const writableQuery = `SELECT name FROM system.user_directories WHERE type IN ('local_directory', 'memory', 'replicated')`

// access is what SHOW ACCESS says.
type access struct {
	definitions map[entity]statement
	// grants holds each grantee's GRANT and REVOKE statements, whose order matters.
	grants map[string][]statement
}

func readAccess(statements []statement) access {
	a := access{definitions: map[entity]statement{}, grants: map[string][]statement{}}
	for _, s := range statements {
		if s.reads(0, "CREATE") {
			e, _ := s.entity()
			a.definitions[e] = s
			continue
		}
		last := len(s.tokens) - 1
		if s.reads(last-2, "WITH") && s.reads(last, "OPTION") {
			last -= 3
		}
		a.grants[s.at(last).text] = append(a.grants[s.at(last).text], s)
	}
	return a
}

// entity returns what a statement creates, and where its name ends.
func (s statement) entity() (entity, int) {
	i := s.nameAt()
	e := entity{Kind: s.at(i - 1).text, Name: s.at(i).text}
	if e.Kind != "POLICY" {
		return e, i + 1
	}
	e.Database = s.at(i + 2).text
	if !s.reads(i+4, "*") {
		e.Table = s.at(i + 4).text
	}
	return e, i + 5
}

func (s *server) access(ctx context.Context) (access, error) {
	statements, err := s.show(ctx, "SHOW ACCESS")
	return readAccess(statements), about(err, "read the users and their rights")
}

// accessStep is the statements that bring one entity a step nearer to the source's.
type accessStep struct {
	action     string
	statements []statement
}

// planAccess returns, in batches, what a server lacks of the entities. Profiles come first and get
// their holders last, since a user or a role may name a profile that names it in turn.
func planAccess(entities []storedEntity, from, to access, storages []string) [][]accessStep {
	const profiles, roles, users, rest = 0, 1, 2, 3
	batches := make([][]accessStep, rest+1)
	add := func(batch int, verb string, e entity, statements ...statement) {
		batches[batch] = append(batches[batch], accessStep{verb + " " + e.String(), statements})
	}
	for _, stored := range entities {
		e := stored.entity
		definition, listed := from.definitions[e]
		// Keeper brings these to every server, and a replay could undo a change made meanwhile.
		if !listed || stored.Storage == "replicated" {
			continue
		}
		present, exists := to.definitions[e]
		_, body := definition.entity()
		if holders := definition.find(body, "TO"); e.Kind == "PROFILE" && holders >= 0 {
			if present.find(body, "TO") < 0 {
				add(rest, "assign", e, lex("ALTER SETTINGS PROFILE "+clickhouse.Name(e.Name)+" "+definition.text[definition.at(holders).start:]))
			}
			definition = definition.splice(holders, len(definition.tokens), "")
		}
		// Left to itself, a server takes its first storage, which may be one that all servers share.
		if len(storages) > 1 && slices.Contains(storages, stored.Storage) {
			definition = definition.splice(body, body, "IN "+clickhouse.Name(stored.Storage))
		}
		batch := slices.Index([]string{"PROFILE", "ROLE", "USER"}, e.Kind)
		if batch < profiles {
			batch = rest
		}
		if !exists {
			add(batch, "create", e, definition.ifNotExists())
		}
		if grants := from.grants[e.Name]; (batch == roles || batch == users) && !includes(to.grants[e.Name], grants) {
			add(rest, "grant the rights of", e, grants...)
		}
	}
	return batches
}

func includes(all, some []statement) bool {
	texts := index(all, func(s statement) string { return s.text })
	return !slices.ContainsFunc(some, func(s statement) bool { return texts[s.text].text == "" })
}

func (c *copier) copyAccess(ctx context.Context) []error {
	if !c.from.has("users") {
		return nil
	}
	entities, err := query[storedEntity](ctx, c.from, entitiesQuery)
	if err != nil || len(entities) == 0 {
		return []error{about(err, "on the source: list the users and roles")}
	}
	from, err := c.from.access(ctx)
	if err != nil {
		return []error{about(err, "on the source")}
	}
	to, err := c.to.access(ctx)
	if err != nil {
		return []error{err}
	}
	storages, err := c.to.texts(ctx, writableQuery)
	if err != nil {
		return []error{fmt.Errorf("list the user directories: %w", err)}
	}
	var batches [][]task
	for _, steps := range planAccess(entities, from, to, storages) {
		var batch []task
		for _, step := range steps {
			batch = append(batch, c.creation(step.action, step.statements...))
		}
		batches = append(batches, batch)
	}
	if errs := perform(ctx, batches...); len(errs) > 0 {
		return errs
	}
	// Grants are not compared again: a server rewords them, by its version and by what else it grants.
	if to, err = c.to.access(ctx); err != nil {
		return []error{err}
	}
	for _, stored := range entities {
		if _, exists := to.definitions[stored.entity]; !exists {
			return []error{fmt.Errorf("copy %s: the server does not list it", stored.entity)}
		}
	}
	return nil
}
