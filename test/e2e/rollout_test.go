//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
)

const (
	// newSettings stop the old image from starting.
	newSettings = `spec: {configuration: {
  settings: {merge_tree/write_marks_for_substreams_in_compact_parts: 0}, profiles: {default/use_query_condition_cache: 0}}}`
	noSettings = "spec: {configuration: {settings: null, profiles: null}}"
	// newSettingsQuery gives 0 twice where they are in force.
	newSettingsQuery = `SELECT (SELECT value FROM system.merge_tree_settings WHERE name = 'write_marks_for_substreams_in_compact_parts'),
  (SELECT value FROM system.settings WHERE name = 'use_query_condition_cache')`
)

// pin keeps a host's pod in Terminating once it is deleted, which holds a rollout at a known point.
func (i *installation) pin(place string) (release func()) {
	pod := i.pod(i, place)
	require.NoError(i, kube.Patch(i.Context(), pod, mergePatch(i.T, "metadata: {finalizers: [example.com/pin]}")))
	return func() {
		require.NoError(i, kube.Patch(i.Context(), pod, mergePatch(i.T, "metadata: {finalizers: null}")))
	}
}

func (i *installation) untilTerminating(place string) {
	i.Helper()
	i.eventually(func(c *assert.CollectT) {
		assert.NotNil(c, i.pod(c, place).DeletionTimestamp, "host %s is not terminating", place)
	})
}

// untilStarted waits for a host's server to answer after its nth start.
func (i *installation) untilStarted(place string, n int) {
	i.Helper()
	i.eventually(func(c *assert.CollectT) {
		require.Equal(c, n, i.history.starts(i.host(place)+"-0"))
		assert.Equal(c, "1", i.sqlFor(c, place, "SELECT 1"))
	})
}

func (i *installation) image(place string) string {
	return i.pod(i, place).Spec.Containers[0].Image
}

// withRows gives every host a MergeTree table, without which old servers never read merge_tree.
func (i *installation) withRows() *installation {
	i.ready().everywhere(plainTable)
	i.everywhere("INSERT INTO plain SELECT number FROM numbers(100)")
	return i
}

func TestUpgradeWithSettingsThatOnlyTheNewVersionKnows(t *testing.T) {
	db := newScenario(t).clickHouse(shape{shards: 2, replicas: 2}).withRows()

	db.edit(db.running(newImage), newSettings)
	db.ready().startedTimes(2)
	db.allAnswer(newSettingsQuery, "0\t0")
	for _, state := range db.status(t).HostStates {
		assert.Contains(t, state.LastRestart, "containers[clickhouse].image")
		assert.Contains(t, state.LastRestart, "settings/merge_tree/write_marks_for_substreams_in_compact_parts")
		assert.True(t, slices.ContainsFunc(db.events(), func(event string) bool {
			return strings.HasPrefix(event, "HostRestarting: Restarting "+state.Name+": "+state.LastRestart)
		}), "%s has no event among %q", state.Name, db.events())
	}

	db.edit(db.running(oldImage), noSettings)
	db.ready().startedTimes(3)
	db.allAnswer("SELECT count() FROM plain", "100")
	assert.Empty(t, db.history.crashes())
	assert.Equal(t, 1, db.fewestUp("0-0", "0-1"))
	assert.Equal(t, 1, db.fewestUp("1-0", "1-1"))
	db.eventually(func(c *assert.CollectT) {
		var secrets corev1.SecretList
		db.list(c, &secrets)
		assert.Len(c, secrets.Items, 8, "the password, the topology and one revision of each folder")
	})
}

func TestHostsAwaitingTheirTurnRestartOnTheOldConfiguration(t *testing.T) {
	s := newPrivateScenario(t)
	db := s.clickHouse(shape{replicas: 2}).withRows()
	release := db.pin("0-0")
	db.edit(db.running(newImage), newSettings)
	db.untilTerminating("0-0")
	assert.Contains(t, db.waitsFor("Canary").Message, "chi-db-main-0-0")
	db.startedTimes(1)

	starts := 1
	disturb := func() {
		s.kubectl("exec", db.host("0-1")+"-0", "--", "sh", "-c", "kill 1")
		db.untilStarted("0-1", starts+1)
		s.kubectl("delete", "pod", db.host("0-1")+"-0")
		db.untilStarted("0-1", starts+2)
		starts += 2
		assert.Equal(t, oldImage, db.image("0-1"))
		s.eventually(func(c *assert.CollectT) {
			assert.Equal(c, []string{db.pod(c, "0-1").Status.PodIP}, s.endpoints(c, "clickhouse-db"))
		})
	}
	disturb()
	s.operator.scale(t, 0)
	disturb()

	// The new operator finds one replica down, and must leave the other up until that one serves.
	before := db.status(t).CHOpIP
	s.operator.scale(t, 1)
	s.eventually(func(c *assert.CollectT) { assert.NotEqual(c, before, db.status(c).CHOpIP) })
	db.waitsFor("Canary")
	assert.Equal(t, starts, db.starts()["0-1"])
	release()
	assert.Equal(t, map[string]int{"0-0": 2, "0-1": starts + 1}, db.ready().starts())
	db.allAnswer(newSettingsQuery, "0\t0")
	assert.Empty(t, s.history.crashes())
}

