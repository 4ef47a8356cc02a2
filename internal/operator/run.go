package operator

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	chkv1 "github.com/hearth-operator/hearth/api/keeper/v1"
	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/controller"
	"github.com/hearth-operator/hearth/internal/controller/backups"
	"github.com/hearth-operator/hearth/internal/metrics"
	"github.com/hearth-operator/hearth/internal/scope"
)

const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	// shutdownGrace leaves time to release the Lease within a pod's usual 30 seconds.
	shutdownGrace = 20 * time.Second
	// gcPercent is low since most of the heap is caches, which Go's default would double in size.
	gcPercent = 20
)

func run(ctx context.Context, f flags, log logger, lookupEnv func(string) (string, bool)) error {
	getenv := func(name string) string {
		value, _ := lookupEnv(name)
		return value
	}
	log.install()
	if getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	base, identity, err := connect(f, getenv)
	if err != nil {
		return err
	}
	limited, err := rateLimited(base, getenv)
	if err != nil {
		return err
	}
	loader, err := config.NewLoader(identity.Namespace, f.config, lookupEnv)
	if err != nil {
		return err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), chiv1.AddToScheme(scheme), chkv1.AddToScheme(scheme), backupv1.AddToScheme(scheme)); err != nil {
		return fmt.Errorf("register the API types: %w", err)
	}
	view, err := scope.New(scope.Options{REST: limited, Scheme: scheme, Namespace: identity.Namespace, Log: log.Logger})
	if err != nil {
		return err
	}
	direct, err := scope.NewWatchClient(base, scheme)
	if err != nil {
		return err
	}

	options, err := managerOptions(f, scheme)
	if err != nil {
		return err
	}
	if f.leaderElect {
		// With a client of its own, a renewal never queues behind the controllers' requests.
		if err := elect(&options, base, identity, getenv("OPERATOR_POD_NAME")); err != nil {
			return err
		}
	}
	restricted, err := view.REST()
	if err != nil {
		return err
	}
	mgr, err := manager.New(restricted, options)
	if err != nil {
		return fmt.Errorf("create the manager: %w", err)
	}
	c := newConfigurator(direct, view, loader, identity, log, mgr.Elected())
	registry, directory := metrics.New(view.Config), &controller.Directory{}
	err = errors.Join(mgr.Add(c), mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("configuration", c.ready),
		controller.Register(mgr, view, identity, registry, directory), backups.Register(mgr, view, identity, directory),
		serveMetrics(mgr, registry, f.serversEndpoint, identity))
	if err != nil {
		return fmt.Errorf("set up the controllers: %w", err)
	}

	log.Info("Starting Hearth", startupFacts(identity, getenv)...)
	if err := mgr.Start(ctx); err != nil {
		return fmt.Errorf("run the operator: %w", err)
	}
	log.Info("Stopped")
	return nil
}

func managerOptions(f flags, scheme *runtime.Scheme) (manager.Options, error) {
	options := manager.Options{
		Scheme:                  scheme,
		HealthProbeBindAddress:  f.healthEndpoint,
		PprofBindAddress:        f.pprofEndpoint,
		Metrics:                 metricsserver.Options{BindAddress: f.metricsEndpoint},
		GracefulShutdownTimeout: new(shutdownGrace),
	}
	if !strings.HasPrefix(f.metricsPath, "/") || strings.ContainsAny(f.metricsPath, "{} \t") {
		return options, fmt.Errorf("--metrics-path is %q; write a path such as /metrics", f.metricsPath)
	}
	if f.metricsPath != "/metrics" {
		options.Metrics.ExtraHandlers = map[string]http.Handler{f.metricsPath: promhttp.HandlerFor(runtimemetrics.Registry, promhttp.HandlerOpts{})}
	}
	return options, nil
}

// elect holds the Lease under the pod's name. A container that crashed is thus still the holder
// when it restarts, and need not wait for its own Lease to expire.
func elect(options *manager.Options, base *rest.Config, identity controller.Identity, pod string) error {
	if pod == "" {
		host, err := os.Hostname()
		if err != nil {
			return fmt.Errorf("read the host's name: %w", err)
		}
		pod = host + "_" + string(uuid.NewUUID())
	}
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, identity.Namespace, identity.Name,
		resourcelock.ResourceLockConfig{Identity: pod}, base, renewDeadline)
	if err != nil {
		return fmt.Errorf("prepare Lease %s/%s: %w", identity.Namespace, identity.Name, err)
	}
	options.LeaderElection, options.LeaderElectionReleaseOnCancel = true, true
	options.LeaderElectionID, options.LeaderElectionResourceLockInterface = identity.Name, lock
	options.LeaseDuration, options.RenewDeadline = new(leaseDuration), new(renewDeadline)
	return nil
}

func startupFacts(identity controller.Identity, getenv func(string) string) []any {
	facts := []any{"version", identity.Version, "commit", identity.Commit, "namespace", identity.Namespace, "name", identity.Name}
	for _, variable := range []string{
		"POD_NAME", "POD_IP", "POD_NODE_NAME", "POD_SERVICE_ACCOUNT",
		"CONTAINER_CPU_REQUEST", "CONTAINER_CPU_LIMIT", "CONTAINER_MEM_REQUEST", "CONTAINER_MEM_LIMIT",
	} {
		if value := getenv("OPERATOR_" + variable); value != "" {
			facts = append(facts, strings.ToLower(variable), value)
		}
	}
	return facts
}
