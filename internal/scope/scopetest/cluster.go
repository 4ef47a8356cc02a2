//go:build e2e

// Package scopetest sets up namespaces, roles and resources for tests against the API server that
// KUBECONFIG names.
package scopetest

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Cluster is an administrator's access, for one test.
type Cluster struct {
	client.Client
	REST *rest.Config
	// Prefix begins the name of each of the test's namespaces.
	Prefix string
	t      testing.TB
}

// Connect skips the test without KUBECONFIG, and installs the CRDs that are missing.
func Connect(t testing.TB) *Cluster {
	path := os.Getenv("KUBECONFIG")
	if path == "" {
		t.Skip("KUBECONFIG is not set; use test/lab/lab exec")
	}
	connection, err := clientcmd.BuildConfigFromFlags("", path)
	require.NoError(t, err)
	connection.QPS = -1
	c := &Cluster{REST: connection, Prefix: "scope-" + rand.String(5) + "-", t: t}
	c.Client, err = client.New(connection, client.Options{})
	require.NoError(t, err)

	_, source, _, _ := runtime.Caller(0)
	files, err := filepath.Glob(filepath.Join(filepath.Dir(source), "../../../charts/hearth/crds/*.yaml"))
	require.NoError(t, err)
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		crd := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal(content, &crd.Object))
		if c.Get(t.Context(), client.ObjectKeyFromObject(crd), crd.DeepCopy()) != nil {
			require.NoError(t, client.IgnoreAlreadyExists(c.Create(t.Context(), crd)))
		}
	}
	return c
}

// Add creates an object. It tries again while a new CRD or namespace is not ready for it.
func (c *Cluster) Add(object client.Object) {
	c.t.Helper()
	if c.Create(c.t.Context(), object) != nil {
		require.EventuallyWithT(c.t, func(t *assert.CollectT) { assert.NoError(t, c.Create(c.t.Context(), object)) }, 15*time.Second, 100*time.Millisecond)
	}
}

// Namespace creates a namespace that lasts as long as the test, and returns its full name.
func (c *Cluster) Namespace(name string) string {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.Prefix + name}}
	c.Add(namespace)
	c.t.Cleanup(func() { assert.NoError(c.t, c.Delete(context.Background(), namespace)) })
	return namespace.Name
}

// Resource creates a custom resource, or replaces its spec. The spec is YAML.
func (c *Cluster) Resource(gvk schema.GroupVersionKind, namespace, name, spec string) *unstructured.Unstructured {
	c.t.Helper()
	var content map[string]any
	require.NoError(c.t, yaml.Unmarshal([]byte(spec), &content))
	object := &unstructured.Unstructured{Object: map[string]any{"spec": content}}
	object.SetGroupVersionKind(gvk)
	object.SetNamespace(namespace)
	object.SetName(name)
	require.EventuallyWithT(c.t, func(t *assert.CollectT) {
		assert.NoError(t, c.Apply(c.t.Context(), client.ApplyConfigurationFromUnstructured(object.DeepCopy()), client.FieldOwner("test")))
	}, 15*time.Second, 100*time.Millisecond)
	return object
}

// Restricted returns the access of a user who may do only what Grant allows.
func (c *Cluster) Restricted() *rest.Config {
	connection := rest.CopyConfig(c.REST)
	connection.Impersonate.UserName = c.Prefix + "operator"
	return connection
}

// Grant gives the restricted user a Role in a namespace.
func (c *Cluster) Grant(namespace string) {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: "operator"}
	c.Add(&rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list", "watch", "create", "patch", "delete"}},
	}})
	c.Add(&rbacv1.RoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: meta.Name},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: c.Prefix + "operator"}},
	})
}
