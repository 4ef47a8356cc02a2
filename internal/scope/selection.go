package scope

import (
	"fmt"
	"slices"

	"github.com/hearth-operator/hearth/internal/config"
)

// selection is a set of namespaces: those included and not excluded, and those given besides.
type selection struct {
	include, exclude, besides config.Namespaces
}

// bounds is a configuration, with the namespaces that it opens for each purpose.
type bounds struct {
	config *config.Config
	// managed is the scope proper. From the other two, only templates or Secrets are read.
	managed, templates, secrets selection
}

func boundsOf(c *config.Config) *bounds {
	managed := selection{include: config.CompileNamespaces(c.Include), exclude: config.CompileNamespaces(c.Exclude)}
	b := &bounds{config: c, managed: managed, templates: managed, secrets: managed}
	b.templates.besides = config.CompileNamespaces(append([]string{c.Namespace}, c.TemplateNamespaces...))
	b.secrets.besides = config.CompileNamespaces(c.SecretNamespaces)
	return b
}

func (s selection) has(namespace string) bool {
	return s.besides.Has(namespace) || s.include.Has(namespace) && !s.exclude.Has(namespace)
}

// named returns the namespaces that are watched one by one. A plain name is, even beside a
// pattern that matches it, so that it works where the pattern's cluster-wide watch is forbidden.
func (s selection) named() []string {
	return slices.DeleteFunc(slices.Concat(s.include.Names, s.besides.Names), func(name string) bool { return !s.has(name) })
}

// wide reports whether the cluster-wide watch serves a namespace.
func (s selection) wide(namespace string) bool {
	return s.has(namespace) && !slices.Contains(s.include.Names, namespace) && !slices.Contains(s.besides.Names, namespace)
}

// wideFilter changes whenever the answers of wide may. It is empty if no cluster-wide watch is needed.
func (s selection) wideFilter() string {
	if len(s.include.Patterns)+len(s.besides.Patterns) == 0 {
		return ""
	}
	return fmt.Sprintf("%q", [][]string{
		s.include.Names, s.include.Patterns, s.exclude.Names, s.exclude.Patterns, s.besides.Names, s.besides.Patterns,
	})
}
