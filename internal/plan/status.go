package plan

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/problem"
)

const (
	// listed bounds the waits and warnings in status, and history its lists of past things.
	listed  = 20
	history = 10
	// longest bounds a message, which may quote a server.
	longest = 1500
)

// Reasons of conditions, beside those of waits.
const (
	reasonReady     = "Ready"
	reasonStopped   = "Stopped"
	reasonHeld      = "RestartHeld"
	reasonSuspended = "Suspended"
)

// Outcome is what became of a plan's steps.
type Outcome struct {
	Succeeded []Step
	// Failures explains the steps that failed.
	Failures []Wait
	// Unfinished says, by host, what remains of a step that needs more time.
	Unfinished map[string]string
	// Interrupted is set when some steps did not run, or lost a race.
	Interrupted bool
}

// Conclude returns the status after a plan has run, and the events to emit once it is stored.
func (p *Plan) Conclude(outcome Outcome, warnings problem.List, now time.Time) (chiv1.Status, []Event) {
	r := p.report
	r.status.Progress.Done = slices.Clone(r.status.Progress.Done)
	for _, step := range outcome.Succeeded {
		if step.Done != "" {
			r.markDone(step.Done)
		}
		if step.Event != nil {
			r.count(step.Event.Reason)
		}
	}
	slices.Sort(r.status.Progress.Done)
	r.status.HostsUnchanged = max(0, r.status.HostsCompleted-r.status.HostsAdded-r.status.HostsUpdated)
	r.status.Warnings = bounded(slices.Concat(r.status.Warnings, texts(warnings)))
	waits := slices.Concat(outcome.Failures, p.Waits)
	for host, remains := range outcome.Unfinished {
		if i := slices.IndexFunc(waits, func(wait Wait) bool { return wait.Host == host }); i >= 0 {
			waits[i].Message += ": " + remains
		}
	}
	if outcome.Interrupted && len(waits) == 0 {
		if r.last.ObservedGeneration == r.status.ObservedGeneration && r.last.Status == chiv1.StatusCompleted {
			return r.last, nil // The next pass, which follows at once, knows better.
		}
		waits = []Wait{{Reason: Probing, Message: "objects changed meanwhile, and are read again"}}
	}
	return r.conclude(waits, now)
}

// Invalid returns the status of an installation whose spec cannot be used. All that the last good
// one led to stays as it is.
func Invalid(last chiv1.Status, generation int64, problems problem.List, now time.Time) (chiv1.Status, []Event) {
	r := unplanned(last, generation)
	r.status.Warnings = bounded(texts(problems.Only(problem.Warning)))
	var waits []Wait
	for _, text := range texts(problems.Only(problem.Error)) {
		waits = append(waits, Wait{Reason: InvalidSpec, Message: text})
	}
	return r.conclude(waits, now)
}

// Broken returns the status of an installation whose pass panicked.
func Broken(last chiv1.Status, generation int64, now time.Time) (chiv1.Status, []Event) {
	r := unplanned(last, generation)
	return r.conclude([]Wait{{Reason: InternalError, Message: "Hearth has a bug that this installation brings out; its servers are left " +
		"as they are. Please report the stack trace in the operator's log"}}, now)
}

// unplanned returns the report of a pass that made no plan.
func unplanned(last chiv1.Status, generation int64) report {
	r := report{last: last, status: last}
	r.status.ObservedGeneration = generation
	if held := meta.FindStatusCondition(last.Conditions, chiv1.ConditionRestartPending); held != nil {
		r.held = held.Message
	}
	return r
}

// Suspended returns the status of an installation that the operator is told to leave alone. All
// but Ready stays as it was last seen.
func Suspended(last chiv1.Status, generation int64, now time.Time) (chiv1.Status, []Event) {
	const message = "the operator neither reports on nor changes anything, deletion included, until spec.suspend is lifted"
	status := last
	status.ObservedGeneration, status.Conditions = generation, slices.Clone(last.Conditions)
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type: chiv1.ConditionReady, Status: metav1.ConditionUnknown, Reason: reasonSuspended, Message: message,
		ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(now.Truncate(time.Second)),
	})
	if meta.IsStatusConditionPresentAndEqual(last.Conditions, chiv1.ConditionReady, metav1.ConditionUnknown) {
		return status, nil
	}
	return status, []Event{{Reason: reasonSuspended, Message: message}}
}

// Terminating returns the status of an installation that is being deleted.
func Terminating(last chiv1.Status, failures []Wait, now time.Time) chiv1.Status {
	r := report{last: last, status: last}
	status, _ := r.conclude(append(failures, Wait{Reason: Removing, Message: "the installation is being deleted"}), now)
	status.Status = chiv1.StatusTerminating
	return status
}

func (r *report) count(event string) {
	switch event {
	case eventAdmitted:
		r.status.HostsAdded++
	case eventRejoined:
		r.status.HostsUpdated++
	case eventRemoved:
		r.status.HostsDeleted++
	}
}

