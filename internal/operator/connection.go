package operator

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/hearth-operator/hearth/internal/controller"
	"github.com/hearth-operator/hearth/internal/version"
)

const (
	defaultName  = "hearth"
	defaultQPS   = 200
	defaultBurst = 400
)

// connect returns the way to the API server, and who this operator is.
func connect(f flags, getenv func(string) string) (*rest.Config, controller.Identity, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	overrides := &clientcmd.ConfigOverrides{}
	overrides.ClusterInfo.Server = f.master
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, controller.Identity{}, fmt.Errorf("find the cluster: not in a pod, and no kubeconfig found; pass --kubeconfig or set %s",
			clientcmd.RecommendedConfigPathEnvVar)
	}
	if err != nil {
		return nil, controller.Identity{}, fmt.Errorf("find the cluster: %w", err)
	}
	config.UserAgent = "hearth/" + version.Version
	config.WarningHandlerWithContext = warnings{}

	namespace := getenv("OPERATOR_POD_NAMESPACE")
	if namespace == "" {
		if namespace, _, err = loader.Namespace(); err != nil {
			return nil, controller.Identity{}, fmt.Errorf("find the operator's namespace: %w", err)
		}
	}
	identity := controller.Identity{
		Namespace: namespace, Name: cmp.Or(getenv("OPERATOR_DEPLOYMENT_NAME"), defaultName), PodIP: getenv("OPERATOR_POD_IP"),
		Version: version.Version, Commit: version.Commit, Date: version.Date,
	}
	if faults := validation.IsDNS1123Label(identity.Namespace); len(faults) > 0 {
		return nil, identity, fmt.Errorf("OPERATOR_POD_NAMESPACE is %q: %s", identity.Namespace, strings.Join(faults, "; "))
	}
	if faults := validation.IsDNS1123Subdomain(stateName(identity.Name)); len(faults) > 0 {
		return nil, identity, fmt.Errorf("OPERATOR_DEPLOYMENT_NAME is %q: %s", identity.Name, strings.Join(faults, "; "))
	}
	return config, identity, nil
}

// warnings logs the API server's warnings, except that about the name of Altinity's finalizer: it
// comes for every installation, and nobody can act on it.
type warnings struct{}

func (warnings) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if !strings.Contains(text, "prefer a domain-qualified finalizer name") {
		slog.WarnContext(ctx, "The API server warns", "warning", text)
	}
}

// rateLimited returns a copy of base whose clients share one limit.
func rateLimited(base *rest.Config, getenv func(string) string) (*rest.Config, error) {
	qps, err := positive(getenv, "OPERATOR_K8S_CLIENT_QPS_LIMIT", defaultQPS)
	if err != nil {
		return nil, err
	}
	burst, err := positive(getenv, "OPERATOR_K8S_CLIENT_BURST_LIMIT", defaultBurst)
	if err != nil {
		return nil, err
	}
	config := rest.CopyConfig(base)
	config.QPS, config.Burst = float32(qps), int(math.Ceil(burst))
	config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(config.QPS, config.Burst)
	return config, nil
}

func positive(getenv func(string) string, variable string, otherwise float64) (float64, error) {
	text := strings.TrimSpace(getenv(variable))
	if text == "" {
		return otherwise, nil
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil && number > 0 && number <= math.MaxInt32 {
		return number, nil
	}
	return 0, fmt.Errorf("%s is %q; write a positive number", variable, text)
}
