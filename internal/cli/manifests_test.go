package cli

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestManifestsByDefault(t *testing.T) {
	got := hearth("", "manifests", "--image", "registry.test:5000/hearth")
	assert.ElementsMatch(t, []string{
		"CustomResourceDefinition//clickhouseinstallations.clickhouse.altinity.com",
		"CustomResourceDefinition//clickhouseinstallationtemplates.clickhouse.altinity.com",
		"CustomResourceDefinition//clickhousekeeperinstallations.clickhouse-keeper.altinity.com",
		"CustomResourceDefinition//clickhouseoperatorconfigurations.clickhouse.altinity.com",
		"CustomResourceDefinition//clickhousebackups.hearth-operator.github.io",
		"CustomResourceDefinition//clickhousebackupschedules.hearth-operator.github.io",
		"CustomResourceDefinition//clickhouserestores.hearth-operator.github.io",
		"ClusterRole//hearth:kube-system", "ClusterRoleBinding//hearth:kube-system",
		"Role/kube-system/hearth", "RoleBinding/kube-system/hearth",
		"ServiceAccount/kube-system/hearth", "Service/kube-system/hearth-metrics", "Deployment/kube-system/hearth",
	}, slices.Collect(maps.Keys(got.objects(t))))
	assert.Contains(t, got.stdout, `image: "registry.test:5000/hearth:latest"`)
	assert.Equal(t, got.objects(t), hearth("", "manifests", "--image", "registry.test:5000/hearth", "-o", "json").objects(t))
}

func TestManifestsLeaveTheScopeFreeToGrow(t *testing.T) {
	got := hearth("", "manifests", "-n", "ops", "--watch", "a, b-.*")
	objects := got.objects(t)
	require.Contains(t, objects, "ConfigMap/ops/hearth-files")
	assert.YAMLEq(t, "watch: {namespaces: {include: [a, b-.*]}}",
		objects["ConfigMap/ops/hearth-files"].Object["data"].(map[string]any)["config.yaml"].(string))
	assert.NotContains(t, got.stdout, "WATCH_NAMESPACES")
	assert.Contains(t, objects, "ClusterRole//hearth:ops")
	assert.Less(t, strings.Index(got.stdout, "kind: Namespace\n"), strings.Index(got.stdout, `namespace: "ops"`))
	assert.Contains(t, objects, "Namespace//ops")
}

func TestManifestsWithNoClusterWideObject(t *testing.T) {
	objects := hearth("", "manifests", "-n", "123", "--watch", "a,no", "--namespaced", "--crds=false", "--create-namespace=false").objects(t)
	for name, object := range objects {
		assert.NotEmpty(t, object.GetNamespace(), name)
	}
	for _, namespace := range []string{"a", "no"} {
		assert.Contains(t, objects, "RoleBinding/"+namespace+"/hearth:123")
	}
	assert.NotContains(t, objects, "RoleBinding/123/hearth:123", "it manages nothing in its own namespace")
}
