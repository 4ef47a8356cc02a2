package operator

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hearth-operator/hearth/internal/config"
)

// ConfigCommand returns `hearth config`, for the cluster that loader selects.
func ConfigCommand(loader clientcmd.ClientConfig) *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "config [OPERATOR]",
		Short: "Show the operator's configuration in force, and where each value came from",
		Long: `Show what the running operator has in force, from its file, environment and resources. Passwords are masked.

Without --namespace, the operator is looked for in the context's namespace, then in all. OPERATOR is the name
of its Deployment, which is needed only where there are several.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if output != "" && output != "json" {
				return fmt.Errorf("--output is %q; write json, or leave it out for a table", output)
			}
			connection, err := loader.ClientConfig()
			if err != nil {
				return fmt.Errorf("find the cluster: %w", err)
			}
			namespace, explicit, err := loader.Namespace()
			if err != nil {
				return fmt.Errorf("find the namespace: %w", err)
			}
			cluster, err := kubernetes.NewForConfig(connection)
			if err != nil {
				return fmt.Errorf("create a client: %w", err)
			}
			r, err := findReport(cmd.Context(), cluster, namespace, explicit, strings.Join(args, ""))
			if err != nil {
				return err
			}
			if doubt := leaderless(cmd.Context(), cluster, r); doubt != "" {
				fmt.Fprintf(cmd.ErrOrStderr(), "warning: %s, so this is what the operator had in force when it last led\n", doubt)
			}
			if output == "json" {
				encoder := json.NewEncoder(cmd.OutOrStdout())
				encoder.SetIndent("", "  ")
				encoder.SetEscapeHTML(false)
				return encoder.Encode(r)
			}
			return r.print(cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "json, in place of a table")
	return cmd
}

func findReport(ctx context.Context, cluster kubernetes.Interface, namespace string, explicit bool, name string) (report, error) {
	list := func(namespace string) ([]corev1.ConfigMap, error) {
		found, err := cluster.CoreV1().ConfigMaps(namespace).List(ctx, metav1.ListOptions{LabelSelector: stateLabel})
		if err != nil {
			return nil, err
		}
		return slices.DeleteFunc(found.Items, func(c corev1.ConfigMap) bool { return name != "" && c.Name != stateName(name) }), nil
	}
	found, err := list(namespace)
	where := "namespace " + namespace
	if !explicit && len(found) == 0 && (err == nil || apierrors.IsForbidden(err)) {
		found, err = list(metav1.NamespaceAll)
		where = "any namespace"
	}
	switch {
	case apierrors.IsForbidden(err) && !explicit:
		return report{}, fmt.Errorf("look for the operator: %w; pass its namespace with --namespace", err)
	case err != nil:
		return report{}, fmt.Errorf("look for the operator: %w", err)
	case len(found) == 0:
		return report{}, fmt.Errorf("%s has reported from %s; check that it is running, and read its log", noOperator(name), where)
	}

	reports := make([]report, len(found))
	choices := make([]string, len(found))
	for i, configMap := range found {
		if err := json.Unmarshal([]byte(configMap.Data[reportKey]), &reports[i]); err != nil {
			return report{}, fmt.Errorf("read ConfigMap %s/%s: %w", configMap.Namespace, configMap.Name, err)
		}
		choices[i] = fmt.Sprintf("  hearth config --namespace %s %s", reports[i].Namespace, reports[i].Name)
	}
	if len(reports) > 1 {
		return report{}, errors.New("there are several operators; pick one:\n" + strings.Join(choices, "\n"))
	}
	return reports[0], nil
}

func noOperator(name string) string {
	if name == "" {
		return "no operator"
	}
	return "no operator named " + name
}

// leaderless says why no process seems to lead. A Lease that cannot be read tells nothing.
func leaderless(ctx context.Context, cluster kubernetes.Interface, r report) string {
	lease, err := cluster.CoordinationV1().Leases(r.Namespace).Get(ctx, r.Name, metav1.GetOptions{})
	if err != nil {
		return ""
	}
	return vacancy(lease)
}

func vacancy(lease *coordinationv1.Lease) string {
	// Generous, since this machine's clock is not the operator's.
	const expired = 4 * leaseDuration
	switch {
	case lease.Spec.HolderIdentity == nil || *lease.Spec.HolderIdentity == "":
		return "nobody holds the operator's Lease"
	case lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time) > expired:
		return "the operator's Lease has expired"
	default:
		return ""
	}
}

func (r report) print(out io.Writer) error {
	fmt.Fprintf(out, "Operator:  %s/%s, version %s\n", r.Namespace, r.Name, r.Version)
	fmt.Fprintf(out, "Watching:  %s\n", cmp.Or(r.Scope, "none: no configuration is in force"))
	if len(r.Releasing) > 0 {
		fmt.Fprintf(out, "Releasing: %s\n", strings.Join(r.Releasing, ", "))
	}
	if len(r.Inaccessible)+len(r.Problems) > 0 {
		fmt.Fprintln(out)
	}
	for _, fault := range r.Inaccessible {
		fmt.Fprintf(out, "error: %s\n", fault)
	}
	for _, p := range r.Problems {
		fmt.Fprintf(out, "%s: %s\n", p.Severity, p)
	}
	if len(r.Values) == 0 {
		return nil
	}

	// What somebody set comes first, and values come last since some are long.
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\nKEY\tSOURCE\tVALUE")
	for _, defaults := range []bool{false, true} {
		for _, value := range r.Values {
			if (value.Source == config.DefaultSource) == defaults {
				fmt.Fprintf(table, "%s\t%s\t%s\n", value.Key, value.Source, cmp.Or(value.Value, "-"))
			}
		}
	}
	return table.Flush()
}
