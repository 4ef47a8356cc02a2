package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
)

// clusterCommand gives kubectl's flags to the command that build makes. The cluster that they
// select may be used once the command runs.
func clusterCommand(build func(cluster clientcmd.ClientConfig) *cobra.Command) *cobra.Command {
	rules, overrides := clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{}
	command := build(clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides))
	command.Flags().StringVar(&rules.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "", "path to the kubeconfig file")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(overrides, command.Flags(), names)
	return command
}

// connect returns a client of the cluster, and the namespace that the flags or the context select.
func connect(cluster clientcmd.ClientConfig) (client.WithWatch, string, error) {
	connection, err := cluster.ClientConfig()
	if err != nil {
		return nil, "", fmt.Errorf("find the cluster: %w", err)
	}
	namespace, _, err := cluster.Namespace()
	if err != nil {
		return nil, "", fmt.Errorf("find the namespace: %w", err)
	}
	// Without a handler of its own, the client prints the API server's warnings through an unset logger.
	connection.WarningHandler = rest.NoWarnings{}
	// The default of five requests a second would make a plan of many installations take minutes.
	connection.QPS, connection.Burst = 100, 200
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), backupv1.AddToScheme(scheme)); err != nil {
		return nil, "", fmt.Errorf("register the API types: %w", err)
	}
	c, err := client.NewWithWatch(connection, client.Options{Scheme: scheme})
	if err != nil {
		return nil, "", fmt.Errorf("create a client: %w", err)
	}
	return c, namespace, nil
}
