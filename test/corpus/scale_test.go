package corpus_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hearth-operator/hearth/test/corpus"
)

// grid returns an installation with a pod template, two claims and the given layout.
func grid(tb testing.TB, shards, replicas int) corpus.Manifest {
	tb.Helper()
	objects := corpus.Read(tb, "testdata/hardened.yaml")
	require.NoError(tb, unstructured.SetNestedSlice(objects[0].Object, []any{map[string]any{
		"name":      "main",
		"layout":    map[string]any{"shardsCount": int64(shards), "replicasCount": int64(replicas)},
		"zookeeper": map[string]any{"nodes": []any{map[string]any{"host": "keeper"}}},
	}}, "spec", "configuration", "clusters"))
	return corpus.Manifest{Name: fmt.Sprintf("%dx%d", shards, replicas), Objects: objects}
}

func TestEveryObjectOfTheLargestInstallationFits(t *testing.T) {
	m := grid(t, 2500, 2)
	require.NoError(t, unstructured.SetNestedField(m.Objects[0].Object, "yes", "spec", "defaults", "replicasUseFQDN"))
	installations, problems := m.Resolve()
	require.Len(t, installations, 1, "%v", problems)
	require.Len(t, installations[0].Hosts, 5000)

	largest := 0
	for _, object := range fresh(installations) {
		largest = max(largest, object.(interface{ Size() int }).Size())
	}
	t.Logf("the largest object takes %d bytes", largest)
	assert.Less(t, largest, 1<<20)
}

func BenchmarkResolveAndRender(b *testing.B) {
	for _, hosts := range []int{100, 1000, 5000} {
		b.Run(fmt.Sprint(hosts, "hosts"), func(b *testing.B) {
			m := grid(b, hosts/2, 2)
			b.ReportAllocs()
			for b.Loop() {
				installations, _ := m.Resolve()
				require.Greater(b, len(fresh(installations)), 3*hosts)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*hosts), "µs/host")
		})
	}
}
