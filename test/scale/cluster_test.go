//go:build e2e

package scale

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/yaml"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/controller"
)

const (
	patience = 40 * time.Minute
	tick     = 10 * time.Millisecond
)

var (
	kube          kubernetes.Interface
	installations = chiv1.GroupVersion.WithResource("clickhouseinstallations")
)

// cluster is a namespace with an operator and simulated nodes of its own.
type cluster struct {
	testing.TB
	namespace string
	nodes     *nodes
	operator  *operator
	resources dynamic.ResourceInterface

	mu       sync.Mutex
	statuses map[string]chiv1.Status
	// largest is the size of the largest installation seen, as JSON.
	largest int
}

func newCluster(tb testing.TB) *cluster {
	if os.Getenv("HEARTH_LAB_DIR") == "" {
		tb.Skip("the simulated nodes need the lab's network: run make bench")
	}
	rest, err := config.GetConfig()
	require.NoError(tb, err)
	kube = kubernetes.NewForConfigOrDie(rest)
	client := dynamic.NewForConfigOrDie(rest)
	namespace, err := kube.CoreV1().Namespaces().Create(tb.Context(),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "scale-"}}, metav1.CreateOptions{})
	require.NoError(tb, err)
	c := &cluster{
		TB: tb, namespace: namespace.Name, nodes: startNodes(tb, namespace.Name), operator: startOperator(tb, namespace.Name),
		resources: client.Resource(installations).Namespace(namespace.Name), statuses: map[string]chiv1.Status{},
	}
	informer := dynamicinformer.NewFilteredDynamicInformer(client, installations, c.namespace, 0, nil, nil).Informer()
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: c.record, UpdateFunc: func(_, object any) { c.record(object) }})
	require.NoError(tb, err)
	go informer.RunWithContext(tb.Context())
	return c
}

func (c *cluster) record(seen any) {
	object := seen.(*unstructured.Unstructured)
	text, _ := json.Marshal(object) // It came as JSON.
	status := controller.StatusOf(object)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.statuses[object.GetName()], c.largest = status, max(c.largest, len(text))
}

// create makes an installation with two replicas in each shard, and returns its generation.
func (c *cluster) create(name string, shards int) int64 {
	object := &unstructured.Unstructured{}
	require.NoError(c, yaml.Unmarshal(fmt.Appendf(nil, `apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallation
metadata: {name: %s}
spec:
  defaults: {templates: {podTemplate: server, dataVolumeClaimTemplate: data}}
  configuration:
    zookeeper: {nodes: [{host: keeper}]}
    clusters: [{name: main, layout: {shardsCount: %d, replicasCount: 2}}]
  templates:
    podTemplates: [{name: server, spec: {nodeName: %[3]s, containers: [{name: clickhouse, image: "clickhouse-server:25.8"}]}}]
    volumeClaimTemplates: [{name: data, spec: {storageClassName: %[3]s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
`, name, shards, simulated), object))
	object, err := c.resources.Create(c.Context(), object, metav1.CreateOptions{})
	require.NoError(c, err)
	return object.GetGeneration()
}

// edit merges YAML into an installation's spec, and returns the new generation.
func (c *cluster) edit(name, spec string) int64 {
	patch, err := yaml.YAMLToJSON([]byte("spec: " + spec))
	require.NoError(c, err)
	object, err := c.resources.Patch(c.Context(), name, types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(c, err)
	return object.GetGeneration()
}

// roll asks for a restart of every host, in so many shards at once.
func (c *cluster) roll(name string, shards int) int64 {
	return c.edit(name, fmt.Sprintf(`{restart: RollingUpdate, taskID: "%d",
  reconcile: {runtime: {reconcileShardsThreadsNumber: %d, reconcileShardsMaxConcurrencyPercent: 100}}}`, time.Now().UnixNano(), shards))
}

func (c *cluster) status(name string) chiv1.Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.statuses[name]
}

func (c *cluster) await(name string, generation int64, holds func(chiv1.Status) bool) {
	require.Eventually(c, func() bool {
		status := c.status(name)
		return status.ObservedGeneration >= generation && holds(status)
	}, patience, tick, "generation %d of %s", generation, name)
}

func (c *cluster) awaitReady(name string, generation int64) {
	c.await(name, generation, func(status chiv1.Status) bool {
		return meta.IsStatusConditionTrue(status.Conditions, chiv1.ConditionReady)
	})
}

// largestKiB returns the size of the largest installation or Secret. No other object grows with the number of hosts.
func (c *cluster) largestKiB() float64 {
	secrets, err := kube.CoreV1().Secrets(c.namespace).List(c.Context(), metav1.ListOptions{})
	require.NoError(c, err)
	c.mu.Lock()
	defer c.mu.Unlock()
	largest := c.largest
	for _, secret := range secrets.Items {
		largest = max(largest, secret.Size())
	}
	return float64(largest) / (1 << 10)
}
