// Package observe samples an installation's servers in the background. A pass reads the latest
// samples and never waits for a server, so a slow host delays nothing but itself.
package observe

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

const (
	// routine is the time between samples that no plan has asked for. A large fleet stretches it.
	routine, routinePerServer = 10 * time.Second, 30 * time.Millisecond
	// election is how long a Keeper may take to choose another leader.
	election = 2 * time.Second
	// parallel bounds the samples of one installation that are under way at once.
	parallel = 32
)

// Fleet samples the servers of one installation.
type Fleet struct {
	ctx  context.Context
	stop context.CancelFunc
	kind model.Kind
	logs Logs
	// wake is called when a sample is news to the planner.
	wake  func()
	slots chan struct{}

	mu      sync.Mutex
	servers map[string]*server
	// warm is set once every server that was there at first has been sampled.
	warm bool
}

// server is the sampling of one container. A restart makes a new one.
type server struct {
	identity string
	target   *target
	sample   snapshot.Server
	// covered is what the sample was taken with, and ask what the last plan wants; nil for nothing.
	covered snapshot.Ask
	ask     *snapshot.Ask
	timer   *time.Timer
	yielded time.Time
	// taking serialises samples, so that they are stored in the order in which they began.
	taking sync.Mutex
}

// NewFleet returns a Fleet that samples until ctx ends or it is closed.
func NewFleet(ctx context.Context, kind model.Kind, logs Logs, wake func()) *Fleet {
	f := &Fleet{kind: kind, logs: logs, wake: wake, slots: make(chan struct{}, parallel), servers: map[string]*server{}}
	f.ctx, f.stop = context.WithCancel(ctx)
	return f
}

// Close ends all sampling.
func (f *Fleet) Close() {
	f.stop()
}

// Observe follows the given pods and returns their latest samples. It reports false until those of
// the first call have all been sampled, since a new operator would otherwise call every host unknown.
func (f *Fleet) Observe(pods map[string]*corev1.Pod, access Access) (map[string]snapshot.Server, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, s := range f.servers {
		// Another pod may have the address by now, and must not be sent the password.
		if pods[name] == nil || pods[name].UID != s.target.pod.UID {
			s.timer.Stop()
			delete(f.servers, name)
		}
	}
	samples, complete := make(map[string]snapshot.Server, len(pods)), true
	for name, pod := range pods {
		status := snapshot.ServerStatus(pod)
		if status.State.Running == nil && snapshot.Exit(status) == nil {
			continue
		}
		s := f.follow(pod, status, access.of(name))
		samples[name] = s.sample
		complete = complete && !s.sample.At.IsZero()
	}
	f.warm = f.warm || complete
	return samples, f.warm
}

func (f *Fleet) follow(pod *corev1.Pod, status corev1.ContainerStatus, access Access) *server {
	identity := fmt.Sprint(pod.UID, status.ContainerID, status.State.Running != nil, pod.Status.PodIP, access)
	old := f.servers[pod.Name]
	if old != nil && old.identity == identity {
		return old
	}
	s := &server{identity: identity, target: newTarget(f.kind, pod, access, f.logs)}
	if old != nil {
		old.timer.Stop()
		s.sample.Crash = old.sample.Crash // A crash loop keeps its explanation between reads of the log.
	}
	s.timer = time.AfterFunc(0, func() { f.take(f.ctx, s) })
	f.servers[pod.Name] = s
	return s
}

// Ask replaces what is wanted of the next samples, and has them follow the last within pace.
func (f *Fleet) Ask(asks map[string]snapshot.Ask, pace time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, s := range f.servers {
		ask, asked := asks[name]
		if !ask.Inventory {
			// A later request must not be decided on rows that were counted for an earlier one.
			s.sample.Inventory, s.covered.Inventory = nil, false
		}
		if !asked {
			s.ask = nil
			continue
		}
		s.ask = &ask
		if s.sample.At.IsZero() {
			continue // The first is under way.
		}
		if ask.Inventory && !s.covered.Inventory || ask.Trial && !s.covered.Trial {
			s.timer.Reset(0)
		} else {
			s.timer.Reset(pace - time.Since(s.sample.At))
		}
	}
}

// Refresh samples a pod now, so that no later pass sees it as it was before an action.
func (f *Fleet) Refresh(ctx context.Context, pod string) {
	if s, err := f.server(pod); err == nil {
		s.taking.Lock()
		defer s.taking.Unlock()
		f.sample(ctx, s)
	}
}

// Yield asks a Keeper's leader to hand over, unless it has just been asked.
func (f *Fleet) Yield(ctx context.Context, pod string) error {
	member, err := f.Member(pod)
	if err != nil {
		return err
	}
	s, err := f.server(pod)
	if err != nil || time.Since(s.yielded) < election {
		return err
	}
	s.yielded = time.Now() // Only the installation's one pass gets here.
	defer f.Refresh(ctx, pod)
	return member.Yield(ctx)
}

func (f *Fleet) take(ctx context.Context, s *server) {
	if !s.taking.TryLock() {
		return
	}
	defer s.taking.Unlock()
	select {
	case f.slots <- struct{}{}:
		defer func() { <-f.slots }()
		f.sample(ctx, s)
	case <-ctx.Done():
	}
}

func (f *Fleet) sample(ctx context.Context, s *server) {
	f.mu.Lock()
	last, ask := s.sample, snapshot.Ask{}
	if s.ask != nil {
		ask = *s.ask
	}
	f.mu.Unlock()

	sample := s.target.sample(ctx, ask, last)

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ctx.Err() != nil || f.servers[s.target.pod.Name] != s {
		return
	}
	if s.ask == nil || !s.ask.Inventory {
		sample.Inventory, ask.Inventory = nil, false
	}
	s.sample, s.covered = sample, ask
	s.timer.Reset(max(routine, time.Duration(len(f.servers))*routinePerServer))
	if s.ask != nil || isNews(last, sample) {
		f.wake()
	}
}

func (f *Fleet) server(pod string) (*server, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.servers[pod]
	if s == nil {
		return nil, fmt.Errorf("pod %s is not running", pod)
	}
	return s, nil
}

// isNews ignores what changes all the time and matters only to a plan that asks for it.
func isNews(last, next snapshot.Server) bool {
	gist := func(s snapshot.Server) string {
		return fmt.Sprint(s.At.IsZero(), s.Answers, s.Error, s.Crash, s.Version, s.Markers, s.ReloadError, s.LoadError,
			s.Tables == 0, s.Replicated == 0, s.Loading == 0, s.ReadOnly, s.Lag, s.Backups, s.Role, s.Synced, s.Members)
	}
	return gist(last) != gist(next)
}
