package scope

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/model"
)

func TestSelections(t *testing.T) {
	b := boundsOf(&config.Config{
		Namespace: "ops", Include: []string{"prod", "gone", "team-.*"}, Exclude: []string{"gone", "team-x.*"},
		SecretNamespaces: []string{"vault"}, TemplateNamespaces: []string{"platform"},
	})
	for namespace, want := range map[string][3]bool{
		"prod": {true, true, true}, "team-a": {true, true, true},
		"preprod": {}, "gone": {}, "team-x1": {}, "": {},
		"ops": {false, true, false}, "platform": {false, true, false}, "vault": {false, false, true},
	} {
		assert.Equal(t, want, [3]bool{b.managed.has(namespace), b.templates.has(namespace), b.secrets.has(namespace)}, namespace)
	}
	assert.Equal(t, []string{"prod"}, b.managed.named())
	assert.Empty(t, boundsOf(&config.Config{Include: []string{"a", "^b$"}, Exclude: []string{"c.*"}}).managed.wideFilter(),
		"plain names need no cluster-wide watch, whatever is excluded")
}

func TestEveryNamespaceInScopeHasExactlyOneWatch(t *testing.T) {
	names := []string{"a", "ab", "b", "c"}
	entries := rapid.SliceOf(rapid.SampledFrom(append([]string{".*", "a.*", "b|c"}, names...)))
	rapid.Check(t, func(t *rapid.T) {
		s := boundsOf(&config.Config{
			Include: entries.Draw(t, "include"), Exclude: entries.Draw(t, "exclude"), SecretNamespaces: entries.Draw(t, "secrets"),
		}).secrets
		for _, name := range names {
			own, wide := slices.Contains(s.named(), name), s.wide(name) && s.wideFilter() != ""
			assert.Equal(t, s.has(name), own || wide, name)
			assert.False(t, own && wide, name)
		}
	})
}

func TestTheGuardLetsOnlyAdmittedRequestsOut(t *testing.T) {
	var arrived atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrived.Add(1) }))
	defer server.Close()
	for _, prefix := range []string{"", "/k8s/clusters/c1"} {
		restricted, err := guarded(&rest.Config{Host: server.URL + prefix}, func(namespace string) (func(), bool) { return func() {}, namespace == "in" })
		require.NoError(t, err)
		httpClient, err := rest.HTTPClientFor(restricted)
		require.NoError(t, err)
		for path, admitted := range map[string]bool{
			"/api": true, "/apis/apps/v1": true, "/version": true,
			"/api/v1/namespaces/in/pods/p/log":           true,
			"/apis/apps/v1/namespaces/in/statefulsets/s": true,
			"/api/v1/namespaces/out/pods":                false,
			"/api/v1/namespaces/inner/pods":              false,
			"/api/v1/namespaces/in/../out/pods":          false,
			"/api/v1/namespaces/in":                      false,
			"/api/v1/namespaces/in/finalize":             false,
			"/api/v1/pods":                               false,
			"/apis/apps/v1/statefulsets":                 false,
			"/metrics":                                   false,
		} {
			before := arrived.Load()
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+prefix+path, nil)
			require.NoError(t, err)
			response, err := httpClient.Do(request)
			if admitted {
				require.NoError(t, err, path)
				response.Body.Close()
			} else {
				assert.ErrorIs(t, err, ErrOutside, path)
			}
			assert.Equal(t, admitted, arrived.Load() > before, path)
		}
	}
}

func TestASecretIsKeptOnlyWhileItIsLookedUp(t *testing.T) {
	var l lookups
	one, two := installation{model.ClickHouse, types.NamespacedName{Name: "one"}}, installation{model.Keeper, types.NamespacedName{Name: "two"}}
	ref := reference{key: types.NamespacedName{Name: "secret"}}
	l.record(one, ref)
	l.record(two, ref)
	l.keep(ref, &corev1.Secret{})

	l.begin(one)
	assert.ElementsMatch(t, []installation{one, two}, l.readers(ref), "the pass may not have got to it yet")
	l.begin(one)
	assert.Equal(t, []installation{two}, l.readers(ref))
	assert.NotNil(t, l.fetched(ref))

	l.forget(two)
	assert.Empty(t, l.targets)
	assert.Empty(t, l.made)
}

func TestTheWorkerLimitFollowsTheConfiguration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := &View{kinds: map[model.Kind]*kindView{model.Keeper: {installations: &feed{}}}}
		allow := func(workers int) {
			v.bounds.Store(boundsOf(&config.Config{Workers: 9, KeeperWorkers: workers}))
			v.kinds[model.Keeper].turns.reconsider()
		}
		var started atomic.Int32
		finish := make(chan struct{})
		limited := v.Limit(model.Keeper, reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) {
			started.Add(1)
			<-finish
			return reconcile.Result{}, nil
		}))
		expect := func(want int) {
			synctest.Wait()
			assert.EqualValues(t, want, started.Load())
		}

		allow(2)
		for range 5 {
			go func() { _, _ = limited.Reconcile(t.Context(), reconcile.Request{}) }()
		}
		expect(2)
		allow(3)
		expect(3)
		finish <- struct{}{}
		expect(4)
		close(finish)
		expect(5)
	})
}

func TestAnUrgentPassGoesFirst(t *testing.T) {
	all := &turns{limit: func() int { return 1 }}
	never, always := func() bool { return false }, func() bool { return true }
	running, rolling, edited := all.queue(never), all.queue(never), all.queue(always)
	all.leave(running)
	assert.Equal(t, []*turn{rolling}, all.waiting)
	all.leave(edited)
	assert.Empty(t, all.waiting)
}

func TestAPassThatStepsAsideFreesItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := &View{kinds: map[model.Kind]*kindView{model.Keeper: {installations: &feed{}}}}
		v.bounds.Store(boundsOf(&config.Config{KeeperWorkers: 1}))
		var started atomic.Int32
		aside := make(chan struct{})
		limited := v.Limit(model.Keeper, reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
			started.Add(1)
			<-aside
			StepAside(ctx)
			<-ctx.Done()
			return reconcile.Result{}, nil
		}))
		for range 3 {
			go func() { _, _ = limited.Reconcile(t.Context(), reconcile.Request{}) }()
		}
		for want := range 3 {
			synctest.Wait()
			require.EqualValues(t, want+1, started.Load())
			aside <- struct{}{}
		}
	})
}
