package charts

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

var release = Release{Name: "hearth", Namespace: "home", Service: "Helm"}

// objects maps Kind/namespace/name to a document.
type objects map[string]string

func index(t *testing.T, documents []string) objects {
	t.Helper()
	all := objects{}
	for _, document := range documents {
		var object metav1.PartialObjectMetadata
		require.NoError(t, yaml.Unmarshal([]byte(document), &object))
		if object.Kind == "" {
			continue
		}
		key := object.Kind + "/" + object.Namespace + "/" + object.Name
		require.NotContains(t, all, key)
		all[key] = document
	}
	return all
}

func renderText(t *testing.T, r Release, values string) ([]string, error) {
	var overrides map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(values), &overrides))
	return Render(r, overrides)
}

func render(t *testing.T, r Release, values string) objects {
	t.Helper()
	documents, err := renderText(t, r, values)
	require.NoError(t, err)
	return index(t, documents)
}

func get[T any](t *testing.T, all objects, key string) (object T) {
	t.Helper()
	require.Contains(t, all, key)
	require.NoError(t, yaml.UnmarshalStrict([]byte(all[key]), &object))
	return object
}

func altinityValues(t *testing.T) string {
	values, err := os.ReadFile("testdata/altinity.yaml")
	require.NoError(t, err)
	return string(values)
}

func helmTemplate(t *testing.T, values string) (string, error) {
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("helm is not on PATH")
	}
	helm := exec.CommandContext(t.Context(), "helm", "template", release.Name, "hearth", "--namespace", release.Namespace, "--include-crds", "--values", "-")
	helm.Stdin = strings.NewReader(values)
	var stderr strings.Builder
	helm.Stderr = &stderr
	out, err := helm.Output()
	if err != nil {
		return stderr.String(), err
	}
	return string(out), nil
}

func TestRenderAgreesWithHelm(t *testing.T) {
	crds, err := CRDs()
	require.NoError(t, err)
	for _, values := range []string{
		"{}",
		altinityValues(t),
		"{metrics: {enabled: false}, serviceMonitor: {enabled: true}, prometheusRule: {enabled: true}}",
		"{replicaCount: 2, watch: {namespaces: [a, 'b-.*'], exclude: [c]}, podSecurityContext: null, crdHook: {enabled: false}}",
	} {
		out, err := helmTemplate(t, values)
		require.NoError(t, err, out)
		documents, err := renderText(t, release, values)
		require.NoError(t, err)
		ours, helms := index(t, slices.Concat(crds, documents)), index(t, split(out))
		assert.Len(t, ours, len(helms))
		for key := range helms {
			assert.Equal(t, get[unstructured.Unstructured](t, helms, key), get[unstructured.Unstructured](t, ours, key))
		}
	}
}

func TestSchemaRefusesMisspeltValues(t *testing.T) {
	out, err := helmTemplate(t, "rbac: {namespacedScope: true}")
	require.Error(t, err)
	assert.Contains(t, out, "namespacedScope")
}

func TestPodsAreRestricted(t *testing.T) {
	all := render(t, release, "{}")
	for _, pod := range []corev1.PodSpec{
		get[appsv1.Deployment](t, all, "Deployment/home/hearth").Spec.Template.Spec,
		get[batchv1.Job](t, all, "Job/home/hearth-crds").Spec.Template.Spec,
	} {
		assert.True(t, *pod.SecurityContext.RunAsNonRoot)
		assert.Equal(t, corev1.SeccompProfileTypeRuntimeDefault, pod.SecurityContext.SeccompProfile.Type)
		assert.False(t, *pod.Containers[0].SecurityContext.AllowPrivilegeEscalation)
		assert.Equal(t, []corev1.Capability{"ALL"}, pod.Containers[0].SecurityContext.Capabilities.Drop)
		assert.Empty(t, pod.Volumes)
	}
}

func TestClusterRoleIsNarrow(t *testing.T) {
	for _, rule := range get[rbacv1.ClusterRole](t, render(t, release, "{}"), "ClusterRole//hearth:home").Rules {
		assert.Subset(t, []string{"get", "list", "watch", "create", "patch", "update", "delete"}, rule.Verbs)
		for _, resource := range rule.Resources {
			assert.NotContains(t, []string{"*", "leases", "namespaces", "customresourcedefinitions"}, resource)
			assert.Equal(t, strings.HasSuffix(resource, "/finalizers"), slices.Contains(rule.Verbs, "update"), resource)
		}
	}
}

