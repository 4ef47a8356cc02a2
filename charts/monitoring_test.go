package charts

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func specOf(t *testing.T, all objects, key string) string {
	text, err := yaml.Marshal(get[unstructured.Unstructured](t, all, key).Object["spec"])
	require.NoError(t, err)
	return string(text)
}

func shipped(t *testing.T, name string) string {
	text, err := os.ReadFile("hearth/files/" + name)
	require.NoError(t, err)
	return string(text)
}

func TestMetricsAreFoundAsAltinitysAre(t *testing.T) {
	all := render(t, release, "podAnnotations: {prometheus.io/scrape: 'false'}")
	pod := get[appsv1.Deployment](t, all, "Deployment/home/hearth").Spec.Template
	assert.Equal(t, map[string]string{
		"prometheus.io/scrape": "false", "prometheus.io/port": "8888",
		"clickhouse-operator-metrics/scrape": "true", "clickhouse-operator-metrics/port": "9999",
	}, pod.Annotations)
	service := get[corev1.Service](t, all, "Service/home/hearth-metrics")
	assert.Subset(t, pod.Labels, service.Spec.Selector)
	require.Len(t, service.Spec.Ports, 2)
	for _, port := range service.Spec.Ports {
		assert.Equal(t, map[string]int32{"ch-metrics": 8888, "op-metrics": 9999}[port.Name], port.Port)
		assert.Contains(t, pod.Spec.Containers[0].Ports, corev1.ContainerPort{Name: port.TargetPort.StrVal, ContainerPort: port.Port})
	}
	for key := range all {
		assert.NotRegexp(t, "ServiceMonitor|PrometheusRule|dashboards", key)
	}
}

func TestMonitoringObjects(t *testing.T) {
	all := render(t, release, altinityValues(t)+"prometheusRule: {enabled: true}")
	assert.YAMLEq(t, `
selector: {matchLabels: {app.kubernetes.io/name: hearth, app.kubernetes.io/instance: hearth}}
endpoints:
  - {port: ch-metrics, interval: 1m, scrapeTimeout: 20s, metricRelabelings: [{action: labeldrop, regex: team}]}
  - {port: op-metrics, interval: 30s}`, specOf(t, all, "ServiceMonitor/ops/operator-metrics"))
	monitor := get[unstructured.Unstructured](t, all, "ServiceMonitor/ops/operator-metrics")
	assert.Subset(t, monitor.GetLabels(), map[string]string{"release": "prometheus", "team": "data"})
	assert.YAMLEq(t, shipped(t, "alerts.yaml"), specOf(t, all, "PrometheusRule/ops/operator"))
	dashboards := get[corev1.ConfigMap](t, all, "ConfigMap/ops/operator-dashboards")
	assert.JSONEq(t, shipped(t, "dashboard.json"), dashboards.Data["hearth.json"])
	assert.Contains(t, dashboards.Labels, "grafana_dashboard")
	assert.Equal(t, "clickhouse-operator", dashboards.Annotations["grafana_folder"])
}

func TestServersMetricsCanBeTurnedOff(t *testing.T) {
	all := render(t, release, "{metrics: {enabled: false}, serviceMonitor: {enabled: true}}")
	for key, document := range all {
		assert.NotRegexp(t, "8888|ch-metrics", document, key)
	}
	assert.Contains(t, all["Deployment/home/hearth"], "--clickhouse-metrics-endpoint=0")
	assert.Contains(t, all["ServiceMonitor/home/hearth-metrics"], "op-metrics")
}
