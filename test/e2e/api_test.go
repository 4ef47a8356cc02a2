//go:build e2e

package e2e

import (
	"crypto/sha256"
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
)

// childResources names every kind of object that an installation has, for kubectl.
const childResources = "statefulsets,pods,services,secrets,pdb,pvc"

// inCondition waits until a condition has a reason, and returns it.
func (i *installation) inCondition(kind, reason string) (found metav1.Condition) {
	i.Helper()
	i.eventually(func(c *assert.CollectT) {
		condition := meta.FindStatusCondition(i.status(c).Conditions, kind)
		require.NotNil(c, condition, "%s has no condition %s", i.name, kind)
		require.Equal(c, reason, condition.Reason, condition.Message)
		found = *condition
	})
	return found
}

// comesToAnswer waits until the first host gives an answer.
func (i *installation) comesToAnswer(statement, expected string) {
	i.Helper()
	i.eventually(func(c *assert.CollectT) { assert.Equal(c, expected, i.sqlFor(c, "0-0", statement)) })
}

// inServer runs a command in the first host's server container.
func (i *installation) inServer(command ...string) string {
	i.Helper()
	return strings.TrimSpace(i.kubectl(append([]string{"exec", i.host("0-0") + "-0", "-c", "clickhouse", "--"}, command...)...))
}

func querySetting(name string) string {
	return "SELECT value FROM system.settings WHERE name = '" + name + "'"
}

func TestTextArrivesAsTypedAndCredentialsStayHidden(t *testing.T) {
	const text, inline, stored, rotated = `a&b <c> "d" 'e' &amp; żółć ✓`, `Marker&<"'é>1`, `Marker&<"'ü>2`, `Marker-three`
	s := newScenario(t)
	login := func(password string) {
		s.apply(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: %q, note: %q}}", password, text))
	}
	login(stored)
	db := s.clickHouse(shape{more: fmt.Sprintf(`
metadata:
  labels: {team: data, app.kubernetes.io/instance: tracked, app.kubernetes.io/managed-by: tracked,
    kustomize.toolkit.fluxcd.io/name: tracked, helm.sh/chart: tracked, argocd.argoproj.io/instance: tracked}
  annotations: {argocd.argoproj.io/tracking-id: tracked, meta.helm.sh/release-name: tracked}
spec:
  configuration:
    settings: {macros/note: %q, macros/stored: {valueFrom: {secretKeyRef: {name: login, key: note}}}}
    profiles: {default: {max_threads: 1}}
    users:
      inline: {password: %q, networks/ip: [0.0.0.0/0]}
      stored: {password: {valueFrom: {secretKeyRef: {name: login, key: password}}}, networks/ip: [0.0.0.0/0]}`, text, inline)}).ready()

	assert.Equal(t, text+"\n"+text, db.sql("0-0", "SELECT substitution FROM system.macros WHERE macro IN ('note', 'stored') FORMAT TSVRaw"))
	assert.Equal(t, "1", db.sql("0-0", querySetting("max_threads")))
	require.NoError(t, db.login(t, "0-0", "inline", inline))
	require.NoError(t, db.login(t, "0-0", "stored", stored))
	require.Error(t, db.login(t, "0-0", "stored", inline))

	login(rotated)
	s.eventually(func(c *assert.CollectT) { assert.NoError(c, db.login(c, "0-0", "stored", rotated)) })
	db.ready().startedTimes(1)

	children := s.kubectl("get", childResources, "-l", "team=data", "-o", "yaml")
	assert.Contains(t, children, "name: data-chi-db-main-0-0-0")
	assert.NotContains(t, children, "tracked")

	// A mistake must not be answered by quoting the credential either.
	db.edit(fmt.Sprintf("spec: {configuration: {users: {inline: {password_sha256_hex: %q}}}}", inline))
	db.waitsFor("InvalidSpec")
	visible := map[string]string{
		"the log": s.operator.log(t.Context(), ""), "status": fmt.Sprint(db.status(t)),
		"other objects":            s.kubectl("get", "events,configmaps,statefulsets,pods,services", "-o", "yaml"),
		"the operator's namespace": kubectl(t, "-n", s.operator.namespace, "get", "events,configmaps", "-o", "yaml"),
	}
	for where, content := range visible {
		assert.NotContains(t, content, "Marker", "in %s", where)
		for _, password := range []string{inline, stored, rotated} {
			assert.NotContains(t, content, fmt.Sprintf("%x", sha256.Sum256([]byte(password))), "in %s", where)
		}
	}
}

