package resolve

import (
	"fmt"
	"strconv"
	"strings"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/decode"
	"github.com/hearth-operator/hearth/internal/problem"
	"github.com/hearth-operator/hearth/internal/xmlconf"
)

// place is a field of the installation or, where object is set, of another resource.
type place struct {
	object, path string
}

const operatorConfiguration = "operator configuration"

var (
	namePlace          = place{path: "metadata.name"}
	defaultsPlace      = place{path: "spec.defaults.templates"}
	configurationPlace = place{path: "spec.configuration"}
)

func (p place) field(name string) place {
	if p.path != "" {
		name = p.path + "." + name
	}
	return place{p.object, name}
}

func (p place) key(key string) place {
	return place{p.object, p.path + "[" + key + "]"}
}

func (p place) index(i int) place {
	return p.key(strconv.Itoa(i))
}

func (p place) String() string {
	if p.object == "" {
		return p.path
	}
	return p.path + " of " + p.object
}

// report collects problems. Many hosts may meet the same fault, so a place gets each fix once.
type report struct {
	problems problem.List
	seen     map[advice]bool
}

type advice struct {
	at  place
	fix string
}

func (r *report) add(severity problem.Severity, at place, message, fix string) {
	if r.seen[advice{at, fix}] {
		return
	}
	if r.seen == nil {
		r.seen = map[advice]bool{}
	}
	r.seen[advice{at, fix}] = true
	r.problems = append(r.problems, problem.Problem{
		Severity: severity, Object: at.object, Path: at.path, Message: message, Fix: fix,
	})
}

func (r *report) fail(at place, message, fix string) {
	r.add(problem.Error, at, message, fix)
}

func (r *report) warn(at place, message, fix string) {
	r.add(problem.Warning, at, message, fix)
}

// unused warns of a field that is set and has no effect.
func (r *report) unused(set bool, at place, reason string) {
	if set {
		r.warn(at, "has no effect: "+reason, "remove it")
	}
}

// checkCount returns a number that may not be negative, or zero.
func (r *report) checkCount(at place, value chiv1.Int) chiv1.Int {
	if value < 0 {
		r.warn(at, "is negative, so the default applies", "give a positive number")
		return 0
	}
	return value
}

// checkOptionalCount returns a number that may not be negative, or nil.
func (r *report) checkOptionalCount(at place, value *chiv1.Int) *chiv1.Int {
	if value == nil || r.checkCount(at, *value) != *value {
		return nil
	}
	return value
}

// checkText refuses text that a configuration file cannot carry.
func (r *report) checkText(at place, text string) {
	if xmlconf.CheckText(text) != nil {
		r.fail(at, "holds a control character or invalid UTF-8, which XML cannot carry", "remove that character")
	}
}

// enum returns the choice that value names in any case. It warns of any other value.
func (r *report) enum(at place, value string, choices ...string) string {
	choice, ok := choose(value, choices)
	if !ok {
		r.warn(at, fmt.Sprintf("%q is not a known value and is ignored", value), suggest(value, choices, oneOf(choices)))
	}
	return choice
}

// strictEnum is enum for fields where falling back to the default could lose data.
func (r *report) strictEnum(at place, value string, choices ...string) string {
	choice, ok := choose(value, choices)
	if !ok {
		r.fail(at, fmt.Sprintf("%q is not a known value", value), suggest(value, choices, oneOf(choices)))
	}
	return choice
}

func choose(value string, choices []string) (string, bool) {
	for _, choice := range choices {
		if strings.EqualFold(value, choice) {
			return choice, true
		}
	}
	return "", value == ""
}

func oneOf(choices []string) string {
	if len(choices) == 1 {
		return "use " + choices[0]
	}
	return "use one of " + strings.Join(choices, ", ")
}

// suggest offers the known name that is nearest to a mistyped one, or else the given fix.
func suggest(name string, known []string, otherwise string) string {
	best := decode.Closest(name, known)
	if best == "" {
		return otherwise
	}
	return fmt.Sprintf("did you mean %q?", best)
}

// firstBool returns the first switch that is on or off.
func firstBool(fallback bool, switches ...chiv1.StringBool) bool {
	for _, candidate := range switches {
		if value, ok := decode.Bool(candidate); ok {
			return value
		}
	}
	return fallback
}

func optionalBool(candidate chiv1.StringBool) *bool {
	if value, ok := decode.Bool(candidate); ok {
		return &value
	}
	return nil
}