func TestChangingCourseInMidRollout(t *testing.T) {
	db := newScenario(t).clickHouse(shape{replicas: 2}).withRows()

	// A to B to A, after the first host has taken B.
	finish := db.longQuery("0-1")
	db.edit(db.running(newImage), newSettings, "spec: {reconcile: {host: {wait: {exclude: no}}}}")
	db.eventually(func(c *assert.CollectT) {
		assert.Equal(c, []chiv1.Wait{{Reason: "Draining", Host: db.host("0-1"), Message: "it waits up to 5m0s for running queries to finish"}}, db.status(c).Waits)
	})
	assert.Equal(t, newImage, db.image("0-0"))
	db.edit(db.running(oldImage), noSettings)
	assert.Equal(t, map[string]int{"0-0": 3, "0-1": 1}, db.ready().starts())
	require.NoError(t, finish())

	// A to B to C, while the first host is on its way.
	release := db.pin("0-0")
	db.edit(db.running(newImage), newSettings)
	db.untilTerminating("0-0")
	db.edit("spec: {configuration: {settings: {merge_tree/max_suspicious_broken_parts: 7}}}")
	db.eventually(func(c *assert.CollectT) {
		assert.Contains(c, db.status(c).HostStates[1].PendingRestart, "max_suspicious_broken_parts")
	})
	release()
	assert.Equal(t, 2, db.ready().starts()["0-1"], "it goes straight from A to C")
	db.allAnswer("SELECT value FROM system.merge_tree_settings WHERE name = 'max_suspicious_broken_parts'", "7")
	assert.Empty(t, db.history.crashes())
	assert.Equal(t, 1, db.fewestUp("0-0", "0-1"))
}

func TestChangesThatCannotWorkTakeNothingDown(t *testing.T) {
	db := newScenario(t).clickHouse(shape{replicas: 2}).withRows()
	podTemplate := func(more string) string {
		return "spec: {templates: {podTemplates: [{name: server, " + strings.ReplaceAll(more, "SERVER", "{name: clickhouse, image: '"+oldImage+"'}") + "}]}}"
	}
	for _, mistake := range []struct{ edit, reason, quoted string }{
		{"spec: {configuration: {settings: {merge_tree/no_such_setting: 1}}}", "PreflightFailed", "no_such_setting"},
		{"spec: {configuration: {profiles: {default/no_such_setting: 1}}}", "PreflightFailed", "no_such_setting"},
		{db.running("nowhere/nothing:25.8"), "PreflightFailed", "nowhere/nothing:25.8 cannot be pulled"},
		{podTemplate("spec: {containers: [SERVER, {name: aside, image: 'nowhere/aside:1'}]}"), "PreflightFailed", "nowhere/aside:1 cannot be pulled"},
		{db.running(oldImage, "resources: {requests: {memory: 2Gi}, limits: {memory: 1Gi}}"), "ObjectRejected", "resources.requests"},
		{podTemplate("spec: {containers: [SERVER], serviceAccountName: nobody}"), "ObjectRejected", "nobody"},
		{podTemplate("spec: {containers: [SERVER]}, metadata: {labels: {path: /metrics}}"), "InvalidSpec", "podTemplates[0].metadata.labels[path]"},
	} {
		db.edit(mistake.edit)
		assert.Contains(t, db.waitsFor(mistake.reason).Message, mistake.quoted)
		assert.Equal(t, chiv1.StatusAborted, db.status(t).Status)
		assert.Len(t, db.endpoints(t, "clickhouse-db"), 2)
		db.edit(db.running(oldImage), noSettings)
		db.ready()
	}
	db.startedTimes(1)
	db.allAnswer("SELECT count() FROM plain", "100")
}

func TestFaultThatPreflightCannotSeeStopsAtOneHost(t *testing.T) {
	db := newScenario(t).clickHouse(shape{shards: 2}).withRows()
	// A preflight has no data, so only a real host fails.
	faulty := db.running(oldImage, `command: [sh, -c, 'if [ -n "$(ls /var/lib/clickhouse)" ]; then echo "Code: 33. Cannot read all data"; exit 33; fi; exec /entrypoint.sh']`)

	db.edit(faulty)
	db.eventually(func(c *assert.CollectT) {
		assert.Equal(c, "chi-db-main-0-0: the server exited with status 33: Code: 33. Cannot read all data", db.status(c).Error)
	})
	assert.Equal(t, db.host("1-0"), db.waitsFor("FailedHost").Host)
	assert.NotEmpty(t, db.pod(t, "0-0").Spec.Containers[0].Command, "nothing is rolled back unasked")
	db.edit(db.running(oldImage))
	db.ready()

	db.edit(faulty, "spec: {reconcile: {statefulSet: {update: {onFailure: rollback}}}}")
	db.waitsFor("RolledBack")
	db.eventually(func(c *assert.CollectT) {
		assert.Len(c, db.endpoints(c, "clickhouse-db"), 2)
		assert.Empty(c, db.pod(c, "0-0").Spec.Containers[0].Command)
	})
	db.edit(db.running(oldImage))
	assert.Equal(t, 1, db.ready().starts()["1-0"])
	db.allAnswer("SELECT count() FROM plain", "100")
}

