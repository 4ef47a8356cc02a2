//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/hearth-operator/hearth/internal/controller"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// referee judges each deletion by the operator just before the API server gets it. Unlike a history
// of pods, it can tell what Hearth takes down from what the test does.
type referee struct {
	db, keeper *installation

	mu sync.Mutex
	// wasUp says how the operator last found a pod. The test may kill that pod before the deletion
	// that relied on it arrives, which no operator can prevent.
	wasUp map[string]bool
	// dismissed holds the hosts that the spec has dropped since everything last converged.
	dismissed map[string]bool
	// asked counts the edits that need a restart, and restarted holds each host's serving pods that were deleted.
	asked     map[model.Kind]int
	restarted map[string]map[types.UID]bool
	removals  int
	fouls     []string
}

// hostName matches a host's name within that of a child; the second group is the name but for the replica.
var hostName = regexp.MustCompile(`((ch[ik]-\w+-main-\d+-)\d+)(-0)?$`)

func newReferee(db, keeper *installation) *referee {
	return &referee{
		db: db, keeper: keeper, wasUp: map[string]bool{}, dismissed: map[string]bool{},
		asked: map[model.Kind]int{}, restarted: map[string]map[types.UID]bool{},
	}
}

func (r *referee) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

// judge fails a call that it cannot judge, as happens while the API server restarts.
func (r *referee) judge(call *apiCall) {
	var err error
	ctx, host := call.request.Context(), hostName.FindStringSubmatch(call.name)
	switch deletes := call.request.Method == http.MethodDelete; {
	case host == nil:
	case deletes && call.resource == "pods":
		err = r.judgeRestart(ctx, call.name, host[2])
	case deletes && (call.resource == "persistentvolumeclaims" || call.resource == "statefulsets"):
		r.locked(func() {
			r.removals++
			if !r.dismissed[host[1]] {
				r.foul("%s, although the spec never dropped that host", call)
			}
		})
	case !call.writes() && call.resource == "pods":
		pod := &corev1.Pod{}
		err = client.IgnoreNotFound(kube.Get(ctx, client.ObjectKey{Namespace: r.db.namespace, Name: call.name}, pod))
		r.locked(func() { r.wasUp[call.name] = podIsUp(pod) })
	}
	if err != nil {
		call.fail()
	} else {
		call.forward()
	}
}

func (r *referee) judgeRestart(ctx context.Context, name, shard string) error {
	owner := r.db
	if strings.HasPrefix(name, string(model.Keeper)) {
		owner = r.keeper
	}
	var pods corev1.PodList
	if err := kube.List(ctx, &pods, client.InNamespace(owner.namespace)); err != nil {
		return err
	}
	at := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Name == name })
	if at < 0 || !podIsUp(&pods.Items[at]) {
		return nil
	}
	if admitted, err := owner.hasAdmitted(ctx, name); err != nil || !admitted {
		return err
	}
	needed, err := owner.neededSiblings(ctx)
	if err != nil {
		return err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	up := maps.Clone(r.wasUp)
	maps.DeleteFunc(r.wasUp, func(pod string, _ bool) bool { return strings.HasPrefix(pod, shard) })
	for _, pod := range pods.Items {
		up[pod.Name] = up[pod.Name] || podIsUp(&pod)
	}
	maps.DeleteFunc(up, func(pod string, up bool) bool { return !up || pod == name || !strings.HasPrefix(pod, shard) })
	if len(up) < needed {
		r.foul("%s was deleted while %d of its siblings were up, and %d must be", name, len(up), needed)
	}
	if r.restarted[name] == nil {
		r.restarted[name] = map[types.UID]bool{}
	}
	r.restarted[name][pods.Items[at].UID] = true
	if times := len(r.restarted[name]); times > r.asked[owner.kind] {
		r.foul("%s was restarted %d times for %d edits", name, times, r.asked[owner.kind])
	}
	return nil
}

func (r *referee) foul(format string, args ...any) {
	r.fouls = append(r.fouls, time.Now().Format(time.TimeOnly+".000 ")+fmt.Sprintf(format, args...))
}

func podIsUp(pod *corev1.Pod) bool {
	return pod.Name != "" && pod.DeletionTimestamp == nil && snapshot.ServerStatus(pod).Ready
}

// hasAdmitted reports whether a pod's host has served on its present volume. One that is still
// being filled answers, but has no clients to lose.
func (i *installation) hasAdmitted(ctx context.Context, pod string) (bool, error) {
	object, claim := i.object(), &corev1.PersistentVolumeClaim{}
	if err := kube.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
		return false, err
	}
	if err := kube.Get(ctx, client.ObjectKey{Namespace: i.namespace, Name: "data-" + pod}, claim); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	for _, host := range controller.StatusOf(object).HostStates {
		if host.Volume == string(claim.UID) {
			return true, nil
		}
	}
	return false, nil
}

// neededSiblings returns how many others must be up for a host to restart: one, or a Keeper's quorum.
func (i *installation) neededSiblings(ctx context.Context) (int, error) {
	if i.kind == model.ClickHouse {
		return 1, nil
	}
	topology := &corev1.Secret{}
	err := kube.Get(ctx, client.ObjectKey{Namespace: i.namespace, Name: "chk-" + i.name + "-topology"}, topology)
	return strings.Count(string(topology.Data[render.RaftFile]), "<server>")/2 + 1, err
}
