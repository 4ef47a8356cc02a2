package metrics

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/hearth-operator/hearth/internal/clickhouse"
	"github.com/hearth-operator/hearth/internal/keeper"
	"github.com/hearth-operator/hearth/internal/model"
)

const uptime = `{"name":"Uptime","number":5}`

func fetchError(host, fetch string, value int) string {
	return fmt.Sprintf(`chi_clickhouse_metric_fetch_errors{chi="db",fetch_type=%q,hostname=%q,namespace="ns"} %d`, fetch, host, value)
}

func TestScrapeGivesWhatArrivedInTime(t *testing.T) {
	r, settings := newRegistry()
	settings.Timeout = 2 * time.Second
	r.Record(model.ClickHouse, passOf("db", servers{
		"absent": nil,
		"paused": answering(t, map[string]string{"tables": silence}),
		"slow":   answering(t, map[string]string{"metrics": uptime, "parts": silence, "custom_metrics": silence}),
		"broken": answering(t, map[string]string{"metrics": refusal, "events": `{"name":"Query","number":3}`}),
	}))
	text := get(t, r.Handler(), "/metrics")
	assert.Contains(t, text, "# TYPE chi_clickhouse_event_Query counter")
	assert.Subset(t, series(text), []string{
		fetchError("absent", "system.disks", 1), fetchError("paused", "system.disks", 1), fetchError("slow", "system.disks", 0),
		fetchError("slow", "table sizes", 1), fetchError("slow", "system parts", 1), fetchError("slow", "system.metrics", 1),
		fetchError("broken", "system.metrics", 1), fetchError("broken", "table sizes", 0),
		`chi_clickhouse_metric_Uptime{chi="db",hostname="slow",namespace="ns"} 5`,
		`chi_clickhouse_event_Query{chi="db",hostname="broken",namespace="ns"} 3`,
	})
}

func TestScrapersTimeoutShortensTheWait(t *testing.T) {
	for header, want := range map[string]time.Duration{"5": 4, "60": 9, "": 9, "0": 9, "-1": 9, "NaN": 9, "1e300": 9} {
		request := &http.Request{Header: http.Header{"X-Prometheus-Scrape-Timeout-Seconds": {header}}}
		assert.Equal(t, want*time.Second, patience(request, 9*time.Second), header)
	}
}

func TestRowsBecomeSeries(t *testing.T) {
	r, settings := newRegistry()
	pass := passOf("db", servers{"h": answering(t, map[string]string{
		"asynchronous_metrics": uptime + `{"name":"OSUserTimeCPU12","number":1}`,
		"custom_metrics":       `{"name":"Uptime","number":0}{"name":"a b","number":1}{"name":"a-b","number":2}{"name":"NaN","number":null}`,
		"other":                `{"name":"Other","number":1}`,
		"parts": `{"database":"d","table":"t","active":1,"table_parts":2,"metric.DiskDataBytes":10}` +
			`{"database":"d","table":"t","active":0,"table_parts":3,"metric.DiskDataBytes":5}`,
	})})
	pass.Object.SetLabels(map[string]string{"table": "mine"})
	r.Record(model.ClickHouse, pass)
	const labels = `{chi="db",hostname="h",namespace="ns",table="mine"} `
	got := scraped(t, r)
	assert.Subset(t, got, []string{
		"chi_clickhouse_metric_Uptime" + labels + "5", "chi_clickhouse_metric_a_b" + labels + "1", "chi_clickhouse_metric_DiskDataBytes" + labels + "15",
		`chi_clickhouse_table_parts{active="0",chi="db",database="d",hostname="h",namespace="ns",table="t"} 3`,
	})
	assert.Len(t, got, 7+6)

	settings.Tables, settings.Exclude = "^other$", []string{`^metric\.Uptime$`, "^chi_clickhouse_table_"}
	got = scraped(t, r)
	assert.Subset(t, got, []string{"chi_clickhouse_metric_Other" + labels + "1", "chi_clickhouse_metric_OSUserTimeCPU12" + labels + "1"})
	assert.Len(t, got, 7+4)
}

