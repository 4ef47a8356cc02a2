package metrics

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/plan"
)

func TestCountersFollowStatus(t *testing.T) {
	r, _ := newRegistry()
	pass := passOf("db", servers{"h": nil})
	next := func(generation int64, status, event string, waits ...chiv1.Wait) {
		pass.Before, pass.Done = pass.After, []plan.Step{{Host: "h", Event: &plan.Event{Reason: event}}}
		pass.After.ObservedGeneration, pass.After.Status, pass.After.Waits = generation, status, waits
		r.Record(model.ClickHouse, pass)
	}
	failing := chiv1.Wait{Reason: string(plan.HostFailing), Host: "h"}
	next(1, chiv1.StatusInProgress, "HostCreating")
	next(1, chiv1.StatusInProgress, "")
	next(1, chiv1.StatusCompleted, "HostAdded")
	next(1, chiv1.StatusCompleted, "")
	next(2, chiv1.StatusInProgress, "HostRestarting")
	next(2, chiv1.StatusAborted, "", failing)
	next(2, chiv1.StatusAborted, "", failing)
	next(3, chiv1.StatusCompleted, "")
	pass.Suspended = true
	next(4, chiv1.StatusCompleted, "")
	got := collected(t, r)
	for name, value := range map[string]int{
		"chi_reconciles_started": 3, "chi_reconciles_completed": 2, "chi_reconciles_aborted": 1, "chi_reconciles_timings_count": 2,
		"host_reconciles_started": 2, "host_reconciles_completed": 1, "host_reconciles_restarts": 1, "host_reconciles_errors": 1,
		"host_reconciles_timings_count": 1,
	} {
		assert.Contains(t, got, fmt.Sprintf(`clickhouse_operator_%s{chi="db",namespace="ns"} %d`, name, value))
	}
}

func TestPodEvents(t *testing.T) {
	r, _ := newRegistry()
	pass := passOf("db", nil)
	for _, pod := range [][2]string{{"first", "1"}, {"first", "1"}, {"first", "2"}, {"second", "3"}} {
		pass.Pods = map[string]*corev1.Pod{
			"server": {ObjectMeta: metav1.ObjectMeta{UID: types.UID(pod[0]), ResourceVersion: pod[1]}},
			"trial":  {ObjectMeta: metav1.ObjectMeta{UID: "trial", Labels: map[string]string{model.PreflightLabel: "db"}}},
		}
		r.Record(model.ClickHouse, pass)
	}
	assert.Subset(t, collected(t, r), []string{
		"clickhouse_operator_pod_add_events 2", "clickhouse_operator_pod_update_events 1", "clickhouse_operator_pod_delete_events 1",
	})
}

func TestStatusBecomesGauges(t *testing.T) {
	r, _ := newRegistry()
	pass := passOf("k", servers{"a": nil, "b": nil})
	status := &pass.After
	status.Hosts, status.HostsCompleted, status.HostStates[1].PendingRestart = 2, 1, "the image changed"
	status.Conditions = []metav1.Condition{{Type: chiv1.ConditionRestartPending, Status: metav1.ConditionTrue}}
	status.Waits = []chiv1.Wait{{Reason: "InvalidSpec", Message: "one"}, {Reason: "InvalidSpec", Message: "two"}, {Reason: "Draining", Host: "b"}}
	r.Record(model.Keeper, pass)
	const labels = `installation="ns/k",kind="chk",namespace="ns"`
	assert.Subset(t, collected(t, r), []string{
		"hearth_installation_ready{" + labels + "} 0", "hearth_installation_restart_held{" + labels + "} 1",
		"hearth_installation_hosts{" + labels + "} 2", "hearth_installation_hosts_completed{" + labels + "} 1",
		"hearth_installation_hosts_pending_restart{" + labels + "} 1",
		`hearth_installation_waiting{host="",` + labels + `,reason="InvalidSpec"} 1`,
		`hearth_installation_waiting{host="b",` + labels + `,reason="Draining"} 1`,
		`hearth_host_state{host="a",hostname="a",` + labels + `,state="Serving",version=""} 1`,
	})
}