func TestRolesFollowEveryWayToSetTheScope(t *testing.T) {
	for values, want := range map[string]string{
		"":                            "home",
		"watch: {namespaces: [a, b]}": "a,b",
		"configs: {files: {config.yaml: {watch: {namespaces: [a, home]}}}}":                        "a,home",
		"configs: {files: {config.yaml: {watch: {namespaces: {include: [a]}}}}}":                   "a",
		"configs: {files: {config.yaml: 'watchNamespaces: [a]'}}":                                  "a",
		"watch: {exclude: [x]}, configs: {files: {config.yaml: {watch: {namespaces: [a]}}}}":       "a",
		"watch: {namespaces: [b]}, configs: {files: {config.yaml: {watch: {namespaces: [a]}}}}":    "b",
		"watch: {namespaces: [x]}, operator: {env: [{name: WATCH_NAMESPACES, value: 'a,b,home'}]}": "a,b,home",
	} {
		all := render(t, release, "{rbac: {namespaceScoped: true}, crdHook: {enabled: false}, "+values+"}")
		var granted []string
		for key := range all {
			assert.NotContains(t, key, "Cluster", values)
			if parts := strings.Split(key, "/"); parts[0] == "RoleBinding" && parts[2] == "hearth:home" {
				granted = append(granted, parts[1])
			}
		}
		assert.ElementsMatch(t, strings.Split(want, ","), granted, values)
		env := get[appsv1.Deployment](t, all, "Deployment/home/hearth").Spec.Template.Spec.Containers[0].Env
		assert.Equal(t, []corev1.EnvVar{{Name: "WATCH_NAMESPACES", Value: want}}, env[4:], values)
	}
}

func TestValuesThatCannotWorkAreRefused(t *testing.T) {
	for values, want := range map[string]string{
		"{rbac: {namespaceScoped: true}, watch: {namespaces: ['.*']}}":  "a Role cannot cover the pattern",
		"operator: {image: {repository: altinity/clickhouse-operator}}": "operator.image.repository names Altinity's operator",
		"configs: {files: {config.yaml: 'a: b: c'}}":                    "config.yaml in configs.files is not YAML",
	} {
		_, err := renderText(t, release, values)
		require.Error(t, err)
		assert.Regexp(t, "^"+want, err.Error())
	}
}

func TestReleasesDoNotCollide(t *testing.T) {
	for _, values := range []string{"{}", "{rbac: {namespaceScoped: true}, watch: {namespaces: [shared]}}"} {
		first := render(t, release, values)
		for _, other := range []Release{{Name: "hearth", Namespace: "away"}, {Name: "second", Namespace: "home"}} {
			for key := range render(t, other, values) {
				assert.NotContains(t, first, key)
			}
		}
	}
}

func TestTwoReplicasSpreadAndHaveABudget(t *testing.T) {
	all := render(t, release, "replicaCount: 2")
	deployment := get[appsv1.Deployment](t, all, "Deployment/home/hearth")
	assert.NotNil(t, deployment.Spec.Template.Spec.Affinity.PodAntiAffinity)
	assert.Equal(t, deployment.Spec.Selector, get[policyv1.PodDisruptionBudget](t, all, "PodDisruptionBudget/home/hearth").Spec.Selector)
}

func TestAltinityValues(t *testing.T) {
	all := render(t, release, altinityValues(t))
	pod := get[appsv1.Deployment](t, all, "Deployment/ops/operator").Spec.Template
	assert.Subset(t, pod.Labels, map[string]string{"team": "data", "tier": "control"})
	assert.Equal(t, "robot", pod.Spec.ServiceAccountName)
	assert.Equal(t, "registry.test:5000/hearth:1.2", pod.Spec.Containers[0].Image)
	var mounts []string
	for i, mount := range pod.Spec.Containers[0].VolumeMounts {
		mounts = append(mounts, strings.TrimPrefix(mount.MountPath, "/etc/clickhouse-operator"))
		assert.Contains(t, all, "ConfigMap/ops/"+pod.Spec.Volumes[i].ConfigMap.Name)
	}
	assert.Equal(t, []string{"", "/chi/config.d", "/chk/keeper_config.d"}, mounts)
	assert.Equal(t, "<clickhouse>\n---\n</clickhouse>\n", get[corev1.ConfigMap](t, all, "ConfigMap/ops/operator-configd-files").Data["10-log.xml"])
	assert.YAMLEq(t, "{watch: {namespaces: [a, b]}, clickhouse: {access: {secret: {name: operator}}}}",
		get[corev1.ConfigMap](t, all, "ConfigMap/ops/operator-files").Data["config.yaml"])
	assert.Equal(t, `p"w`, string(get[corev1.Secret](t, all, "Secret/ops/operator").Data["password"]))
	assert.Contains(t, all, "ConfigMap//hearth-text")
}