func TestHardenedPodsRunInARestrictedNamespace(t *testing.T) {
	s := newScenario(t)
	kubectl(t, "label", "namespace", s.namespace, "pod-security.kubernetes.io/enforce=restricted")
	const security = "securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}"
	hardened := func(pod, containers string) string {
		return fmt.Sprintf(`spec:
  defaults: {templates: {logVolumeClaimTemplate: data-log}}
  templates:
    volumeClaimTemplates:
      - {name: data, spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
      - {name: data-log, spec: *claim}
    podTemplates:
      - name: server
        spec:
          %s
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true, runAsUser: 101, runAsGroup: 101, fsGroup: 101, seccompProfile: {type: RuntimeDefault}}
          containers: [{name: clickhouse, image: %q, %s}, %s]`, pod, oldImage, security, containers)
	}
	// The gate keeps Hearth's own log container from being pulled: it only has to be admitted.
	gated := s.clickHouse(shape{name: "gated", more: hardened("schedulingGates: [{name: example.com/never}]", "")})
	db := s.clickHouse(shape{more: hardened("", fmt.Sprintf(
		`{name: clickhouse-log, image: %q, command: [sh, -c, "trap exit TERM; sleep 1d & wait"], %s}`, oldImage, security))}).ready()

	added := gated.pod(t, "0-0").Spec.Containers
	require.Len(t, added, 2)
	assert.Equal(t, added[0].SecurityContext, added[1].SecurityContext)
	assert.False(t, *db.pod(t, "0-0").Spec.AutomountServiceAccountToken)
	assert.Equal(t, "101", db.inServer("id", "-u"))
	assert.Contains(t, db.inServer("cat", "/proc/mounts"), "/var/log/clickhouse-server")

	// Only a preflight pod that was admitted can find this.
	db.edit("spec: {configuration: {profiles: {default/no_such_setting: 1}}}")
	assert.Contains(t, db.waitsFor("PreflightFailed").Message, "no_such_setting")
}

func TestTemplatesAreWatched(t *testing.T) {
	s := newScenario(t)
	template := func(name, spec string) {
		s.apply(fmt.Sprintf("{apiVersion: clickhouse.altinity.com/v1, kind: ClickHouseInstallationTemplate, metadata: {name: %s}, spec: {%s}}", name, spec))
	}
	db := s.clickHouse(shape{more: "spec: {useTemplates: [{name: chosen}]}"}).ready()
	assert.Contains(t, strings.Join(db.status(t).Warnings, "\n"), `spec.useTemplates[0].name`)

	for version := 1; version <= 3; version++ {
		template("everyone", fmt.Sprintf(`templating: {policy: auto},
			configuration: {profiles: {default/max_block_size: 100%d}, settings: {max_connections: 50%[1]d}}`, version))
	}
	db.comesToAnswer(querySetting("max_block_size"), "1003")
	assert.Contains(t, db.inCondition(chiv1.ConditionRestartPending, "RestartHeld").Message, "max_connections")
	db.ready().startedTimes(1)

	// A template that the owner chose speaks for the owner, and the held change goes with it.
	template("chosen", "configuration: {settings: {keep_alive_timeout: 2}}")
	s.eventually(func(c *assert.CollectT) {
		assert.Nil(c, meta.FindStatusCondition(db.status(c).Conditions, chiv1.ConditionRestartPending))
	})
	db.ready().startedTimes(2)
	assert.Contains(t, db.inServer("sh", "-c", "cat /etc/clickhouse-server/config.d/*.xml"), "<max_connections>503<")
	assert.Len(t, db.status(t).UsedTemplates, 2)
}

