package plan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/resolve"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

const previewSpec = `
metadata: {name: db, namespace: ns, uid: db, generation: 1, labels: {team: a}}
spec:
  stop: "no"
  defaults: {templates: {podTemplate: server, dataVolumeClaimTemplate: data}}
  configuration:
    clusters: [{name: main, layout: {shardsCount: 3, replicasCount: 2}}]
    settings: {max_open_files: 100}
    users: {app/password: first-secret, app/networks/ip: "::/0", default/networks/ip: 10.9.9.9}
  templates:
    podTemplates: [{name: server, spec: {containers: [{name: clickhouse, image: "server:25.3"}]}}]
    volumeClaimTemplates: [{name: data, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`

// previewed resolves previewSpec with pairs of old and new text replaced.
func previewed(t *testing.T, kind model.Kind, settings *config.Config, edits ...string) *model.Installation {
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(strings.NewReplacer(edits...).Replace(previewSpec)), &object.Object))
	object.SetGroupVersionKind(kind.GroupVersionKind())
	inst, problems := resolve.Installation(object, resolve.Inputs{Config: settings})
	require.NotNil(t, inst, "%v", problems)
	return inst
}

func edited(t *testing.T, edits ...string) *model.Installation {
	return previewed(t, model.ClickHouse, config.Default(), edits...)
}

// converged runs passes in a cluster where all succeeds at once, until they write nothing.
func converged(t *testing.T, inst *model.Installation) snapshot.Snapshot {
	snap := snapshot.Snapshot{Now: time.Unix(1e9, 0), Objects: snapshot.Objects{
		StatefulSets: map[string]*appsv1.StatefulSet{}, Pods: map[string]*corev1.Pod{}, Secrets: map[string]*corev1.Secret{},
		Services: map[string]*corev1.Service{}, Claims: map[string]*corev1.PersistentVolumeClaim{}, Budgets: map[string]*policyv1.PodDisruptionBudget{},
	}}
	for range 10 {
		snap.Now = snap.Now.Add(time.Minute)
		snap.Servers = presumeServers(inst, snap, nil)
		for name, server := range snap.Servers {
			if inst.Kind == model.Keeper {
				server.Role, server.Synced = map[bool]string{true: "leader", false: "follower"}[name == inst.Hosts[0].PodName()], true
				snap.Servers[name] = server
			}
		}
		next := Planner{}.Next(inst, snap)
		for _, step := range next.Steps() {
			for _, action := range step.Actions {
				switch action := action.(type) {
				case Apply:
					keep(snap, action.Object)
				case Create:
					keep(snap, action.Object)
				case Patch:
					keep(snap, action.New)
				}
			}
		}
		if snap.Status, _ = next.Conclude(Outcome{Succeeded: next.Steps()}, nil, snap.Now); len(next.Steps()) == 0 {
			return snap
		}
	}
	require.Fail(t, "the passes never end")
	return snap
}

func keep(snap snapshot.Snapshot, object client.Object) {
	if set, ok := object.(*appsv1.StatefulSet); ok && snap.StatefulSets[set.Name] == nil {
		startPod(snap, set)
	}
	snap.Put(object)
}

func startPod(snap snapshot.Snapshot, set *appsv1.StatefulSet) {
	pod := &corev1.Pod{ObjectMeta: *set.Spec.Template.ObjectMeta.DeepCopy(), Spec: *set.Spec.Template.Spec.DeepCopy()}
	pod.Name, pod.Status.PodIP = set.Name+"-0", fmt.Sprint("10.0.0.", len(snap.Pods)+1)
	for _, template := range set.Spec.VolumeClaimTemplates {
		claim := template.DeepCopy()
		claim.Name, claim.UID, claim.Status.Phase = template.Name+"-"+pod.Name, types.UID(pod.Name), corev1.ClaimBound
		claim.Labels = merged(claim.Labels, set.Spec.Selector.MatchLabels)
		snap.Claims[claim.Name] = claim
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
		}})
	}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: snapshot.ServerContainer(&pod.Spec).Name, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
	}}
	snap.Pods[pod.Name] = pod
}

