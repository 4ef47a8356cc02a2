//go:build e2e

package corpus_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/test/corpus"
)

const (
	engineImage = "lab/clickhouse-server:26.7.2"
	legacyImage = "lab/clickhouse-server:18.16.1"

	patience, tick = 2 * time.Minute, 200 * time.Millisecond
)

// sandbox is a namespace of one test's own, in the cluster that KUBECONFIG names.
type sandbox struct {
	client.Client
	clientset *kubernetes.Clientset
	namespace string
}

// newSandbox enforces the given Pod Security level.
func newSandbox(t *testing.T, level string) sandbox {
	t.Helper()
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	require.NoError(t, err)
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}

	var s sandbox
	s.Client, err = client.New(config, client.Options{})
	require.NoError(t, err)
	s.clientset, err = kubernetes.NewForConfig(config)
	require.NoError(t, err)

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "corpus-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": level},
	}}
	require.NoError(t, s.Create(t.Context(), namespace))
	t.Cleanup(func() { assert.NoError(t, s.Delete(context.Background(), namespace)) })
	s.namespace = namespace.Name
	s.addServiceAccount(t, "default")
	return s
}

func (s sandbox) addServiceAccount(t *testing.T, name string) {
	t.Helper()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name}}
	require.NoError(t, client.IgnoreAlreadyExists(s.Create(t.Context(), account)))
}

// adopt moves a manifest's objects into the sandbox.
func (s sandbox) adopt(m corpus.Manifest) corpus.Manifest {
	for _, object := range m.Objects {
		object.SetNamespace(s.namespace)
	}
	return m
}

// awaitPod returns the pod once done holds for it.
func (s sandbox) awaitPod(t *testing.T, name string, done func(*corev1.Pod) bool) *corev1.Pod {
	t.Helper()
	pod := &corev1.Pod{}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		require.NoError(c, s.Get(t.Context(), client.ObjectKey{Namespace: s.namespace, Name: name}, pod))
		require.True(c, done(pod), "%s", pod.Status.String())
	}, patience, tick)
	return pod
}
