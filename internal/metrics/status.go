package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
)

// own describes one of Hearth's own gauges. The label installation repeats the namespace, because
// Prometheus may rename a label of that name in favour of the operator's.
func own(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("hearth_"+name, help, append([]string{"kind", "namespace", "installation"}, labels...), nil)
}

var (
	conditionGauges = map[string]*prometheus.Desc{
		chiv1.ConditionReady:          own("installation_ready", "1 if clients can use what the current spec describes."),
		chiv1.ConditionReconciling:    own("installation_reconciling", "1 while the operator works towards the spec."),
		chiv1.ConditionStalled:        own("installation_stalled", "1 while only a person can move things on."),
		chiv1.ConditionRestartPending: own("installation_restart_held", "1 while a restart that the owner did not ask for is held."),
	}
	stoppedGauge   = own("installation_stopped", "1 if the spec stops every host.")
	suspendedGauge = own("installation_suspended", "1 if the spec tells the operator to change nothing.")
	warningsGauge  = own("installation_warnings", "Warnings in status.")
	hostsGauge     = own("installation_hosts", "Hosts in the spec.")
	completedGauge = own("installation_hosts_completed", "Hosts that the running task is done with.")
	pendingGauge   = own("installation_hosts_pending_restart", "Hosts that have a restart ahead, held or not.")
	waitingGauge   = own("installation_waiting", "1 for each thing that the operator waits for.", "reason", "host")
	hostGauge      = own("host_state", "1 for each host, with its state.", "host", "hostname", "state", "version")
)

// collectStatus sends an installation's status as gauges. Messages stay out: they quote servers.
func (i installation) collectStatus(out chan<- prometheus.Metric) {
	send := func(desc *prometheus.Desc, value float64, labels ...string) {
		// Status has been through JSON, so its texts are valid UTF-8, as this requires.
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, append([]string{string(i.kind), i.Namespace, i.String()}, labels...)...)
	}
	for condition, desc := range conditionGauges {
		send(desc, oneIf(meta.IsStatusConditionTrue(i.status.Conditions, condition)))
	}
	send(stoppedGauge, oneIf(i.stopped))
	send(suspendedGauge, oneIf(i.suspended))
	send(warningsGauge, float64(len(i.status.Warnings)))
	send(hostsGauge, float64(i.status.Hosts))
	send(completedGauge, float64(i.status.HostsCompleted))
	pending := 0.0
	for _, h := range i.hosts() {
		pending += oneIf(h.PendingRestart != "")
		send(hostGauge, 1, h.Name, h.fqdn, h.State, h.Version)
	}
	send(pendingGauge, pending)
	for wait := range waitsOf(i.status) {
		send(waitingGauge, 1, wait.Reason, wait.Host)
	}
}

// waitsOf returns the set of waits, without their messages.
func waitsOf(status chiv1.Status) map[chiv1.Wait]bool {
	waits := map[chiv1.Wait]bool{}
	for _, wait := range status.Waits {
		waits[chiv1.Wait{Reason: wait.Reason, Host: wait.Host}] = true
	}
	return waits
}
