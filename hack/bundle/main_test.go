package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"
)

func TestBundleFollowsItsOperatorGroup(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, write("registry.test/hearth:1.2.3", "1.2.3", folder))
	text, err := os.ReadFile(filepath.Join(folder, "manifests/hearth.clusterserviceversion.yaml"))
	require.NoError(t, err)
	var csv struct {
		Spec struct {
			InstallModes []struct {
				Type      string
				Supported bool
			}
			Install struct {
				Spec struct {
					Permissions, ClusterPermissions []struct{ Rules []rbacv1.PolicyRule }
					Deployments                     []struct{ Spec appsv1.DeploymentSpec }
				}
			}
		}
	}
	require.NoError(t, yaml.Unmarshal(text, &csv))
	modes := map[string]bool{}
	for _, mode := range csv.Spec.InstallModes {
		modes[mode.Type] = mode.Supported
	}
	assert.Equal(t, map[string]bool{"OwnNamespace": true, "SingleNamespace": true, "MultiNamespace": true, "AllNamespaces": true}, modes)

	install := csv.Spec.Install.Spec
	assert.Empty(t, install.ClusterPermissions)
	var resources []string
	for _, rule := range install.Permissions[0].Rules {
		resources = append(resources, rule.Resources...)
	}
	assert.Subset(t, resources, []string{"statefulsets", "leases"})

	container := install.Deployments[0].Spec.Template.Spec.Containers[0]
	assert.Equal(t, "registry.test/hearth:1.2.3", container.Image)
	scope := container.Env[len(container.Env)-1]
	assert.Equal(t, "OLM_TARGET_NAMESPACES", scope.Name)
	assert.Equal(t, "metadata.annotations['olm.targetNamespaces']", scope.ValueFrom.FieldRef.FieldPath)
}