func TestShardsRollInParallelWithinTheLimit(t *testing.T) {
	db := newScenario(t).clickHouse(shape{shards: 4}).ready()
	releases := []func(){db.pin("1-0"), db.pin("2-0"), db.pin("3-0")}
	db.edit("spec: {templates: {podTemplates: [{name: server, metadata: {annotations: {checksum: b}}, spec: {containers: [{name: clickhouse, image: '" + oldImage + "'}]}}]}}")
	db.untilTerminating("1-0")
	db.untilTerminating("2-0")
	assert.Equal(t, db.host("3-0"), db.waitsFor("Concurrency").Host)
	assert.Nil(t, db.pod(t, "3-0").DeletionTimestamp)
	assert.Equal(t, 2, db.starts()["0-0"], "the canary went first")
	for _, release := range releases {
		release()
	}
	db.ready().startedTimes(2)

	db.kubectl("rollout", "restart", "statefulset/"+db.host("2-0"))
	db.untilStarted("2-0", 3)
	assert.Equal(t, map[string]int{"0-0": 2, "1-0": 2, "2-0": 3, "3-0": 2}, db.ready().starts())
}

func (i *installation) evict(t require.TestingT, place string) error {
	return kube.SubResource("eviction").Create(i.Context(), i.pod(t, place), &policyv1.Eviction{})
}

func TestEvictionsLeaveOneReplicaServing(t *testing.T) {
	db := newScenario(t).clickHouse(shape{replicas: 2}).ready()
	refused := 0
	db.eventually(func(c *assert.CollectT) {
		for _, place := range []string{"0-0", "0-1"} {
			if apierrors.IsTooManyRequests(db.evict(c, place)) {
				refused++
			}
		}
		assert.GreaterOrEqual(c, db.history.starts(db.host("0-0")+"-0")+db.history.starts(db.host("0-1")+"-0"), 6)
	})
	assert.Positive(t, refused)
	assert.Equal(t, 1, db.fewestUp("0-0", "0-1"))
}

func TestSlowServerIsLeftToLoad(t *testing.T) {
	db := newScenario(t).clickHouse(shape{})
	slow := []string{
		`command: [sh, -c, 'trap exit TERM; while [ -e /var/lib/clickhouse/slow ]; do sleep 0.2; done; exec /entrypoint.sh']`,
		"livenessProbe: {httpGet: {path: /ping, port: http}, periodSeconds: 1, timeoutSeconds: 10, failureThreshold: 2}",
	}
	db.edit(db.running(oldImage, slow...), "spec: {reconcile: {statefulSet: {update: {timeout: 1}}}}")
	starts := db.ready().starts()["0-0"]
	db.kubectl("exec", db.host("0-0")+"-0", "--", "touch", "/var/lib/clickhouse/slow")
	db.kubectl("delete", "pod", db.host("0-0")+"-0")
	db.waitsFor("Loading")

	// Neither its liveness probe, nor the timeout, nor a pending change cuts it short.
	db.edit(db.running(oldImage, append(slow, "resources: {requests: {cpu: 1m}}")...))
	db.eventually(func(c *assert.CollectT) {
		var events corev1.EventList
		db.list(c, &events)
		assert.True(c, slices.ContainsFunc(events.Items, func(event corev1.Event) bool {
			return event.InvolvedObject.UID == db.pod(c, "0-0").UID && strings.HasPrefix(event.Message, "Startup probe failed") && event.Count > 5
		}))
	})
	db.waitsFor("Loading")
	db.startedTimes(starts + 1)
	db.kubectl("exec", db.host("0-0")+"-0", "--", "rm", "/var/lib/clickhouse/slow")
	db.ready().startedTimes(starts + 2)
}

func TestKeeperWhoseMembersAllFailIsMendedByItsSpec(t *testing.T) {
	s := newScenario(t)
	fragile := `command: [sh, -c, '[ ! -e /var/lib/clickhouse-keeper/broken ] && exec /entrypoint.sh']`
	keeper := s.keeper(shape{replicas: 3, more: (&installation{kind: model.Keeper}).running(keeperImage, fragile)}).ready()
	for _, place := range keeper.places() {
		s.kubectl("exec", keeper.host(place)+"-0", "--", "touch", "/var/lib/clickhouse-keeper/broken")
	}
	s.kubectl("delete", "pods", "--all")
	s.eventually(func(c *assert.CollectT) {
		for _, state := range keeper.status(c).HostStates {
			assert.Equal(c, "Failing", state.State)
		}
	})
	keeper.edit(keeper.running(keeperImage))
	keeper.ready()
}
