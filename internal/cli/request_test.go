package cli

import (
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/plan"
)

// requestCluster has the installation db, with hosts a and b in one shard and c in another.
func requestCluster(t *testing.T, fields string) (client.Client, func() map[string]string) {
	db := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(fields), &db.Object))
	db.SetGroupVersionKind(model.ClickHouse.GroupVersionKind())
	db.SetNamespace("ns")
	db.SetName("db")
	cluster := fake.NewClientBuilder().WithObjects(db)
	for host, shard := range map[string]string{"a": "0", "b": "0", "c": "1"} {
		kind := model.ClickHouse
		labels := map[string]string{kind.NameLabel(): "db", kind.Label("shard"): shard, kind.Label("ready"): "yes"}
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "data-" + host, UID: types.UID("uid-" + host), Labels: labels}}
		cluster.WithObjects(claim, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: host + "-0", Labels: labels}, Spec: corev1.PodSpec{
			Containers: []corev1.Container{{VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/var/lib/clickhouse"}}}},
			Volumes: []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
			}}},
		}})
	}
	c := cluster.Build()
	return c, func() map[string]string {
		require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(db), db))
		return db.GetAnnotations()
	}
}

const servingHosts = "status: {operator: ns/hearth, hostStates: [{name: a, state: Serving}, {name: b, state: Serving}, {name: c, state: Serving}]}"

func TestReplaceHostNamesTheClaim(t *testing.T) {
	for _, name := range []string{"a", "a-0"} {
		c, annotations := requestCluster(t, servingHosts)
		err := replaceHost(t.Context(), c, client.ObjectKey{Namespace: "ns", Name: name}, patience{wait: true, timeout: time.Millisecond}, io.Discard)
		require.ErrorContains(t, err, "not done after 1ms; the request stands")
		assert.Equal(t, "a=uid-a", annotations()[plan.ReplaceHost])
	}
}

func TestReplaceHostRefusesUpFront(t *testing.T) {
	for _, test := range []struct{ host, fields, want string }{
		{"nobody", servingHosts, "namespace ns has no pod of a host named nobody"},
		{"c", servingHosts, "no healthy replica could refill it (no other is running)"},
		{"a", "status: {operator: ns/hearth, hostStates: [{name: a}, {name: b, state: Degraded}]}", "(b is Degraded)"},
		{"a", "status: {operator: ns/hearth, hostStates: [{name: b, state: Serving}]}", "a is not among the hosts of chi db"},
		{"a", "status: {}", "no Hearth operator manages chi ns/db"},
		{"a", servingHosts + "\nmetadata: {annotations: {" + plan.ReplaceHost + ": b=uid-b}}", "b is being replaced"},
	} {
		c, annotations := requestCluster(t, test.fields)
		before := annotations()
		require.ErrorContains(t, replaceHost(t.Context(), c, client.ObjectKey{Namespace: "ns", Name: test.host}, patience{}, io.Discard), test.want)
		assert.Equal(t, before, annotations())
	}
}

func TestRestoreReplicasAsksOnlyWhenEntriesAreLost(t *testing.T) {
	for reason, want := range map[plan.Reason]string{plan.Starting: "nothing to restore:", plan.ReadOnly: "has a quorum", plan.KeeperMetadataLost: ""} {
		c, annotations := requestCluster(t, "status: {operator: ns/hearth, waits: [{reason: "+string(reason)+"}]}")
		err := restoreReplicas(t.Context(), c, client.ObjectKey{Namespace: "ns", Name: "db"}, patience{}, io.Discard)
		if want != "" {
			require.ErrorContains(t, err, want)
			assert.Empty(t, annotations())
		} else {
			require.NoError(t, err)
			assert.Contains(t, annotations(), plan.RestoreRequest)
		}
	}
}
