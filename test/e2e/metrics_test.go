//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	backupv1 "github.com/hearth-operator/hearth/api/backup/v1"
	"github.com/hearth-operator/hearth/internal/backup"
)

const (
	metricsAlerts    = "../../charts/hearth/files/alerts.yaml"
	metricsDashboard = "../../charts/hearth/files/dashboard.json"
)

func metricsNeeds(t *testing.T, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not on PATH, as it is in the lab", program)
		}
	}
}

func metricsGet(t require.TestingT, address string) string {
	request, err := http.NewRequestWithContext(context.Background(), http.MethodGet, "http://"+address, nil)
	require.NoError(t, err)
	response, err := plainHTTP.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s: %.400s", address, body)
	return string(body)
}

// metricsServer is a Prometheus that scrapes both ports of some operator pods, as the ServiceMonitor has it.
type metricsServer struct {
	*scenario
	address string
}

func newMetricsServer(s *scenario, pods []string) metricsServer {
	listener, err := (&net.ListenConfig{}).Listen(s.Context(), "tcp", "127.0.0.1:0")
	require.NoError(s, err)
	require.NoError(s, listener.Close())
	var targets []string
	for _, ip := range pods {
		targets = append(targets, fmt.Sprintf("'%[1]s:8888', '%[1]s:9999'", ip))
	}
	rules, err := filepath.Abs(metricsAlerts)
	require.NoError(s, err)
	folder := s.TempDir()
	require.NoError(s, os.WriteFile(folder+"/config.yaml", fmt.Appendf(nil, `
global: {scrape_interval: 3s, scrape_timeout: 3s}
rule_files: [%q]
scrape_configs: [{job_name: hearth, static_configs: [{targets: [%s], labels: {namespace: %s}}]}]`,
		rules, strings.Join(targets, ", "), s.operator.namespace), 0o600))
	server := exec.CommandContext(s.Context(), "prometheus", "--config.file", folder+"/config.yaml", "--storage.tsdb.path", folder+"/data",
		"--web.listen-address", listener.Addr().String(), "--log.level", "warn")
	server.Stderr = s.Output()
	require.NoError(s, server.Start())
	s.Cleanup(func() { _ = server.Wait() }) // The end of the test's context kills it.
	return metricsServer{s, listener.Addr().String()}
}

// values returns the values that a query has now.
func (m metricsServer) values(t require.TestingT, query string) []string {
	var reply struct {
		Data struct{ Result []struct{ Value [2]any } }
	}
	require.NoError(t, json.Unmarshal([]byte(metricsGet(t, m.address+"/api/v1/query?query="+url.QueryEscape(query))), &reply))
	var values []string
	for _, series := range reply.Data.Result {
		values = append(values, fmt.Sprint(series.Value[1]))
	}
	return values
}

// shows waits until each query has one value, the given one.
func (m metricsServer) shows(expected map[string]int) {
	m.Helper()
	m.eventually(func(c *assert.CollectT) {
		for query, value := range expected {
			assert.Equal(c, []string{fmt.Sprint(value)}, m.values(c, query), query)
		}
	})
}

// metricsQueries returns the queries of the dashboard, and the names of the metrics that alerts read.
func metricsQueries(t *testing.T) []string {
	var dashboard struct {
		Templating struct{ List []struct{ Query string } }
		Panels     []struct {
			Type, Title string
			Targets     []struct{ Expr string }
		}
	}
	text, err := os.ReadFile(metricsDashboard)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &dashboard))
	variables := strings.NewReplacer("$installation", ".+", "$host", ".+", "$__rate_interval", "1m")
	var queries []string
	for _, panel := range dashboard.Panels {
		require.Equal(t, panel.Type == "row", len(panel.Targets) == 0, panel.Title)
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	for _, variable := range dashboard.Templating.List {
		if match := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(variable.Query); match != nil {
			queries = append(queries, fmt.Sprintf(`%s and {%s!=""}`, variables.Replace(match[1]), match[2]))
		}
	}
	rules, err := os.ReadFile(metricsAlerts)
	require.NoError(t, err)
	return append(queries, regexp.MustCompile(`\b(hearth|chi|chk|leader)_\w+`).FindAllString(string(rules), -1)...)
}

func TestAlertRules(t *testing.T) {
	t.Parallel()
	metricsNeeds(t, "promtool")
	output, err := run(t.Context(), "", "promtool", "check", "rules", "--lint-fatal", metricsAlerts)
	require.NoError(t, err, output)
	output, err = run(t.Context(), "", "promtool", "test", "rules", "testdata/alerts_test.yaml", "testdata/slow_alerts_test.yaml")
	require.NoError(t, err, output)
}