// outline gives each run of like changes as "STEP ACTION FIELDS: PLACES".
func outline(changes []Change) []string {
	var lines []string
	at := map[string]int{}
	for _, change := range changes {
		head := fmt.Sprintf("%d %s %s:", change.Step, change.Action, strings.Join(change.Fields, ","))
		if _, seen := at[head]; !seen {
			at[head], lines = len(lines), append(lines, head)
		}
		if change.Host != "" {
			lines[at[head]] += " " + change.Host[len("chi-db-main-"):]
		} else {
			lines[at[head]] += " " + change.Object
		}
	}
	return lines
}

func TestPreviewNamesEachChangeWithItsCause(t *testing.T) {
	const all, layout = " 0-0 0-1 1-0 1-1 2-0 2-1", "spec.configuration.clusters[main].layout:"
	snap := converged(t, edited(t))
	for name, test := range map[string]struct{ edits, want []string }{
		"nothing":  {nil, nil},
		"password": {[]string{"first-secret", "second-secret"}, []string{"1 reload users/app/password_sha256_hex:" + all}},
		"address":  {[]string{"10.9.9.9", "10.8.8.8"}, []string{"1 reload users/default/networks/ip:" + all}},
		"stop": {[]string{`"no"`, `"yes"`}, []string{
			"1 stop spec.stop:" + all,
			"1 delete spec.stop: Service/clickhouse-db PodDisruptionBudget/chi-db-main-0 PodDisruptionBudget/chi-db-main-1 PodDisruptionBudget/chi-db-main-2",
		}},
		"size": {[]string{"1Gi", "2Gi"}, []string{
			"1 update spec.templates.volumeClaimTemplates:" + all,
			"1 resize spec.templates.volumeClaimTemplates[data].spec.resources.requests.storage:" + all,
		}},
		"shard": {[]string{"shardsCount: 3", "shardsCount: 4"}, []string{
			"1 reload remote_servers:" + all, "1 create : PodDisruptionBudget/chi-db-main-3", "1 create " + layout + " 3-0 3-1",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			forecast := Preview(edited(t, test.edits...), snap, nil)
			assert.Equal(t, test.want, outline(forecast.Changes))
			assert.Empty(t, forecast.Refusals)
			assert.NotContains(t, encode(forecast), "-secret")
		})
	}
	assert.Contains(t, outline(Preview(edited(t, "team: a", "team: b"), snap, nil).Changes)[0], "1 update metadata.labels[team]:"+all+" Service/")
}

func TestPreviewOrdersRestartsByTheRules(t *testing.T) {
	forecast := Preview(edited(t, "max_open_files: 100", "max_open_files: 200", "  stop:", "  reconcile: {runtime: {reconcileShardsThreadsNumber: 3, reconcileShardsMaxConcurrencyPercent: 100}}\n  stop:"),
		converged(t, edited(t)), nil)
	assert.Equal(t, []string{
		"1 restart settings/max_open_files: 0-0", "2 restart settings/max_open_files: 1-0 2-0 0-1", "3 restart settings/max_open_files: 1-1 2-1",
	}, outline(forecast.Changes))

	keeper := func(edits ...string) *model.Installation {
		return previewed(t, model.Keeper, config.Default(), append(edits, "shardsCount: 3, replicasCount: 2", "replicasCount: 3", "name: clickhouse,", "name: clickhouse-keeper,")...)
	}
	const image = " restart podTemplate.spec.containers[clickhouse-keeper].image: "
	assert.Equal(t, []string{"1" + image + "0-1", "2" + image + "0-2", "3" + image + "0-0"},
		outline(Preview(keeper("25.3", "25.8"), converged(t, keeper()), nil).Changes), "the leader goes last")
}

