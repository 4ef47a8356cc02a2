//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/revision"
)

func TestReloadableChangesNeedNoRestart(t *testing.T) {
	s := newScenario(t)
	password := func(value string) {
		s.apply(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: alice}, stringData: {password: %s}}", value))
	}
	db := s.clickHouse(shape{replicas: 2}).ready()

	// Ready is the confirmation: nothing is retried after it.
	password("first")
	db.edit(`spec: {configuration: {
  users: {alice/password: {valueFrom: {secretKeyRef: {name: alice, key: password}}}, alice/networks/ip: "::/0", alice/profile: narrow},
  profiles: {narrow/max_threads: 3, default/max_rows_to_read: 123456},
  settings: {macros/colour: green, logger/level: information,
    remote_servers/extra/shard/replica/host: localhost, remote_servers/extra/shard/replica/port: 9000}}}`)
	db.ready()
	for _, place := range db.places() {
		threads, err := query(t.Context(), db.pod(t, place).Status.PodIP, "alice", "first", "SELECT value FROM system.settings WHERE name = 'max_threads'")
		require.NoError(t, err)
		assert.Equal(t, "3", threads)
	}
	db.allAnswer("SELECT value FROM system.settings WHERE name = 'max_rows_to_read'", "123456")
	db.allAnswer("SELECT substitution FROM system.macros WHERE macro = 'colour'", "green")
	db.allAnswer("SELECT host_name FROM system.clusters WHERE cluster = 'extra'", "localhost")

	// A password also gets past a change that preflight holds back.
	db.edit("spec: {configuration: {profiles: {default/no_such_setting: 1}}}")
	db.waitsFor("PreflightFailed")
	password("second")
	for _, place := range db.places() {
		s.eventually(func(c *assert.CollectT) { assert.NoError(c, db.login(c, place, "alice", "second")) })
		assert.Error(t, db.login(t, place, "alice", "first"))
	}
	db.startedTimes(1)
}

func TestFailedReloadIsUndoneAndReported(t *testing.T) {
	db := newScenario(t).clickHouse(shape{image: newImage}).ready()
	// Users skip preflight, so only the reload can find this out.
	db.edit("spec: {configuration: {users: {bob/password: bob-secret, bob/networks/ip: '::/0', bob/profile: nowhere}}}")
	assert.Contains(t, db.waitsFor("ReloadFailed").Message, "nowhere")

	db.kubectl("delete", "pod", db.host("0-0")+"-0")
	db.untilStarted("0-0", 2)
	assert.Empty(t, db.history.crashes(), "the last good content was back in place")
	db.waitsFor("ReloadFailed")

	db.edit("spec: {configuration: {users: {bob/profile: default}}}")
	require.NoError(t, db.ready().login(t, "0-0", "bob", "bob-secret"))
	db.startedTimes(2)
}

func TestTableOfReloadableSettingsAgreesWithTheServer(t *testing.T) {
	db := newScenario(t).clickHouse(shape{image: newImage}).ready()
	version, ok := model.ParseVersion(db.sql("0-0", "SELECT version()"))
	require.True(t, ok)
	rows := strings.Split(db.sql("0-0", "SELECT name, changeable_without_restart FROM system.server_settings"), "\n")
	require.Greater(t, len(rows), 100)
	for _, row := range rows {
		name, changeable, _ := strings.Cut(row, "\t")
		reloads := revision.Reloads(strings.ReplaceAll(name, ".", "/"), version)
		if name == "logger.level" {
			continue // The logger reloads by itself, which that table does not know.
		}
		// The table is complete for the release that it was made from, and cautious for others.
		if reloads || version.Major == revision.Checked.Major && version.Minor == revision.Checked.Minor {
			assert.Equal(t, changeable == "Yes", reloads, "%s is %s", name, changeable)
		}
	}
}

func TestRestartPolicyOverridesTheTable(t *testing.T) {
	s := newPrivateScenario(t)
	_, err := run(t.Context(), `
apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseOperatorConfiguration
metadata: {name: policy}
spec: {clickhouse: {configurationRestartPolicy: {rules: [{version: "*", rules: [{settings/max_connections: "no"}, {settings/macros/*: "yes"}]}]}}}`,
		"kubectl", "-n", s.operator.namespace, "apply", "-f", "-")
	require.NoError(t, err)
	kubectl(t, "-n", s.operator.namespace, "wait", "chopconf/policy", "--for=condition=Ready", "--timeout=2m")
	db := s.clickHouse(shape{}).ready()

	db.edit("spec: {configuration: {settings: {max_connections: 2000}}}")
	db.ready().startedTimes(1)
	db.edit("spec: {configuration: {settings: {macros/colour: red}}}")
	db.ready().startedTimes(2)
	assert.Equal(t, "changed settings/macros/colour", db.status(t).HostStates[0].LastRestart)
}
