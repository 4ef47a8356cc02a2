// Package decode fills API structs from generic JSON data. It accepts every spelling whose meaning is plain, and
// reports the rest by field path.
package decode

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/hearth-operator/hearth/internal/problem"
)

// MaxDepth is the deepest nesting of maps and lists that a resource may have.
const MaxDepth = 100

// Into fills out (a pointer to an API struct) from generic JSON data, leniently. Unknown fields are warnings with
// Problem.Unknown set; values of the wrong type are errors. It reports all problems, each with its path.
// The top-level status and metadata.managedFields are not read: a user cannot mend what others wrote there.
func Into(data map[string]any, out any) problem.List {
	var d decoder
	d.value(withoutBookkeeping(data), reflect.ValueOf(out).Elem())
	return d.problems
}

func withoutBookkeeping(data map[string]any) map[string]any {
	data = maps.Clone(data)
	delete(data, "status")
	if metadata, ok := data["metadata"].(map[string]any); ok {
		metadata = maps.Clone(metadata)
		delete(metadata, "managedFields")
		data["metadata"] = metadata
	}
	return data
}

func deeperThan(data any, levels int) bool {
	switch data := data.(type) {
	case map[string]any:
		for _, item := range data {
			if levels == 0 || deeperThan(item, levels-1) {
				return true
			}
		}
	case []any:
		for _, item := range data {
			if levels == 0 || deeperThan(item, levels-1) {
				return true
			}
		}
	}
	return false
}

// step is one element of a path: a field of owner, or else a map key or list index.
type step struct {
	owner *structure
	name  string
}

type decoder struct {
	// steps become a path only when there is a problem, which is rare.
	steps    []step
	problems problem.List
}

func (d *decoder) value(data any, out reflect.Value) {
	if data == nil {
		return
	}
	if out.Kind() == reflect.Pointer {
		d.pointer(data, out)
		return
	}
	if d.special(data, out) {
		return
	}
	switch out.Kind() {
	case reflect.Struct:
		d.object(data, out)
	case reflect.Map:
		d.mapping(data, out)
	case reflect.Slice:
		d.list(data, out)
	case reflect.String:
		d.text(data, out)
	case reflect.Bool:
		d.boolean(data, out)
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		d.integer(data, out)
	default:
		d.throughJSON(data, out)
	}
}

func (d *decoder) pointer(data any, out reflect.Value) {
	target := reflect.New(out.Type().Elem())
	// Templating tools write "" for a number or a boolean that was not given, and that is not zero.
	if data == "" && (target.Elem().CanInt() || target.Elem().Kind() == reflect.Bool) {
		return
	}
	if !out.IsNil() {
		target = out
	}
	d.value(data, target.Elem())
	out.Set(target)
}

func (d *decoder) object(data any, out reflect.Value) {
	entries, ok := data.(map[string]any)
	if !ok {
		d.mismatch("a map of fields", data)
		return
	}
	owner := structureOf(out.Type())
	for _, key := range sortedKeys(entries) {
		d.steps = append(d.steps, step{owner, key})
		if index, known := owner.fields[key]; known {
			d.value(entries[key], out.FieldByIndex(index))
		} else {
			d.unknown()
		}
		d.steps = d.steps[:len(d.steps)-1]
	}
}

func (d *decoder) mapping(data any, out reflect.Value) {
	entries, ok := data.(map[string]any)
	if !ok {
		d.mismatch("a map", data)
		return
	}
	if out.IsNil() {
		out.Set(reflect.MakeMapWithSize(out.Type(), len(entries)))
	}
	for _, key := range sortedKeys(entries) {
		item := reflect.New(out.Type().Elem()).Elem()
		d.element(key, entries[key], item)
		out.SetMapIndex(reflect.ValueOf(key).Convert(out.Type().Key()), item)
	}
}

func (d *decoder) list(data any, out reflect.Value) {
	items, ok := data.([]any)
	if !ok {
		d.mismatch("a list", data)
		return
	}
	out.Set(reflect.MakeSlice(out.Type(), len(items), len(items)))
	for i, item := range items {
		d.element(strconv.Itoa(i), item, out.Index(i))
	}
}

func (d *decoder) element(name string, data any, out reflect.Value) {
	d.steps = append(d.steps, step{name: name})
	d.value(data, out)
	d.steps = d.steps[:len(d.steps)-1]
}

func (d *decoder) unknown() {
	d.problems = append(d.problems, problem.Problem{
		Severity: problem.Warning, Path: pathOf(d.steps), Message: "unknown field", Fix: adviceOn(d.steps), Unknown: true,
	})
}

// mismatch describes data by its type alone, since it may be a credential.
func (d *decoder) mismatch(want string, data any) {
	found, fix := "a number", "write "+want
	switch data.(type) {
	case map[string]any:
		found = "a map"
	case []any:
		found = "a list"
	case string:
		found = "text"
	case bool:
		found = "a boolean"
	}
	switch {
	case want == "a list":
		fix = `start each item with "- "`
	case found == "a list" && strings.HasPrefix(want, "a map"):
		fix = `remove the "- " before its entries`
	case found == "a map" && want == "text":
		fix = `quote the value if it starts with "{" or holds ": "`
	}
	d.report(problem.Error, fmt.Sprintf("must be %s, not %s", want, found), fix)
}

func (d *decoder) report(severity problem.Severity, message, fix string) {
	d.problems = append(d.problems, problem.Problem{Severity: severity, Path: pathOf(d.steps), Message: message, Fix: fix})
}

func pathOf(steps []step) string {
	var path strings.Builder
	for i, s := range steps {
		switch {
		case s.owner == nil:
			path.WriteString("[" + s.name + "]")
		case i == 0:
			path.WriteString(s.name)
		default:
			path.WriteString("." + s.name)
		}
	}
	return path.String()
}

func sortedKeys(entries map[string]any) []string {
	keys := slices.AppendSeq(make([]string, 0, len(entries)), maps.Keys(entries))
	slices.Sort(keys)
	return keys
}
