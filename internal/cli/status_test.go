package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/plan"
)

func operatorWatching(namespace string, ready int) string {
	return fmt.Sprintf(`apiVersion: v1
kind: ConfigMap
metadata: {name: hearth-state, namespace: ops, labels: {hearth-operator.github.io/operator-state: "true"}}
data: {report.json: '{"namespace": "ops", "name": "hearth", "include": [%q]}'}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: hearth, namespace: ops}, status: {readyReplicas: %d}}`, namespace, ready)
}

func managed(fields string) string {
	return chiHeader + "metadata: {name: db, namespace: ns, generation: 2}\n" + fields
}

const (
	reported = "status: {operator: ops/hearth, observedGeneration: 2}"
	keeperDB = `apiVersion: clickhouse-keeper.altinity.com/v1
kind: ClickHouseKeeperInstallation
metadata: {name: db, namespace: ns, generation: 1}
status:
  operator: ops/hearth
  observedGeneration: 1
  hostsCompleted: 1
  conditions: [{type: Ready, status: "True"}, {type: RestartPending, status: "True", message: a template changed}]
  hostStates: [{name: k, state: Serving, version: "25.3", role: leader, synced: true, pendingRestart: changed env}]`
)

func statusText(t *testing.T, c client.Reader) string {
	report, err := gatherStatus(t.Context(), c, selection{kinds: bothKinds, namespace: "ns"})
	require.NoError(t, err)
	var text strings.Builder
	require.NoError(t, report.print(&text))
	return text.String()
}

func TestStatusFitsOneScreen(t *testing.T) {
	assert.Equal(t, `chi ns/db: Reconciling, 1/2 hosts serving, 1/2 rolled out
  HOST   STATE      VERSION   LAG    RESTART
  a      Serving    25.8      <30s   last: changed image
  b      Degraded   25.3      >5m    due: changed image
  Waiting: LastReplica b: two lines [2J
  Warning: mind this

chk ns/db: Ready, 1/1 hosts serving
  HOST   STATE     VERSION   ROLE     RESTART
  k      Serving   25.3      leader   held
  Held: a template changed
`, statusText(t, clusterOf(t, operatorWatching("ns", 1), keeperDB, managed(`status:
  operator: ops/hearth
  observedGeneration: 2
  hostsCompleted: 1
  waits: [{reason: LastReplica, host: b, message: "two\nlines\e[2J"}]
  warnings: [mind this]
  hostStates:
    - {name: a, state: Serving, version: "25.8", lastRestart: changed image}
    - {name: b, state: Degraded, version: "25.3", lagSeconds: 300, pendingRestart: changed image, released: true}`))))
}

func TestStatusSaysWhyItMayBeOutOfDate(t *testing.T) {
	for want, documents := range map[string][]string{
		"No installations in namespace ns.\n! no operator is watching namespace ns\n":                           {operatorWatching("other", 1)},
		"Unmanaged\n  ! no Hearth operator manages this installation\n  ! no operator is watching namespace ns": {managed("")},
		"its status is from Altinity's operator 0.25.6":                                                         {managed("status: {chop-version: 0.25.6}")},
		"operator ops/hearth is not watching namespace ns":                                                      {operatorWatching("other", 1), managed(reported)},
		"operator ops/hearth is not running (its Deployment has no ready pod)":                                  {operatorWatching("ns", 0), managed(reported)},
		"operator ops/hearth is not running (its Deployment does not exist)":                                    {managed(reported)},
		"Suspended\n  ! it is suspended":                                                                        {operatorWatching("ns", 1), managed("spec: {suspend: 'yes'}\n" + reported)},
		"its status is behind its spec: it describes generation 1 of 2":                                         {operatorWatching("ns", 1), managed(strings.Replace(reported, "2", "1", 1))},
	} {
		assert.Contains(t, statusText(t, clusterOf(t, documents...)), want)
	}
	assert.NotContains(t, statusText(t, clusterOf(t, operatorWatching("n.*", 1))), "!")
	assert.Contains(t, statusText(t, denying(clusterOf(t, managed(reported)), "ns")), "whether operator ops/hearth is running cannot be seen")
}

