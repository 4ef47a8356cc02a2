package corpus

import (
	"fmt"
	"maps"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/plan"
	"github.com/hearth-operator/hearth/internal/revision"
	"github.com/hearth-operator/hearth/internal/snapshot"
	"github.com/hearth-operator/hearth/test/lab/confmerge"
)

// running returns Altinity's objects of an installation with the pods and claims that they lead to.
func running(t *testing.T, inst *model.Installation, objects []*unstructured.Unstructured) snapshot.Snapshot {
	snap := snapshot.Snapshot{Now: time.Unix(1e9, 0), Entropy: "entropy", Servers: map[string]snapshot.Server{}, Objects: snapshot.Objects{
		StatefulSets: map[string]*appsv1.StatefulSet{}, Pods: map[string]*corev1.Pod{}, Secrets: map[string]*corev1.Secret{},
		ConfigMaps: map[string]*corev1.ConfigMap{}, Services: map[string]*corev1.Service{},
		Claims: map[string]*corev1.PersistentVolumeClaim{}, Budgets: map[string]*policyv1.PodDisruptionBudget{},
	}}
	for _, object := range objects {
		if object.GetLabels()[inst.Kind.NameLabel()] != inst.Name || object.GetNamespace() != inst.Namespace {
			continue
		}
		typed, err := scheme.Scheme.New(object.GroupVersionKind())
		require.NoError(t, err)
		require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed))
		put(&snap, typed.(client.Object))
	}
	for _, set := range snap.StatefulSets {
		pod := &corev1.Pod{ObjectMeta: *set.Spec.Template.ObjectMeta.DeepCopy(), Spec: *set.Spec.Template.Spec.DeepCopy()}
		pod.Name, pod.Status.PodIP = set.Name+"-0", fmt.Sprint("10.0.0.", len(snap.Pods)+1)
		for _, template := range set.Spec.VolumeClaimTemplates {
			claim := template.DeepCopy()
			claim.Name = template.Name + "-" + pod.Name
			put(&snap, claim)
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: template.Name, VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
			}})
		}
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: snapshot.ServerContainer(&pod.Spec).Name, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
		}}
		put(&snap, pod)
	}
	return snap
}

func put(snap *snapshot.Snapshot, object client.Object) {
	object.SetUID(types.UID(object.GetName()))
	snap.Put(object)
}

// answer has every server healthy, on whatever its ConfigMaps hold now.
func answer(snap *snapshot.Snapshot) {
	var markers []string
	var members []int
	for _, configMap := range snap.ConfigMaps {
		secret := &corev1.Secret{Data: map[string][]byte{}}
		for name, text := range configMap.Data {
			secret.Data[name] = []byte(text)
		}
		markers = append(markers, revision.Marker(secret))
	}
	for range snap.Pods {
		members = append(members, len(members))
	}
	for name := range snap.Pods {
		server := snapshot.Server{At: snap.Now, Answers: true, Markers: markers, Reloaded: true}
		if strings.HasPrefix(name, "chk-") {
			server.Role, server.Synced = "follower", true
			if strings.HasSuffix(name, "-0-0-0") {
				server.Role, server.Members = "leader", members
			}
		}
		snap.Servers[name] = server
	}
}

// settle carries out plans until one has nothing to write, and fails on any that would disturb a host.
func settle(t *testing.T, inst *model.Installation, snap *snapshot.Snapshot) {
	for range 6 {
		answer(snap)
		next := plan.Planner{}.Next(inst, *snap)
		for _, step := range next.Steps() {
			for _, action := range step.Actions {
				carryOut(t, snap, action)
			}
		}
		snap.Status, _ = next.Conclude(plan.Outcome{Succeeded: next.Steps()}, nil, snap.Now)
		if len(next.Steps()) == 0 {
			return
		}
	}
	require.Fail(t, "the plans never end")
}

