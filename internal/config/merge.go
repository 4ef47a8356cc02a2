package config

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/problem"
)

// DefaultSource is the source of a value that nothing sets.
const DefaultSource = "default"

// FromResources returns base with configuration resources applied in the order of their names. It
// skips one that has errors, and, if base names the operator's namespace, those of other namespaces.
// It reads no folder and no Secret.
func FromResources(base *Config, objects []*unstructured.Unstructured) (*Config, problem.List) {
	m := newMerger(base)
	var all problem.List
	for _, object := range byName(objects) {
		if base.Namespace != "" && cmp.Or(object.GetNamespace(), base.Namespace) != base.Namespace {
			all = append(all, problem.Problem{
				Severity: problem.Warning, Object: ObjectName(object), Path: "metadata.namespace",
				Message: "has no effect outside the operator's namespace", Fix: "move it to " + base.Namespace,
			})
			continue
		}
		l, problems := parseResource(object, object.Object["spec"])
		all = append(all, problems...)
		if !problems.HasErrors() {
			m.add(l)
		}
	}
	return m.config, all
}

// ObjectName is the Object of the problems of a configuration resource.
func ObjectName(object *unstructured.Unstructured) string {
	return "ClickHouseOperatorConfiguration/" + object.GetNamespace() + "/" + object.GetName()
}

func parseResource(object *unstructured.Unstructured, spec any) (layer, problem.List) {
	l, problems := parse("resource "+object.GetName(), "spec", spec)
	return l, within(ObjectName(object), problems)
}

func byName(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	return slices.SortedStableFunc(slices.Values(objects), func(a, b *unstructured.Unstructured) int {
		return cmp.Compare(a.GetName(), b.GetName())
	})
}

// merger lays sources over a configuration, and notes where each value came from.
type merger struct {
	config  *Config
	sources map[string][]string
}

func newMerger(base *Config) *merger {
	return &merger{config: base.clone(), sources: map[string][]string{}}
}

// clone copies what a change may write through. Changes replace lists and never edit them.
func (c *Config) clone() *Config {
	clone := *c
	clone.Reconcile = *c.Reconcile.DeepCopy()
	return &clone
}

// replace applies the file or the environment, whose lists stand in for those beneath.
func (m *merger) replace(l layer) {
	for _, s := range l {
		m.apply(s, false)
	}
}

// add applies a resource, whose lists add to those beneath.
func (m *merger) add(l layer) {
	for _, s := range l {
		m.apply(s, s.key.additive)
	}
}

func (m *merger) apply(s setting, add bool) {
	path := s.key.path
	switch {
	case !add:
		m.sources[path] = nil
	case m.sources[path] == nil && s.key.show(Default()) != s.key.show(&Config{}):
		m.sources[path] = []string{DefaultSource}
	}
	m.sources[path] = append(m.sources[path], s.source)
	s.change(m.config, add)
	if path == usernameKey || path == passwordKey {
		m.config.Access.Named = true
	}
}

func (m *merger) values() []chiv1.OperatorConfigurationValue {
	// Showing a value allocates the sections of Reconcile that nothing set.
	scratch := m.config.clone()
	var values []chiv1.OperatorConfigurationValue
	for _, k := range keys {
		if k.show != nil {
			source := cmp.Or(strings.Join(m.sources[k.path], " + "), DefaultSource)
			values = append(values, chiv1.OperatorConfigurationValue{Key: k.path, Value: k.show(scratch), Source: source})
		}
	}
	return values
}
