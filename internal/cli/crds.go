package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/spf13/cobra"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/hearth-operator/hearth/charts"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/version"
)

// crdVersionAnnotation records the release that last applied a CRD.
const crdVersionAnnotation = model.Prefix + "version"

func crdsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "crds",
		Short: "Print the CRDs, or apply them to a cluster",
		Long: `Print the CRDs, or with --apply create or upgrade them in the cluster.

--apply leaves alone a CRD that a later release of Hearth applied, since operators of several releases share them.`,
		Args: cobra.NoArgs,
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	var overrides clientcmd.ConfigOverrides
	apply := command.Flags().Bool("apply", false, "apply them to the cluster")
	command.Flags().StringVar(&rules.ExplicitPath, "kubeconfig", "", "the kubeconfig file to use")
	command.Flags().StringVar(&overrides.CurrentContext, "context", "", "the kubeconfig context to use")
	output := addFormatFlag(command, "yaml")
	command.RunE = func(command *cobra.Command, _ []string) error {
		documents, err := charts.CRDs()
		if err != nil {
			return err
		}
		if !*apply {
			return writeDocuments(command.OutOrStdout(), documents, output)
		}
		cluster, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &overrides).ClientConfig()
		if err != nil {
			return fmt.Errorf("load the kubeconfig: %w", err)
		}
		cluster.Timeout = time.Minute
		client, err := dynamic.NewForConfig(cluster)
		if err != nil {
			return fmt.Errorf("connect to the cluster: %w", err)
		}
		crds := client.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
		for _, document := range documents {
			if err := applyCRD(command.Context(), crds, document, version.Version, command.OutOrStdout()); err != nil {
				return err
			}
		}
		return nil
	}
	return command
}

func applyCRD(ctx context.Context, crds dynamic.ResourceInterface, document, release string, out io.Writer) error {
	var crd unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(document), &crd); err != nil {
		return fmt.Errorf("parse an embedded CRD: %w", err)
	}
	live, err := crds.Get(ctx, crd.GetName(), metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
	case err != nil:
		return fmt.Errorf("get CRD %s: %w", crd.GetName(), err)
	case isLater(live.GetAnnotations()[crdVersionAnnotation], release):
		fmt.Fprintf(out, "%s kept: it is from Hearth %s\n", crd.GetName(), live.GetAnnotations()[crdVersionAnnotation])
		return nil
	}
	if err := unstructured.SetNestedField(crd.Object, release, "metadata", "annotations", crdVersionAnnotation); err != nil {
		return fmt.Errorf("annotate CRD %s: %w", crd.GetName(), err)
	}
	// Force takes the schema over from Helm, kubectl or Altinity's installer.
	if _, err := crds.Apply(ctx, crd.GetName(), &crd, metav1.ApplyOptions{FieldManager: "hearth", Force: true}); err != nil {
		return fmt.Errorf("apply CRD %s: %w", crd.GetName(), err)
	}
	fmt.Fprintf(out, "%s applied\n", crd.GetName())
	return nil
}

// isLater is false unless both are versions, so development builds always apply.
func isLater(installed, own string) bool {
	a, errA := semver.StrictNewVersion(installed)
	b, errB := semver.StrictNewVersion(own)
	return errA == nil && errB == nil && a.GreaterThan(b)
}
