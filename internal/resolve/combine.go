package resolve

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

// winner says which of two layers keeps a field that both set.
type winner bool

const (
	// earliest also merges lists by position, except env, which it joins.
	earliest winner = false
	// latest still keeps the earlier layer's lists.
	latest winner = true
)

var (
	marshaler = reflect.TypeFor[json.Marshaler]()
	envList   = reflect.TypeFor[[]corev1.EnvVar]()
)

// combine merges later into the struct of the same type that into points to, and warns of each
// value of later that is lost. Afterwards the two may share memory.
func (r *report) combine(rule winner, at place, into, later any) {
	r.combineValues(rule, at, reflect.ValueOf(into).Elem(), reflect.ValueOf(later).Elem())
}

func (r *report) combineValues(rule winner, at place, into, later reflect.Value) {
	switch kind := into.Kind(); {
	case later.IsZero():
	case into.IsZero() || kind == reflect.Slice && into.Len() == 0:
		into.Set(later)
	case kind == reflect.Pointer && into.Elem().Kind() == reflect.Struct:
		r.combineValues(rule, at, into.Elem(), later.Elem())
	case kind == reflect.Struct && !into.Type().Implements(marshaler): // Quantities and the like are scalars.
		for i := range into.NumField() {
			fieldAt := at
			if name := jsonName(into.Type().Field(i)); name != "" {
				fieldAt = at.field(name)
			}
			r.combineValues(rule, fieldAt, into.Field(i), later.Field(i))
		}
	case kind == reflect.Map:
		r.combineMaps(rule, at, into, later)
	case kind == reflect.Slice && rule == earliest:
		r.combineLists(at, into, later)
	case kind != reflect.Slice && rule == latest:
		into.Set(later)
	case !equality.Semantic.DeepEqual(into.Interface(), later.Interface()):
		r.warn(at, "is overridden by an earlier template", "change it there, or remove it here")
	}
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

func (r *report) combineMaps(rule winner, at place, into, later reflect.Value) {
	keys := later.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	for _, key := range keys {
		value := reflect.New(into.Type().Elem()).Elem()
		if earlier := into.MapIndex(key); earlier.IsValid() {
			value.Set(earlier)
		}
		r.combineValues(rule, at.key(key.String()), value, later.MapIndex(key))
		into.SetMapIndex(key, value)
	}
}

func (r *report) combineLists(at place, into, later reflect.Value) {
	common := min(into.Len(), later.Len())
	if into.Type() == envList {
		common = 0
	}
	for i := range common {
		r.combineValues(earliest, at.index(i), into.Index(i), later.Index(i))
	}
	into.Set(reflect.AppendSlice(into, later.Slice(common, later.Len())))
}
