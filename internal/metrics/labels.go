package metrics

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/plan"
)

// longestNote bounds an annotation, which is repeated on thousands of series.
const longestNote = 256

var (
	// guarded matches the keys under which tools keep a copy of the manifest, or people a credential.
	guarded = regexp.MustCompile(`(?i)last-?applied|/applied$|/original$|passw(or)?d|secret|token|credential`)
	// reserved are the label names that Hearth or Prometheus gives a meaning.
	reserved = []string{string(model.ClickHouse), string(model.Keeper), "namespace", "hostname", "le", "quantile"}
)

// plainNotes returns the annotations that are short remarks rather than documents or credentials.
// Requests to Hearth are left out too: each would start every series anew.
func plainNotes(annotations map[string]string) map[string]string {
	notes := maps.Clone(annotations)
	maps.DeleteFunc(notes, func(key, value string) bool {
		document := len(value) > longestNote || strings.Contains(value, `{"`) || strings.Contains(strings.TrimSpace(value), "\n")
		return document || guarded.MatchString(key) || strings.HasPrefix(key, model.Prefix)
	})
	return notes
}

// publishable returns the entries that quote none of an installation's credentials.
func publishable(entries map[string]string, inst *model.Installation) map[string]string {
	kept := maps.Clone(entries)
	maps.DeleteFunc(kept, func(_, value string) bool { return plan.Mask(value, inst) != value })
	return kept
}

func without(entries map[string]string, keys []string) map[string]string {
	kept := map[string]string{}
	for key, value := range entries {
		if !slices.Contains(keys, key) {
			kept[key] = value
		}
	}
	return kept
}

// commonLabels returns the labels of all of an installation's series. Where keys come to the same
// name, a label beats an annotation, and then the first in order wins.
func (i installation) commonLabels(excluded []string) map[string]string {
	labels := map[string]string{string(i.kind): i.Name, "namespace": i.Namespace}
	for _, entries := range []map[string]string{i.labels, i.annotations} {
		for _, key := range slices.Sorted(maps.Keys(without(entries, excluded))) {
			name := legal(key)
			if name == "" || strings.HasPrefix(name, "__") || slices.Contains(reserved, name) {
				continue
			}
			if name[0] >= '0' && name[0] <= '9' {
				name = "_" + name
			}
			if _, taken := labels[name]; !taken {
				labels[name] = strings.ToValidUTF8(entries[key], "\uFFFD")
			}
		}
	}
	return labels
}

// legal turns the characters that a Prometheus name cannot have into underscores.
func legal(name string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, name)
}
