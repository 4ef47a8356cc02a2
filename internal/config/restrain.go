package config

import (
	"slices"

	"github.com/hearth-operator/hearth/internal/problem"
)

// The ranks of the sources of an include list.
const (
	rankDefault = iota
	rankGiven
	rankResource
)

// lastScope is the scope as it last was.
type lastScope struct {
	Include []string `json:"include,omitempty"`
	Exclude []string `json:"exclude,omitempty"`
	Rank    int      `json:"rank"`
}

func bearsOnScope(spec any) bool {
	entries, isMap := spec.(map[string]any)
	return !isMap || !empty(entries["watch"]) || !empty(entries["watchNamespaces"])
}

// restrain keeps the scope from growing by default while a source that bears on it is rejected.
// Such a source may have been meant to take over from one that is now gone, and what it leaves
// showing beneath, such as "every namespace", is then what nobody asked for.
func (l *Loader) restrain(m *merger, rank int, rejected []layer) problem.List {
	c, last := m.config, l.Memory.Scope
	include, exclude := c.Include, c.Exclude
	if last == nil {
		// With no history, only the namespaces that are named outright are safe.
		c.Include = CompileNamespaces(c.Include).Names
		for _, s := range slices.Concat(rejected...) {
			if s.key.path == excludeKey {
				s.change(c, true)
			}
		}
	} else {
		if rank < last.Rank {
			rank, c.Include = last.Rank, last.Include
		}
		c.Exclude = union(c.Exclude, last.Exclude)
		l.Memory.Scope = &lastScope{Include: c.Include, Exclude: c.Exclude, Rank: rank}
	}

	var problems problem.List
	note := func(path string, before, after []string) {
		if !slices.Equal(before, after) {
			m.sources[path] = []string{"restrained while a source is rejected"}
			problems = append(problems, problem.Problem{
				Severity: problem.Warning, Path: path, Message: "is restrained while a source is rejected", Fix: "correct or delete that source",
			})
		}
	}
	note(includeKey, include, c.Include)
	note(excludeKey, exclude, c.Exclude)
	return problems
}