func TestWatchPrintsChangesAndOutlastsErrors(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	screens := []string{"a", "a", "", "", "a", "b"}
	var out, complaints strings.Builder
	require.NoError(t, watchScreen(ctx, &out, &complaints, time.Millisecond, func(w io.Writer) error {
		screen := screens[0]
		if len(screens) > 1 {
			screens = screens[1:]
		} else {
			cancel()
		}
		if fmt.Fprint(w, screen); screen == "" {
			return errors.New("gone")
		}
		return nil
	}))
	assert.Equal(t, "a\na\nb", out.String())
	assert.Equal(t, 1, strings.Count(complaints.String(), "gone"))
}

func TestRestartRefusesWhatWouldLieInWait(t *testing.T) {
	s, up := selection{kinds: bothKinds, namespace: "ns", name: "db"}, operatorWatching("ns", 1)
	for want, documents := range map[string][]string{
		"namespace ns has no installation named db": nil,
		"write chi/db or chk/db":                    {managed(reported), keeperDB},
		"no Hearth operator manages":                {managed("")},
		"it is suspended":                           {up, managed("spec: {suspend: 'yes'}\n" + reported)},
		"it is stopped":                             {up, managed("status: {operator: ops/hearth, conditions: [{type: Stopped, status: 'True'}]}")},
		"its spec is invalid":                       {up, managed("status: {operator: ops/hearth, waits: [{reason: InvalidSpec}]}")},
		"operator ops/hearth is not running":        {operatorWatching("ns", 0), managed(reported)},
	} {
		require.ErrorContains(t, restart(t.Context(), clusterOf(t, documents...), s, patience{}, io.Discard), want)
	}
	c := clusterOf(t, up, keeperDB)
	require.NoError(t, restart(t.Context(), c, s, patience{}, io.Discard))
	object, err := s.one(t.Context(), c)
	require.NoError(t, err)
	assert.Contains(t, object.GetAnnotations(), plan.RestartRequest)
}

func TestSQLKeepsThePasswordOffCommandLines(t *testing.T) {
	const query = "SELECT '$(id)'; --"
	var commands [][]string
	var sent strings.Builder
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Ports: []corev1.ContainerPort{{Name: "tcp", ContainerPort: 9001}}}}}}
	s := &session{pod: pod, user: "app", password: "a<b", exec: func(_ context.Context, command []string, attached streams) (err error) {
		if commands = append(commands, command); attached.in != nil {
			_, err = io.Copy(&sent, attached.in)
		}
		return err
	}}
	require.NoError(t, s.run(t.Context(), []string{query}, []string{"--time"}))
	require.Len(t, commands, 4)
	path := commands[3][2]
	assert.Equal(t, []string{"clickhouse-client", "--port=9001", "--user=app", "--config-file=" + path + clientFile, "--query=" + query, "--time"}, commands[2])
	assert.Equal(t, []string{"rm", "-rf", path}, commands[3])
	assert.Contains(t, sent.String(), "<password>a&lt;b</password>")
}

func TestSQLPicksAHostThatServes(t *testing.T) {
	pod := func(name, ready string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s-0, namespace: ns, labels: {clickhouse.altinity.com/chi: db, clickhouse.altinity.com/ready: %q}},
  spec: {containers: [{name: clickhouse}]}, status: {containerStatuses: [{name: clickhouse, ready: true, state: {running: {}}}]}}`, name, ready)
	}
	c := clusterOf(t, managed("status: {hostStates: [{name: b, state: Degraded}]}"), pod("a", "no"), pod("b", "yes"), pod("c", "yes"))
	object, err := selection{kinds: bothKinds, namespace: "ns"}.one(t.Context(), c)
	require.NoError(t, err)
	for host, want := range map[string]string{"": "c-0", "a": "a-0", "b-0": "b-0"} {
		chosen, err := choosePod(t.Context(), c, object, host)
		require.NoError(t, err)
		assert.Equal(t, want, chosen.Name)
	}
	_, err = choosePod(t.Context(), c, object, "d")
	require.ErrorContains(t, err, "has no pod of a host named d; it has a, b, c")
}
