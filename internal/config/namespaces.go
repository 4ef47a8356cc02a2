package config

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// everyNamespace is the pattern that matches all names.
const everyNamespace = ".*"

// Namespaces is a compiled list of namespace names and patterns.
type Namespaces struct {
	// Names are the entries that match one namespace only.
	Names []string
	// Patterns are the other entries.
	Patterns []string
	compiled []*regexp.Regexp
}

// CompileNamespaces compiles a list of a Config. An entry that is no pattern matches nothing; a
// source that holds one is rejected before it gets this far.
func CompileNamespaces(entries []string) Namespaces {
	var n Namespaces
	for _, entry := range entries {
		if name, ok := plainName(entry); ok {
			n.Names = append(n.Names, name)
		} else if pattern, err := compileWhole(entry); err == nil {
			n.Patterns = append(n.Patterns, entry)
			n.compiled = append(n.compiled, pattern)
		}
	}
	return n
}

// Has reports whether an entry matches the whole name.
func (n Namespaces) Has(namespace string) bool {
	return slices.Contains(n.Names, namespace) || n.PatternMatches(namespace)
}

// PatternMatches reports whether an entry other than a plain name matches the whole name.
func (n Namespaces) PatternMatches(namespace string) bool {
	return namespace != "" &&
		slices.ContainsFunc(n.compiled, func(pattern *regexp.Regexp) bool { return pattern.MatchString(namespace) })
}

// Matches reports whether one of the patterns matches the whole name.
func Matches(patterns []string, namespace string) bool {
	return CompileNamespaces(patterns).Has(namespace)
}

// Scope describes the watched namespaces in a few words.
func (c *Config) Scope() string {
	text := strings.Join(c.Include, ", ")
	switch {
	case len(c.Include) == 0:
		return "none"
	case slices.Contains(c.Include, everyNamespace):
		text = "all"
	}
	if len(c.Exclude) > 0 {
		text += " except " + strings.Join(c.Exclude, ", ")
	}
	return text
}

// plainName also takes ^name$, which is how an exact name is written for Altinity's operator.
func plainName(entry string) (string, bool) {
	name := strings.TrimSuffix(strings.TrimPrefix(entry, "^"), "$")
	return name, len(validation.IsDNS1123Label(name)) == 0
}

func compileWhole(entry string) (*regexp.Regexp, error) {
	// Compiled alone first: "a)|(b" would otherwise escape the anchors.
	if _, err := regexp.Compile(entry); err != nil {
		return nil, err
	}
	return regexp.Compile("^(?:" + entry + ")$")
}

func defaultInclude(own string) []string {
	if own == "kube-system" {
		return []string{everyNamespace}
	}
	return []string{own}
}

var globStar = regexp.MustCompile(`^[a-z0-9-]+\*$`)

func readNamespaces(f field) ([]string, bool) {
	entries, ok := readTexts(f)
	for _, entry := range entries {
		if _, plain := plainName(entry); plain {
			continue
		}
		_, err := compileWhole(entry)
		switch {
		case err != nil:
			f.fail(`write a name, or a pattern such as "team-.*"; ".*" is every namespace`, "%q is not a valid pattern: %s",
				entry, strings.TrimPrefix(err.Error(), "error parsing regexp: "))
		case regexp.QuoteMeta(entry) == entry:
			f.fail("write one name for each item, in lower case letters, digits and dashes", "%q cannot be the name of a namespace", entry)
		case globStar.MatchString(entry):
			f.warn(`did you mean "`+strings.TrimSuffix(entry, "*")+`.*"?`, "%q is a regular expression, in which * repeats the character before it", entry)
		}
	}
	return entries, ok
}