func carryOut(t *testing.T, snap *snapshot.Snapshot, action plan.Action) {
	switch action := action.(type) {
	case plan.Apply:
		put(snap, action.Object)
	case plan.Create:
		require.IsType(t, &corev1.Secret{}, action.Object, "%s", action)
		put(snap, action.Object)
	case plan.Patch:
		if set, ok := action.New.(*appsv1.StatefulSet); ok {
			assert.Equal(t, snap.StatefulSets[set.Name].Spec.Template.Spec, set.Spec.Template.Spec, "%s", action)
			assert.Equal(t, snap.StatefulSets[set.Name].Spec.Replicas, set.Spec.Replicas, "%s", action)
			assert.Equal(t, appsv1.OnDeleteStatefulSetStrategyType, set.Spec.UpdateStrategy.Type, "%s", action)
		}
		put(snap, action.New)
	case plan.Delete:
		require.IsType(t, &policyv1.PodDisruptionBudget{}, action.Object, "%s", action)
		delete(snap.Budgets, action.Object.GetName())
	case plan.TakeOver, plan.CreateRoot:
	default:
		require.Failf(t, "adoption needs no such action", "%s", action)
	}
}

// meaning returns the leaves of what a folder's XML files merge to.
func meaning(t *testing.T, configMap *corev1.ConfigMap) map[string]bool {
	files := map[string][]byte{"/etc/config.xml": []byte("<clickhouse/>")}
	for name, text := range configMap.Data {
		if path.Ext(name) == ".xml" {
			files["/etc/config.d/"+name] = []byte(text)
		}
	}
	document, err := confmerge.Merge(files, "/etc/config.xml")
	require.NoError(t, err)
	leaves := map[string]bool{}
	for _, element := range document.FindElements("//*") {
		if len(element.ChildElements()) == 0 && element != document.Root() {
			leaves[strings.ToLower(fmt.Sprint(element.GetPath(), element.SelectAttrValue("from_env", ""), "=", strings.TrimSpace(element.Text())))] = true
		}
	}
	return leaves
}

func TestAdoptionRestartsNothingAndChangesNoSetting(t *testing.T) {
	adopted := 0
	for _, manifest := range Load(t) {
		installations, _ := manifest.Resolve()
		for _, inst := range installations {
			snap := running(t, inst, manifest.Altinity)
			if len(snap.StatefulSets) == 0 {
				continue
			}
			adopted++
			t.Run(manifest.Name+"/"+inst.Name, func(t *testing.T) {
				before := maps.Clone(snap.ConfigMaps)
				settle(t, inst, &snap)
				assert.Equal(t, "Completed", snap.Status.Status, "%v", snap.Status.Waits)
				assert.Contains(t, snap.Status.HostStates[0].PendingRestart, "taken over")
				for name, old := range before {
					was, is := meaning(t, old), meaning(t, snap.ConfigMaps[name])
					maps.DeleteFunc(is, func(leaf string, _ bool) bool {
						return !was[leaf] && (strings.Contains(leaf, "/hearth_") || strings.Contains(leaf, "/users/default/networks/ip=10.0.0."))
					})
					assert.Equal(t, was, is, name)
				}
			})
		}
	}
	assert.Greater(t, adopted, 100)
}

// recorded returns the CHI, or the CHK, of the cluster that Altinity's operator really built.
func recorded(t *testing.T, kind model.Kind, edit func(spec *unstructured.Unstructured)) (*model.Installation, snapshot.Snapshot) {
	objects := Read(t, Shared(t, "takeover/altinity-0.25.6.yaml"))
	for _, object := range objects {
		if object.GroupVersionKind() == kind.GroupVersionKind() {
			edit(object)
		}
	}
	installations, problems := Manifest{Objects: objects}.Resolve()
	require.Len(t, installations, 2, "%v", problems)
	inst := installations[map[model.Kind]int{model.ClickHouse: 0, model.Keeper: 1}[kind]]
	return inst, running(t, inst, objects)
}

func unedited(*unstructured.Unstructured) {}

