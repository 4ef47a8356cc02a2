//go:build e2e

package scope

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/scope/scopetest"
)

var templateKind = chiv1.GroupVersion.WithKind("ClickHouseInstallationTemplate")

func always() bool { return true }

func TestRolesSufficeForPlainNames(t *testing.T) {
	c, ctx := scopetest.Connect(t), t.Context()
	own, a, b, outside := c.Namespace("own"), c.Namespace("a"), c.Namespace("b"), c.Namespace("a2")
	c.Grant(own)
	c.Grant(a)
	inA, inB, stranger := install(c, model.ClickHouse, a, "x"), install(c, model.Keeper, b, "x"), install(c, model.Keeper, outside, "x")
	p := newProbe(t, c.Restricted(), own)

	_, err := p.Installation(ctx, inA.kind, inA.key)
	require.ErrorIs(t, err, ErrOutside, "nothing is in scope before the configuration is read")
	p.wakes(inA, func() { p.watch(a, b) }, p.has(inA))

	eventually(t, func() bool { return len(p.Faults()) == 1 && strings.Contains(p.Faults()[0], b+": RBAC forbids") })
	_, err = p.Children(ctx, inB.kind, inB.key)
	require.ErrorIs(t, err, ErrUnavailable)
	_, err = p.Installation(ctx, inB.kind, inB.key)
	require.ErrorIs(t, err, ErrUnavailable)
	_, err = p.Inputs(ctx, inA.kind, inA.key)
	require.NoError(t, err, "a forbidden namespace holds up no other")

	p.wakes(inB, func() { c.Grant(b) }, p.has(inB))
	eventually(t, func() bool { return len(p.Faults()) == 0 })

	_, err = p.Installation(ctx, stranger.kind, stranger.key)
	assert.ErrorIs(t, err, ErrOutside)
	_, err = p.LiveChildren(ctx, stranger.kind, stranger.key)
	assert.ErrorIs(t, err, ErrOutside)
	assert.ErrorIs(t, p.Client().Create(ctx, &corev1.Secret{ObjectMeta: named(outside, "s", nil)}), ErrOutside)
	assert.ErrorIs(t, p.Client().Status().Update(ctx, idlePod(named(own, "p", nil))), ErrOutside)
	assert.ErrorIs(t, p.Client().List(ctx, &corev1.PodList{}), ErrOutside)
	assert.NoError(t, p.Client().Create(ctx, &corev1.Secret{ObjectMeta: named(a, "s", nil)}))
	p.assertOnlyReached(own, a, b)

	p.watch(a, c.Prefix+".*")
	eventually(t, func() bool { return len(p.Faults()) == 1 && strings.Contains(p.Faults()[0], "the whole cluster") })
	assert.True(t, p.has(inA)(), "a forbidden pattern holds up no plain name")
}

func TestPatternsFollowNamespacesAndTheConfiguration(t *testing.T) {
	c := scopetest.Connect(t)
	first := install(c, model.ClickHouse, c.Namespace("team-a"), "x")
	excluded, longer := install(c, model.ClickHouse, c.Namespace("team-x"), "x"), install(c, model.ClickHouse, c.Namespace("team-ab"), "x")
	p := newProbe(t, c.REST, c.Namespace("own"))
	p.wakes(first, func() {
		p.configure(func(cfg *config.Config) { cfg.Include, cfg.Exclude = []string{c.Prefix + "team-."}, []string{".*-x"} })
	}, p.has(first))

	later := installation{model.Keeper, types.NamespacedName{Namespace: c.Prefix + "team-b", Name: "x"}}
	p.wakes(later, func() { install(c, later.kind, c.Namespace("team-b"), "x") }, p.has(later))
	for _, id := range []installation{excluded, longer} {
		_, err := p.Installation(t.Context(), id.kind, id.key)
		assert.ErrorIs(t, err, ErrOutside)
		assert.False(t, p.wasWoken(id))
	}
	assert.Len(t, p.kinds[model.ClickHouse].installations.snapshot()[everywhere].List(), 1, "what is outside is not cached")

	p.wakes(excluded, func() {
		p.configure(func(cfg *config.Config) { cfg.Exclude = nil })
		assert.True(t, p.has(first)(), "what stays in scope is served throughout")
	}, p.has(excluded))
}

