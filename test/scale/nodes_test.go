//go:build e2e

package scale

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
	"github.com/hearth-operator/hearth/internal/revision"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

const (
	// simulated names the node and the storage class.
	simulated = "simulated"
	podRange  = "10.89.0.0/16"
	// startTime is how long a server takes to start, and syncPeriod how often a kubelet refreshes volumes unasked.
	startTime  = time.Second
	syncPeriod = time.Minute
	// silentPrefix begins the names of installations whose servers never answer.
	silentPrefix = "silent-"
)

// nodes plays the kubelets, the provisioner and the servers of one namespace.
type nodes struct {
	ctx     context.Context
	secrets listers.SecretNamespaceLister
	listed  listers.PodNamespaceLister
	// pods holds a kubelet's channel by pod UID, and servers a server by address.
	pods, servers sync.Map
	addresses     atomic.Int32
	statements    atomic.Int64
	// busy gives every server that the Services select a steady flow of queries.
	busy atomic.Bool
}

func startNodes(tb testing.TB, namespace string) *nodes {
	// Within the lab's network namespace, this has one listener answer for every pod.
	output, err := exec.CommandContext(tb.Context(), "ip", "route", "replace", "local", podRange, "dev", "lo").CombinedOutput()
	require.NoError(tb, err, "%s", output)
	factory := informers.NewSharedInformerFactoryWithOptions(kube, 0, informers.WithNamespace(namespace))
	core := factory.Core().V1()
	n := &nodes{ctx: tb.Context(), secrets: core.Secrets().Lister().Secrets(namespace), listed: core.Pods().Lister().Pods(namespace)}

	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", ":8123")
	require.NoError(tb, err)
	all := &http.Server{Handler: n, ReadHeaderTimeout: time.Minute}
	go func() { _ = all.Serve(listener) }() // It ends when closed.
	tb.Cleanup(func() { require.NoError(tb, all.Close()) })

	_, err = core.Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(pod any) { n.podAdded(pod.(*corev1.Pod)) }, UpdateFunc: n.podChanged, DeleteFunc: n.podDeleted,
	})
	require.NoError(tb, err)
	_, err = core.PersistentVolumeClaims().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(claim any) { n.provision(claim.(*corev1.PersistentVolumeClaim)) },
	})
	require.NoError(tb, err)
	n.register(tb)
	factory.Start(tb.Context().Done())
	factory.WaitForCacheSync(tb.Context().Done())
	return n
}

// register makes the node, which takes only pods that name it, and keeps it alive.
func (n *nodes) register(tb testing.TB) {
	_, err := kube.CoreV1().Nodes().Create(n.ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: simulated}, Spec: corev1.NodeSpec{Unschedulable: true},
	}, metav1.CreateOptions{})
	require.NoError(tb, client.IgnoreAlreadyExists(err))
	go wait.UntilWithContext(n.ctx, func(ctx context.Context) {
		// The lab allows for several missed beats.
		_, _ = kube.CoreV1().Nodes().PatchStatus(ctx, simulated, fmt.Appendf(nil,
			`{"status": {"conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": %q}]}}`, time.Now().UTC().Format(time.RFC3339)))
	}, time.Minute)
}

func (n *nodes) provision(claim *corev1.PersistentVolumeClaim) {
	// A claim that stays pending holds nothing up, since no scheduler looks at it.
	_, _ = kube.CoreV1().PersistentVolumes().Create(n.ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: string(claim.UID)},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, StorageClassName: simulated,
			ClaimRef:               &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/" + simulated}},
		},
	}, metav1.CreateOptions{})
}

func (n *nodes) podAdded(pod *corev1.Pod) {
	changed := make(chan struct{}, 1)
	n.pods.Store(pod.UID, changed)
	go n.runPod(pod, changed)
}

