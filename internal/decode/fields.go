package decode

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"
)

// structure lists the JSON fields of a struct, those of inlined structs included.
type structure struct {
	of     reflect.Type
	names  []string
	fields map[string][]int
}

var structures sync.Map // reflect.Type to *structure

func structureOf(t reflect.Type) *structure {
	if cached, ok := structures.Load(t); ok {
		return cached.(*structure)
	}
	s := &structure{of: t, fields: map[string][]int{}}
	s.collect(t, nil)
	structures.Store(t, s)
	return s
}

func (s *structure) collect(t reflect.Type, prefix []int) {
	for i := range t.NumField() {
		field := t.Field(i)
		index := append(slices.Clone(prefix), i)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "" && field.Type.Kind() == reflect.Struct:
			s.collect(field.Type, index)
		case field.IsExported() && name != "-":
			name = cmp.Or(name, field.Name)
			s.names = append(s.names, name)
			s.fields[name] = index
		}
	}
}

// holderOf returns the field of s under which name is valid, or "" unless there is exactly one.
func (s *structure) holderOf(name string) string {
	var holder string
	for _, candidate := range s.names {
		t := s.of.FieldByIndex(s.fields[candidate]).Type
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct || structureOf(t).fields[name] == nil {
			continue
		}
		if holder != "" {
			return ""
		}
		holder = candidate
	}
	return holder
}

// adviceOn guesses what was meant by the unknown field at the end of steps: a wrong indentation or a misspelling.
func adviceOn(steps []step) string {
	last := steps[len(steps)-1]
	guess := Closest(last.name, last.owner.names)
	if !strings.EqualFold(guess, last.name) {
		if holder := last.owner.holderOf(last.name); holder != "" {
			return fmt.Sprintf("did you mean to put it under %q?", holder)
		}
		for i := len(steps) - 2; i > 0; i-- {
			if steps[i].owner != nil && steps[i].owner.fields[last.name] != nil {
				return fmt.Sprintf("did you mean to put it directly under %s?", pathOf(steps[:i]))
			}
		}
	}
	if guess != "" {
		return fmt.Sprintf("did you mean %q?", guess)
	}
	return "remove it"
}

// Closest returns the candidate of which word is most likely a misspelling, or "" if none is near.
func Closest(word string, candidates []string) string {
	const mostEdits = 3
	word = strings.ToLower(word)
	best, limit := "", min(mostEdits, (len(word)+2)/3)
	for _, candidate := range candidates {
		if len(word) > len(candidate)+limit {
			continue
		}
		if distance := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); distance <= limit {
			best, limit = candidate, distance-1
		}
	}
	return best
}