func TestAnyNamesGiveValidMetrics(t *testing.T) {
	word := rapid.OneOf(rapid.StringN(0, 4, -1), rapid.SampledFrom([]string{"chi", "le", "hostname", "table", "__name__", "a.b", "a/b", "1", "_1", "\xff"}))
	entries := rapid.MapOfN(word, word, 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		r, _ := newRegistry()
		for _, name := range []string{"a", "b"} {
			pass := passOf(name, nil)
			pass.Object.SetLabels(entries.Draw(t, "labels"))
			pass.Object.SetAnnotations(entries.Draw(t, "annotations"))
			r.Record(model.ClickHouse, pass)
		}
		collected(t, r)
		all := newFamilies(func(string) bool { return false })
		for _, i := range r.all() {
			all.add("p_", i.commonLabels(nil), "h", rapid.SliceOf(rapid.Custom(func(t *rapid.T) sample {
				labels := rapid.SampledFrom([][]string{nil, {"table", "t"}, {"table", "\"\n"}}).Draw(t, "labels")
				return sample{name: word.Draw(t, "name"), counter: rapid.Bool().Draw(t, "counter"), labels: labels}
			})).Draw(t, "samples"))
		}
		_, err := prometheus.Gatherers{prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) { return all.sorted(), nil })}.Gather()
		require.NoError(t, err)
	})
}

func TestCredentialsStayOut(t *testing.T) {
	r, settings := newRegistry()
	settings.ExcludeLabels = []string{"a.io/private"}
	pass := passOf("db", servers{"h": nil})
	pass.Resolved.Confidential = []string{"hunter2"}
	pass.Object.SetLabels(map[string]string{"a.io/private": "leak", "pin": "hunter2", "a.io/team": "data", "namespace": "other"})
	pass.Object.SetAnnotations(map[string]string{
		"kubectl.kubernetes.io/last-applied-configuration": "leak", "kapp.k14s.io/original": "leak", "apiToken": "leak",
		"copy": `{"spec":"leak"}`, "yaml": "a: leak\nb: 1", "long": strings.Repeat("leak", 100), model.Prefix + "request": "leak",
		"link": "https://u:hunter2@h", "a.io/team": "second", "note": "kept",
	})
	r.Record(model.ClickHouse, pass)
	assert.Contains(t, collected(t, r), `clickhouse_operator_chi{a_io_team="data",chi="db",namespace="ns",note="kept"} 1`)
	assert.NotRegexp(t, "leak|hunter2", fmt.Sprint(scraped(t, r), collected(t, r), get(t, r.Handler(), "/chi")))

	// Without a valid spec, nothing says which texts are credentials.
	r, _ = newRegistry()
	pass.Resolved = nil
	r.Record(model.ClickHouse, pass)
	assert.NotRegexp(t, "u:hunter2", fmt.Sprint(scraped(t, r), collected(t, r), get(t, r.Handler(), "/chi")))
}

func TestOnlyWhatRunsIsScraped(t *testing.T) {
	for name, end := range map[string]func(*Pass){
		"stopped":  func(p *Pass) { p.Resolved.Stopped = true },
		"deleting": func(p *Pass) { p.Object.SetDeletionTimestamp(new(metav1.Now())) },
		"stopped, and invalid since before the operator started": func(p *Pass) {
			p.Object.SetUID("new")
			p.Resolved, p.After.HostStates[0].State = nil, "Stopped"
		},
	} {
		r, _ := newRegistry()
		pass := passOf("db", servers{"h": nil})
		r.Record(model.ClickHouse, pass)
		require.NotEmpty(t, scraped(t, r))
		assert.JSONEq(t, `[{"namespace":"ns","name":"db","labels":{},"annotations":{},"clusters":[]}]`, get(t, r.Handler(), "/chi"))
		end(&pass)
		r.Record(model.ClickHouse, pass)
		assert.Empty(t, scraped(t, r), name)
		assert.JSONEq(t, "[]", get(t, r.Handler(), "/chi"), name)
		assert.Contains(t, collected(t, r), `clickhouse_operator_chi{chi="db",namespace="ns"} 1`, name)
		r.Forget(model.ClickHouse, types.NamespacedName{Namespace: "ns", Name: "db"})
		assert.NotContains(t, fmt.Sprint(collected(t, r)), "db", name)
	}
}

