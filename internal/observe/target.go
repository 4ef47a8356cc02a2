package observe

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/clickhouse"
	"github.com/hearth-operator/hearth/internal/keeper"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/schema"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// recently is how long a host counts as in use after a client's query.
const recently = time.Minute

// target is one container's server, addressed by pod IP so that neither DNS nor a Service's
// selector comes into it.
type target struct {
	pod    *corev1.Pod
	access Access
	logs   Logs
	// One of sql and member is set, unless the pod has no port to ask on.
	sql    *clickhouse.Client
	member *keeper.Member

	// foreign is the count of clients' statements at the last sample, and quietSince when it last grew.
	foreign    int64
	quietSince time.Time
	used       bool
	crash      string
}

func newTarget(kind model.Kind, pod *corev1.Pod, access Access, logs Logs) *target {
	t := &target{pod: pod, access: access, logs: logs}
	plainName, secureName := "http", "https"
	if kind == model.Keeper {
		plainName, secureName = "zk", "zk-secure"
	}
	port, secure := snapshot.ServerPort(pod, plainName), false
	if other := snapshot.ServerPort(pod, secureName); port == 0 || access.Scheme == "https" && other != 0 {
		port, secure = other, true
	}
	trust := access.Trust[pod.Name]
	if port == 0 || pod.Status.PodIP == "" || secure && access.VerifiedOnly && trust.RootCA == "" && trust.Pinned == "" {
		return t
	}
	address := net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(int(port)))
	var names []string
	if service := pod.Spec.Subdomain; service != "" && access.Domain != "" {
		names = []string{service + "." + access.Domain, service}
	}
	dial := access.dial(secure, trust, names...)
	if kind == model.Keeper {
		t.member = &keeper.Member{Address: address, Dial: dial}
	} else {
		t.sql = clickhouse.New(httpClient(dial), "http://"+address, access.Password)
	}
	return t
}

func (t *target) sample(ctx context.Context, ask snapshot.Ask, last snapshot.Server) (sample snapshot.Server) {
	// This runs outside the reconciler's goroutine, where a panic would end the whole operator.
	defer func() {
		if cause := recover(); cause != nil {
			sample = snapshot.Server{At: time.Now(), Error: fmt.Sprint("panic: ", cause)}
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, t.access.ConnectTimeout+t.access.QueryTimeout)
	defer cancel()
	sample = snapshot.Server{At: time.Now()}
	status := snapshot.ServerStatus(t.pod)
	var err error
	switch {
	case status.State.Running == nil:
		err = errors.New("its container is not running")
	case t.member != nil:
		err = t.sampleKeeper(ctx, ask, &sample)
	case t.sql != nil:
		err = t.sampleClickHouse(ctx, ask, last, &sample)
	default:
		err = errors.New("its pod has no address or no HTTP port")
	}
	if err == nil {
		sample.Answers, sample.Took = true, time.Since(sample.At)
		return sample
	}
	return snapshot.Server{
		At: sample.At, Error: plainly(err), Refused: errors.Is(err, syscall.ECONNREFUSED), Denied: clickhouse.Denied(err),
		Crash: t.lastWords(ctx, status),
	}
}

// plainly leaves out source ports, which would make every sample's error a new one.
func plainly(err error) string {
	var network *net.OpError
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "the request timed out"
	case errors.As(err, &network) && network.Addr != nil:
		return fmt.Sprintf("%s %s: %s", network.Op, network.Addr, network.Err)
	default:
		return strings.TrimSpace(err.Error())
	}
}

func (t *target) sampleKeeper(ctx context.Context, ask snapshot.Ask, sample *snapshot.Server) error {
	state, err := t.member.State(ctx)
	sample.Version, sample.Role, sample.Synced, sample.Members = state.Version, state.Role, state.Synced, state.Members
	sample.Tried = ask.Trial && state.Role != ""
	return err
}

func (t *target) sampleClickHouse(ctx context.Context, ask snapshot.Ask, last snapshot.Server, sample *snapshot.Server) error {
	state, err := t.state(ctx, sample)
	if err != nil {
		return err
	}
	sample.Reloaded = last.Reloaded && slices.Equal(last.Markers, state.Markers)
	// A marker shows before the rest is applied, so only a reload that follows it is proof.
	for range 2 {
		if !ask.Reload {
			break
		}
		before := state.Markers
		objection, err := t.sql.Reload(ctx)
		if sample.Reloaded, sample.ReloadError = false, objection; err != nil {
			break // It is asked again; that it answers is known already.
		}
		if state, err = t.state(ctx, sample); err != nil {
			return err
		}
		if objection != "" || slices.Equal(before, state.Markers) {
			sample.Reloaded = objection == ""
			break
		}
	}
	if ask.Trial && state.Loading == 0 {
		if sample.TrialError, err = t.sql.Trial(ctx); err != nil {
			return err
		}
		sample.Tried = true
	}
	if ask.Inventory && state.Loading == 0 {
		if sample.Inventory, err = schema.Inventory(ctx, t.sql); err != nil {
			return fmt.Errorf("list its tables: %w", err)
		}
	}
	return nil
}

// state copies what the server says into sample. A second try keeps one lost connection from
// counting as an outage.
func (t *target) state(ctx context.Context, sample *snapshot.Server) (clickhouse.State, error) {
	state, err := t.sql.State(ctx)
	if err != nil && !errors.Is(err, syscall.ECONNREFUSED) && !clickhouse.Denied(err) {
		state, err = t.sql.State(ctx)
	}
	if err != nil {
		return state, err
	}
	sample.Version, sample.Markers, sample.Lag = state.Version, state.Markers, state.Lag()
	sample.Tables, sample.Replicated, sample.Loading = state.Tables, state.Replicated, state.Loading
	sample.ReadOnly, sample.Backlog, sample.LoadError = state.ReadOnly, state.Backlog, state.LoadError
	sample.Running, sample.Oldest = state.Running, time.Duration(state.Oldest*float64(time.Second))
	sample.Backups, sample.BackupAge = state.Backups, time.Duration(state.BackupAge)*time.Second
	if first := t.quietSince.IsZero(); first || state.Foreign-state.Doubt > t.foreign {
		t.quietSince, t.used, t.foreign = sample.At, !first, state.Foreign+state.Doubt
	} else if state.Doubt == 0 {
		t.foreign = state.Foreign
	}
	sample.Quiet = sample.At.Sub(t.quietSince)
	sample.Used = t.used && sample.Quiet < recently
	return state, nil
}

// SQL returns a client of a pod's server.
func (f *Fleet) SQL(pod string) (*clickhouse.Client, error) {
	s, err := f.server(pod)
	if err != nil {
		return nil, err
	}
	if s.target.sql == nil {
		return nil, fmt.Errorf("pod %s has no HTTP port", pod)
	}
	return s.target.sql, nil
}

// Member returns a pod's Keeper member.
func (f *Fleet) Member(pod string) (*keeper.Member, error) {
	s, err := f.server(pod)
	if err != nil {
		return nil, err
	}
	if s.target.member == nil {
		return nil, fmt.Errorf("pod %s has no client port", pod)
	}
	return s.target.member, nil
}
