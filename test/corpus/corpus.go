// Package corpus loads public manifests, with the objects that Altinity's operator 0.25.6 makes of
// them. They are other people's files and live outside the repository, in ../shared/corpus.
package corpus

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kruntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/hearth-operator/hearth/internal/config"
	"github.com/hearth-operator/hearth/internal/manifest"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/problem"
	"github.com/hearth-operator/hearth/internal/resolve"
)

// Manifest is one file of the corpus.
type Manifest struct {
	// Name is the file's folder and base name, such as field/01-chi-theia.
	Name string
	Path string
	// Objects are the file's own, in the namespace "default" unless they name one.
	Objects []*unstructured.Unstructured
	// Altinity is that operator's output; nil where none was recorded.
	Altinity []*unstructured.Unstructured
}

// Shared returns the path of a file or folder in ../shared, and skips the test if it is absent.
func Shared(tb testing.TB, name string) string {
	tb.Helper()
	_, self, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(self), "../../../shared", name)
	if _, err := os.Stat(path); err != nil {
		tb.Skipf("this test reads data that is not part of the repository: %v", err)
	}
	return path
}

// Load returns every manifest, sorted by name, and skips the test if the corpus is absent.
func Load(tb testing.TB) []Manifest {
	tb.Helper()
	root := Shared(tb, "corpus")
	paths, err := filepath.Glob(filepath.Join(root, "*", "*.yaml"))
	require.NoError(tb, err)

	const outputSuffix = ".objects.yaml"
	var manifests []Manifest
	for _, path := range paths {
		if strings.HasSuffix(path, outputSuffix) {
			continue
		}
		stem := strings.TrimSuffix(path, ".yaml")
		m := Manifest{Name: strings.TrimPrefix(stem, root+"/"), Path: path, Objects: Read(tb, path)}
		if _, err := os.Stat(stem + outputSuffix); err == nil {
			m.Altinity = Read(tb, stem+outputSuffix)
		}
		manifests = append(manifests, m)
	}
	require.NotEmpty(tb, manifests, "manifests in %s", root)
	return manifests
}

// Read returns the objects in a file, in the namespace "default" unless they name one.
func Read(tb testing.TB, path string) []*unstructured.Unstructured {
	tb.Helper()
	documents, findings := manifest.Loader{}.Load(path)
	require.Empty(tb, findings)
	objects := make([]*unstructured.Unstructured, len(documents))
	for i, document := range documents {
		objects[i] = document.Object
		if document.Object.GetNamespace() == "" {
			document.Object.SetNamespace(metav1.NamespaceDefault)
		}
	}
	return objects
}

// Resolve resolves the manifest's installations under the default configuration, against the
// templates and Secrets beside them. Those that have errors are left out.
func (m Manifest) Resolve() ([]*model.Installation, problem.List) {
	inputs := resolve.Inputs{Config: config.Default(), Secret: m.secret, Offline: true}
	for _, object := range m.Objects {
		if object.GetKind() == "ClickHouseInstallationTemplate" {
			inputs.Templates = append(inputs.Templates, object)
		}
	}
	var installations []*model.Installation
	var problems problem.List
	for _, object := range m.Objects {
		if kind := object.GroupVersionKind(); kind != model.ClickHouse.GroupVersionKind() && kind != model.Keeper.GroupVersionKind() {
			continue
		}
		inst, found := resolve.Installation(object, inputs)
		problems = append(problems, found...)
		if inst != nil {
			installations = append(installations, inst)
		}
	}
	return installations, problems
}

func (m Manifest) secret(namespace, name string) (*corev1.Secret, error) {
	for _, object := range m.Objects {
		if object.GetKind() != "Secret" || object.GetNamespace() != namespace || object.GetName() != name {
			continue
		}
		secret := &corev1.Secret{}
		if err := kruntime.DefaultUnstructuredConverter.FromUnstructured(object.Object, secret); err != nil {
			return nil, err
		}
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		for key, text := range secret.StringData {
			secret.Data[key] = []byte(text)
		}
		return secret, nil
	}
	return nil, apierrors.NewNotFound(corev1.Resource("secrets"), name)
}
