package render_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
)

func TestStatefulSet(t *testing.T) {
	inst, host, _ := lone(model.ClickHouse)
	host.Claims = []model.Claim{{Volume: "data", Labels: host.Labels, Annotations: host.Annotations}, {Volume: "cold", ByOperator: true}}
	set := render.StatefulSet(inst, host, corev1.PodTemplateSpec{})
	assert.EqualValues(t, 1, *set.Spec.Replicas)
	assert.Equal(t, appsv1.OnDeleteStatefulSetStrategyType, set.Spec.UpdateStrategy.Type)
	assert.Equal(t, host.Selector, set.Spec.Selector.MatchLabels)
	require.Len(t, set.Spec.VolumeClaimTemplates, 1)
	assert.Equal(t, metav1.ObjectMeta{Name: "data", Labels: host.Selector}, set.Spec.VolumeClaimTemplates[0].ObjectMeta)

	inst.Stopped = true
	assert.Zero(t, *render.StatefulSet(inst, host, corev1.PodTemplateSpec{}).Spec.Replicas)
}

func TestOwnership(t *testing.T) {
	inst, host, _ := lone(model.Keeper)
	assert.Equal(t, []metav1.OwnerReference{{
		APIVersion: "clickhouse-keeper.altinity.com/v1", Kind: "ClickHouseKeeperInstallation", Name: "demo", UID: "uid",
		Controller: new(true), BlockOwnerDeletion: new(true),
	}}, render.Secret(inst, "s", inst.Scope, nil).OwnerReferences)
	assert.Empty(t, render.Claim(inst, model.Claim{Name: "data"}).OwnerReferences)

	inst.UID = ""
	assert.Empty(t, render.Service(inst, host.Service).OwnerReferences)
}

func TestBudgets(t *testing.T) {
	for name, test := range map[string]struct {
		kind           model.Kind
		shards         []int
		maxUnavailable *int
		want           map[string]int
	}{
		"a lone replica has none":   {model.ClickHouse, []int{3, 1, 2}, nil, map[string]int{"chi-demo-main-0": 2, "chi-demo-main-2": 1}},
		"unless the spec asks":      {model.ClickHouse, []int{1}, new(0), map[string]int{"chi-demo-main-0": 1}},
		"never below zero":          {model.ClickHouse, []int{2}, new(5), map[string]int{"chi-demo-main-0": 0}},
		"quorum of three":           {model.Keeper, []int{3}, nil, map[string]int{"chk-demo-main": 2}},
		"quorum of four":            {model.Keeper, []int{4}, nil, map[string]int{"chk-demo-main": 3}},
		"two members cannot spare":  {model.Keeper, []int{2}, nil, map[string]int{}},
		"explicit for five members": {model.Keeper, []int{5}, new(1), map[string]int{"chk-demo-main": 4}},
	} {
		inst := installation(test.kind, test.shards...)
		inst.Clusters[0].PDBMaxUnavailable = test.maxUnavailable
		got := map[string]int{}
		for _, budget := range render.Budgets(inst) {
			got[budget.Name] = budget.Spec.MinAvailable.IntValue()
			assert.Equal(t, test.kind == model.ClickHouse, budget.Spec.Selector.MatchLabels[test.kind.Label("ready")] == "yes", name)
		}
		assert.Equal(t, test.want, got, name)
	}

	inst := installation(model.ClickHouse, 2)
	inst.Stopped = true
	assert.Empty(t, render.Budgets(inst))
	inst.Stopped, inst.Clusters[0].PDBManaged = false, false
	assert.Empty(t, render.Budgets(inst))
}

func TestBudgetNamesAreValidAndDistinct(t *testing.T) {
	inst := installation(model.ClickHouse, 2, 2, 2, 2)
	for i, name := range []string{"Hot", "hot", "cold-", "a_b"} {
		inst.Clusters[0].Shards[i].Name = name
	}
	names := map[string]bool{}
	for _, budget := range render.Budgets(inst) {
		assert.Empty(t, validation.IsDNS1123Subdomain(budget.Name))
		names[budget.Name] = true
	}
	assert.Len(t, names, 4)
	assert.Contains(t, names, "chi-demo-main-hot")
}

// everything renders all that there is of an installation.
func everything(inst *model.Installation, access render.Access) []metav1.Object {
	secret := func(files model.Files) metav1.Object { return render.Secret(inst, "config", inst.Scope, files) }
	objects := []metav1.Object{secret(render.Common(inst, current)), secret(render.Users(inst, current, access))}
	for _, files := range render.RemoteServers(inst, listed) {
		objects = append(objects, secret(files))
	}
	for _, budget := range render.Budgets(inst) {
		objects = append(objects, budget)
	}
	for _, host := range inst.Hosts {
		objects = append(objects, secret(render.HostFiles(inst, host)), render.Service(inst, host.Service),
			render.StatefulSet(inst, host, render.PodTemplate(inst, host, sources)))
	}
	return objects
}

func TestRenderingIsDeterministicAndLeavesTheModelAlone(t *testing.T) {
	settings := rapid.MapOfN(rapid.StringMatching(`[ab]/[a-z]{1,3}`), rapid.Map(rapid.StringMatching(`[ -~]*`), func(text string) model.Value {
		return model.Text(text)
	}), 0, 20)
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]model.Kind{model.ClickHouse, model.Keeper}).Draw(t, "kind")
		inst := installation(kind, rapid.SliceOfN(rapid.IntRange(1, 3), 1, 3).Draw(t, "shards")...)
		inst.Troubleshoot = rapid.Bool().Draw(t, "troubleshoot")
		inst.Users, inst.Profiles, inst.Settings = settings.Draw(t, "users"), settings.Draw(t, "profiles"), settings.Draw(t, "settings")
		inst.Users["default/networks/ip"] = model.Text("::1")
		inst.Hosts[0].Pod.Spec.Containers[0].Command = []string{"sh", "-c", "run"}
		addresses := rapid.SliceOf(rapid.StringMatching(`10\.0\.0\.\d`)).Draw(t, "addresses")

		first := everything(inst, render.Access{Addresses: addresses})
		want, err := json.Marshal(first)
		require.NoError(t, err)
		for _, object := range first {
			object.GetLabels()["changed"], object.GetAnnotations()["changed"] = "by", "the caller"
		}
		got, err := json.Marshal(everything(inst, render.Access{Addresses: rapid.Permutation(addresses).Draw(t, "order")}))
		require.NoError(t, err)
		require.Equal(t, string(want), string(got))
	})
}