func TestListIsReadOnly(t *testing.T) {
	r, _ := newRegistry()
	for _, method := range []string{http.MethodPost, http.MethodDelete} {
		assert.HTTPStatusCode(t, r.Handler().ServeHTTP, method, "/chi", nil, http.StatusMethodNotAllowed)
	}
}

func TestScrapesBeyondTheLimitAreRefused(t *testing.T) {
	arrived := make(chan struct{}, scrapesAtOnce)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		arrived <- struct{}{}
		<-r.Context().Done()
	}))
	defer server.Close()
	r, settings := newRegistry()
	settings.Timeout = time.Hour
	r.Record(model.ClickHouse, passOf("db", servers{"h": clickhouse.New(server.Client(), server.URL, "")}))
	handler := r.Handler()
	ctx, cancel := context.WithCancel(t.Context())
	var scrapes sync.WaitGroup
	for range scrapesAtOnce {
		scrapes.Go(func() {
			handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/metrics", nil))
		})
		<-arrived
	}
	assert.HTTPStatusCode(t, handler.ServeHTTP, http.MethodGet, "/metrics", nil, http.StatusServiceUnavailable)
	cancel()
	scrapes.Wait()
}

func TestKeeper(t *testing.T) {
	saying := func(reply string) *keeper.Member {
		return &keeper.Member{Dial: func(context.Context, string, string) (net.Conn, error) {
			ours, theirs := net.Pipe()
			go func() {
				defer theirs.Close()
				_, _ = io.ReadFull(theirs, make([]byte, 4))
				_, _ = io.WriteString(theirs, reply)
			}()
			return ours, nil
		}}
	}
	r, _ := newRegistry()
	r.Record(model.Keeper, passOf("k", servers{
		"a": saying("zk_version\tv25.3\nzk_server_state\tleader\nzk_synced_followers\t2\nzk_new-key\t0.5\n"),
		"b": saying("This instance is not currently serving requests"),
		"c": nil,
	}))
	on := func(host string) string { return `{chk="k",hostname="` + host + `",namespace="ns"} ` }
	assert.ElementsMatch(t, []string{
		"chk_keeper_fetch_errors" + on("a") + "0", "chk_keeper_has_quorum" + on("a") + "1", "chk_keeper_is_leader" + on("a") + "1",
		"chk_keeper_synced_followers" + on("a") + "2", "chk_keeper_new_key" + on("a") + "0.5",
		`chk_keeper_info{chk="k",hostname="a",namespace="ns",role="leader",version="v25.3"} 1`,
		"chk_keeper_fetch_errors" + on("b") + "0", "chk_keeper_has_quorum" + on("b") + "0", "chk_keeper_is_leader" + on("b") + "0",
		"chk_keeper_fetch_errors" + on("c") + "1",
	}, scraped(t, r))
	assert.JSONEq(t, "[]", get(t, r.Handler(), "/chi"))
}

// BenchmarkScrape includes the cost of the mock servers.
func BenchmarkScrape(b *testing.B) {
	var rows strings.Builder
	for n := range 1000 {
		fmt.Fprintf(&rows, `{"name":"Metric%d","number":%[1]d}`, n)
	}
	hosts, client := servers{}, answering(b, map[string]string{"metrics": rows.String()})
	for n := range 100 {
		hosts[fmt.Sprint(n)] = client
	}
	r, _ := newRegistry()
	r.Record(model.ClickHouse, passOf("db", hosts))
	for b.Loop() {
		get(b, r.Handler(), "/metrics")
	}
}
