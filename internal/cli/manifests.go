package cli

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hearth-operator/hearth/charts"
)

type manifestsOptions struct {
	image, name, namespace            string
	watch                             []string
	replicas                          uint16
	namespaced, crds, createNamespace bool
	admissionPolicy                   bool
}

func manifestsCommand() *cobra.Command {
	var o manifestsOptions
	command := &cobra.Command{
		Use:   "manifests",
		Short: "Print the objects that install the operator",
		Long: `Print the CRDs, RBAC and Deployment that install the operator.

Without --watch, an operator in kube-system manages every namespace, and one elsewhere manages its own.
It gets a ClusterRole whatever the scope, so that the scope can grow while it runs, unless --namespaced is given.`,
		Example: `  hearth manifests --image REF | kubectl apply --server-side -f -
  hearth manifests --image REF -n hearth --watch analytics,billing --namespaced`,
		Args: cobra.NoArgs,
	}
	flags := command.Flags()
	flags.StringVar(&o.image, "image", "", "the operator's image (default: that of the chart)")
	flags.StringVarP(&o.namespace, "namespace", "n", "kube-system", "the namespace in which the operator runs")
	flags.StringVar(&o.name, "name", "hearth", "the name of the Deployment and its companions")
	flags.StringSliceVar(&o.watch, "watch", nil, "the namespaces to manage: names or patterns, separated by commas")
	flags.BoolVar(&o.namespaced, "namespaced", false, "grant Roles in the watched namespaces and the operator's, and no ClusterRole")
	flags.Uint16Var(&o.replicas, "replicas", 1, "the number of operator pods, of which one leads")
	flags.BoolVar(&o.admissionPolicy, "admission-policy", false, "include a policy that refuses to delete protected installations")
	flags.BoolVar(&o.crds, "crds", true, "include the CRDs")
	flags.BoolVar(&o.createNamespace, "create-namespace", true, "include the operator's Namespace, unless it is one of Kubernetes' own")
	output := addFormatFlag(command, "yaml")
	command.RunE = func(command *cobra.Command, _ []string) error {
		documents, err := o.documents()
		if err != nil {
			return err
		}
		return writeDocuments(command.OutOrStdout(), documents, output)
	}
	return command
}

func (o manifestsOptions) documents() ([]string, error) {
	watch, watchErr := watchList(o.watch)
	image, imageErr := imageValues(o.image)
	if err := errors.Join(checkLabel("--namespace", o.namespace), checkLabel("--name", o.name), watchErr, imageErr); err != nil {
		return nil, err
	}
	objects, err := charts.Render(charts.Release{Name: o.name, Namespace: o.namespace, Service: "hearth"}, map[string]any{
		"fullnameOverride": o.name,
		"replicaCount":     int(o.replicas),
		"operator":         map[string]any{"image": image},
		"watch":            map[string]any{"namespaces": watch},
		"rbac":             map[string]any{"namespaceScoped": o.namespaced},
		"admissionPolicy":  map[string]any{"enabled": o.admissionPolicy},
		"crdHook":          map[string]any{"enabled": false},
	})
	if err != nil {
		return nil, err
	}
	var documents []string
	if o.crds {
		if documents, err = charts.CRDs(); err != nil {
			return nil, err
		}
	}
	if o.createNamespace && o.namespace != "default" && !strings.HasPrefix(o.namespace, "kube-") {
		documents = append(documents, fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata:\n  name: %q\n", o.namespace))
	}
	return append(documents, objects...), nil
}

func checkLabel(flag, value string) error {
	if len(validation.IsDNS1123Label(value)) > 0 {
		return fmt.Errorf("%s %q is not a valid name; use at most 63 lower-case letters, digits and dashes", flag, value)
	}
	return nil
}

// watchList also splits on colons, as the operator does with WATCH_NAMESPACES.
func watchList(entries []string) ([]any, error) {
	var list []any
	for entry := range strings.FieldsFuncSeq(strings.Join(entries, ","), func(r rune) bool { return strings.ContainsRune(",: ", r) }) {
		if _, err := regexp.Compile(entry); err != nil {
			return nil, fmt.Errorf(`--watch %q is neither a name nor a regular expression; write ".*" for every namespace`, entry)
		}
		list = append(list, entry)
	}
	return list, nil
}

var imageReference = regexp.MustCompile(`^[\w\[][-\w.:/@\[\]]*\w$`)

func imageValues(reference string) (map[string]any, error) {
	switch {
	case reference == "":
		return map[string]any{}, nil
	case !imageReference.MatchString(reference) || strings.Contains(reference, "://"):
		return nil, fmt.Errorf("--image %q is not an image reference; write it as repository:tag", reference)
	case !strings.ContainsAny(path.Base(reference), ":@"):
		reference += ":latest"
	}
	return map[string]any{"repository": reference}, nil
}
