//go:build e2e

package scope

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/scope/scopetest"
)

// BenchmarkUnrelatedObjects reports how much more heap a View needs for a namespace with 5,000
// unrelated Secrets of 4 KiB and 5,000 unrelated pods than for one without.
func BenchmarkUnrelatedObjects(b *testing.B) {
	const n = 5000
	c := scopetest.Connect(b)
	quiet, crowded := install(c, model.ClickHouse, c.Namespace("quiet"), "x"), install(c, model.ClickHouse, c.Namespace("crowded"), "x")
	c.Add(idlePod(named(crowded.key.Namespace, "first", nil)))
	payload := strings.Repeat("x", 2048)
	var group errgroup.Group
	group.SetLimit(16)
	for i := range n {
		meta := named(crowded.key.Namespace, fmt.Sprintf("unrelated-%d", i), map[string]string{"app": "other"})
		group.Go(func() error { return c.Create(b.Context(), idlePod(*meta.DeepCopy())) })
		secret := &corev1.Secret{ObjectMeta: *meta.DeepCopy(), StringData: map[string]string{"key": payload}}
		secret.Annotations = map[string]string{"copy": payload}
		group.Go(func() error { return c.Create(b.Context(), secret) })
	}
	require.NoError(b, group.Wait())

	var views []*probe
	cost := func(id installation) float64 {
		before := heap()
		p := newProbe(b, c.REST, id.key.Namespace)
		p.watch(id.key.Namespace)
		eventually(b, p.has(id))
		views = append(views, p)
		return heap() - before
	}
	cost(quiet) // The first View also pays for what all share.
	var added float64
	for b.Loop() {
		added += cost(crowded) - cost(quiet)
	}
	runtime.KeepAlive(views)
	b.ReportMetric(added/float64(b.N)/(1<<20), "MiB-added")
}

func heap() float64 {
	// The second collection empties the pools.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
