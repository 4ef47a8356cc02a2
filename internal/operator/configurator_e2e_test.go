//go:build e2e

package operator

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/controller"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/scope"
	"github.com/hearth-operator/hearth/internal/scope/scopetest"
)

var configurationKind = chiv1.GroupVersion.WithKind("ClickHouseOperatorConfiguration")

// process is an operator without its controllers.
type process struct {
	*configurator
	elect, stop func()
	writes      atomic.Int32
	released    chan string
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func start(t *testing.T, c *scopetest.Cluster, own, file string, env map[string]string) *process {
	p := &process{released: make(chan string, 10)}
	connection := c.Restricted()
	connection.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method != http.MethodGet {
				p.writes.Add(1)
			}
			return next.RoundTrip(r)
		})
	})
	log, err := newLog(t.Output(), flags{logFormat: "text"})
	require.NoError(t, err)
	loader, err := config.NewLoader(own, file, func(name string) (string, bool) { return env[name], env[name] != "" })
	require.NoError(t, err)
	view, err := scope.New(scope.Options{REST: connection, Scheme: scheme.Scheme, Namespace: own, Log: log.Logger})
	require.NoError(t, err)
	view.OnRelease(func(_ context.Context, _ client.Client, object *unstructured.Unstructured) error {
		p.released <- object.GetNamespace()
		return nil
	})
	direct, err := scope.NewWatchClient(connection, scheme.Scheme)
	require.NoError(t, err)

	elected := make(chan struct{})
	p.configurator = newConfigurator(direct, view, loader, controller.Identity{Namespace: own, Name: defaultName}, log, elected)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, p.Start(ctx)) })
	p.elect, p.stop = func() { close(elected) }, func() { cancel(); running.Wait() }
	t.Cleanup(p.stop)
	return p
}

func (p *process) watches(t *testing.T, want string) {
	t.Helper()
	eventually(t, func(t *assert.CollectT) { assert.Equal(t, want, p.view.Config().Scope()) })
}

func eventually(t *testing.T, condition func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, condition, 15*time.Second, 20*time.Millisecond)
}

// awaitCondition returns the status of a resource once it is current and has the reason.
func awaitCondition(t *testing.T, c *scopetest.Cluster, resource *unstructured.Unstructured, kind, reason string) (status chiv1.OperatorConfigurationStatus) {
	t.Helper()
	eventually(t, func(collect *assert.CollectT) {
		require.NoError(collect, c.Get(t.Context(), client.ObjectKeyFromObject(resource), resource))
		var typed chiv1.ClickHouseOperatorConfiguration
		require.NoError(collect, runtime.DefaultUnstructuredConverter.FromUnstructured(resource.Object, &typed))
		status = typed.Status
		require.Equal(collect, typed.Generation, status.ObservedGeneration)
		assert.Equal(collect, reason, meta.FindStatusCondition(status.Conditions, kind).Reason)
	})
	return status
}

func writeFile(t *testing.T, path, content string) string {
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func hearthConfig(t require.TestingT, namespace string, args ...string) string {
	var out bytes.Buffer
	overrides := &clientcmd.ConfigOverrides{}
	overrides.Context.Namespace = namespace
	cmd := ConfigCommand(clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), overrides))
	cmd.SetArgs(append([]string{}, args...)) // Nil would stand for the test's own arguments.
	cmd.SetOut(&out)
	require.NoError(t, cmd.Execute())
	return out.String()
}