func TestInvalidSpecIsReportedAndTouchesNothing(t *testing.T) {
	s := newScenario(t)
	db := s.clickHouse(shape{})
	db.edit(db.running(oldImage, "resorces: {}"))
	assert.Regexp(t, `podTemplates\[0\]\.spec\.containers\[0\]\.resorces.*resources`, strings.Join(db.ready().status(t).Warnings, "\n"))

	since := time.Now()
	deep := strings.Repeat("{a: ", 500) + "1" + strings.Repeat("}", 500)
	mistakes := []struct{ edit, path, undo string }{
		{layout(1_000_000_000, 1), "spec.configuration.clusters[0].layout", layout(1, 1)},
		{db.running(oldImage, "ports: many"), "spec.templates.podTemplates[0].spec.containers[0].ports", db.running(oldImage)},
		{"spec: {configuration: {settings: {deep: " + deep + "}}}", "spec.configuration.settings[deep", "spec: {configuration: {settings: null}}"},
		{
			"spec: {configuration: {users: {test/password: {valueFrom: {secretKeyRef: {name: login, key: password}}}}}}",
			"spec.configuration.users[test/password]", "",
		},
	}
	undo := ""
	for _, mistake := range mistakes {
		db.edit(undo, mistake.edit)
		stalled := db.inCondition(chiv1.ConditionStalled, "InvalidSpec")
		assert.Contains(t, stalled.Message, mistake.path)
		assert.Len(t, db.status(t).Waits, 1)
		assert.Equal(t, chiv1.StatusAborted, db.status(t).Status)
		undo = mistake.undo
	}

	s.clickHouse(shape{name: "other"}).ready()
	require.NoError(t, db.login(t, "0-0", "test", "test"))
	requests := map[string]int{}
	for _, r := range s.operator.requests(t, since) {
		if r.ObjectRef.Namespace == s.namespace && !strings.Contains(r.ObjectRef.Name, "other") && r.ObjectRef.Name != "" && r.ObjectRef.Resource != "events" {
			requests[r.Verb+" "+path.Join(r.ObjectRef.Name, r.ObjectRef.Subresource)]++
		}
	}
	assert.LessOrEqual(t, requests["get login"], 3, "one look for each change of the installation")
	delete(requests, "get login")
	assert.Equal(t, map[string]int{"patch db/status": len(mistakes)}, requests, "one report for each mistake")
	assert.Equal(t, len(mistakes), strings.Count(strings.Join(s.events(), "\n"), "InvalidSpec: "))

	s.kubectl("create", "secret", "generic", "login", "--from-literal=password=test")
	db.ready().startedTimes(1)
}

func TestStopSuspendAndRestart(t *testing.T) {
	s := newScenario(t)
	db := s.clickHouse(shape{}).ready()
	db.everywhere(plainTable)
	db.everywhere("INSERT INTO plain VALUES (1)")

	db.edit("spec: {stop: yes}")
	db.inCondition(chiv1.ConditionStopped, "Stopped")
	assert.Equal(t, "service/chi-db-main-0-0\npersistentvolumeclaim/data-chi-db-main-0-0-0\n", s.kubectl("get", "pods,services,pvc", "-o", "name"))
	db.edit("spec: {stop: no}")
	db.ready().allAnswer("SELECT count() FROM plain", "1")
	s.get(t, "clickhouse-db", &corev1.Service{})
	db.startedTimes(2)

	db.edit("spec: {suspend: yes, restart: RollingUpdate}")
	db.inCondition(chiv1.ConditionReady, "Suspended")
	s.kubectl("delete", "service/clickhouse-db")
	db.edit("spec: {taskID: first}")
	db.inCondition(chiv1.ConditionReady, "Suspended")
	assert.NotContains(t, s.kubectl("get", "services", "-o", "name"), "clickhouse-db")
	db.startedTimes(2)

	db.edit("spec: {suspend: no}")
	db.ready().startedTimes(3)
	s.get(t, "clickhouse-db", &corev1.Service{})
	assert.Equal(t, "a restart was requested", db.status(t).HostStates[0].LastRestart)
	db.writesSince(time.Now()) // A further pass in the same generation.
	db.ready().startedTimes(3)
	db.edit("spec: {taskID: second}")
	db.ready().startedTimes(4)

	db.edit("spec: {restart: null}")
	db.ready().edit("spec: {taskID: third}")
	status := db.ready().status(t)
	db.startedTimes(4)
	assert.Equal(t, "third", status.TaskID)
	assert.Equal(t, []string{"third", "second", "first"}, status.TaskIDsStarted[:3])
	assert.Equal(t, []string{"third", "second", "first"}, status.TaskIDsCompleted[:3])
}