func TestChildren(t *testing.T) {
	c, ctx := scopetest.Connect(t), t.Context()
	namespace := c.Namespace("a")
	value := strings.Repeat("n", 62)
	id, keeper := install(c, model.ClickHouse, namespace, value+"-cut"), install(c, model.Keeper, namespace, value)
	p := newProbe(t, c.REST, namespace)
	p.wakes(id, func() { p.watch(namespace) }, func() bool { return p.has(id)() && p.has(keeper)() })
	pods := func(want ...string) func() bool {
		return func() bool {
			objects, err := p.Children(ctx, id.kind, id.key)
			return err == nil && slices.Equal(want, slices.Sorted(maps.Keys(objects.Pods)))
		}
	}

	app, name := id.kind.Label("app"), id.kind.NameLabel()
	server := idlePod(named(namespace, "server", map[string]string{app: "chop", name: value}))
	c.Add(idlePod(named(namespace, "unlabelled", map[string]string{name: value})))
	c.Add(idlePod(named(namespace, "sibling", map[string]string{app: "chop", name: "other"})))
	p.wakes(id, func() { c.Add(server) }, pods("server"))
	p.wakes(id, func() {
		c.Add(idlePod(named(namespace, "preflight", map[string]string{app: "preflight", model.PreflightLabel: value})))
	}, pods("preflight", "server"))
	assert.False(t, p.wasWoken(keeper))

	cached, err := p.Children(ctx, id.kind, id.key)
	require.NoError(t, err)
	live, err := p.LiveChildren(ctx, id.kind, id.key)
	require.NoError(t, err)
	assert.ElementsMatch(t, slices.Collect(maps.Keys(cached.Pods)), slices.Collect(maps.Keys(live.Pods)))
	assert.Empty(t, cached.Pods["server"].ManagedFields)

	relabel := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"`+name+`":"other"}}}`))
	p.wakes(id, func() { require.NoError(t, c.Patch(ctx, server, relabel)) }, pods("preflight"))

	object, err := p.Installation(ctx, id.kind, id.key)
	require.NoError(t, err)
	status := client.RawPatch(types.MergePatchType, []byte(`{"status":{"status":"Completed"}}`))
	p.wakes(id, func() { require.NoError(t, c.Status().Patch(ctx, object, status)) }, func() bool {
		now, err := p.Installation(ctx, id.kind, id.key)
		return err == nil && now.GetResourceVersion() == object.GetResourceVersion()
	})
	p.wakes(id, func() { require.NoError(t, c.Delete(ctx, object)) }, func() bool {
		_, err := p.Installation(ctx, id.kind, id.key)
		return apierrors.IsNotFound(err)
	})
}

func TestLookupsWakeTheInstallationThatMadeThem(t *testing.T) {
	c, ctx := scopetest.Connect(t), t.Context()
	a, b, vault := c.Namespace("a"), c.Namespace("b"), c.Namespace("vault")
	id, other := install(c, model.ClickHouse, a, "x"), install(c, model.ClickHouse, b, "x")
	p := newProbe(t, c.REST, a)
	p.wakes(id, func() {
		p.configure(func(cfg *config.Config) { cfg.Include, cfg.SecretNamespaces = []string{a, b}, []string{vault} })
	}, func() bool { return p.has(id)() && p.wasWoken(other) })
	in, err := p.Inputs(ctx, id.kind, id.key)
	require.NoError(t, err)

	for _, namespace := range []string{a, vault} {
		holds := func(want string) func() bool {
			return func() bool {
				secret, err := in.Secret(namespace, "s")
				return err == nil && string(secret.Data["k"]) == want
			}
		}
		eventually(t, func() bool { _, err := in.Secret(namespace, "s"); return apierrors.IsNotFound(err) })
		secret := &corev1.Secret{ObjectMeta: named(namespace, "s", nil), Data: map[string][]byte{"k": []byte("one")}}
		p.wakes(id, func() { c.Add(secret) }, holds("one"))
		secret.Data["k"] = []byte("two")
		p.wakes(id, func() { require.NoError(t, c.Update(ctx, secret)) }, holds("two"))
		fetches := len(p.requested("/secrets/s"))
		assert.True(t, holds("two")())
		assert.Len(t, p.requested("/secrets/s"), fetches, "each version is fetched once")
	}
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	p.wakes(id, func() {
		_, err := p.secret(cancelled, id, reference{key: types.NamespacedName{Namespace: a, Name: "unreachable"}})
		assert.ErrorIs(t, err, context.Canceled)
	}, always)
	_, err = in.Secret(b, "s")
	assert.ErrorIs(t, err, ErrOutside, "being in scope does not open a namespace's Secrets to others")
	assert.ErrorIs(t, p.Client().Create(ctx, &corev1.Secret{ObjectMeta: named(vault, "new", nil)}), ErrOutside)

	_, err = in.Keeper(b, "k")
	require.True(t, apierrors.IsNotFound(err), err)
	p.wakes(id, func() { install(c, model.Keeper, b, "k") }, func() bool { _, err := in.Keeper(b, "k"); return err == nil })
	assert.False(t, p.wasWoken(other))
	_, err = in.Keeper(vault, "k")
	assert.ErrorIs(t, err, ErrOutside)
}

func TestTemplates(t *testing.T) {
	c, ctx := scopetest.Connect(t), t.Context()
	own, a, b := c.Namespace("own"), c.Namespace("a"), c.Namespace("b")
	c.Grant(own)
	c.Grant(a)
	plain, borrower := install(c, model.ClickHouse, a, "plain"), install(c, model.ClickHouse, a, "borrower")
	c.Resource(model.ClickHouse.GroupVersionKind(), a, "borrower", "{suspend: yes, useTemplates: [{name: t, namespace: "+b+"}]}")
	p := newProbe(t, c.Restricted(), own)
	sees := func(id installation, n int) func() bool {
		return func() bool {
			in, err := p.Inputs(ctx, id.kind, id.key)
			return err == nil && len(in.Templates) == n
		}
	}
	p.wakes(plain, func() { p.watch(a, b) }, sees(plain, 0))
	p.wakes(plain, func() { c.Resource(templateKind, own, "t", "taskID: a") }, sees(plain, 1))
	p.wakes(plain, func() { c.Resource(templateKind, a, "t", "taskID: a") }, sees(plain, 2))

	_, err := p.Inputs(ctx, borrower.kind, borrower.key)
	require.ErrorIs(t, err, ErrUnavailable, "a template that cannot be read is not a missing one")
	p.wakes(borrower, func() { c.Grant(b) }, sees(borrower, 2))
	p.wakes(borrower, func() { c.Resource(templateKind, b, "t", "taskID: a") }, sees(borrower, 3))
	assert.False(t, p.wasWoken(plain))

	p.wakes(plain, func() { p.configure(func(cfg *config.Config) { cfg.RollHeld = true }) }, always)
}