func TestPreviewHoldsWhatTheOwnerDidNotAskFor(t *testing.T) {
	settings := config.Default()
	settings.TerminationGracePeriod = 99
	snap, inst := converged(t, edited(t)), previewed(t, model.ClickHouse, settings)
	forecast := Preview(inst, snap, nil)
	assert.Empty(t, forecast.Changes)
	assert.Equal(t, []string{"0 restart podTemplate.spec.terminationGracePeriodSeconds: 0-0 0-1 1-0 1-1 2-0 2-1"}, outline(forecast.Held))

	snap.Annotations = map[string]string{RestartRequest: "now"}
	forecast = Preview(inst, snap, nil)
	assert.Empty(t, forecast.Held)
	require.Len(t, forecast.Changes, 6)
	assert.Contains(t, forecast.Changes[0].Fields, annotationField(RestartRequest))
}

func TestPreviewOfARemovalDependsOnItsRows(t *testing.T) {
	snap, inst := converged(t, edited(t)), edited(t, "shardsCount: 3", "shardsCount: 2")
	holding := func(rows uint64) map[string]*snapshot.Inventory {
		return map[string]*snapshot.Inventory{
			"chi-db-main-2-0-0": {Tables: []snapshot.Table{{Database: "default", Name: "hits", Rows: rows}}}, "chi-db-main-2-1-0": {},
		}
	}
	last := func(forecast Forecast) Change { return forecast.Changes[len(forecast.Changes)-1] }

	unknown := Preview(inst, snap, nil)
	assert.Equal(t, []string{"chi-db-main-2-0-0", "chi-db-main-2-1-0"}, unknown.Unasked)
	assert.True(t, last(unknown).Destructive)
	assert.Contains(t, last(unknown).Note, "refused if it holds rows that no replica has")

	assert.Equal(t, "deletes claim data-chi-db-main-2-1-0", last(Preview(inst, snap, holding(0))).Note)

	full := Preview(inst, snap, holding(7))
	assert.Empty(t, full.Changes)
	require.Len(t, full.Refusals, 1)
	assert.Equal(t, DataLossRefused, full.Refusals[0].Reason)
	assert.Equal(t, []string{"spec.configuration.clusters[main].layout"}, full.Refusals[0].Fields)
	assert.Contains(t, full.Refusals[0].Message, "7 rows")
}

func TestPreviewCallsTheRestartOfALoneHostWithoutAClaimDestructive(t *testing.T) {
	edits := []string{", dataVolumeClaimTemplate: data", "", "shardsCount: 3, replicasCount: 2", "shardsCount: 1"}
	changes := Preview(edited(t, append(edits, "25.3", "25.8")...), converged(t, edited(t, edits...)), nil).Changes
	require.Len(t, changes, 1)
	assert.True(t, changes[0].Destructive)
}

func TestPresumedSecretsGiveTheSameForecast(t *testing.T) {
	snap, next := converged(t, edited(t)), edited(t, "first-secret", "second-secret", "max_open_files: 100", "max_open_files: 200")
	want, blind, trusted := Preview(next, snap, nil), snap, false
	blind.Secrets = nil
	_, trusted = PresumeSecrets(next, blind)
	assert.False(t, trusted, "this spec is not the one that the pods were made from")
	blind.Secrets, trusted = PresumeSecrets(edited(t), blind)
	require.True(t, trusted)
	assert.Equal(t, want, Preview(next, blind, nil))
	assert.Empty(t, Preview(edited(t), blind, nil).Changes)
}

func TestLagInStatusIsCoarse(t *testing.T) {
	for lag, want := range map[time.Duration]int{29 * time.Second: 0, 45 * time.Second: 30, 14 * time.Minute: 300, 99 * time.Hour: 86400} {
		assert.Equal(t, want, coarseLag(lag))
	}
}
