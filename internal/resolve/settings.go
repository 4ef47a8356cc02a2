package resolve

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/xmlconf"
)

// section is a settings map with nesting flattened into paths. Macros are not yet expanded, so a
// path may still be invalid.
type section map[string]*entry

// entry is one value, given as texts or by a Secret. Those that Hearth fills in have no place.
type entry struct {
	at     place
	texts  []string
	secret *chiv1.SecretKeyRef
}

func textEntry(texts ...string) *entry {
	return &entry{texts: texts}
}

const removeMarker = "_removed_"

func (e *entry) removed() bool {
	return len(e.texts) == 1 && (e.texts[0] == removeMarker || e.texts[0] == "_remove_")
}

func (r *resolver) parse(at place, settings chiv1.Settings) section {
	if len(settings) == 0 {
		return nil
	}
	into := make(section, len(settings))
	for _, key := range sortedKeys(settings) {
		var value any
		if raw := settings[key].Raw; len(raw) > 0 {
			decoder := json.NewDecoder(bytes.NewReader(raw))
			decoder.UseNumber()
			if decoder.Decode(&value) != nil {
				r.fail(at.key(key), "cannot be read", "give a scalar, a list of scalars or a map")
				continue
			}
		}
		r.flatten(into, at.key(key), segments(key), value)
	}
	return into
}

func segments(key string) []string {
	return strings.FieldsFunc(key, func(c rune) bool { return c == '/' })
}

func (r *resolver) flatten(into section, at place, path []string, value any) {
	if len(path) == 0 {
		r.warn(at, "has an empty key and is dropped", "name the setting")
		return
	}
	if len(path) > MaxDepth {
		r.fail(at, fmt.Sprintf("is nested more than %d levels deep", MaxDepth), "flatten it")
		return
	}
	e := &entry{at: at}
	switch value := value.(type) {
	case nil:
	case map[string]any:
		if source, ok := value["valueFrom"]; ok {
			if e.secret = r.secretSource(at, source, len(value)); e.secret == nil {
				return
			}
		} else if len(value) > 0 {
			r.flattenMap(into, at, path, value)
			return
		}
	case []any:
		for i, item := range value {
			if text, ok := r.scalar(at.index(i), item); ok {
				e.texts = append(e.texts, text)
			}
		}
		if len(value) > 0 && len(e.texts) == 0 {
			return
		}
	default:
		text, _ := r.scalar(at, value)
		e.texts = []string{text}
	}
	if e.secret == nil && len(e.texts) == 0 {
		r.warn(at, "has no value and is dropped", `give it one; "" makes an empty element`)
		return
	}
	r.unite(into, section{strings.Join(path, "/"): e})
}

func (r *resolver) flattenMap(into section, at place, path []string, children map[string]any) {
	for _, key := range sortedKeys(children) {
		child := segments(key)
		if len(child) > 0 {
			child = slices.Concat(path, child)
		}
		r.flatten(into, at.key(key), child, children[key])
	}
}

func (r *resolver) secretSource(at place, source any, keys int) *chiv1.SecretKeyRef {
	sources, _ := source.(map[string]any)
	ref, _ := sources["secretKeyRef"].(map[string]any)
	name, _ := ref["name"].(string)
	key, _ := ref["key"].(string)
	if name == "" || key == "" {
		r.fail(at, "does not name a key of a Secret", "write valueFrom: {secretKeyRef: {name: NAME, key: KEY}}")
		return nil
	}
	if keys > 1 || len(sources) > 1 || len(ref) > 2 {
		r.warn(at, "has fields that have no effect", "keep only name and key under valueFrom.secretKeyRef")
	}
	return &chiv1.SecretKeyRef{Name: name, Key: key}
}

func (r *resolver) scalar(at place, value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case bool:
		return strconv.FormatBool(value), true
	case json.Number:
		return r.number(at, string(value)), true
	case nil:
		r.warn(at, "has no value and is dropped", "remove it")
		return "", false
	default:
		r.warn(at, "is not a scalar and is dropped", "put repeated elements that have children in a file under files")
		return "", false
	}
}

