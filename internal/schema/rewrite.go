package schema

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hearth-operator/hearth/internal/clickhouse"
)

const zeroUUID = "00000000-0000-0000-0000-000000000000"

// kinds are the words that end what stands between CREATE and an object's name.
var kinds = []string{"DATABASE", "TABLE", "VIEW", "DICTIONARY", "FUNCTION", "COLLECTION", "RESOURCE", "WORKLOAD",
	"USER", "ROLE", "PROFILE", "QUOTA", "POLICY"}

// nameAt returns where the name of the created object begins.
func (s statement) nameAt() int {
	return 1 + slices.IndexFunc(s.tokens, func(t token) bool { return t.kind == word && slices.Contains(kinds, t.text) })
}

// bodyAt returns where what follows that name begins.
func (s statement) bodyAt() int {
	i := s.nameAt()
	if s.reads(i, "IF", "NOT", "EXISTS") {
		i += 3
	}
	if s.at(i + 1).is(".") {
		i += 2
	}
	return i + 1
}

// ifNotExists lets a statement meet the work of an earlier one whose answer was lost.
func (s statement) ifNotExists() statement {
	i := s.nameAt()
	if s.reads(i, "IF", "NOT", "EXISTS") {
		return s
	}
	return s.splice(i, i, "IF NOT EXISTS")
}

// clausesEnd returns where a definition's own clauses end, and its definer, comment or query begin.
func (s statement) clausesEnd() int {
	for i := s.bodyAt(); i < len(s.tokens); i++ {
		if s.tokens[i].depth == 0 && !s.at(i-1).is(".") && (s.reads(i, "AS") || s.reads(i, "DEFINER", "=") ||
			s.reads(i, "SQL", "SECURITY") || s.reads(i, "COMMENT") && s.at(i+1).kind == literal) {
			return i
		}
	}
	return len(s.tokens)
}

// clause returns where a definition has the given words before its query, or -1.
func (s statement) clause(words ...string) int {
	if i := s.find(s.bodyAt(), words...); i < s.clausesEnd() {
		return i
	}
	return -1
}

// engineArguments returns the places of the engine's leading arguments that are single tokens.
func (s statement) engineArguments() []int {
	var places []int
	if i := s.clause("ENGINE", "="); i >= 0 && s.at(i+3).is("(") {
		for i += 4; s.at(i+1).is(",") || s.at(i+1).is(")") && s.at(i).kind != symbol; i += 2 {
			if places = append(places, i); s.at(i + 1).is(")") {
				break
			}
		}
	}
	return places
}

// argument returns the text of one of those arguments, or nothing.
func (s statement) argument(n int) string {
	if places := s.engineArguments(); n < len(places) {
		return s.tokens[places[n]].text
	}
	return ""
}

func (s statement) replicated() bool {
	i := s.clause("ENGINE", "=")
	return i >= 0 && strings.HasPrefix(s.at(i+2).text, "Replicated")
}

func (s statement) refreshable() bool {
	return s.clause("REFRESH", "EVERY") >= 0 || s.clause("REFRESH", "AFTER") >= 0
}

// replayable turns a stored definition into one that makes the same object, and writes no rows
// that the shard already has. The uuid is that of the table which the engine clause describes.
func (s statement) replayable(uuid string) statement {
	for _, words := range [][]string{{"UUID"}, {"TO", "INNER", "UUID"}} {
		if i := s.clause(words...); i >= 0 && s.at(i+len(words)).text == zeroUUID && !s.at(i-1).is("INNER") {
			s = s.splice(i, i+len(words)+1, "")
		}
	}
	// Not every release allows this macro outside ON CLUSTER, and none does for a view's table.
	if path := s.argument(0); s.replicated() && strings.Contains(path, "{uuid}") && uuid != "" && uuid != zeroUUID {
		i := s.engineArguments()[0]
		s = s.splice(i, i+1, clickhouse.Literal(strings.ReplaceAll(path, "{uuid}", uuid)))
	}
	if end := s.clausesEnd(); s.reads(s.nameAt()-1, "VIEW") {
		if s.at(end - 1).is("POPULATE") {
			s = s.splice(end-1, end, "")
		} else if s.refreshable() && s.clause("APPEND") >= 0 && !s.at(end-1).is("EMPTY") {
			s = s.splice(end, end, "EMPTY")
		}
	}
	return s.ifNotExists()
}

var macro = regexp.MustCompile(`\{[^{}]+\}`)

// expand fills in macros as a server does, and leaves those that it does not know.
func expand(text string, macros ...map[string]string) string {
	const nesting = 10
	for range nesting {
		text = macro.ReplaceAllStringFunc(text, func(use string) string {
			for _, set := range macros {
				if value, ok := set[use[1:len(use)-1]]; ok {
					return value
				}
			}
			return use
		})
	}
	return text
}