func TestLeftoverRestartRequestIsNotOne(t *testing.T) {
	inst, snap := recorded(t, model.ClickHouse, func(spec *unstructured.Unstructured) {
		require.NoError(t, unstructured.SetNestedField(spec.Object, "RollingUpdate", "spec", "restart"))
	})
	settle(t, inst, &snap)
	assert.Equal(t, "Completed", snap.Status.Status)
	assert.Contains(t, strings.Join(snap.Status.Warnings, "\n"), "ConfigMap chi-legacy-common-usersd is not as the spec describes in files/users.d/")
}

func TestAdoptionIsRefusedWhereObjectsDiffer(t *testing.T) {
	set := func(value any, path ...string) func(*unstructured.Unstructured) {
		return func(spec *unstructured.Unstructured) {
			require.NoError(t, unstructured.SetNestedField(spec.Object, value, path...))
		}
	}
	for explanation, test := range map[string]struct {
		kind model.Kind
		edit func(*unstructured.Unstructured)
		live func(*snapshot.Snapshot)
	}{
		"not among the hosts of the spec": {model.ClickHouse, set([]any{map[string]any{"name": "other"}}, "spec", "configuration", "clusters"), nil},
		"its claims are [data-chi-legacy-main-0-0-0], but the spec describes []": {
			model.ClickHouse, set("", "spec", "defaults", "templates", "dataVolumeClaimTemplate"), nil},
		"is marked Retain": {model.ClickHouse, unedited, func(snap *snapshot.Snapshot) {
			snap.Claims["data-chi-legacy-main-0-0-0"].Labels[model.ClickHouse.Label("reclaimPolicy")] = "Retain"
		}},
		"the layout of Altinity's operator 0.23": {model.Keeper, unedited, func(snap *snapshot.Snapshot) {
			old := snap.StatefulSets["chk-legacy-main-0-0"]
			old.Name = "legacy"
			snap.Objects = snapshot.Objects{StatefulSets: map[string]*appsv1.StatefulSet{old.Name: old}}
		}},
	} {
		t.Run(explanation, func(t *testing.T) {
			inst, snap := recorded(t, test.kind, test.edit)
			if test.live != nil {
				test.live(&snap)
			}
			next := plan.Planner{}.Next(inst, snap)
			assert.Empty(t, next.Steps())
			require.NotEmpty(t, next.Waits)
			assert.Equal(t, plan.CannotAdopt, next.Waits[0].Reason)
			assert.Contains(t, next.Waits[0].Message, explanation)
		})
	}
}

func TestHearthYieldsWhileAltinityWrites(t *testing.T) {
	inst, snap := recorded(t, model.ClickHouse, unedited)
	settle(t, inst, &snap)
	rewrite := func(version string) {
		service := snap.Services["clickhouse-legacy"].DeepCopy()
		metav1.SetMetaDataLabel(&service.ObjectMeta, model.ClickHouse.Label("object-version"), "1")
		service.ResourceVersion = version
		put(&snap, service)
	}
	yieldsAfter := func(pause time.Duration) bool {
		snap.Now = snap.Now.Add(pause)
		answer(&snap)
		next := plan.Planner{}.Next(inst, snap)
		snap.Status, _ = next.Conclude(plan.Outcome{}, nil, snap.Now)
		yields := len(next.Waits) > 0 && next.Waits[0].Reason == plan.OtherOperator
		assert.Equal(t, yields, len(next.Steps()) == 0)
		return yields
	}
	rewrite("1")
	assert.True(t, yieldsAfter(0))
	assert.True(t, yieldsAfter(50*time.Second))
	rewrite("2")
	assert.True(t, yieldsAfter(time.Second))
	assert.True(t, yieldsAfter(50*time.Second), "each write starts the wait anew")
	assert.False(t, yieldsAfter(11*time.Second))
	settle(t, inst, &snap)
	assert.Equal(t, "Completed", snap.Status.Status)
}