func (n *nodes) podChanged(before, after any) {
	old, pod := before.(*corev1.Pod), after.(*corev1.Pod)
	if old.UID != pod.UID {
		n.podDeleted(old)
		n.podAdded(pod)
		return
	}
	if pod.DeletionTimestamp != nil && old.DeletionTimestamp == nil {
		n.podDeleted(pod)
		go n.confirmEnd(pod)
	}
	if changed, runs := n.pods.Load(pod.UID); runs && (!maps.Equal(old.Annotations, pod.Annotations) || !maps.Equal(old.Labels, pod.Labels)) {
		select {
		case changed.(chan struct{}) <- struct{}{}:
		default:
		}
	}
}

func (n *nodes) podDeleted(gone any) {
	if last, missed := gone.(cache.DeletedFinalStateUnknown); missed {
		gone = last.Obj
	}
	if changed, runs := n.pods.LoadAndDelete(gone.(*corev1.Pod).UID); runs {
		close(changed.(chan struct{}))
	}
}

func (n *nodes) confirmEnd(pod *corev1.Pod) {
	// If this fails, the benchmark does, since the pod is never replaced.
	_ = kube.CoreV1().Pods(pod.Namespace).Delete(n.ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
	})
}

// runPod starts a pod's server, and refreshes its volumes when a kubelet would.
func (n *nodes) runPod(pod *corev1.Pod, changed <-chan struct{}) {
	number := n.addresses.Add(1)
	address := net.IPv4(10, 89, byte(number>>8), byte(number)).String()
	s := &server{busy: func() bool { return n.hasClients(pod.Name) }, silent: strings.Contains(pod.Name, silentPrefix)}
	defer n.servers.Delete(address)
	started := false
	for next := time.After(startTime); ; {
		select {
		case <-n.ctx.Done():
			return
		case _, exists := <-changed:
			if !exists {
				return
			}
			if !started {
				continue
			}
		case <-next:
		}
		markers, complete := n.markers(pod)
		if complete {
			s.mount(markers)
		}
		if complete && !started {
			n.servers.Store(address, s)
			started = n.reportRunning(pod, address) == nil
		}
		next = time.After(map[bool]time.Duration{true: syncPeriod, false: startTime}[started])
	}
}

func (n *nodes) hasClients(name string) bool {
	pod, err := n.listed.Get(name)
	return n.busy.Load() && err == nil && pod.Labels[model.ClickHouse.Label("ready")] == "yes"
}

// configures reports whether a pod's configuration has a user.
func (n *nodes) configures(name, user string) bool {
	pod, err := n.listed.Get(name)
	return err == nil && slices.ContainsFunc(revision.Mounted(&pod.Spec, snapshot.ServerContainer(&pod.Spec)), func(name string) bool {
		secret, err := n.secrets.Get(name)
		return err == nil && strings.Contains(string(secret.Data[render.UsersFile]), user)
	})
}

func (n *nodes) markers(pod *corev1.Pod) (markers []string, complete bool) {
	for _, name := range revision.Mounted(&pod.Spec, snapshot.ServerContainer(&pod.Spec)) {
		secret, err := n.secrets.Get(name)
		if err != nil {
			return nil, false
		}
		markers = append(markers, revision.Marker(secret))
	}
	slices.Sort(markers)
	return markers, true
}

func (n *nodes) reportRunning(pod *corev1.Pod, address string) error {
	container := snapshot.ServerContainer(&pod.Spec)
	patch := fmt.Sprintf(`{"metadata": {"uid": %[1]q}, "status": {"phase": "Running", "podIP": %[2]q, "podIPs": [{"ip": %[2]q}],
		"conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": %[3]q}],
		"containerStatuses": [{"name": %[4]q, "image": %[5]q, "containerID": %[1]q, "ready": true, "state": {"running": {"startedAt": %[3]q}}}]}}`,
		pod.UID, address, time.Now().UTC().Format(time.RFC3339), container.Name, container.Image)
	_, err := kube.CoreV1().Pods(pod.Namespace).Patch(n.ctx, pod.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
	return err
}
