//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/plan"
)

const cliManifest = `apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallation
metadata: {name: db}
spec:
  defaults: {templates: {podTemplate: server, dataVolumeClaimTemplate: data}}
  configuration:
    clusters: [{name: main, layout: {shardsCount: 1}}]
    settings: {keep_alive_timeout: 2}
    users: {test/password: test, test/networks/ip: ["0.0.0.0/0", "::/0"], test/profile: default}
  templates:
    podTemplates: [{name: server, spec: {containers: [{name: clickhouse, image: IMAGE}]}}]
    volumeClaimTemplates: [{name: data, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
`

const cliReader = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: reader}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: %[1]s}
rules:
  - {verbs: [get, list], apiGroups: [apps, policy, storage.k8s.io, clickhouse.altinity.com, clickhouse-keeper.altinity.com], resources: ["*"]}
  - {verbs: [get, list], apiGroups: [""], resources: [pods, services, configmaps, persistentvolumeclaims%[2]s]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}
subjects: [{kind: ServiceAccount, name: reader, namespace: %[1]s}]`

// cli runs the command line under kubectl's names for a plugin.
type cli struct {
	*scenario
	folder string
}

func newCLI(s *scenario) cli {
	c := cli{s, s.TempDir()}
	for _, name := range []string{"kubectl-hearth", "kubectl_complete-hearth"} {
		require.NoError(s, os.Symlink(hearthBinary, filepath.Join(c.folder, name)))
	}
	return c
}

func (c cli) kubectlWith(input string, env []string, args ...string) (output string, status int) {
	c.Helper()
	command := exec.CommandContext(c.Context(), "kubectl", args...)
	command.Env = append(append(os.Environ(), env...), "PATH="+c.folder+":"+os.Getenv("PATH"))
	command.Stdin = strings.NewReader(input)
	printed, err := command.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(c, err)
	}
	c.Logf("kubectl %s:\n%s", strings.Join(args, " "), printed)
	return string(printed), command.ProcessState.ExitCode()
}

func (c cli) hearth(input, verb string, args ...string) (output string, status int) {
	c.Helper()
	return c.kubectlWith(input, nil, append([]string{"hearth", verb, "-n", c.namespace}, args...)...)
}

// plan returns, as the reader, the forecast for a manifest and its changes to hosts as "ACTION PLACE FIELDS".
func (c cli) plan(manifest string, wantStatus int) (plan.Forecast, []string) {
	c.Helper()
	output, status := c.hearth(manifest, "plan", "--as", "system:serviceaccount:"+c.namespace+":reader", "-f", "-", "-o", "json")
	require.Equal(c, wantStatus, status)
	assert.NotContains(c, output, "Marker")
	var report struct{ Installations []plan.Forecast }
	require.NoError(c, json.Unmarshal([]byte(output), &report))
	require.Len(c, report.Installations, 1)
	var lines []string
	for _, change := range report.Installations[0].Changes {
		if change.Host != "" && change.Action != plan.VerbUpdate {
			lines = append(lines, fmt.Sprint(change.Action, " ", strings.TrimPrefix(change.Host, "chi-db-main-"), " ", change.Fields))
		}
	}
	return report.Installations[0], lines
}

func TestWhatPlanPredictsIsWhatHappens(t *testing.T) {
	s := newScenario(t)
	c, db := newCLI(s), &installation{scenario: s, kind: model.ClickHouse, name: "db"}
	s.apply(fmt.Sprintf(cliReader, s.namespace, ", secrets, pods/proxy"))
	t.Cleanup(func() {
		require.NoError(t, exec.Command("kubectl", "delete", "clusterrole,clusterrolebinding", s.namespace).Run()) //nolint:noctx // The test's has ended.
	})
	manifest := strings.Replace(cliManifest, "IMAGE", oldImage, 1)
	// predicted applies an edit once its plan is as given, and then finds nothing left to do.
	predicted := func(want []string, edits ...string) {
		t.Helper()
		manifest = strings.NewReplacer(edits...).Replace(manifest)
		_, lines := c.plan(manifest, 2)
		require.Equal(t, want, lines)
		s.apply(manifest)
		db.ready()
		s.eventually(func(t *assert.CollectT) {
			_, status := c.hearth(manifest, "plan", "-f", "-")
			assert.Zero(t, status)
		})
	}
	const layout = "[spec.configuration.clusters[main].layout]"
	predicted([]string{"create 0-0 " + layout})

	predicted([]string{
		"reload 0-0 [remote_servers users/default/password users/default/password_sha256_hex]",
		"resize 0-0 [spec.templates.volumeClaimTemplates[data].spec.resources.requests.storage]",
		"create 1-0 " + layout,
	}, "test/profile: default", "default/password: Marker<1>", "1Gi", "2Gi", "shardsCount: 1", "shardsCount: 2")
	require.NoError(t, db.login(t, "0-0", "test", "test"))
	var claim corev1.PersistentVolumeClaim
	s.get(t, "data-"+db.host("0-0")+"-0", &claim)
	assert.Equal(t, "2Gi", claim.Status.Capacity.Storage().String())
	assert.Equal(t, map[string]int{"0-0": 1, "1-0": 1}, db.starts())

	output, _ := c.kubectlWith("", []string{"CLICKHOUSE_PASSWORD=Marker<1>"}, "hearth", "sql", "-n", s.namespace, "db", `SELECT '$(id) "x"'`)
	assert.Equal(t, "$(id) \"x\"\n", output, "the reloaded password is in force")
	output, status := c.hearth(plainTable+"; INSERT INTO plain VALUES (1), (2)", "sql", "db", "--host", db.host("1-0"))
	require.Zero(t, status)
	assert.Contains(t, output, "runs as "+model.OperatorUser)
	_, status = c.hearth("", "sql", "db", "SELECT nonsense")
	assert.NotZero(t, status)
	assert.Empty(t, db.inServer("ls", "/dev/shm"))

	predicted([]string{"restart 0-0 [settings/keep_alive_timeout]", "restart 1-0 [settings/keep_alive_timeout]"}, "keep_alive_timeout: 2", "keep_alive_timeout: 1")
	db.startedTimes(2)
	assert.False(t, db.pod(t, "1-0").CreationTimestamp.Before(&db.pod(t, "0-0").CreationTimestamp), "the order of the restarts")

	shrunk := strings.Replace(manifest, "shardsCount: 2", "shardsCount: 1", 1)
	forecast, lines := c.plan(shrunk, 3)
	assert.Empty(t, lines)
	require.Len(t, forecast.Refusals, 1)
	s.apply(fmt.Sprintf(cliReader, s.namespace, ""))
	s.apply(shrunk)
	assert.Equal(t, forecast.Refusals[0].Message, db.waitsFor(string(plan.DataLossRefused)).Message)
	output, _ = c.hearth("", "status")
	assert.Contains(t, output, "chi "+s.namespace+"/db: Stalled")
	assert.Contains(t, output, "Waiting: DataLossRefused "+db.host("1-0"))
	s.apply(manifest)
	db.ready()

	forecast, lines = c.plan(shrunk, 3)
	assert.Equal(t, []string{"reload 0-0 [remote_servers]", "delete 1-0 " + layout}, lines)
	assert.Contains(t, forecast.Changes[len(forecast.Changes)-1].Note, "refused if it holds rows")
	assert.Contains(t, strings.Join(forecast.Warnings, "\n"), "you may not read Secrets")

	output, status = c.hearth("", "restart", "db")
	require.Zero(t, status)
	assert.Contains(t, output, "has restarted (2/2)")
	db.startedTimes(3)
	output, _ = c.hearth("", "status", "db")
	assert.Contains(t, output, "Ready, 2/2 hosts serving\n  HOST")
	output, _ = c.kubectlWith("", nil, "__complete", "hearth", "sql", "-n", s.namespace, "db", "--host", "")
	assert.Contains(t, output, db.host("0-0")+"\n"+db.host("1-0")+"\n")
	output, _ = c.kubectlWith("", nil, "__complete", "hearth", "restart", "-n", s.namespace, "d")
	assert.Contains(t, output, "db\n")
	output, _ = c.kubectlWith("", nil, "hearth", "status", "-n", "kube-public")
	assert.Contains(t, output, "no operator is watching namespace kube-public")
}
