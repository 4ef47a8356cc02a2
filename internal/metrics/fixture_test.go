package metrics

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/clickhouse"
	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/keeper"
	"github.com/hearth-operator/hearth/internal/model"
)

// servers maps a pod to a *clickhouse.Client, a *keeper.Member, or nil where none runs.
type servers map[string]any

func lookUp[T any](s servers, pod string) (*T, error) {
	if found, ok := s[pod].(*T); ok {
		return found, nil
	}
	return nil, errors.New("not running")
}

func (s servers) SQL(pod string) (*clickhouse.Client, error) {
	return lookUp[clickhouse.Client](s, pod)
}
func (s servers) Member(pod string) (*keeper.Member, error) { return lookUp[keeper.Member](s, pod) }

// Replies of a table that stand for no rows.
const silence, refusal = "silence", "refusal"

// answering returns a client of a server that has these system tables, and gives their rows to any query.
func answering(t testing.TB, tables map[string]string) *clickhouse.Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		statement, _ := io.ReadAll(r.Body)
		_, table, _ := strings.Cut(strings.ReplaceAll(string(statement), "`", ""), "FROM system.")
		table, _, _ = strings.Cut(table, " ")
		reply, given := tables[table]
		if table == "tables" && !given {
			for _, name := range slices.Sorted(maps.Keys(tables)) {
				reply += `{"name":"` + name + `"}`
			}
		}
		switch reply {
		case silence:
			<-r.Context().Done()
		case refusal:
			http.Error(w, "Code: 47. Unknown identifier", http.StatusInternalServerError)
		default:
			_, _ = io.WriteString(w, reply)
		}
	}))
	t.Cleanup(server.Close)
	return clickhouse.New(server.Client(), server.URL, "")
}

// passOf describes an installation whose hosts, pods and host names all bear the keys of s.
func passOf(name string, s servers) Pass {
	pass := Pass{Object: &metav1.ObjectMeta{Namespace: "ns", Name: name}, Servers: s, Resolved: &model.Installation{}}
	for _, pod := range slices.Sorted(maps.Keys(s)) {
		pass.After.Pods, pass.After.FQDNs = append(pass.After.Pods, pod), append(pass.After.FQDNs, pod)
		pass.After.HostStates = append(pass.After.HostStates, chiv1.HostStatus{Name: pod, State: "Serving"})
	}
	return pass
}

func newRegistry() (*Registry, *config.Metrics) {
	c := config.Default()
	return New(func() *config.Config { return c }), &c.Metrics
}

func get(t require.TestingT, handler http.Handler, path string) string {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil)) //nolint:noctx // No request leaves the process.
	require.Equal(t, http.StatusOK, response.Code, response.Body.String())
	return response.Body.String()
}

func series(text string) []string {
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return line == "" || line[0] == '#' })
}

func scraped(t require.TestingT, r *Registry) []string {
	return series(get(t, r.Handler(), "/metrics"))
}

// collected returns the operator's series, which must pass all of the client library's checks.
func collected(t require.TestingT, r *Registry) []string {
	registry := prometheus.NewRegistry()
	require.NoError(t, registry.Register(r))
	return series(get(t, promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), "/"))
}
