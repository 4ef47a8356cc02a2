package backups

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/backup"
)

// gauge has the labels of Hearth's other metrics: installation repeats the namespace.
func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("hearth_backup_"+name, help, append([]string{"namespace", "installation"}, labels...), nil)
}

var (
	successGauge  = gauge("last_success_timestamp_seconds", "When the newest backup that completed began.")
	bytesGauge    = gauge("last_success_bytes", "What that backup stored.")
	durationGauge = gauge("last_success_duration_seconds", "How long that backup took.")
	failedGauge   = gauge("last_failed", "1 if the newest backup that ended has failed.")
	overdueGauge  = gauge("overdue_timestamp_seconds", "When two runs of a schedule will have passed since its last good backup.", "schedule")
)

// collector reads the resources at each scrape, so that the figures outlast the operator's restarts.
type collector struct {
	*reconciler
	elected <-chan struct{}
}

// Describe sends the descriptions of all gauges.
func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{successGauge, bytesGauge, durationGauge, failedGauge, overdueGauge} {
		out <- desc
	}
}

// Collect sends the gauges of the resources that this operator manages.
func (c collector) Collect(out chan<- prometheus.Metric) {
	select {
	case <-c.elected:
	default:
		return
	}
	send := func(desc *prometheus.Desc, value int64, key types.NamespacedName, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), append([]string{key.Namespace, key.String()}, labels...)...)
	}
	good, last := map[types.NamespacedName]backupv1.Run{}, map[types.NamespacedName]backupv1.Run{}
	for _, b := range decode[backupv1.ClickHouseBackup](c.view.AllBackups(backupv1.KindBackup)) {
		key, run := types.NamespacedName{Namespace: b.Namespace, Name: b.Spec.Installation}, b.Status.Run
		if b.Status.Operator != c.identity || !backup.Finished(run.Phase) || run.FinishedAt == nil || b.DeletionTimestamp != nil {
			continue
		}
		if other, known := last[key]; !known || other.FinishedAt.Before(run.FinishedAt) {
			last[key] = run
		}
		if other, known := good[key]; run.Phase == backupv1.Completed && run.StartedAt != nil && (!known || other.StartedAt.Before(run.StartedAt)) {
			good[key] = run
		}
	}
	for key, run := range good {
		send(successGauge, run.StartedAt.Unix(), key)
		send(bytesGauge, run.Bytes, key)
		send(durationGauge, run.FinishedAt.Unix()-run.StartedAt.Unix(), key)
	}
	for key, run := range last {
		send(failedGauge, map[backupv1.Phase]int64{backupv1.Failed: 1}[run.Phase], key)
	}
	for _, s := range decode[backupv1.ClickHouseBackupSchedule](c.view.AllBackups(backupv1.KindSchedule)) {
		if s.Status.Operator == c.identity && s.Status.OverdueTime != nil {
			send(overdueGauge, s.Status.OverdueTime.Unix(), types.NamespacedName{Namespace: s.Namespace, Name: s.Spec.Installation}, s.Name)
		}
	}
}
