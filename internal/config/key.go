package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
)

// key is one entry of the configuration.
type key struct {
	path string
	// legacy are older spellings. Within one source they override the current one.
	legacy []string
	// read returns nil where the field changes nothing.
	read func(f field) change
	// show is nil for a key that has no effect.
	show func(c *Config) string
	// additive is set for a list to which resources add.
	additive bool
}

// change applies a value. add is set where the items of a list join those already there.
type change func(c *Config, add bool)

func scalar[T any](path string, read reader[T], place func(*Config) *T) *key {
	return &key{
		path: path,
		read: func(f field) change {
			value, set := read(f)
			if !set {
				return nil
			}
			return func(c *Config, _ bool) { *place(c) = value }
		},
		show: func(c *Config) string { return show(*place(c)) },
	}
}

// list is a key whose items keep their order and may repeat.
func list[T any](path string, read reader[[]T], place func(*Config) *[]T) *key {
	return &key{
		path: path, additive: true,
		read: func(f field) change {
			items, set := read(f)
			if !set {
				return nil
			}
			return func(c *Config, add bool) {
				if !add {
					*place(c) = nil
				}
				*place(c) = slices.Concat(*place(c), items)
			}
		},
		// Items are only counted, since add-ons and hooks may hold credentials.
		show: func(c *Config) string { return count(len(*place(c)), "item") },
	}
}

// set is a list of texts that holds each once.
func set(path string, read reader[[]string], place func(*Config) *[]string) *key {
	return &key{
		path: path, additive: true,
		read: func(f field) change {
			items, set := read(f)
			if !set {
				return nil
			}
			return func(c *Config, add bool) {
				if !add {
					*place(c) = nil
				}
				*place(c) = union(*place(c), items)
			}
		},
		show: func(c *Config) string { return "[" + strings.Join(*place(c), ", ") + "]" },
	}
}

// inert is a key that Hearth does not act on. It warns unless its value is one of those that
// describe what Hearth does anyway.
func inert(path, why string, harmless ...string) *key {
	return &key{path: path, read: func(f field) change {
		agrees := func(value string) bool { return strings.EqualFold(value, fmt.Sprint(f.raw)) }
		if !empty(f.raw) && !slices.ContainsFunc(harmless, agrees) {
			f.warn("remove it", "has no effect: %s", why)
		}
		return nil
	}}
}

func (k *key) formerly(paths ...string) *key {
	k.legacy = paths
	return k
}

// otherwise names the value that applies where the Config holds none.
func (k *key) otherwise(value string) *key {
	plain := k.show
	k.show = func(c *Config) string {
		if text := plain(c); text != "0" {
			return cmp.Or(text, value)
		}
		return value
	}
	return k
}

func (k *key) shownAs(show func(*Config) string) *key {
	k.show = show
	return k
}

func (k *key) masked() *key {
	return k.shownAs(func(*Config) string { return "********" })
}

func show(value any) string {
	switch value := value.(type) {
	case bool:
		if value {
			return "yes"
		}
		return "no"
	case *chiv1.Int:
		if value == nil {
			return ""
		}
		return fmt.Sprintf("%ds", *value)
	default:
		return fmt.Sprint(value)
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func union(first, second []string) []string {
	var all []string
	for _, item := range slices.Concat(first, second) {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}

func empty(raw any) bool {
	switch value := reflect.ValueOf(raw); value.Kind() {
	case reflect.Invalid:
		return true
	case reflect.String, reflect.Slice, reflect.Map:
		return value.Len() == 0
	default:
		return false
	}
}

// made returns what a pointer points to, allocating it first if need be.
func made[T any](pointer **T) *T {
	if *pointer == nil {
		*pointer = new(T)
	}
	return *pointer
}
