package metrics

import (
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/plan"
)

const operatorPrefix = "clickhouse_operator_"

// work counts an installation's reconciles under Altinity's names. There a reconcile is one long
// pass; here it is the stretch of short ones from a change until status is Completed or Aborted.
type work struct {
	known                                                  prometheus.Gauge
	started, completed, aborted                            prometheus.Counter
	hostsStarted, hostsCompleted, hostRestarts, hostErrors prometheus.Counter
	timings, hostTimings                                   prometheus.Histogram

	// These say when work began. What began under another process is counted but not timed.
	since      time.Time
	hostsSince map[string]time.Time
}

func counter(name, help string) prometheus.Counter {
	return prometheus.NewCounter(prometheus.CounterOpts{Name: operatorPrefix + name, Help: help})
}

func histogram(name, help string) prometheus.Histogram {
	// A rollout takes anything from seconds to hours.
	buckets := []float64{0, 5, 10, 25, 50, 75, 100, 250, 500, 750, 1000, 2500, 5000, 7500, 10000}
	return prometheus.NewHistogram(prometheus.HistogramOpts{Name: operatorPrefix + name, Help: help, Buckets: buckets})
}

func newWork() *work {
	w := &work{
		known:          prometheus.NewGauge(prometheus.GaugeOpts{Name: operatorPrefix + "chi", Help: "1 for each ClickHouse installation, stopped ones included."}),
		started:        counter("chi_reconciles_started", "Reconciles that began."),
		completed:      counter("chi_reconciles_completed", "Reconciles that ended with the status Completed."),
		aborted:        counter("chi_reconciles_aborted", "Reconciles that ended with the status Aborted."),
		timings:        histogram("chi_reconciles_timings", "Seconds that completed reconciles took."),
		hostsStarted:   counter("host_reconciles_started", "Hosts whose creation, restart or replacement began."),
		hostsCompleted: counter("host_reconciles_completed", "Hosts that then entered service."),
		hostRestarts:   counter("host_reconciles_restarts", "Restarts of hosts that the operator began."),
		hostErrors:     counter("host_reconciles_errors", "Failures that concerned a host."),
		hostTimings:    histogram("host_reconciles_timings", "Seconds until such a host entered service."),
		hostsSince:     map[string]time.Time{},
	}
	w.known.Set(1)
	return w
}

func (w *work) collect(out chan<- prometheus.Metric, labels prometheus.Labels) {
	for _, c := range []prometheus.Collector{
		w.known, w.started, w.completed, w.aborted, w.timings, w.hostsStarted, w.hostsCompleted, w.hostRestarts, w.hostErrors, w.hostTimings,
	} {
		prometheus.WrapCollectorWith(labels, c).Collect(out)
	}
}

func (w *work) count(pass Pass, now time.Time) {
	if pass.Suspended || pass.After.Status == chiv1.StatusTerminating {
		return
	}
	w.countReconcile(pass.Before, pass.After, now)
	for _, step := range pass.Done {
		w.countStep(step, now)
	}
	maps.DeleteFunc(w.hostsSince, func(name string, _ time.Time) bool {
		return !slices.ContainsFunc(pass.After.HostStates, func(h chiv1.HostStatus) bool { return h.Name == name })
	})
	known := waitsOf(pass.Before)
	for wait := range waitsOf(pass.After) {
		if reason := plan.Reason(wait.Reason); wait.Host != "" && !known[wait] && (reason.Stalls() || reason == plan.RequestFailed) {
			w.hostErrors.Inc()
		}
	}
}

func (w *work) countReconcile(before, after chiv1.Status, now time.Time) {
	edited := before.ObservedGeneration != after.ObservedGeneration
	if !edited && before.Status == after.Status {
		return
	}
	if edited || before.Status != chiv1.StatusInProgress {
		w.started.Inc()
		w.since = now
	}
	switch after.Status {
	case chiv1.StatusAborted:
		w.aborted.Inc()
	case chiv1.StatusCompleted:
		w.completed.Inc()
		if !w.since.IsZero() {
			w.timings.Observe(now.Sub(w.since).Seconds())
		}
	}
}

func (w *work) countStep(step plan.Step, now time.Time) {
	switch step.Milestone() {
	case plan.RestartBegun:
		w.hostRestarts.Inc()
		fallthrough
	case plan.BuildBegun:
		w.hostsStarted.Inc()
		w.hostsSince[step.Host] = now
	case plan.InService:
		w.hostsCompleted.Inc()
		if since, known := w.hostsSince[step.Host]; known {
			w.hostTimings.Observe(now.Sub(since).Seconds())
			delete(w.hostsSince, step.Host)
		}
	}
}

// podEvents counts the changes to ClickHouse pods that passes have seen.
type podEvents struct {
	added, updated, deleted prometheus.Counter
}

func newPodEvents() podEvents {
	return podEvents{
		added:   counter("pod_add_events", "ClickHouse pods that appeared."),
		updated: counter("pod_update_events", "Changes to ClickHouse pods."),
		deleted: counter("pod_delete_events", "ClickHouse pods that went."),
	}
}

// count compares pods with the resource versions that it returned last time.
func (e podEvents) count(last map[types.UID]string, pods map[string]*corev1.Pod) map[types.UID]string {
	versions, stayed := map[types.UID]string{}, 0
	for _, pod := range pods {
		if pod.Labels[model.PreflightLabel] != "" {
			continue
		}
		versions[pod.UID] = pod.ResourceVersion
		if version, known := last[pod.UID]; known {
			stayed++
			e.updated.Add(oneIf(version != pod.ResourceVersion))
		}
	}
	e.added.Add(float64(len(versions) - stayed))
	e.deleted.Add(float64(len(last) - stayed))
	return versions
}

func (e podEvents) collect(out chan<- prometheus.Metric) {
	out <- e.added
	out <- e.updated
	out <- e.deleted
}
