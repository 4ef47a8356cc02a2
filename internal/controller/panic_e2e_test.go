//go:build e2e

package controller

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimeconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/metrics"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/plan"
	"github.com/hearth-operator/hearth/internal/scope"
	"github.com/hearth-operator/hearth/internal/scope/scopetest"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// operate runs the controllers in a namespace, with one worker, until the test ends.
func operate(t *testing.T, cluster *scopetest.Cluster, namespace string, next planFunc) {
	view, err := scope.New(scope.Options{REST: cluster.REST, Scheme: scheme.Scheme, Namespace: namespace, Log: slog.Default()})
	require.NoError(t, err)
	mgr, err := manager.New(cluster.REST, manager.Options{
		Metrics: metricsserver.Options{BindAddress: "0"}, Controller: runtimeconfig.Controller{SkipNameValidation: new(true)},
	})
	require.NoError(t, err)
	require.NoError(t, register(mgr, view, Identity{Namespace: namespace, Name: "hearth"}, metrics.New(view.Config), &Directory{}, next))
	settings := config.Default()
	settings.Namespace, settings.Include, settings.Workers = namespace, []string{namespace}, 1
	view.Configure(t.Context(), settings)
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(t.Context()) }()
	t.Cleanup(func() { require.NoError(t, <-stopped) })
}

func TestAPanicStopsOnlyItsOwnInstallation(t *testing.T) {
	cluster := scopetest.Connect(t)
	namespace := cluster.Namespace("panic")
	var created []*unstructured.Unstructured
	t.Cleanup(func() {
		for _, object := range created {
			require.NoError(t, cluster.Get(context.Background(), client.ObjectKeyFromObject(object), object))
			require.NoError(t, setFinalizer(context.Background(), cluster, object, false))
		}
	})
	var mended atomic.Bool
	operate(t, cluster, namespace, func(planner plan.Planner, inst *model.Installation, snap snapshot.Snapshot) plan.Plan {
		if inst.Name == "bad" && !mended.Load() {
			panic("a bug")
		}
		return planner.Next(inst, snap)
	})
	create := func(name string) *unstructured.Unstructured {
		object := cluster.Resource(model.ClickHouse.GroupVersionKind(), namespace, name, `{stop: "yes"}`)
		created = append(created, object)
		return object
	}
	reaches := func(object *unstructured.Unstructured, condition string) chiv1.Status {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			require.NoError(c, cluster.Get(t.Context(), client.ObjectKeyFromObject(object), object))
			assert.True(c, meta.IsStatusConditionTrue(StatusOf(object).Conditions, condition), "%v", StatusOf(object).Waits)
		}, time.Minute, 50*time.Millisecond)
		return StatusOf(object)
	}

	bad := create("bad")
	assert.EqualValues(t, plan.InternalError, reaches(bad, chiv1.ConditionStalled).Waits[0].Reason)
	reaches(create("good"), chiv1.ConditionStopped)
	mended.Store(true)
	reaches(bad, chiv1.ConditionStopped)
}
