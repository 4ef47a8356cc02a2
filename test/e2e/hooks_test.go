//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
)

// hookTrail is a server on which hooks note that they ran, since their own hosts come and go.
type hookTrail struct {
	*installation
}

func newHookTrail(s *scenario) hookTrail {
	trail := hookTrail{s.clickHouse(shape{name: "trail"}).ready()}
	trail.sql("0-0", "CREATE TABLE trail (line String) ENGINE = Memory")
	return trail
}

// hook returns a hook that notes its name and its host's place. Fields are further ones of the hook.
func (h hookTrail) hook(name, event string, fields ...string) string {
	statement := fmt.Sprintf("INSERT INTO FUNCTION remote('%s', default, trail, 'test', 'test') "+
		"SELECT concat('%s ', extract(hostName(), '([0-9]+-[0-9]+)-0'))", h.host("0-0"), name)
	return fmt.Sprintf("{events: [%s], sql: {queries: [%q]}, %s}", event, statement, strings.Join(fields, ", "))
}

// take returns what was noted since the last call, in order.
func (h hookTrail) take() []string {
	lines := h.sql("0-0", "SELECT line FROM trail SETTINGS max_threads = 1")
	h.sql("0-0", "TRUNCATE TABLE trail")
	return strings.FieldsFunc(lines, func(r rune) bool { return r == '\n' })
}

func TestHooksRunAtTheirEvents(t *testing.T) {
	s := newScenario(t)
	trail := newHookTrail(s)
	each := func(phase string, events ...string) string {
		hooks := make([]string, len(events))
		for i, event := range events {
			hooks[i] = trail.hook(phase+"-"+event, event)
		}
		return strings.Join(hooks, ", ")
	}
	db := s.clickHouse(shape{shards: 2, more: fmt.Sprintf("spec: {reconcile: {host: {hooks: {pre: [%s], post: [%s]}}, cluster: {hooks: {pre: [%s], post: [%s, %s]}}}}",
		each("pre", "HostRollout", "HostConfigRestart", "HostStop", "HostDelete"),
		each("post", "HostStop", "HostDelete", "HostCreate", "HostRollout", "HostConfigRestart", "HostStart"),
		each("pre", "ClusterReconcile", "ClusterDelete"),
		each("post", "ClusterDelete", "ClusterReconcile"), trail.hook("post-ClusterCreate", "ClusterCreate", "target: AllShards"),
	)}).ready()
	assert.ElementsMatch(t, []string{
		"post-HostCreate 0-0", "post-HostCreate 1-0", "post-ClusterCreate 0-0", "post-ClusterCreate 1-0", "post-ClusterReconcile 0-0",
	}, trail.take())
	warnings := strings.Join(db.status(t).Warnings, "\n")
	for _, hook := range []string{`host.hooks.post\[0\]`, `host.hooks.post\[1\]`, `cluster.hooks.post\[0\]`} {
		assert.Regexp(t, hook+`.events\[0\].*is not run`, warnings)
	}

	for _, step := range []struct {
		edit  string
		hooks []string
	}{
		{layout(1, 1), []string{"pre-HostDelete 1-0"}},
		{db.running(oldImage, "env: [{name: A, value: b}]"), []string{"pre-HostRollout 0-0", "post-HostRollout 0-0"}},
		{"spec: {configuration: {settings: {max_connections: 500}}}", []string{"pre-HostConfigRestart 0-0", "post-HostConfigRestart 0-0"}},
	} {
		db.edit(step.edit)
		db.ready()
		assert.Equal(t, append(append([]string{"pre-ClusterReconcile 0-0"}, step.hooks...), "post-ClusterReconcile 0-0"), trail.take())
	}

	// A cluster that leaves the spec runs the hooks that it inherited.
	db.edit("spec: {configuration: {clusters: [{name: main}, {name: other, layout: {shards: [{name: '7'}]}}]}}")
	db.ready()
	assert.Subset(t, trail.take(), []string{"post-HostCreate 7-0", "post-ClusterCreate 7-0"})
	db.edit(layout(1, 1))
	db.ready()
	assert.ElementsMatch(t, []string{"pre-ClusterReconcile 0-0", "pre-ClusterDelete 7-0", "pre-HostDelete 7-0", "post-ClusterReconcile 0-0"}, trail.take())

	db.edit("spec: {stop: yes}")
	db.inCondition(chiv1.ConditionStopped, "Stopped")
	db.edit("spec: {stop: no}")
	db.ready()
	assert.Equal(t, []string{"pre-ClusterReconcile 0-0", "pre-HostStop 0-0", "post-HostStart 0-0", "post-ClusterReconcile 0-0"}, trail.take())

	s.kubectl("delete", "chi/db", "--timeout=2m")
	assert.Equal(t, []string{"pre-ClusterDelete 0-0", "pre-HostDelete 0-0"}, trail.take())
}

func TestFailingHooksFollowTheirPolicy(t *testing.T) {
	s := newScenario(t)
	failing := func(event, table, policy string) string {
		return fmt.Sprintf(`[{events: [%s], failurePolicy: %s, sql: {queries: ["SELECT 1", "SELECT 'Marker' FROM default.%s"]}}]`, event, policy, table)
	}
	hooks := func(policy string) string {
		return fmt.Sprintf("spec: {reconcile: {cluster: {hooks: {pre: %s}}, host: {hooks: {pre: %s, post: %s}}}}",
			failing("ClusterReconcile", "first", policy), failing("HostUpdate", "second", policy), failing("HostUpdate", "third", policy))
	}
	db := s.clickHouse(shape{}).ready()
	failsAt := func(hook string) {
		t.Helper()
		s.eventually(func(c *assert.CollectT) { assert.Regexp(c, hook+`\[0\].*queries\[1\]`, db.status(c).Error) })
	}

	// Each holds the change back, and is tried again until it works.
	db.edit(hooks("Fail"), "spec: {restart: RollingUpdate}")
	failsAt("cluster.hooks.pre")
	db.sql("0-0", "CREATE TABLE first (a UInt8) ENGINE = Log")
	failsAt("host.hooks.pre")
	db.startedTimes(1)
	db.sql("0-0", "CREATE TABLE second (a UInt8) ENGINE = Log")
	failsAt("host.hooks.post")
	db.startedTimes(2)
	db.sql("0-0", "CREATE TABLE third (a UInt8) ENGINE = Log")
	db.ready()

	for _, table := range []string{"first", "second", "third"} {
		db.sql("0-0", "DROP TABLE "+table)
	}
	db.edit(hooks("Ignore"))
	db.ready().startedTimes(3)
	events := strings.Join(s.events(), "\n")
	assert.Equal(t, 3, strings.Count(events, "HookFailed: Going on despite"), events)
	assert.NotContains(t, events+fmt.Sprint(db.status(t)), "Marker", "a statement may hold credentials")
}
