package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/duration"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/controller"
)

type statusReport struct {
	// Notices concern a namespace that has no installations.
	Notices       []string             `json:"notices,omitempty"`
	Installations []installationStatus `json:"installations"`
	place         string
}

type installationStatus struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// State is Ready, Stopped, Reconciling, Stalled, Terminating, Suspended or Unmanaged.
	State    string `json:"state"`
	Operator string `json:"operator,omitempty"`
	// Notices say why the rest may be out of date.
	Notices        []string           `json:"notices,omitempty"`
	Endpoint       string             `json:"endpoint,omitempty"`
	Hosts          []chiv1.HostStatus `json:"hosts,omitempty"`
	HostsCompleted int                `json:"hostsCompleted"`
	HostsToRemove  int                `json:"hostsToRemove,omitempty"`
	Waits          []chiv1.Wait       `json:"waits,omitempty"`
	Held           string             `json:"held,omitempty"`
	Warnings       []string           `json:"warnings,omitempty"`
	title          string
}

func summarize(object *unstructured.Unstructured, notices []string) installationStatus {
	status := controller.StatusOf(object)
	s := installationStatus{
		Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName(), title: title(object),
		State: chiv1.ConditionReconciling, Operator: status.Operator, Notices: notices, Endpoint: status.Endpoint,
		Hosts: status.HostStates, HostsCompleted: status.HostsCompleted, HostsToRemove: status.HostsDelete,
		Waits: status.Waits, Warnings: status.Warnings,
	}
	for _, condition := range []string{chiv1.ConditionReady, chiv1.ConditionStopped, chiv1.ConditionStalled} {
		if meta.IsStatusConditionTrue(status.Conditions, condition) && status.ObservedGeneration == object.GetGeneration() {
			s.State = condition
		}
	}
	switch {
	case status.Operator == "":
		s.State = "Unmanaged"
	case controller.Suspended(object):
		s.State = "Suspended"
	case object.GetDeletionTimestamp() != nil:
		s.State = chiv1.StatusTerminating
	}
	if held := meta.FindStatusCondition(status.Conditions, chiv1.ConditionRestartPending); held != nil {
		s.Held = held.Message
	}
	return s
}

func (r statusReport) print(out io.Writer) error {
	if len(r.Installations) == 0 {
		fmt.Fprintf(out, "No installations in %s.\n", r.place)
	}
	for _, notice := range r.Notices {
		fmt.Fprintf(out, "! %s\n", notice)
	}
	for i, s := range r.Installations {
		if i > 0 {
			fmt.Fprintln(out)
		}
		if err := s.print(out); err != nil {
			return err
		}
	}
	return nil
}

func (s installationStatus) print(out io.Writer) error {
	fmt.Fprintf(out, "%s: %s%s\n", s.title, s.State, s.progress())
	for _, notice := range s.Notices {
		fmt.Fprintf(out, "  ! %s\n", printable(notice))
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for i, host := range s.Hosts {
		column, value := "LAG", lagOf(host)
		if s.Kind == kindKeeper {
			column, value = "ROLE", roleOf(host)
		}
		if i == 0 {
			fmt.Fprintf(table, "  HOST\tSTATE\tVERSION\t%s\tRESTART\n", column)
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\n", host.Name, host.State, printable(cmp.Or(host.Version, "-")), printable(value), printable(s.restartOf(host)))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, wait := range s.Waits {
		fmt.Fprintf(out, "  Waiting: %s: %s\n", strings.TrimSpace(wait.Reason+" "+wait.Host), printable(wait.Message))
	}
	if s.Held != "" {
		fmt.Fprintf(out, "  Held: %s\n", printable(s.Held))
	}
	for _, warning := range s.Warnings {
		fmt.Fprintf(out, "  Warning: %s\n", printable(warning))
	}
	return nil
}

func (s installationStatus) progress() string {
	if len(s.Hosts) == 0 {
		return ""
	}
	serving := 0
	for _, host := range s.Hosts {
		if host.State == "Serving" {
			serving++
		}
	}
	text := fmt.Sprintf(", %d/%d hosts serving", serving, len(s.Hosts))
	if s.HostsCompleted < len(s.Hosts) {
		text += fmt.Sprintf(", %d/%d rolled out", s.HostsCompleted, len(s.Hosts))
	}
	if s.HostsToRemove > 0 {
		text += fmt.Sprintf(", %d to remove", s.HostsToRemove)
	}
	return text
}

func (s installationStatus) restartOf(host chiv1.HostStatus) string {
	switch {
	case host.PendingRestart != "" && !host.Released && s.Held != "":
		return "held"
	case host.PendingRestart != "":
		return "due: " + host.PendingRestart
	case host.LastRestart != "":
		return "last: " + host.LastRestart
	}
	return "-"
}

func lagOf(host chiv1.HostStatus) string {
	switch {
	case host.Version == "":
		return "-"
	case host.LagSeconds == 0:
		return "<30s"
	}
	return ">" + duration.ShortHumanDuration(time.Duration(host.LagSeconds)*time.Second)
}

func roleOf(host chiv1.HostStatus) string {
	if host.Role != "" && !host.Synced {
		return host.Role + " (behind)"
	}
	return cmp.Or(host.Role, "-")
}