func TestConfigurationIsLiveAndShown(t *testing.T) {
	c := scopetest.Connect(t)
	own, a, b, d := c.Namespace("own"), c.Namespace("a"), c.Namespace("b"), c.Namespace("d")
	c.Resource(model.Keeper.GroupVersionKind(), b, "x", "suspend: yes")
	file := writeFile(t, filepath.Join(t.TempDir(), "config.yaml"), "{watchNamespaces: ["+a+"], chCredentialsSecretName: login}")
	p := start(t, c, own, file, map[string]string{"WATCH_NAMESPACE": b})
	p.elect()
	eventually(t, func(t *assert.CollectT) { assert.ErrorContains(t, p.watch.Complete(), "forbidden") })
	require.Error(t, p.ready(nil))

	for _, namespace := range []string{own, a, b} {
		c.Grant(namespace)
	}
	p.watches(t, b)
	eventually(t, func(t *assert.CollectT) { assert.Equal(t, []string{b}, p.view.Held()) })
	require.NoError(t, p.ready(nil))

	resource := c.Resource(configurationKind, own, "r", "{watch: {namespaces: {include: ["+d+"]}}, chConfigUserDefaultPassword: hunter2, lable: {}}")
	p.watches(t, a+", "+d)
	status := awaitCondition(t, c, resource, chiv1.ConfigurationWatching, chiv1.ConfigurationInaccessible)
	assert.Contains(t, status.Values, chiv1.OperatorConfigurationValue{
		Key: "watch.namespaces.include", Value: "[" + a + ", " + d + "]", Source: "file " + file + " + resource r",
	})
	assert.Equal(t, []string{`spec.lable: unknown key; did you mean "label"?`}, status.Warnings)
	assert.NotContains(t, fmt.Sprint(status), "hunter2")
	c.Grant(d)
	awaitCondition(t, c, resource, chiv1.ConfigurationWatching, chiv1.ConfigurationAccessible)

	assert.Equal(t, b, <-p.released)
	var events corev1.EventList
	require.NoError(t, c.List(t.Context(), &events, client.InNamespace(own)))
	require.Len(t, events.Items, 1)
	assert.Contains(t, events.Items[0].Message, "chk/x")

	c.Add(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: own, Name: "login"}, StringData: map[string]string{"username": "u", "password": "hunter3"}})
	eventually(t, func(t *assert.CollectT) {
		assert.Regexp(t, `clickhouse.access.password +Secret \S+/login +\*+\n`, hearthConfig(t, own))
	})
	assert.Equal(t, "hunter3", p.view.Config().Access.Password)
	shown := hearthConfig(t, own, "-o", "json", defaultName)
	assert.True(t, json.Valid([]byte(shown)))
	assert.NotContains(t, shown, "hunter")

	writeFile(t, file, "{}")
	p.watches(t, d)
	require.NoError(t, c.Delete(t.Context(), resource))
	p.watches(t, b)
}

func TestARestartNeitherWidensNorForgets(t *testing.T) {
	c := scopetest.Connect(t)
	own, a, b := c.Namespace("own"), c.Namespace("a"), c.Namespace("b")
	for _, namespace := range []string{own, a, b} {
		c.Grant(namespace)
	}
	c.Resource(model.ClickHouse.GroupVersionKind(), b, "x", "suspend: yes")
	file := writeFile(t, filepath.Join(t.TempDir(), "config.yaml"), "watchNamespaces: ["+b+"]")
	everything := map[string]string{"WATCH_NAMESPACE": c.Prefix + ".*"}
	resource := c.Resource(configurationKind, own, "r", "watchNamespaces: ["+a+"]")

	p := start(t, c, own, file, everything)
	p.watches(t, b+", "+a)
	eventually(t, func(t *assert.CollectT) { assert.Equal(t, []string{b}, p.view.Held()) })
	assert.NoError(t, p.ready(nil))
	assert.Zero(t, p.writes.Load(), "a standby writes nothing")
	p.elect()
	awaitCondition(t, c, resource, chiv1.ConfigurationReady, chiv1.ConfigurationInForce)
	c.Resource(configurationKind, own, "r", `watchNamespaces: [".*", "("]`)
	status := awaitCondition(t, c, resource, chiv1.ConfigurationReady, chiv1.ConfigurationRejected)
	assert.Equal(t, b+", "+a, status.Namespaces)
	p.stop()

	p = start(t, c, own, file, everything)
	p.watches(t, b+", "+a)
	p.stop()
	ctx, cancel := context.WithCancel(t.Context())
	require.NoError(t, p.lead(ctx, nil))
	cancel()
	p.releases.Wait()
	assert.Zero(t, p.writes.Load(), "a restart that changes nothing writes nothing")

	p = start(t, c, own, writeFile(t, file, "{}"), everything)
	p.elect()
	p.watches(t, a)
	assert.Equal(t, b, <-p.released, "the scope shrank while no operator ran")
}
