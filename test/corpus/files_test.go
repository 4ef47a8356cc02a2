package corpus_test

import (
	"maps"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/plan"
)

const (
	serverConfig = "/etc/clickhouse-server/config.xml"
	usersConfig  = "/etc/clickhouse-server/users.xml"
	keeperConfig = "/etc/clickhouse-keeper/keeper_config.xml"
)

// fileSet holds files by their full path in a container.
type fileSet = map[string][]byte

func fresh(installations []*model.Installation) []client.Object {
	var objects []client.Object
	for _, inst := range installations {
		inst.UID = "00000000-0000-0000-0000-000000000001" // Gives the objects an owner.
		objects = append(objects, plan.Fresh(inst)...)
	}
	return objects
}

func only[T client.Object](objects []client.Object) []T {
	var found []T
	for _, object := range objects {
		if typed, ok := object.(T); ok {
			found = append(found, typed)
		}
	}
	return found
}

// typed converts the objects of built-in kinds, which gives quantities one spelling.
func typed(t *testing.T, objects []*unstructured.Unstructured) []client.Object {
	t.Helper()
	var converted []client.Object
	for _, object := range objects {
		if !scheme.Scheme.Recognizes(object.GroupVersionKind()) {
			continue
		}
		target, err := scheme.Scheme.New(object.GroupVersionKind())
		require.NoError(t, err)
		require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, target))
		converted = append(converted, target.(client.Object))
	}
	return converted
}

func isKeeper(object client.Object) bool {
	return object.GetLabels()[model.Keeper.NameLabel()] != ""
}

// imageFiles returns the main files that configuration is merged into: those of the lab's images.
func imageFiles(t *testing.T, keeper bool) fileSet {
	t.Helper()
	sources := map[string]string{serverConfig: "clickhouse/config.xml", usersConfig: "clickhouse/users.xml"}
	if keeper {
		sources = map[string]string{keeperConfig: "keeper/keeper_config.xml"}
	}
	files := fileSet{}
	for target, source := range sources {
		content, err := os.ReadFile("../lab/images/" + source)
		require.NoError(t, err)
		files[target] = content
	}
	return files
}

// mountedFiles returns what the kubelet would deliver to a host's server from among objects.
func mountedFiles(set *appsv1.StatefulSet, objects []client.Object) fileSet {
	pod := set.Spec.Template.Spec
	server := pod.Containers[0]
	for _, container := range pod.Containers {
		if container.Name == "clickhouse" || container.Name == "clickhouse-keeper" {
			server = container
		}
	}
	files := fileSet{}
	for _, mount := range server.VolumeMounts {
		for _, volume := range pod.Volumes {
			if volume.Name != mount.Name {
				continue
			}
			for name, content := range volumeFiles(volume, objects) {
				switch {
				case strings.Contains(name, "hearth-marker"):
				case mount.SubPath == "":
					files[path.Join(mount.MountPath, name)] = content
				case mount.SubPath == name:
					files[mount.MountPath] = content
				}
			}
		}
	}
	return files
}

func volumeFiles(volume corev1.Volume, objects []client.Object) fileSet {
	files := fileSet{}
	addConfigMap := func(name string) {
		for _, configMap := range only[*corev1.ConfigMap](objects) {
			if configMap.Name == name {
				for key, text := range configMap.Data {
					files[key] = []byte(text)
				}
			}
		}
	}
	if volume.ConfigMap != nil {
		addConfigMap(volume.ConfigMap.Name)
	}
	if volume.Projected == nil {
		return files
	}
	for _, source := range volume.Projected.Sources {
		if source.ConfigMap != nil {
			addConfigMap(source.ConfigMap.Name)
		}
		for _, secret := range only[*corev1.Secret](objects) {
			if source.Secret != nil && secret.Name == source.Secret.Name {
				maps.Copy(files, secret.Data)
			}
		}
	}
	return files
}
