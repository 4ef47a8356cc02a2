//go:build e2e

package e2e

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/plan"
)

func provisionedBy(provisioner string) string {
	return "spec: {defaults: {storageManagement: {provisioner: " + provisioner + "}}}"
}

func TestVolumesChangeInPlace(t *testing.T) {
	for from, to := range map[string]string{"StatefulSet": "Operator", "Operator": "StatefulSet"} {
		t.Run(from, func(t *testing.T) {
			s := newScenario(t)
			db := s.clickHouse(shape{more: provisionedBy(from)}).ready()
			db.sql("0-0", plainTable)
			rows, claim := db.addRows("0-0", "plain"), db.dataClaim(t, "0-0")
			size := func() string { return db.ready().dataClaim(t, "0-0").Spec.Resources.Requests.Storage().String() }

			db.edit(claimTemplates(claimTemplate("data", "lab", "2Gi")))
			assert.Equal(t, "2Gi", size())
			assert.Equal(t, "2Gi", db.dataClaim(t, "0-0").Status.Capacity.Storage().String())
			s.kubectl("patch", "pvc", claim.Name, "-p", `{"spec":{"resources":{"requests":{"storage":"5Gi"}}}}`)
			db.edit(claimTemplates(claimTemplate("data", "lab-fixed", "1Gi")))
			db.warnsOf("stays at 5Gi")
			db.warnsOf(`cannot be changed to "lab-fixed" in place`)
			assert.Equal(t, "5Gi", size())
			db.startedTimes(1)

			db.edit(claimTemplates(claimTemplate("data", "lab", "1Gi"), claimTemplate("cold", "lab", "1Gi")),
				db.running(oldImage, "volumeMounts: [{name: cold, mountPath: /cold}]"))
			db.ready().startedTimes(2)
			db.edit(provisionedBy(to))
			assert.Equal(t, claim.UID, db.ready().dataClaim(t, "0-0").UID)
			assert.Equal(t, rows, db.checksum(t, "0-0", "plain"))
			assert.Len(t, strings.Fields(s.kubectl("get", "pvc", "-o", "name")), 2)
			assert.NotContains(t, strings.Join(s.events(), "\n"), "DataLost")
		})
	}
}

func TestClaimsThatCannotBeHadHoldNothingBack(t *testing.T) {
	s := newScenario(t)
	db := s.clickHouse(shape{more: claimTemplates(claimTemplate("data", "misspelt", "1Gi"))})
	db.waitsFor("Unschedulable")
	db.edit(claimTemplates(claimTemplate("data", "lab-fixed", "1Gi")))
	claim := db.ready().dataClaim(t, "0-0")
	before := s.kubectl("get", "secrets", "-o", "name")

	db.edit(claimTemplates(claimTemplate("data", "lab-fixed", "2Gi")), db.running(oldImage, "env: [{name: CHANGED, value: once}]"))
	assert.Contains(t, db.waitsFor("ObjectRejected").Message, "resize")
	s.toldOf("HostUpdated")
	s.eventually(func(c *assert.CollectT) {
		var secrets corev1.SecretList
		s.list(c, &secrets)
		assert.Len(c, secrets.Items, len(strings.Fields(before)), "the old revision and the preflight are tidied away")
	})
	db.edit(claimTemplates(claimTemplate("data", "lab-fixed", "1Gi")))
	assert.Equal(t, claim.UID, db.ready().dataClaim(t, "0-0").UID)
}

func TestKeeperEntriesGoOnlyWithTheirData(t *testing.T) {
	const replicas = "/clickhouse/tables/0/events/replicas"
	s := newScenario(t)
	keeper := s.keeper(shape{})
	create := func(count int, policy string) *installation {
		return s.clickHouse(shape{replicas: count, more: `spec:
  defaults: {storageManagement: {reclaimPolicy: ` + policy + `}}
  configuration: {zookeeper: {keeper: {name: keeper}}}`}).ready()
	}
	claims := func(t require.TestingT) []corev1.PersistentVolumeClaim {
		var claims corev1.PersistentVolumeClaimList
		s.list(t, &claims, client.MatchingLabels{"clickhouse.altinity.com/chi": "db"})
		return claims.Items
	}
	allKept := func() {
		t.Helper()
		assert.Len(t, slices.DeleteFunc(claims(t), func(claim corev1.PersistentVolumeClaim) bool { return claim.DeletionTimestamp != nil }), 2)
		assert.Len(t, keeper.znodes("0-0", replicas), 2)
	}
	db := create(2, "Retain")
	db.everywhere(replicatedTable)
	rows := db.replicates("events")
	s.kubectl("delete", "chi/db", "--timeout=2m")
	allKept()
	db = create(2, "Delete")
	db.allAnswer("SELECT count(), sum(cityHash64(id)) FROM events", rows)

	s.kubectl("annotate", "chi/db", plan.Protect+"=true")
	db.edit(layout(1, 1))
	rows = db.ready().addRows("0-0", "events")
	allKept()

	// With the policy, the request itself is refused.
	manifests, err := s.operator.manifests(t.Context(), "--admission-policy", "--crds=false")
	require.NoError(t, err)
	policy := strings.Join(slices.DeleteFunc(strings.Split(manifests, "---\n"), func(document string) bool {
		return !strings.Contains(document, "\nkind: ValidatingAdmissionPolicy")
	}), "---\n")
	withdraw := func() {
		_, err := run(context.WithoutCancel(t.Context()), policy, "kubectl", "delete", "--ignore-not-found", "-f", "-")
		require.NoError(t, err)
	}
	t.Cleanup(withdraw)
	s.apply(policy)
	s.eventually(func(c *assert.CollectT) {
		assert.ErrorContains(c, kube.Delete(t.Context(), db.object(), client.DryRunAll), "remove the annotation "+plan.Protect)
	})
	require.NoError(t, kube.Delete(t.Context(), keeper.object(), client.DryRunAll))
	withdraw()
	s.eventually(func(c *assert.CollectT) { assert.NoError(c, kube.Delete(t.Context(), db.object())) })
	s.kubectl("wait", "--for=delete", "chi/db", "--timeout=2m")
	allKept()

	db = create(2, "Delete")
	// The replica that was away counts as caught up once it lags by less than 10 s.
	db.sql("0-1", "SYSTEM SYNC REPLICA default.events")
	db.allAnswer("SELECT count(), sum(cityHash64(id)) FROM events", rows)
	s.kubectl("delete", "chi/db", "--timeout=2m")
	assert.Empty(t, keeper.znodes("0-0", replicas))
	s.eventually(func(c *assert.CollectT) { assert.Empty(c, claims(c)) })
}
