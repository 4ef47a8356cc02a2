//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// history is every state that a namespace's host pods have been in, so that a test also sees what
// went wrong for only a moment.
type history struct {
	mu sync.Mutex
	// restarts holds, by pod name, the restart count of each pod that has had that name.
	restarts map[string]map[types.UID]int32
	crashed  map[string]bool
	up       map[string]bool
	// moments holds the pods that were up, after each change.
	moments []map[string]bool
}

func watchPods(t *testing.T, namespace string) *history {
	h := &history{restarts: map[string]map[types.UID]int32{}, crashed: map[string]bool{}, up: map[string]bool{}}
	var pods corev1.PodList
	require.NoError(t, kube.List(t.Context(), &pods, client.InNamespace(namespace)))
	watcher, err := watchtools.NewRetryWatcherWithContext(t.Context(), pods.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return kube.Watch(ctx, &corev1.PodList{}, &client.ListOptions{Namespace: namespace, Raw: &options})
		},
	})
	require.NoError(t, err)
	t.Cleanup(watcher.Stop)
	go func() {
		for event := range watcher.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok && pod.Labels[model.PreflightLabel] == "" {
				h.record(pod, event.Type == watch.Deleted)
			}
		}
	}()
	return h
}

func (h *history) record(pod *corev1.Pod, gone bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	status := snapshot.ServerStatus(pod)
	if h.restarts[pod.Name] == nil {
		h.restarts[pod.Name] = map[types.UID]int32{}
	}
	h.restarts[pod.Name][pod.UID] = status.RestartCount
	if exit := snapshot.Exit(status); exit != nil && exit.ExitCode != 0 && pod.DeletionTimestamp == nil && !gone {
		h.crashed[fmt.Sprintf("%s exited with %d: %.300s", pod.Name, exit.ExitCode, exit.Message)] = true
	}
	if up := status.Ready && pod.DeletionTimestamp == nil && !gone; up != h.up[pod.Name] {
		h.up[pod.Name] = up
		h.moments = append(h.moments, maps.Clone(h.up))
	}
}

func (h *history) starts(pod string) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	starts := 0
	for _, restarts := range h.restarts[pod] {
		starts += 1 + int(restarts)
	}
	return starts
}

func (h *history) crashes() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Sorted(maps.Keys(h.crashed))
}

// fewestUp returns the least number of some hosts that were up at once, since all of them first were.
func (i *installation) fewestUp(places ...string) int {
	i.history.mu.Lock()
	defer i.history.mu.Unlock()
	fewest := -1
	for _, moment := range i.history.moments {
		up := 0
		for _, place := range places {
			if moment[i.host(place)+"-0"] {
				up++
			}
		}
		if fewest < 0 && up == len(places) || up < fewest {
			fewest = up
		}
	}
	return fewest
}
