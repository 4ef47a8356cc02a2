//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/controller"
	"github.com/hearth-operator/hearth/internal/model"
)

// The waves in which a 2x2 is restarted: a canary, then one replica of each shard.
var waves = [][]string{{"0-0"}, {"0-1", "1-0"}, {"1-1"}}

// race is one timed run of a 2x2, with or without the operator.
type race struct {
	b         *testing.B
	namespace string
}

func (r race) run(input string, args ...string) {
	_, err := run(r.b.Context(), input, "kubectl", append([]string{"-n", r.namespace}, args...)...)
	require.NoError(r.b, err)
}

func (r race) until(check func(c *assert.CollectT)) {
	require.EventuallyWithT(r.b, check, patience, 50*time.Millisecond)
}

func (r race) pod(t require.TestingT, place string) *corev1.Pod {
	pod := &corev1.Pod{}
	require.NoError(t, kube.Get(r.b.Context(), client.ObjectKey{Namespace: r.namespace, Name: "chi-db-main-" + place + "-0"}, pod))
	return pod
}

// untilServing waits for pods other than the old ones to be ready and to let a user in.
func (r race) untilServing(user string, old []types.UID, places ...string) {
	for _, place := range places {
		r.until(func(c *assert.CollectT) {
			pod := r.pod(c, place)
			require.NotContains(c, old, pod.UID)
			require.True(c, len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].Ready)
			_, err := query(r.b.Context(), pod.Status.PodIP, user, "test", "SELECT 1")
			require.NoError(c, err)
		})
	}
}

func (r race) untilReady() {
	r.until(func(c *assert.CollectT) {
		object := (&installation{scenario: &scenario{namespace: r.namespace}, kind: model.ClickHouse, name: "db"}).object()
		require.NoError(c, kube.Get(r.b.Context(), client.ObjectKeyFromObject(object), object))
		status := controller.StatusOf(object)
		require.Equal(c, object.GetGeneration(), status.ObservedGeneration)
		require.True(c, meta.IsStatusConditionTrue(status.Conditions, chiv1.ConditionReady))
	})
}

func benchManifest(users ...string) string {
	var entries []string
	for _, user := range users {
		entries = append(entries, fmt.Sprintf(`%[1]s/password: test, %[1]s/networks/ip: "::/0"`, user))
	}
	return fmt.Sprintf(`apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallation
metadata: {name: db}
spec:
  reconcile: {runtime: {reconcileShardsMaxConcurrencyPercent: 100}}
  defaults: {templates: {podTemplate: server, dataVolumeClaimTemplate: data}}
  configuration:
    users: {%s}
    clusters: [{name: main, layout: {shardsCount: 2, replicasCount: 2}}]
  templates:
    podTemplates: [{name: server, spec: {containers: [{name: clickhouse, image: %q}]}}]
    volumeClaimTemplates: [{name: data, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
`, strings.Join(entries, ", "), oldImage)
}

// BenchmarkAgainstTheFloor times Hearth beside the same objects applied by hand, in a namespace
// that no operator watches.
func BenchmarkAgainstTheFloor(b *testing.B) {
	totals := map[string]float64{}
	timed := func(metric string, step func()) {
		began := time.Now()
		step()
		totals[metric] += time.Since(began).Seconds()
	}
	everyHost := slices.Concat(waves...)
	for b.Loop() {
		floor := race{b, newNamespace(b, "floor")}
		rendered := func(users ...string) string {
			objects, err := run(b.Context(), benchManifest(users...), hearthBinary, "render", "-n", floor.namespace, "-f", "-")
			require.NoError(b, err)
			return objects
		}
		first, second := rendered("test"), rendered("test", "new")
		second = strings.Join(slices.DeleteFunc(strings.Split(second, "---\n"), func(object string) bool {
			return !strings.Contains(object, "chop-generated-users.xml")
		}), "")
		timed("create-floor-s", func() {
			floor.run(first, "apply", "--server-side", "-f", "-")
			floor.untilServing("test", nil, everyHost...)
		})
		timed("user-floor-s", func() {
			floor.run(second, "apply", "--server-side", "-f", "-")
			floor.run("", "annotate", "pods", "--all", "nudge=1")
			floor.untilServing("new", nil, everyHost...)
		})
		timed("roll-floor-s", func() {
			for _, wave := range waves {
				var old []types.UID
				for _, place := range wave {
					pod := floor.pod(b, place)
					old = append(old, pod.UID)
					require.NoError(b, kube.Delete(b.Context(), pod))
				}
				floor.untilServing("test", old, wave...)
			}
		})
		floor.run("", "delete", "statefulsets", "--all", "--cascade=foreground")

		hearth, began := race{b, newNamespace(b, "scenario")}, time.Now()
		timed("create-s", func() {
			hearth.run(benchManifest("test"), "apply", "-f", "-")
			hearth.untilReady()
		})
		for _, request := range shared.requests(b, began) {
			if request.ObjectRef.Namespace == hearth.namespace {
				totals["create-requests"]++
			}
		}
		timed("user-s", func() {
			hearth.run(benchManifest("test", "new"), "apply", "-f", "-")
			hearth.untilServing("new", nil, everyHost...)
		})
		hearth.untilReady()
		timed("roll-s", func() {
			hearth.run("", "patch", "chi/db", "--type=merge", "-p", `{"spec":{"restart":"RollingUpdate"}}`)
			hearth.untilReady()
		})
		timed("refusal-s", func() {
			hearth.run("", "patch", "chi/db", "--type=merge", "-p", `{"spec":{"configuration":{"settings":{"merge_tree/no_such_setting":1}}}}`)
			hearth.run("", "wait", "chi/db", "--for=condition=Stalled", "--timeout=2m")
		})
		hearth.run("", "delete", "chi/db")
	}
	for metric, total := range totals {
		b.ReportMetric(total/float64(b.N), metric)
	}
}
