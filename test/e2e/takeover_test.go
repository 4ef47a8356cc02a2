//go:build e2e

package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/test/corpus"
)

// replay builds, as Altinity's operator did, the cluster that was recorded from it. The
// installations are suspended, so that no operator is at work yet.
func (s *scenario) replay(recording string) {
	moved := strings.NewReplacer(
		`/namespace":"default"`, `/namespace":"`+s.namespace+`"`,
		"zookeeper.default.svc", "keeper-legacy."+s.namespace+".svc", `\\.default\\.svc`, `\\.`+s.namespace+`\\.svc`,
		"lab/clickhouse-server:18.16.1", oldImage, "lab/clickhouse-keeper:3.8", keeperImage)
	owners := map[string]*unstructured.Unstructured{}
	objects := corpus.Read(s.T, recording)
	order := []string{"Secret", "ClickHouseKeeperInstallation", "ClickHouseInstallation", "ConfigMap", "Service", "PodDisruptionBudget", "StatefulSet"}
	for _, kind := range order {
		for _, recorded := range objects {
			if recorded.GetKind() != kind {
				continue
			}
			text, err := json.Marshal(recorded)
			require.NoError(s, err)
			object := &unstructured.Unstructured{}
			require.NoError(s, object.UnmarshalJSON([]byte(moved.Replace(string(text)))))
			object.SetNamespace(s.namespace)
			object.SetUID("")
			object.SetResourceVersion("")
			object.SetManagedFields(nil)
			if references := object.GetOwnerReferences(); len(references) > 0 {
				references[0].UID = owners[references[0].Kind].GetUID()
				object.SetOwnerReferences(references)
			}
			if strings.HasPrefix(kind, "ClickHouse") {
				owners[kind] = object
				mergeInto(object.Object, parse(s.T, "spec: {suspend: true}"))
			}
			if kind == "StatefulSet" {
				hasten(s.T, object)
			}
			require.NoError(s, kube.Create(s.Context(), object, client.FieldOwner("clickhouse-operator")))
		}
	}
}

// hasten spares the test a fixed delay, and a probe that needs a shell which the stand-in lacks.
func hasten(t *testing.T, set *unstructured.Unstructured) {
	containers, _, err := unstructured.NestedFieldNoCopy(set.Object, "spec", "template", "spec", "containers")
	require.NoError(t, err)
	mergeInto(containers.([]any)[0].(map[string]any), parse(t, "{livenessProbe: null, readinessProbe: {initialDelaySeconds: 0, periodSeconds: 1, timeoutSeconds: 5}}"))
}

func TestTakeOverFromAltinity(t *testing.T) {
	recording := corpus.Shared(t, "takeover/altinity-0.25.6.yaml")
	s := newScenario(t)
	s.replay(recording)
	db := &installation{scenario: s, kind: model.ClickHouse, name: "legacy"}
	keeper := &installation{scenario: s, kind: model.Keeper, name: "legacy"}
	places := []string{"0-0", "0-1", "1-0", "1-1"}
	as := func(c require.TestingT, place, user, password, statement string) string {
		output, err := query(t.Context(), db.pod(c, place).Status.PodIP, user, password, statement)
		require.NoError(c, err)
		return output
	}
	s.eventually(func(c *assert.CollectT) {
		require.Len(c, s.endpoints(c, "clickhouse-legacy"), 4)
		for _, place := range places {
			as(c, place, "app", "one", replicatedTable)
		}
	})
	as(t, "0-0", "app", "one", "INSERT INTO events SELECT number FROM numbers(100)")
	s.kubectl("label", "--overwrite", "pod/"+db.host("1-1")+"-0", "clickhouse.altinity.com/ready=no")
	identities := func() string {
		return s.kubectl("get", "services,pvc,statefulsets", "-o", "jsonpath={.items[*].metadata.uid}")
	}
	before := identities()
	var users corev1.Secret
	s.get(t, "legacy-users", &users)

	keeper.edit("spec: {suspend: null}")
	db.edit("spec: {suspend: null, restart: RollingUpdate}")
	keeper.ready().startedTimes(1)
	db.ready().startedTimes(1)
	assert.Equal(t, before, identities())
	for _, place := range places {
		as(t, place, "app", "one", "SELECT 1")
		as(t, place, "b", string(users.Data["b"]), "SELECT 1")
	}
	status := db.status(t)
	assert.True(t, meta.IsStatusConditionTrue(status.Conditions, chiv1.ConditionRestartPending))
	assert.Contains(t, strings.Join(status.Warnings, "\n"), "files/users.d/02-quota.xml")
	s.eventually(func(c *assert.CollectT) {
		assert.Len(c, s.endpoints(c, "clickhouse-legacy"), 4)
		var budgets policyv1.PodDisruptionBudgetList
		s.list(c, &budgets)
		require.Len(c, budgets.Items, 3)
		assert.False(c, slices.ContainsFunc(budgets.Items, func(budget policyv1.PodDisruptionBudget) bool { return budget.Spec.MaxUnavailable != nil }))
	})

	// An adopted host goes on reloading, and what its owner withdraws goes from Altinity's objects too.
	s.apply("{apiVersion: v1, kind: Secret, metadata: {name: legacy-users}, stringData: {b: rotated}}")
	db.edit(`{metadata: {labels: {team: null}}, spec: {restart: null, configuration: {users: {test/password: test, test/networks/ip: "::/0"}}}}`)
	db.ready().allAnswer("SELECT 1", "1")
	s.eventually(func(c *assert.CollectT) { as(c, "1-1", "b", "rotated", "SELECT 1") })
	service := &corev1.Service{}
	s.get(t, "clickhouse-legacy", service)
	assert.False(t, metav1.HasLabel(service.ObjectMeta, "team"))
	db.startedTimes(1)

	db.edit("spec: {taskID: onto-revisions}")
	db.ready().startedTimes(2)
	assert.Equal(t, "100", db.sql("0-1", "SELECT count() FROM events"))
	keeper.edit("spec: {taskID: onto-revisions}")
	keeper.ready().startedTimes(2)
	assert.Equal(t, 2, keeper.fewestUp("0-0", "0-1", "0-2"))
	assert.Equal(t, before, identities())
	assert.Empty(t, s.history.crashes())
	set := &appsv1.StatefulSet{}
	s.get(t, db.host("0-0"), set)
	assert.NotNil(t, set.Spec.Template.Spec.Volumes[0].Projected)
	assert.False(t, meta.IsStatusConditionTrue(db.status(t).Conditions, chiv1.ConditionRestartPending))
	s.eventually(func(c *assert.CollectT) {
		assert.Equal(c, "chi-storage-legacy kube-root-ca.crt", s.kubectl("get", "configmaps", "-o", "jsonpath={.items[*].metadata.name}"))
	})
}
