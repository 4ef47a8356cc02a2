//go:build e2e

package scope

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/scope/scopetest"
)

// probe is a View, with a record of its requests and of whom it woke.
type probe struct {
	*View
	t testing.TB

	mu       sync.Mutex
	requests []string
	woken    map[installation]bool
	// hold, if set, is called before a request goes out.
	hold func(*http.Request)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// recorder takes the place of a controller's queue.
type recorder struct {
	workqueue.TypedRateLimitingInterface[reconcile.Request]
	probe *probe
	kind  model.Kind
}

func (r recorder) AddAfter(request reconcile.Request, _ time.Duration) {
	r.probe.mu.Lock()
	defer r.probe.mu.Unlock()
	r.probe.woken[installation{r.kind, request.NamespacedName}] = true
}

func newProbe(t testing.TB, connection *rest.Config, own string) *probe {
	p := &probe{t: t, woken: map[installation]bool{}}
	connection = rest.CopyConfig(connection)
	connection.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			p.mu.Lock()
			hold := p.hold
			p.mu.Unlock()
			if hold != nil {
				hold(r)
			}
			p.mu.Lock()
			p.requests = append(p.requests, r.Method+" "+r.URL.Path)
			p.mu.Unlock()
			return next.RoundTrip(r)
		})
	})
	var err error
	p.View, err = New(Options{REST: connection, Scheme: scheme.Scheme, Namespace: own, Log: slog.New(slog.NewTextHandler(t.Output(), nil))})
	require.NoError(t, err)
	for _, kind := range kinds {
		require.NoError(t, p.Source(kind).Start(t.Context(), recorder{probe: p, kind: kind}))
	}
	return p
}

func (p *probe) configure(edit func(*config.Config)) {
	c := *p.Config()
	edit(&c)
	p.Configure(p.t.Context(), &c)
}

func (p *probe) watch(include ...string) {
	p.configure(func(c *config.Config) { c.Include = include })
}

// release runs the leader's part until the test ends.
func (p *probe) release(announce func(context.Context, string, []string)) {
	var running sync.WaitGroup
	running.Go(func() { p.Release(p.t.Context(), announce) })
	p.t.Cleanup(running.Wait)
}

// wakes does something, and waits until the installation is woken and until seen holds.
func (p *probe) wakes(id installation, action func(), seen func() bool) {
	p.t.Helper()
	p.mu.Lock()
	clear(p.woken)
	p.mu.Unlock()
	action()
	eventually(p.t, func() bool { return p.wasWoken(id) && seen() })
}

func (p *probe) wasWoken(id installation) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.woken[id]
}

func (p *probe) requested(part string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.requests), func(request string) bool { return !strings.Contains(request, part) })
}

func (p *probe) has(id installation) func() bool {
	return func() bool {
		_, err := p.Installation(p.t.Context(), id.kind, id.key)
		return err == nil && p.synced(id) == nil
	}
}

func (p *probe) assertOnlyReached(namespaces ...string) {
	for _, request := range p.requested("") {
		_, path, _ := strings.Cut(request, " ")
		if namespace, discovery := target(path); !discovery {
			assert.Contains(p.t, namespaces, namespace, request)
		}
	}
}

func eventually(t testing.TB, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 15*time.Second, 10*time.Millisecond)
}

func install(c *scopetest.Cluster, kind model.Kind, namespace, name string) installation {
	c.Resource(kind.GroupVersionKind(), namespace, name, "suspend: yes")
	return installation{kind, types.NamespacedName{Namespace: namespace, Name: name}}
}

func named(namespace, name string, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels}
}

// idlePod is one that no scheduler takes up.
func idlePod(meta metav1.ObjectMeta) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{SchedulerName: "none", Containers: []corev1.Container{{Name: "c", Image: "none"}}}}
}
