package sim

import (
	"fmt"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/plan"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

const (
	samplePeriod = 10 * time.Second
	// blindSpot is how old the knowledge may be on which the operator disrupts a host.
	blindSpot = 4 * time.Second
)

type sample struct {
	snapshot.Server
	container string
	running   bool
}

func (w *world) takeSamples() {
	o := &w.operator
	warm := true
	for _, pod := range sorted(w.cache.Pods) {
		status := snapshot.ServerStatus(pod)
		if status.State.Running == nil && snapshot.Exit(status) == nil {
			continue
		}
		ask, asked := o.asks[pod.Name]
		last := w.sampleOf(pod)
		if (asked || last == nil || w.now.Sub(last.At) >= samplePeriod) && !w.dawdles() {
			w.takeSample(pod, ask)
			// A sample that says nothing new wakes the operator only now and then, which saves passes.
			if asked && (last == nil || w.now.Sub(last.At) > 2*time.Second || w.rng.IntN(3) == 0) || news(last, w.sampleOf(pod)) {
				o.woken = true
			}
		}
		warm = warm && w.sampleOf(pod) != nil
	}
	o.warm = o.warm || warm
}

func news(last, next *sample) bool {
	gist := func(s snapshot.Server) snapshot.Server {
		s.At, s.Oldest, s.BackupAge, s.Quiet, s.Running, s.Used = time.Time{}, 0, 0, 0, 0, false
		return s
	}
	return last == nil || !reflect.DeepEqual(gist(last.Server), gist(next.Server))
}

// sampleOf returns the sample of the container that the cache shows; nil for none.
func (w *world) sampleOf(pod *corev1.Pod) *sample {
	status := snapshot.ServerStatus(pod)
	if s := w.operator.samples[pod.Name]; s != nil && s.container == status.ContainerID && s.running == (status.State.Running != nil) {
		return s
	}
	return nil
}

func (w *world) servers() map[string]snapshot.Server {
	servers := make(map[string]snapshot.Server, len(w.cache.Pods))
	for name, pod := range w.cache.Pods {
		if s := w.sampleOf(pod); s != nil {
			servers[name] = s.Server
		}
	}
	return servers
}

// reach returns what is at a pod's address; nil if the operator cannot get there.
func (w *world) reach(pod *corev1.Pod) *node {
	if pod == nil {
		return nil
	}
	if n := w.nodes[pod.Name]; n != nil && n.ip == pod.Status.PodIP && !w.now.Before(w.cutUntil[n.host]) {
		return n
	}
	return nil
}

func (w *world) denies(n *node) bool {
	return !w.spec.Keeper && !n.server.admits(plan.Password(w.cache.Objects))
}

func (w *world) takeSample(pod *corev1.Pod, ask snapshot.Ask) {
	status, n := snapshot.ServerStatus(pod), w.reach(pod)
	s := snapshot.Server{At: w.now}
	switch {
	case n == nil:
		s.Error = "timeout"
	case !n.up() || status.State.Running == nil:
		s.Error, s.Refused = "connection refused", true
		if snapshot.Exit(status) != nil && n.failure.catchable() {
			s.Crash = "Code: 115. Unknown setting " + string(n.failure)
		}
	case w.denies(n):
		s.Error, s.Denied = "authentication failed", true
	case n.preflight:
		s.Answers, s.Version, s.Tried = true, n.version, ask.Trial
	case w.spec.Keeper:
		s.Answers, s.Version, s.Role, s.Synced = true, n.version, n.server.role, w.synced(n)
		if s.Role != "" && s.Role != "follower" {
			s.Members = w.diskOf(n).members
		}
	default:
		s.Answers, s.Version = true, n.version
		w.sampleConfig(&s, n, ask)
		w.sampleWork(&s, n, ask)
	}
	w.operator.samples[pod.Name] = &sample{s, status.ContainerID, status.State.Running != nil}
}

func (w *world) sampleConfig(s *snapshot.Server, n *node, ask snapshot.Ask) {
	if ask.Reload {
		reload(n)
	}
	for _, f := range n.server.loaded {
		s.Markers = append(s.Markers, f.marker)
	}
	if ask.Reload {
		s.ReloadError, s.Reloaded = string(n.server.reloadError), n.server.reloadError == ""
	} else if last := w.sampleOf(w.cache.Pods[n.pod.Name]); last != nil && reflect.DeepEqual(last.Markers, s.Markers) {
		s.Reloaded = last.Reloaded
	}
}

func (w *world) sampleWork(s *snapshot.Server, n *node, ask snapshot.Ask) {
	server, d := n.server, w.diskOf(n)
	// A server only counts queries, so their arrival shows as a difference between two samples.
	if last := w.sampleOf(w.cache.Pods[n.pod.Name]); last != nil && last.Answers {
		if s.Used = server.queryAt.After(last.At); !s.Used {
			s.Quiet = last.Quiet + w.now.Sub(last.At)
			s.Used = last.Used && s.Quiet < time.Minute
		}
	}
	if s.Running = len(server.queries); s.Running > 0 {
		s.Oldest = w.now.Sub(server.queries[0].began)
	}
	if server.backup.ends.After(w.now) {
		s.Backups, s.BackupAge = 1, w.now.Sub(server.backup.began)
	}
	if ask.Inventory {
		s.Inventory = &snapshot.Inventory{}
	}
	if !d.schema {
		return
	}
	s.Tables, s.Replicated, s.Backlog = 2, 1, count(w.missing(n, w.hosts()))
	if !server.behindSince.IsZero() {
		s.Lag = w.now.Sub(server.behindSince)
	}
	if w.readOnly() {
		s.ReadOnly = 1
	}
	if !ask.Inventory {
		return
	}
	replicated := snapshot.Table{Database: "db", Name: "replicated", Rows: uint64(count(d.replicated)), Path: fmt.Sprint("/tables/", shardOf(n.host))}
	for host := range w.registered {
		if other := w.nodes[host+"-0"]; shardOf(host) == shardOf(n.host) && (!other.up() || !w.diskOf(other).schema) {
			replicated.Inactive++
		}
	}
	s.Inventory.Tables = []snapshot.Table{replicated, {Database: "db", Name: "plain", Rows: uint64(count(d.plain))}}
}
