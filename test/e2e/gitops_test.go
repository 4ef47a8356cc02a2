//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

// kstatus returns what Flux and Helm make of the installation.
func (i *installation) kstatus(t require.TestingT) kstatus.Status {
	object := i.object()
	i.get(t, i.name, object)
	result, err := kstatus.Compute(object)
	require.NoError(t, err)
	return result.Status
}

func (i *installation) kstatusBecomes(status kstatus.Status) {
	i.Helper()
	i.eventually(func(c *assert.CollectT) { assert.Equal(c, status, i.kstatus(c)) })
}

func TestAnUnseenInstallationIsNotCurrent(t *testing.T) {
	t.Parallel()
	s := scenarioIn(t, newNamespace(t, "unwatched"), shared)
	assert.Equal(t, kstatus.InProgressStatus, s.clickHouse(shape{}).kstatus(t))
	assert.Equal(t, kstatus.InProgressStatus, s.keeper(shape{}).kstatus(t))
}

// migration tries each statement once, on every host.
const migration = `
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: %q
          command: [sh, -ec]
          args:
            - |
              sql() { clickhouse-client --host "$1" --user test --password test --query "$2"; }
              for host in chi-db-main-0-0 chi-db-main-0-1; do sql $host %q; done
              sql clickhouse-db "INSERT INTO events VALUES (1)"
              sql clickhouse-db "SELECT count() FROM cluster('all-sharded', system, one)"
`

func TestSyncWavesFollowKstatus(t *testing.T) {
	s := newScenario(t)
	s.keeper(shape{}).kstatusBecomes(kstatus.CurrentStatus)
	db := s.clickHouse(shape{replicas: 2, more: usingKeeper})
	db.eventually(func(c *assert.CollectT) { db.status(c) })
	assert.Equal(t, kstatus.InProgressStatus, db.kstatus(t))
	db.kstatusBecomes(kstatus.CurrentStatus)
	s.apply(fmt.Sprintf(migration, oldImage, replicatedTable))
	s.eventually(func(c *assert.CollectT) {
		assert.NotEmpty(c, s.kubectl("get", "job/migrate", "-o", "jsonpath={.status.succeeded}{.status.failed}"))
	})
	assert.Equal(t, "2\n", s.kubectl("logs", "job/migrate"))

	db.edit("spec: {configuration: {settings: {1x: 1}}}")
	assert.NotEqual(t, kstatus.CurrentStatus, db.kstatus(t), "the last generation's status must not count")
	db.kstatusBecomes(kstatus.FailedStatus)
	db.edit(`spec: {stop: "yes", configuration: {settings: null}}`)
	db.kstatusBecomes(kstatus.CurrentStatus)
	assert.Empty(t, s.kubectl("get", "pods", "-l", "clickhouse.altinity.com/chi=db", "-o", "name"))

	// Every write to a spec raises its generation, and each of these was the test's.
	assert.Equal(t, "3 1", s.kubectl("get", "chi/db", "chk/keeper", "-o", "jsonpath={.items[*].metadata.generation}"))
	db.edit("metadata: {finalizers: [example.com/hold, finalizer.clickhouseinstallation.altinity.com]}")
	s.kubectl("delete", "chi/db", "--wait=false")
	assert.Equal(t, kstatus.TerminatingStatus, db.kstatus(t))
}
