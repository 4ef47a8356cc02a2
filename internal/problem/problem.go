// Package problem describes what is wrong with an input, and where.
package problem

import (
	"fmt"
	"slices"
)

// Severity tells what cannot work from what deserves a look.
type Severity string

// The severities.
const (
	// Error is for what cannot work or would lose data.
	Error Severity = "error"
	// Warning is for what runs, but perhaps not as its author meant.
	Warning Severity = "warning"
)

// Problem is one fault in one resource. It never quotes a value that may be a credential.
type Problem struct {
	Severity Severity `json:"severity"`
	// Object is Kind/namespace/name where the fault lies in another resource, such as a template.
	Object string `json:"object,omitempty"`
	// Path is the field, such as spec.configuration.clusters[0].name or
	// spec.configuration.settings[logger/level].
	Path    string `json:"path"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
	// Unknown marks a field that the API does not have, which strict readers treat as an error.
	Unknown bool `json:"unknown,omitempty"`
}

// String gives the place, the cause and the fix on one line.
func (p Problem) String() string {
	text := p.Message
	for _, place := range []string{p.Path, p.Object} {
		if place != "" {
			text = fmt.Sprintf("%s: %s", place, text)
		}
	}
	if p.Fix != "" {
		text += "; " + p.Fix
	}
	return text
}

// List is the problems of one resource, in the order found.
type List []Problem

// Only returns the problems of one severity.
func (l List) Only(severity Severity) List {
	return slices.DeleteFunc(slices.Clone(l), func(p Problem) bool { return p.Severity != severity })
}

// HasErrors reports whether the resource cannot be used.
func (l List) HasErrors() bool {
	return slices.ContainsFunc(l, func(p Problem) bool { return p.Severity == Error })
}