func TestPrometheusScrapesEverything(t *testing.T) {
	metricsNeeds(t, "prometheus", "ctr")
	const password = "Marker-password"
	s := newPrivateScenario(t, "--replicas", "2")
	s.operator.setConfiguration(t, "metrics: {labels: {exclude: [example.com/private]}}, clickhouse: {metrics: {timeouts: {collect: 3}, excludeRegexp: [Unwanted]}}")
	pods := (&scenario{T: t, namespace: s.operator.namespace}).endpoints
	var addresses []string
	s.eventually(func(c *assert.CollectT) {
		addresses = pods(c, s.operator.name+"-metrics")
		assert.Len(c, addresses, 2)
	})
	assert.JSONEq(t, "[]", metricsGet(t, addresses[0]+":8888/chi"))
	prometheus := newMetricsServer(s, addresses)

	keeper := s.keeper(shape{})
	old := s.clickHouse(shape{name: "old", replicas: 2, more: usingKeeper})
	current := s.clickHouse(shape{name: "new", image: newImage, more: fmt.Sprintf(`
metadata:
  labels: {app.example.com/team: data, database: mine, 1st: x, example.com/private: hidden}
  annotations:
    note: 'a "quoted" \ remark'
    link: https://app:%[1]s@example.com
    kubectl.kubernetes.io/last-applied-configuration: '{"password": "former-%[1]s"}'
spec: {configuration: {users: {app/password: %[1]s}}}`, password)})
	for _, db := range []*installation{current, old} {
		db.ready()
		db.sql("0-0", "CREATE TABLE `odd \"name\"` (id UInt64) ENGINE = MergeTree ORDER BY id")
		db.sql("0-0", "INSERT INTO `odd \"name\"` SELECT number FROM numbers(10)")
		db.sql("0-0", "CREATE VIEW system.custom_metrics AS SELECT arrayJoin(['Twice', 'Twice', 'odd-é', 'odd.é', 'Uptime', 'Unwanted', '']) AS metric, -7 AS value")
	}
	old.sql("0-0", replicatedTable)
	current.sql("0-0", "CREATE TABLE stuck (id UInt64) ENGINE = MergeTree PARTITION BY id ORDER BY id")
	current.sql("0-0", "INSERT INTO stuck VALUES (1), (2)")
	current.sql("0-0", "ALTER TABLE stuck DETACH PARTITION 1")
	current.sql("0-0", "SYSTEM STOP MERGES stuck")
	current.sql("0-0", "ALTER TABLE stuck DELETE WHERE id = 2 SETTINGS mutations_sync = 0")
	store := s.folder()
	current.backUp("good", store, "", backup.Complete)
	old.make(backupv1.KindBackup, "bad", store, "s3: {bucket: missing}")
	current.make(backupv1.KindSchedule, "yearly", store, "schedule: '0 0 29 2 *'")
	healthy := map[string]int{
		`count(time() - hearth_backup_last_success_timestamp_seconds < 3600)`: 1,
		`sum(hearth_backup_last_failed)`:                                      1,
		`count(hearth_backup_overdue_timestamp_seconds > time())`:             1,
		`sum(up)`: 4,
		`count(chi_clickhouse_metric_fetch_errors == 0)`:                                                                          21,
		`count(chi_clickhouse_metric_Uptime{chi="old"} >= 0)`:                                                                     2,
		`sum(chi_clickhouse_metric_Twice)`:                                                                                        -14,
		`sum(chi_clickhouse_metric_odd__)`:                                                                                        -14,
		`sum(chi_clickhouse_table_parts_rows{database="default", table='odd "name"', active="1"})`:                                20,
		`count(chi_clickhouse_metric_DiskDataBytes > 0)`:                                                                          2,
		`count(chi_clickhouse_metric_ChangedSettingsHash)`:                                                                        3,
		`count(chi_clickhouse_metric_MemoryDictionaryBytesAllocated)`:                                                             3,
		`chi_clickhouse_system_replicas_is_session_expired{table="events"}`:                                                       0,
		`chi_clickhouse_table_mutations_parts_to_do{table="stuck"}`:                                                               1,
		`chi_clickhouse_metric_DetachedParts{table="stuck", disk="default", reason="detached_by_user"}`:                           1,
		`clickhouse_operator_chi{app_example_com_team="data", _1st="x", note='a "quoted" \\ remark'}`:                             1,
		`clickhouse_operator_host_reconciles_completed{chi="old"}`:                                                                2,
		`clickhouse_operator_host_reconciles_timings_count{chi="old"}`:                                                            2,
		`count(clickhouse_operator_chi_reconciles_completed > 0)`:                                                                 2,
		`sum(clickhouse_operator_pod_add_events)`:                                                                                 3,
		`chk_keeper_is_leader{chk="keeper"}`:                                                                                      1,
		`sum(hearth_installation_ready)`:                                                                                          3,
		fmt.Sprintf(`count(chi_clickhouse_event_Query{exported_namespace=%q, hostname=%q})`, s.namespace, old.status(t).FQDNs[1]): 1,
	}
	_, err := query(t.Context(), current.pod(t, "0-0").Status.PodIP, "test", "test", "SELECT * FROM missing")
	require.Error(t, err)
	healthy[`count(chi_clickhouse_metric_SystemErrors_UNKNOWN_TABLE > 0)`] = 1
	prometheus.shows(healthy)

	var lease coordinationv1.Lease
	var pod corev1.Pod
	require.NoError(t, kube.Get(t.Context(), client.ObjectKey{Namespace: s.operator.namespace, Name: s.operator.name}, &lease))
	require.NoError(t, kube.Get(t.Context(), client.ObjectKey{Namespace: s.operator.namespace, Name: *lease.Spec.HolderIdentity}, &pod))
	leader := pod.Status.PodIP
	standby := addresses[1-slices.Index(addresses, leader)]
	assert.Empty(t, metricsGet(t, standby+":8888/metrics"))
	assert.JSONEq(t, "[]", metricsGet(t, standby+":8888/chi"))
	assert.NotContains(t, metricsGet(t, standby+":9999/metrics"), s.namespace)
	for _, path := range []string{":8888/metrics", ":8888/chi", ":9999/metrics"} {
		assert.Empty(t, regexp.MustCompile(password+"|hidden|last.applied|Unwanted").FindString(metricsGet(t, leader+path)), path)
	}
	assert.Contains(t, metricsGet(t, leader+":8888/chi"), fmt.Sprintf(`{"name":"0-1","hostname":%q,"tcpPort":9000,"httpPort":8123}`, old.status(t).FQDNs[1]))

	// A paused server takes connections and says nothing. The targets stay up, so the answers come in time.
	container := strings.TrimPrefix(old.pod(t, "0-1").Status.ContainerStatuses[0].ContainerID, "containerd://")
	_, err = run(t.Context(), "", "ctr", "tasks", "pause", container)
	require.NoError(t, err)
	resume := sync.OnceFunc(func() {
		_, err := run(context.WithoutCancel(t.Context()), "", "ctr", "tasks", "resume", container)
		assert.NoError(t, err)
	})
	defer resume()
	prometheus.shows(map[string]int{
		`sum(up)`: 4,
		`sum(chi_clickhouse_metric_fetch_errors{hostname=~"chi-old-main-0-1.*"})`: 7,
		`sum(chi_clickhouse_metric_fetch_errors)`:                                 7,
		`count(chi_clickhouse_event_Query)`:                                       2,
		`sum(chi_clickhouse_metric_Twice)`:                                        -14,
		`chk_keeper_has_quorum`:                                                   1,
		`count(hearth_installation_waiting{host="chi-old-main-0-1"})`:             1,
	})
	s.eventually(func(c *assert.CollectT) {
		for _, query := range metricsQueries(t) {
			assert.NotEmpty(c, prometheus.values(c, query), query)
		}
	})
	resume()

	// A new operator scrapes what it finds, even where it cannot use the spec. Only what runs, and is its own, is scraped.
	current.edit("spec: {configuration: {users: {app/k8s_secret_password: missing/key}}}")
	current.waitsFor("InvalidSpec")
	kubectl(t, "-n", s.operator.namespace, "annotate", "pod", pod.Name, corev1.PodDeletionCost+"=-1")
	kubectl(t, "-n", s.operator.namespace, "scale", "deployment", s.operator.name, "--replicas=1")
	prometheus.shows(map[string]int{fmt.Sprintf(`count(chi_clickhouse_metric_Twice{instance="%s:8888"})`, standby): 2})
	keeper.edit("metadata: {annotations: {hearth-operator.github.io/operator: else/where}}")
	old.edit(`spec: {stop: "yes"}`)
	s.kubectl("delete", "chi", "new", "--wait=false")
	s.eventually(func(c *assert.CollectT) {
		assert.Empty(c, metricsGet(c, standby+":8888/metrics"))
		assert.JSONEq(c, "[]", metricsGet(c, standby+":8888/chi"))
	})
	prometheus.shows(map[string]int{`count(clickhouse_operator_chi)`: 1, `hearth_installation_stopped`: 1})
}
