package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hearth-operator/hearth/internal/decode"
	"github.com/hearth-operator/hearth/internal/problem"
)

// layer is what one source sets, in the order of keys.
type layer []setting

type setting struct {
	key    *key
	change change
	source string
}

func (l layer) sets(path string) bool {
	return slices.ContainsFunc(l, func(s setting) bool { return s.key.path == path })
}

// schema is the tree of all spellings of all keys. A key is a leaf.
type schema map[string]schema

var known = func() schema {
	root := schema{}
	for _, k := range keys {
		for _, path := range k.spellings() {
			node := root
			for name := range strings.SplitSeq(path, ".") {
				if node[name] == nil {
					node[name] = schema{}
				}
				node = node[name]
			}
		}
	}
	return root
}()

func (k *key) spellings() []string {
	return append([]string{k.path}, k.legacy...)
}

// parse reads a configuration document. The paths of problems begin with prefix.
func parse(source, prefix string, document any) (layer, problem.List) {
	var problems problem.List
	fields := map[string]field{}
	collect(fields, "", known, field{path: prefix, raw: document, problems: &problems})

	var l layer
	for _, k := range keys {
		var last change
		for _, path := range k.spellings() {
			if f, given := fields[path]; given {
				if change := k.read(f); change != nil {
					last = change
				}
			}
		}
		if last != nil {
			l = append(l, setting{key: k, change: last, source: source})
		}
	}
	return l, problems
}

// collect gathers the fields below path, and reports those that are no keys.
func collect(fields map[string]field, path string, node schema, f field) {
	entries, isMap := f.raw.(map[string]any)
	switch {
	case len(node) == 0:
		fields[path] = f
	case empty(f.raw):
	case !isMap && path == "watch.namespaces":
		// Older releases had the include list here.
		fields[includeKey] = f
	case !isMap:
		f.fail("write a map of keys", "must be a map")
	default:
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			entry := field{path: join(f.path, name), raw: entries[name], problems: f.problems}
			if child, ok := node[name]; ok {
				collect(fields, join(path, name), child, entry)
				continue
			}
			*f.problems = append(*f.problems, problem.Problem{
				Severity: problem.Warning, Unknown: true, Path: entry.path, Message: "unknown key", Fix: advice(name, node),
			})
		}
	}
}

// advice guesses what an unknown key stands for: a misspelling, or a key in the wrong place.
func advice(name string, siblings schema) string {
	if guess := decode.Closest(name, slices.Sorted(maps.Keys(siblings))); guess != "" {
		return fmt.Sprintf("did you mean %q?", guess)
	}
	for _, k := range keys {
		if before, _, found := strings.Cut("."+k.path+".", "."+name+"."); found {
			return fmt.Sprintf("did you mean %s, written as nested keys?", strings.TrimPrefix(before+"."+name, "."))
		}
	}
	return "remove it"
}

func join(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

// within names the object that problems lie in.
func within(object string, problems problem.List) problem.List {
	for i := range problems {
		problems[i].Object = object
	}
	return problems
}