// number keeps a number's digits. It only drops an exponent or a fraction of zero, which
// ClickHouse does not accept for integer settings.
func (r *resolver) number(at place, text string) string {
	if strings.ContainsAny(text, "eE") {
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			text = strconv.FormatFloat(value, 'f', -1, 64)
		}
	}
	whole, fraction, _ := strings.Cut(text, ".")
	if strings.Trim(fraction, "0") != "" {
		return text
	}
	if _, err := strconv.ParseInt(whole, 10, 64); err != nil {
		r.warn(at, "is too large for Kubernetes to store exactly as a number", "put it in quotes")
	}
	return whole
}

// expanded returns a section with macros replaced in paths and texts. Unchanged entries are shared.
func expanded(values section, m macros) section {
	out := make(section, len(values))
	for _, path := range sortedKeys(values) {
		e := values[path]
		if texts := m.expandAll(e.texts); !slices.Equal(texts, e.texts) {
			e = &entry{at: e.at, texts: texts}
		}
		out[m.expand(path)] = e
	}
	return out
}

// markup finds a tag or an entity.
var markup = regexp.MustCompile(`</[A-Za-z_][\w.-]*>|<[A-Za-z_][\w.-]*( [^<>]*)?/>|<!\[CDATA\[|&(amp|lt|gt|quot|apos|#\d+|#x[[:xdigit:]]+);`)

func (r *resolver) checkMarkup(at place, text string) {
	if strings.ContainsAny(text, "<&") && markup.MatchString(text) {
		r.warn(at, "looks like XML or an entity, but reaches the server as plain text, exactly as typed",
			"write the characters themselves, and put XML under files")
	}
}

// values turns a section into configuration. Values from Secrets become variables whose names
// begin with envPrefix.
func (r *resolver) values(values section, envPrefix string) model.Settings {
	out := make(model.Settings, len(values))
	for _, path := range sortedKeys(values) {
		e := values[path]
		if parent := ancestor(values, path); parent != nil {
			if e.at != (place{}) {
				r.warn(e.at, fmt.Sprintf("is dropped, because %s gives a value to its parent", parent.at), "remove one of the two")
			}
			continue
		}
		if err := xmlconf.CheckPath(path); err != nil {
			if e.at != (place{}) {
				r.fail(e.at, err.Error(), pathFix(path))
			}
			continue
		}
		switch {
		case e.secret != nil:
			out[path] = r.fromSecret(envPrefix+path, e.at, e.secret)
		case e.removed():
			out[path] = model.Value{Remove: true}
		default:
			for _, text := range e.texts {
				r.checkText(e.at, text)
				r.checkMarkup(e.at, text)
			}
			if looksLikeCredential(path) {
				r.hideUnlessSwitch(e.texts...)
			}
			out[path] = model.Text(e.texts...)
		}
	}
	return out
}

func pathFix(path string) string {
	if strings.Contains(path, "{") {
		return "to use a macro in a key, turn it on under spec.reconcile.macros.sections"
	}
	return "begin each part with a letter and use only letters, digits, _, - and dots; attributes need a file under files"
}

// ancestor returns the entry at a path above this one, if any.
func ancestor(values section, path string) *entry {
	for i := range len(path) {
		if path[i] == '/' && values[path[:i]] != nil {
			return values[path[:i]]
		}
	}
	return nil
}

// size estimates the bytes that settings take as XML.
func size(settings model.Settings) int {
	const tagsAndIndent = 24
	total := 0
	for path, value := range settings {
		each := 2*len(leaf(path)) + tagsAndIndent
		total += len(path) + each
		for i, text := range value.Texts {
			total += len(text) + min(i, 1)*each
		}
	}
	return total
}

func leaf(path string) string {
	return path[strings.LastIndexByte(path, '/')+1:]
}
