package manifest

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/hearth-operator/hearth/internal/problem"
)

// convert turns a node that passed the budget into generic JSON data, and fills in its place.
func convert(node *yaml.Node, at *place) any {
	switch node.Kind {
	case yaml.AliasNode:
		return convert(node.Alias, at)
	case yaml.MappingNode:
		return convertMap(node, at)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		at.children = make(map[string]*place, len(items))
		for i, item := range node.Content {
			child := &place{line: item.Line}
			items[i], at.children[strconv.Itoa(i)] = convert(item, child), child
		}
		return items
	default:
		return convertScalar(node, at)
	}
}

func convertMap(node *yaml.Node, at *place) map[string]any {
	entries := make(map[string]any, len(node.Content)/2)
	at.children = make(map[string]*place, len(node.Content)/2)
	written := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		keyNode, valueNode := pair[0], pair[1]
		if keyNode.Tag == "!!merge" {
			merge(valueNode, entries, at, written)
			continue
		}
		key, ok := keyOf(keyNode)
		if !ok {
			at.note(problem.Error, fmt.Sprintf("the key on line %d is not text", keyNode.Line),
				`quote a value that starts with "{", and fill in templates such as {{ name }} first`)
			continue
		}
		child := &place{line: keyNode.Line}
		if first, duplicate := written[key]; duplicate {
			child.note(problem.Warning, fmt.Sprintf("duplicate key, so the one on line %d is ignored", first), "keep one of them")
		}
		entries[key], at.children[key], written[key] = convert(valueNode, child), child, keyNode.Line
		if respelt(key, valueNode, entries[key]) {
			child.note(problem.Warning, "is not text to YAML, so Kubernetes gets it spelt differently", "quote it")
		}
	}
	return entries
}

// merge applies a << key as kubectl does: unlike in the YAML standard, it overrides the keys written before it.
func merge(node *yaml.Node, entries map[string]any, at *place, written map[string]int) {
	sources := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		sources = node.Content
	}
	for _, source := range slices.Backward(sources) {
		var from place
		merged, ok := convert(source, &from).(map[string]any)
		if !ok {
			at.note(problem.Error, fmt.Sprintf(`"<<" on line %d merges something that is not a map`, node.Line), "name the anchor of a map")
		}
		at.problems = append(at.problems, from.problems...)
		for key, value := range merged {
			entries[key], at.children[key] = value, from.children[key]
			if line, overridden := written[key]; overridden {
				at.children[key].line = line
				at.children[key].note(problem.Warning, fmt.Sprintf(`is overridden by the "<<" on line %d`, node.Line), `put "<<" first`)
			}
		}
	}
}

func keyOf(node *yaml.Node) (key string, ok bool) {
	switch value := convert(node, &place{}).(type) {
	case string:
		return value, true
	case bool, int64, float64, json.Number:
		return fmt.Sprint(value), true
	}
	return "", false
}

// booleans are those of YAML 1.1, which kubectl reads. The parser knows only true and false.
var booleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

var wholeNumber = regexp.MustCompile(`^-?[1-9][0-9]*$`)

func convertScalar(node *yaml.Node, at *place) any {
	if value, ok := booleans[node.Value]; ok && (node.Style == 0 || node.Tag == "!!bool") {
		return value
	}
	if tag := node.ShortTag(); tag == "!!str" || tag == "!!timestamp" || tag == "!!merge" {
		return node.Value
	} else if !strings.HasPrefix(tag, "!!") {
		at.note(problem.Warning, `starts with "!", so YAML drops its first word as a tag`, "quote it")
		return node.Value
	}
	var value any
	if err := node.Decode(&value); err != nil {
		at.note(problem.Error, "does not fit its YAML tag", "remove the tag")
		return nil
	}
	switch number := value.(type) {
	case int:
		return int64(number)
	case uint64:
		return hugeInteger(strconv.FormatUint(number, 10), at)
	case float64:
		switch {
		case math.IsNaN(number) || math.IsInf(number, 0):
			at.note(problem.Error, "is a number that JSON cannot hold", "quote it")
			return node.Value
		case wholeNumber.MatchString(node.Value) && math.Abs(number) >= 1<<63:
			return hugeInteger(node.Value, at)
		case number == math.Trunc(number) && math.Abs(number) < 1<<53:
			// JSON spells 1.0 as 1, which the API server stores as an integer.
			return int64(number)
		}
	}
	return value
}

func hugeInteger(digits string, at *place) json.Number {
	at.note(problem.Warning, "is beyond 63 bits, so Kubernetes rounds it", "quote it")
	return json.Number(digits)
}

var (
	textKey = regexp.MustCompile(`(?i)(password|_hex|(^|/)(name|value|secret|taskID))$`)
	octal   = regexp.MustCompile(`^0+[1-7][0-7]+$`)
)

// respelt reports whether YAML changes a value behind its author's back, as password: 1.10 becomes 1.1 and
// port: 0123 becomes 83. File modes are meant to be octal.
func respelt(key string, node *yaml.Node, value any) bool {
	switch value.(type) {
	case bool, int64, float64:
		if node.Kind != yaml.ScalarNode || fmt.Sprint(value) == node.Value {
			return false
		}
		return textKey.MatchString(key) || octal.MatchString(node.Value) && !strings.HasSuffix(strings.ToLower(key), "mode")
	}
	return false
}
