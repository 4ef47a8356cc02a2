package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/hearth-operator/hearth/internal/plan"
)

// impact is a plan in one word.
type impact string

const (
	unchanged   impact = "unchanged"
	safe        impact = "safe"
	destructive impact = "destructive"
	refused     impact = "refused"
)

// verdicts gives each its exit status.
var verdicts = map[impact]int{unchanged: 0, safe: 2, destructive: 3, refused: 3}

func worse(a, b impact) impact {
	if a == refused || verdicts[a] >= verdicts[b] && b != refused {
		return a
	}
	return b
}

type planReport struct {
	Verdict       impact             `json:"verdict"`
	Installations []installationPlan `json:"installations"`
	place         string
}

type installationPlan struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Verdict   impact `json:"verdict"`
	// Configuration says where the operator configuration was taken from.
	Configuration string `json:"configuration,omitempty"`
	plan.Forecast
	title string
}

func (r *planReport) add(one installationPlan) {
	switch {
	case len(one.Refusals) > 0:
		one.Verdict = refused
	case slices.ContainsFunc(one.Changes, func(change plan.Change) bool { return change.Destructive }):
		one.Verdict = destructive
	case len(one.Changes) > 0:
		one.Verdict = safe
	default:
		one.Verdict = unchanged
	}
	r.Verdict, r.Installations = worse(r.Verdict, one.Verdict), append(r.Installations, one)
}

func (r planReport) print(out io.Writer) {
	if len(r.Installations) == 0 {
		fmt.Fprintf(out, "No installations in %s.\n", r.place)
		return
	}
	counts := map[string]int{}
	for _, one := range r.Installations {
		one.print(out)
		for _, change := range one.Changes {
			counts["to "+string(change.Action)]++
		}
		counts["held"] += len(one.Held)
		counts["refused"] += len(one.Refusals)
	}
	var parts []string
	for _, what := range []string{"to run", "to adopt", "to create", "to update", "to reload", "to resize", "to stop", "to start",
		"to restart", "to replace", "to delete", "held", "refused"} {
		if counts[what] > 0 {
			parts = append(parts, fmt.Sprint(counts[what], " ", what))
		}
	}
	fmt.Fprintf(out, "Plan: %s (%s).\n", cmp.Or(strings.Join(parts, ", "), "nothing to do"), r.Verdict)
}

func (p installationPlan) print(out io.Writer) {
	fmt.Fprintf(out, "%s: %s\n", p.title, p.Verdict)
	if p.Configuration != "" {
		fmt.Fprintf(out, "  Configuration: %s\n", p.Configuration)
	}
	printChanges(out, p.Changes)
	if len(p.Held) > 0 {
		fmt.Fprintln(out, "  Held until the next hearth restart, restarting edit or change of taskID:")
		printChanges(out, p.Held)
	}
	if len(p.Refusals) > 0 {
		fmt.Fprintln(out, "  Refused:")
	}
	for _, refusal := range p.Refusals {
		fmt.Fprintf(out, "    %s: %s\n", strings.TrimSpace(string(refusal.Reason)+" "+refusal.Host), printable(refusal.Message))
		printFields(out, refusal.Fields)
	}
	for _, warning := range p.Warnings {
		fmt.Fprintf(out, "  Warning: %s\n", printable(warning))
	}
	fmt.Fprintln(out)
}

// printChanges says once what several hosts of a step have in common.
func printChanges(out io.Writer, changes []plan.Change) {
	step := 0
	for pending := slices.Clone(changes); len(pending) > 0; {
		first := pending[0]
		if first.Step != step {
			step = first.Step
			fmt.Fprintf(out, "  Step %d:\n", step)
		}
		pending = slices.DeleteFunc(pending, func(change plan.Change) bool {
			alike := change.Step == first.Step && change.Action == first.Action && change.Note == first.Note &&
				change.Destructive == first.Destructive && slices.Equal(change.Fields, first.Fields)
			if alike && change.Destructive {
				fmt.Fprintf(out, "    %-7s %s (DESTRUCTIVE)\n", change.Action, cmp.Or(change.Object, change.Host))
			} else if alike {
				fmt.Fprintf(out, "    %-7s %s\n", change.Action, cmp.Or(change.Object, change.Host))
			}
			return alike
		})
		printFields(out, first.Fields)
		if first.Note != "" {
			fmt.Fprintf(out, "%14s%s\n", "", printable(first.Note))
		}
	}
}

func printFields(out io.Writer, fields []string) {
	for _, field := range fields {
		fmt.Fprintf(out, "%14s%s\n", "~ ", printable(field))
	}
}

// printable keeps text from a spec or a server on one line, and from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
