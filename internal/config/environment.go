package config

import (
	"strings"

	"github.com/hearth-operator/hearth/internal/problem"
)

// parseEnvironment reads the WATCH variables. An empty one counts as not set, except that OLM's
// then stands for every namespace.
func parseEnvironment(lookup func(string) (string, bool)) (include, exclude layer, problems problem.List) {
	read := func(variable, list, ifEmpty string) layer {
		value, set := lookup(variable)
		if set && strings.TrimSpace(value) == "" {
			value = ifEmpty
		}
		var entries []any
		for _, entry := range splitEntries(value) {
			entries = append(entries, entry)
		}
		document := map[string]any{"watch": map[string]any{"namespaces": map[string]any{list: entries}}}
		l, found := parse("environment "+variable, "", document)
		for _, p := range found {
			p.Path = variable
			problems = append(problems, p)
		}
		return l
	}
	if include = read("WATCH_NAMESPACES", "include", ""); include == nil {
		include = read("WATCH_NAMESPACE", "include", "")
	}
	if include == nil {
		include = read("OLM_TARGET_NAMESPACES", "include", ".*")
	}
	exclude = read("WATCH_NAMESPACES_EXCLUDE", "exclude", "")
	return include, exclude, problems
}

// splitEntries splits at commas and colons, except those within a pattern's brackets.
func splitEntries(list string) []string {
	depth := 0
	var entries []string
	start := 0
	for i, r := range list {
		switch {
		case strings.ContainsRune("([{", r):
			depth++
		case strings.ContainsRune(")]}", r):
			depth--
		case depth == 0 && (r == ',' || r == ':'):
			entries = append(entries, list[start:i])
			start = i + 1
		}
	}
	return append(entries, list[start:])
}
