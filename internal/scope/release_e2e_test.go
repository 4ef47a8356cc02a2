//go:build e2e

package scope

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/scope/scopetest"
)

func mark(ctx context.Context, c client.Client, object *unstructured.Unstructured) error {
	return c.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"released":"yes"}}}`)))
}

func TestReleaseIsTheLastWrite(t *testing.T) {
	c, ctx := scopetest.Connect(t), t.Context()
	stays, leaves, empty := c.Namespace("stays"), c.Namespace("leaves"), c.Namespace("empty")
	kept := install(c, model.ClickHouse, stays, "x")
	server, keeper := install(c, model.ClickHouse, leaves, "x"), install(c, model.Keeper, leaves, "x")
	p := newProbe(t, c.REST, stays)
	p.watch(stays, leaves, empty)
	eventually(t, func() bool { return p.has(kept)() && p.has(server)() && p.has(keeper)() })

	var failures atomic.Int32
	p.OnRelease(func(ctx context.Context, c client.Client, object *unstructured.Unstructured) error {
		assert.ErrorIs(t, c.Create(ctx, &corev1.Secret{ObjectMeta: named(stays, "s", nil)}), ErrOutside)
		if object.GroupVersionKind() == model.Keeper.GroupVersionKind() && failures.Add(1) < 3 {
			return errors.New("not yet")
		}
		return mark(ctx, c, object)
	})
	announced := make(chan []string, 10)
	p.release(func(_ context.Context, namespace string, names []string) {
		announced <- append([]string{namespace}, names...)
	})

	// One write has passed the guard when the scope shrinks, and is slow to go out.
	admitted, proceed, written := make(chan struct{}), make(chan struct{}), make(chan error)
	p.mu.Lock()
	p.hold = func(r *http.Request) {
		if r.Method == http.MethodPost {
			close(admitted)
			<-proceed
		}
	}
	p.mu.Unlock()
	go func() { written <- p.Client().Create(ctx, &corev1.Secret{ObjectMeta: named(leaves, "slow", nil)}) }()
	<-admitted
	p.wakes(server, func() { p.watch(stays) }, always)
	require.ErrorIs(t, p.Client().Create(ctx, &corev1.Secret{ObjectMeta: named(leaves, "late", nil)}), ErrOutside)
	require.NoError(t, p.attemptRelease(ctx, leaves, p.departing()[leaves], nil))
	assert.Equal(t, []string{leaves}, p.Leaving(), "the release waits for the write")
	close(proceed)
	require.NoError(t, <-written)

	eventually(t, func() bool { return len(p.Leaving()) == 0 })
	writes := slices.DeleteFunc(p.requested(leaves), func(request string) bool { return request[:3] == "GET" })
	assert.Equal(t, []string{
		"POST /api/v1/namespaces/" + leaves + "/secrets",
		"PATCH /apis/clickhouse.altinity.com/v1/namespaces/" + leaves + "/clickhouseinstallations/x",
		"PATCH /apis/clickhouse-keeper.altinity.com/v1/namespaces/" + leaves + "/clickhousekeeperinstallations/x",
	}, writes)
	assert.Equal(t, []string{leaves, "chi/x", "chk/x"}, <-announced)
	assert.Empty(t, announced)
	assert.Equal(t, []string{stays}, p.Held())
	assert.ErrorIs(t, p.releaseClient.List(ctx, &corev1.SecretList{}, client.InNamespace(leaves)), ErrOutside)

	p.wakes(server, func() { p.watch(stays, leaves) }, p.has(server))
}

func TestANewLeaderReleasesOnlyWhatItInherits(t *testing.T) {
	c := scopetest.Connect(t)
	own, done, pending := c.Namespace("own"), c.Namespace("done"), c.Namespace("pending")
	released := install(c, model.ClickHouse, done, "x")
	install(c, model.ClickHouse, pending, "x")
	p := newProbe(t, c.REST, own)
	p.OnRelease(mark)
	p.watch(done)
	eventually(t, p.has(released))
	p.watch(own)

	p.Inherit([]string{pending})
	p.release(func(context.Context, string, []string) {})
	eventually(t, func() bool { return len(p.Held()) == 0 })
	assert.Equal(t, []string{"PATCH /apis/clickhouse.altinity.com/v1/namespaces/" + pending + "/clickhouseinstallations/x"}, p.requested("PATCH"))
}