func (r *report) conclude(waits []Wait, now time.Time) (chiv1.Status, []Event) {
	status := &r.status
	status.Waits = condense(waits)
	status.Conditions = slices.Clone(r.last.Conditions)
	status.Error, status.Errors, status.Action, status.Actions = "", r.last.Errors, r.last.Action, r.last.Actions
	set := func(kind string, on bool, reason, message string) {
		condition := metav1.Condition{
			Type: kind, Status: metav1.ConditionFalse, Reason: reason, Message: message,
			ObservedGeneration: status.ObservedGeneration, LastTransitionTime: metav1.NewTime(now.Truncate(time.Second)),
		}
		if on {
			condition.Status = metav1.ConditionTrue
		}
		// Conditions other than Ready are present only while they are true, as kstatus has it.
		if on || kind == chiv1.ConditionReady && reason != reasonStopped {
			meta.SetStatusCondition(&status.Conditions, condition)
		} else {
			meta.RemoveStatusCondition(&status.Conditions, kind)
		}
	}
	status.Status = chiv1.StatusCompleted
	reason, message := reasonReady, "every host serves what the spec describes"
	switch {
	case len(status.Waits) > 0:
		first := status.Waits[0]
		status.Status, reason, message = chiv1.StatusInProgress, first.Reason, first.Message
		if first.Host != "" {
			message = first.Host + ": " + message
		}
		if Reason(reason).Stalls() {
			status.Status, status.Error, status.Errors = chiv1.StatusAborted, message, remember(status.Errors, message)
		}
	case r.stopped:
		reason, message = reasonStopped, "the spec stops every host"
	}
	set(chiv1.ConditionReady, reason == reasonReady, reason, message)
	set(chiv1.ConditionReconciling, status.Status == chiv1.StatusInProgress, reason, message)
	set(chiv1.ConditionStalled, status.Status == chiv1.StatusAborted, reason, message)
	set(chiv1.ConditionStopped, reason == reasonStopped, reason, message)
	set(chiv1.ConditionRestartPending, r.held != "", reasonHeld, r.held)

	status.TaskIDsStarted, status.TaskIDsCompleted = remember(r.last.TaskIDsStarted, status.TaskID), r.last.TaskIDsCompleted
	if status.Status != chiv1.StatusInProgress {
		status.TaskIDsCompleted = remember(status.TaskIDsCompleted, status.TaskID)
	}
	return *status, r.story(reason, message)
}

// story returns the events for what is new in status.
func (r *report) story(reason, message string) []Event {
	events, status, last := r.events, r.status, r.last
	newGeneration := last.ObservedGeneration != status.ObservedGeneration
	if newGeneration && status.Status == chiv1.StatusInProgress {
		events = append(events, Event{Reason: "ReconcileStarted", Message: fmt.Sprintf("Working on generation %d", status.ObservedGeneration)})
	}
	if status.Status == chiv1.StatusCompleted && (newGeneration || last.Status != status.Status) {
		events = append(events, Event{Reason: "ReconcileCompleted", Message: fmt.Sprintf("Generation %d: %s", status.ObservedGeneration, message)})
	}
	if status.Error != "" && !slices.Contains(last.Errors, status.Error) || status.Error != "" && newGeneration {
		events = append(events, Event{Reason: reason, Message: message, Warning: true})
	}
	if r.held != "" && !meta.IsStatusConditionTrue(last.Conditions, chiv1.ConditionRestartPending) {
		events = append(events, Event{Reason: reasonHeld, Message: r.held, Warning: true})
	}
	var fresh []string
	for _, warning := range status.Warnings {
		if !slices.Contains(last.Warnings, warning) {
			fresh = append(fresh, warning)
		}
	}
	if len(fresh) > 0 {
		events = append(events, Event{Reason: "SpecWarning", Message: cut(list(fresh)), Warning: true})
	}
	return events
}

// condense puts what needs a person first and what merely queues last, and says each thing once.
func condense(waits []Wait) []chiv1.Wait {
	rank := func(wait Wait) int {
		return slices.Index([]bool{wait.Reason.Stalls(), wait.Reason == NoQuorum && wait.Host == "", !wait.Reason.queues(), true}, true)
	}
	waits = slices.Clone(waits)
	slices.SortStableFunc(waits, func(a, b Wait) int { return rank(a) - rank(b) })
	var result []chiv1.Wait
	seen := map[Wait]bool{}
	for _, wait := range waits {
		key := wait
		if wait.Reason.queues() {
			key.Host = ""
		}
		if !seen[key] && len(result) < listed {
			seen[key] = true
			result = append(result, chiv1.Wait{Reason: string(wait.Reason), Host: wait.Host, Message: cut(wait.Message)})
		}
	}
	return result
}

func texts(problems problem.List) []string {
	result := make([]string, len(problems))
	for i, p := range problems {
		result[i] = cut(p.String())
	}
	return result
}

func bounded(warnings []string) []string {
	if len(warnings) > listed {
		return append(warnings[:listed:listed], fmt.Sprintf("%d more warnings; hearth validate lists them all", len(warnings)-listed))
	}
	return warnings
}

func cut(text string) string {
	if runes := []rune(text); len(runes) > longest {
		return string(runes[:longest]) + "..."
	}
	return text
}

// remember puts an item first in a list of the latest few.
func remember(items []string, item string) []string {
	if item == "" || slices.Contains(items, item) {
		return items
	}
	return append([]string{item}, items[:min(len(items), history-1)]...)
}
