// Package manifest reads Kubernetes manifests as kubectl does, and remembers the line of every field.
package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hearth-operator/hearth/internal/problem"
)

// Document is one object and where it came from.
type Document struct {
	Object *unstructured.Unstructured
	File   string
	// Problems are faults in how the object is written, such as a duplicate key.
	Problems problem.List
	root     *place
}

// Finding is a problem with its place in a file. Line is 0 when it concerns the whole file.
type Finding struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
	problem.Problem
}

// String has the form file:line: severity: path: message; fix, which editors can follow.
func (f Finding) String() string {
	where := f.File
	if f.Line > 0 {
		where += ":" + strconv.Itoa(f.Line)
	}
	return fmt.Sprintf("%s: %s: %s", where, f.Severity, f.Problem)
}

// Locate places a problem of this document in its file.
func (d *Document) Locate(p problem.Problem) Finding {
	return Finding{File: d.File, Line: d.Line(p.Path), Problem: p}
}

// Line returns the line of a field path such as spec.configuration.settings[logger/level], or that of its nearest
// ancestor when the field is absent.
func (d *Document) Line(path string) int {
	here, rest := d.root, path
	if !strings.HasPrefix(path, "[") {
		rest = "." + path
	}
	for {
		child, after := here.descend(rest)
		if child == nil {
			return here.line
		}
		here, rest = child, after
	}
}

// place mirrors a value with its lines. The items of a list are children named by index.
type place struct {
	line     int
	children map[string]*place
	problems problem.List
}

// descend follows the first step of path. Keys may hold dots and brackets, so the longest match wins.
func (p *place) descend(path string) (child *place, rest string) {
	if path == "" {
		return nil, ""
	}
	bracket, path := path[0] == '[', path[1:]
	for end := len(path); end > 0; end-- {
		key, after := path[:end], path[end:]
		switch child := p.children[key]; {
		case child == nil:
		case bracket && strings.HasPrefix(after, "]"):
			return child, after[1:]
		case bracket && strings.HasPrefix(after, "/"):
			// The setting logger/level may be written as nested maps.
			return child, "[" + after[1:]
		case !bracket && (after == "" || after[0] == '.' || after[0] == '['):
			return child, after
		}
	}
	return nil, ""
}

func (p *place) note(severity problem.Severity, message, fix string) {
	p.problems = append(p.problems, problem.Problem{Severity: severity, Message: message, Fix: fix})
}

var identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// collect returns the problems noted at or below p, with their paths.
func (p *place) collect() problem.List {
	problems := slices.Clone(p.problems)
	var faulty map[string]problem.List
	for key, child := range p.children {
		if below := child.collect(); len(below) > 0 {
			if faulty == nil {
				faulty = map[string]problem.List{}
			}
			faulty[key] = below
		}
	}
	byLine := func(a, b string) int {
		return cmp.Or(cmp.Compare(p.children[a].line, p.children[b].line), cmp.Compare(a, b))
	}
	for _, key := range slices.SortedFunc(maps.Keys(faulty), byLine) {
		step := "[" + key + "]"
		if identifier.MatchString(key) {
			step = "." + key
		}
		for _, found := range faulty[key] {
			found.Path = step + found.Path
			problems = append(problems, found)
		}
	}
	return problems
}
