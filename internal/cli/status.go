package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/controller"
	"github.com/hearth-operator/hearth/internal/operator"
)

const (
	// watchInterval is the time between looks. An operator's death causes no event to wait for.
	watchInterval = time.Second
	clearScreen   = "\x1b[H\x1b[2J"
)

func statusCommand(cluster clientcmd.ClientConfig) *cobra.Command {
	command := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show hosts, rollout progress and what is being waited for",
		Long: `Show ClickHouse and Keeper installations: each host's state, version, lag or role, the rollout's progress, waits, held
restarts and warnings. It says so where that may be out of date, as when no operator is watching.`,
		Example:           "  hearth status -A\n  hearth status chi/events -n analytics --watch",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: onlyFirst(completeInstallations(cluster, bothKinds...)),
	}
	everywhere := command.Flags().BoolP("all-namespaces", "A", false, "show the installations of all namespaces")
	watch := command.Flags().BoolP("watch", "w", false, "show it again whenever it changes")
	output := addFormatFlag(command, "text")
	command.RunE = func(command *cobra.Command, args []string) error {
		c, namespace, err := connect(cluster)
		if err != nil {
			return err
		}
		if *everywhere {
			namespace = ""
		}
		s, err := selectInstallations(namespace, args, bothKinds...)
		if err != nil {
			return err
		}
		show := func(out io.Writer) error {
			report, err := gatherStatus(command.Context(), c, s)
			switch {
			case err != nil:
				return err
			case output.json:
				return writeJSON(out, report)
			}
			return report.print(out)
		}
		if !*watch {
			return show(command.OutOrStdout())
		}
		return watchScreen(command.Context(), command.OutOrStdout(), command.ErrOrStderr(), watchInterval, show)
	}
	return command
}

// terminal returns the descriptor of a stream that is one.
func terminal(stream any) (descriptor int, ok bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// watchScreen prints what show writes whenever that changes. Only a failure of the first look ends it.
func watchScreen(ctx context.Context, out, complaints io.Writer, interval time.Duration, show func(io.Writer) error) error {
	separator := "\n"
	if _, ok := terminal(out); ok {
		separator = clearScreen
		fmt.Fprint(out, separator)
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for shown := ""; ; {
		var screen bytes.Buffer
		switch err := show(&screen); {
		case err != nil && shown == "":
			return err
		case err != nil && err.Error() != shown:
			shown = err.Error()
			fmt.Fprintln(complaints, "error, so the above is out of date:", err)
		case err == nil && shown == "":
			shown = screen.String()
			fmt.Fprint(out, shown)
		case err == nil && screen.String() != shown:
			shown = screen.String()
			fmt.Fprint(out, separator, shown)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

func gatherStatus(ctx context.Context, c client.Reader, s selection) (statusReport, error) {
	objects, err := s.list(ctx, c)
	if err != nil {
		return statusReport{}, err
	}
	if len(objects) == 0 && s.name != "" {
		return statusReport{}, s.missing()
	}
	o, err := surveyOperators(ctx, c, s.namespace, objects)
	if err != nil {
		return statusReport{}, err
	}
	report := statusReport{Installations: []installationStatus{}, place: s.place()}
	if len(objects) == 0 && s.namespace != "" {
		report.Notices = o.unwatched(ctx, s.namespace)
	}
	for _, object := range objects {
		report.Installations = append(report.Installations, summarize(object, append(o.notices(ctx, object), staleness(object)...)))
	}
	return report, nil
}

// operators is what can be seen of the Hearths of a cluster.
type operators struct {
	client   client.Reader
	found    []operator.Presence
	complete bool
	absences map[client.ObjectKey][]string
}

func surveyOperators(ctx context.Context, c client.Reader, namespace string, objects []*unstructured.Unstructured) (*operators, error) {
	likely := []string{defaultOperatorNamespace, namespace}
	for _, object := range objects {
		likely = append(likely, managerOf(object).Namespace)
	}
	found, complete, err := operator.Survey(ctx, c, likely...)
	return &operators{client: c, found: found, complete: complete, absences: map[client.ObjectKey][]string{}}, err
}

// notices says why no operator may be looking after an installation.
func (o *operators) notices(ctx context.Context, object *unstructured.Unstructured) []string {
	key, status := managerOf(object), controller.StatusOf(object)
	if key.Name == "" {
		notice := "no Hearth operator manages this installation"
		if status.CHOpVersion != "" && len(status.HostStates) == 0 {
			notice += "; its status is from Altinity's operator " + status.CHOpVersion + ", and hearth plan shows what taking it over would do"
		}
		return append([]string{notice}, o.unwatched(ctx, object.GetNamespace())...)
	}
	if slices.ContainsFunc(o.found, func(p operator.Presence) bool { return p.Key == key && !p.Watches(object.GetNamespace()) }) {
		return []string{fmt.Sprintf("operator %s is not watching namespace %s, so this status may be out of date", key, object.GetNamespace())}
	}
	return o.absence(ctx, key)
}

func (o *operators) unwatched(ctx context.Context, namespace string) []string {
	var absences []string
	for _, p := range o.found {
		if !p.Watches(namespace) {
			continue
		}
		absence := o.absence(ctx, p.Key)
		if len(absence) == 0 {
			return nil
		}
		absences = append(absences, absence...)
	}
	if !o.complete {
		return append(absences, "no operator is seen to be watching namespace "+namespace+", but you may not look for one in all namespaces")
	}
	return append(absences, "no operator is watching namespace "+namespace)
}

func (o *operators) absence(ctx context.Context, key client.ObjectKey) []string {
	notices, known := o.absences[key]
	if known {
		return notices
	}
	if why, err := operator.Absence(ctx, o.client, key); err != nil {
		notices = []string{fmt.Sprintf("whether operator %s is running cannot be seen, since neither its Deployment nor its Lease can be read", key)}
	} else if why != "" {
		notices = []string{fmt.Sprintf("operator %s is not running (%s), so nothing is changed or reported", key, why)}
	}
	o.absences[key] = notices
	return notices
}

// staleness says what in an installation itself keeps its status from being current.
func staleness(object *unstructured.Unstructured) []string {
	var notices []string
	if object.GetDeletionTimestamp() != nil {
		notices = append(notices, "it is being deleted")
	}
	if controller.Suspended(object) {
		notices = append(notices, "it is suspended, so nothing is changed or reported until spec.suspend is lifted")
	}
	if status := controller.StatusOf(object); status.Operator != "" && status.ObservedGeneration < object.GetGeneration() {
		notices = append(notices, fmt.Sprintf("its status is behind its spec: it describes generation %d of %d", status.ObservedGeneration, object.GetGeneration()))
	}
	return notices
}
