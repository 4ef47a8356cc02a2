package operator

import (
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/hearth-operator/hearth/internal/controller"
	"github.com/hearth-operator/hearth/internal/metrics"
)

// serveMetrics adds the operator's metrics to the manager's, and serves those of the servers at an
// address. A standby serves both too, with no installations.
func serveMetrics(mgr manager.Manager, registry *metrics.Registry, address string, identity controller.Identity) error {
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "hearth_build_info", Help: "1, with the operator's name and version.",
		ConstLabels: prometheus.Labels{"operator": identity.String(), "version": identity.Version, "commit": identity.Commit},
	})
	build.Set(1)
	err := errors.Join(runtimemetrics.Registry.Register(registry), runtimemetrics.Registry.Register(build))
	if err != nil || address == "0" {
		return err
	}
	return mgr.Add(&manager.Server{
		Name:   "ClickHouse metrics",
		Server: &http.Server{Addr: address, Handler: registry.Handler(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute},
		// A scrape that waits for a silent host must not delay a change of leader.
		ShutdownTimeout: new(time.Second),
	})
}