func TestTroubleshootingACrashingServer(t *testing.T) {
	s := newScenario(t)
	// The shell that keeps the container alive sits out the whole grace period.
	db := s.clickHouse(shape{more: fmt.Sprintf(`spec: {templates: {podTemplates: [{name: server, spec: {
		terminationGracePeriodSeconds: 5, containers: [{name: clickhouse, image: %q}]}}]}}`, oldImage)}).ready()
	db.everywhere(plainTable)
	db.everywhere("INSERT INTO plain VALUES (1)")
	broken := db.inServer("find", "/var/lib/clickhouse", "-maxdepth", "2", "-name", "metadata") + "/broken"
	db.inServer("sh", "-c", `mkdir "$0" && echo nonsense > "$0.sql"`, broken)
	s.kubectl("delete", "pod", db.host("0-0")+"-0")
	assert.Contains(t, db.waitsFor("HostFailing").Message, "nonsense")

	db.edit("spec: {troubleshoot: yes}")
	db.waitsFor("Troubleshooting")
	assert.Nil(t, db.pod(t, "0-0").Spec.Containers[0].LivenessProbe)
	db.inServer("rm", "-r", broken, broken+".sql")

	db.edit("spec: {troubleshoot: no}")
	db.ready().allAnswer("SELECT count() FROM plain", "1")
	assert.NotNil(t, db.pod(t, "0-0").Spec.Containers[0].LivenessProbe)
}

func TestClusterSecretsCarryTheUserAcrossShards(t *testing.T) {
	s := newScenario(t)
	secured := func(secret string) string {
		return "spec: {configuration: {clusters: [{name: main, layout: {shardsCount: 2}, secret: {" + secret + "}}]}}"
	}
	// Without a secret, the other shard would run its part as the user default.
	const users = "SELECT uniqExact(hostName()), groupUniqArray(user) FROM cluster(main, system.processes) WHERE initial_user = 'test' FORMAT TSVRaw"
	s.kubectl("create", "secret", "generic", "peers", "--from-literal=plain=abcdef", "--from-literal=odd=a&b<c")
	db := s.clickHouse(shape{image: newImage, more: secured("auto: yes")})
	db.ready().allAnswer(users, "2\t['test']")
	for _, secret := range []string{
		"valueFrom: {secretKeyRef: {name: peers, key: plain}}", "valueFrom: {secretKeyRef: {name: peers, key: odd}}", `value: "d&e<f"`,
	} {
		db.edit(secured(secret))
		db.ready().allAnswer(users, "2\t['test']")
	}
	assert.Empty(t, s.history.crashes())
}

func TestCustomPorts(t *testing.T) {
	s := newScenario(t)
	db := s.clickHouse(shape{shards: 2, more: "spec: {configuration: {settings: {tcp_port: 9500, http_port: 8500, interserver_http_port: 9509}}}"}).ready()
	const everyone = "SELECT count() FROM cluster('main', system, one)"
	assert.Equal(t, "2", db.inServer("clickhouse-client", "--host=chi-db-main-1-0", "--port=9500", "--user=test", "--password=test", "-q", everyone))
	assert.Equal(t, "9500 8500 9509", s.kubectl("get", "service/chi-db-main-1-0", "-o", "jsonpath={.spec.ports[*].port}"))
	assert.ElementsMatch(t, []string{"8500", "9500"}, strings.Fields(s.kubectl("get", "endpointslices",
		"-l", "kubernetes.io/service-name=clickhouse-db", "-o", "jsonpath={.items[*].ports[*].port}")))

	db.edit("spec: {configuration: {settings: null}}")
	db.ready().allAnswer(everyone, "2")
	db.startedTimes(2)
}
