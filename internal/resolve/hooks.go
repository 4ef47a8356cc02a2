package resolve

import (
	"fmt"
	"slices"
	"strings"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
)

var (
	hostEvents = names(model.AnyEvent, model.HostCreate, model.HostUpdate, model.HostStart, model.HostStop,
		model.HostConfigRestart, model.HostRollout, model.HostShutdown, model.HostDelete)
	clusterEvents = names(model.AnyEvent, model.ClusterCreate, model.ClusterReconcile, model.ClusterDelete)
	// startEvents are those before which there is no server to run SQL on.
	startEvents = names(model.HostCreate, model.HostStart, model.ClusterCreate)
	// endEvents are those after which none is left.
	endEvents   = names(model.HostStop, model.HostDelete, model.ClusterDelete)
	hookTargets = names(model.FirstHost, model.AllHosts, model.AllShards)
)

func names[T ~string](values ...T) []string {
	out := make([]string, len(values))
	for i, value := range values {
		out[i] = string(value)
	}
	return out
}

func joinHooks(first, second model.Hooks) model.Hooks {
	return model.Hooks{Pre: slices.Concat(first.Pre, second.Pre), Post: slices.Concat(first.Post, second.Post)}
}

// resolveCommonHooks finds the hooks that every cluster inherits.
func (r *resolver) resolveCommonHooks() {
	if r.keeper() {
		return
	}
	operator, at := r.config.Reconcile, place{operatorConfiguration, "reconcile"}
	r.inst.ClusterHooks = joinHooks(r.readHooks(at.field("cluster.hooks"), orZero(operator.Cluster).Hooks, clusterEvents), r.clusterHooks)
	r.inst.HostHooks = joinHooks(r.readHooks(at.field("host.hooks"), orZero(operator.Host).Hooks, hostEvents), r.hostHooks)
}

// readHooks returns the hooks that can run.
func (r *resolver) readHooks(at place, spec *chiv1.Hooks, events []string) model.Hooks {
	if spec == nil || r.keeper() {
		r.unused(spec != nil, at, "a Keeper runs no SQL")
		return model.Hooks{}
	}
	read := func(phase string, specs []chiv1.Hook) (hooks []model.Hook) {
		for i, spec := range specs {
			at := at.field(phase).index(i)
			hook := r.readHook(at, spec, slices.Equal(events, clusterEvents))
			hook.Events = r.readEvents(at.field("events"), spec.Events, events, phase == "pre")
			if len(hook.Events) > 0 && len(hook.Queries) > 0 {
				hooks = append(hooks, hook)
			}
		}
		return hooks
	}
	return model.Hooks{Pre: read("pre", spec.Pre), Post: read("post", spec.Post)}
}

func (r *resolver) readHook(at place, spec chiv1.Hook, ofCluster bool) model.Hook {
	hook := model.Hook{
		Path:          at.String(),
		Target:        model.FirstHost,
		IgnoreFailure: r.enum(at.field("failurePolicy"), spec.FailurePolicy, "Fail", "Ignore") == "Ignore",
	}
	if !ofCluster {
		r.unused(spec.Target != "", at.field("target"), "a host's hook runs on that host")
	} else if target := r.enum(at.field("target"), spec.Target, hookTargets...); target != "" {
		hook.Target = model.HookTarget(target)
	}
	for _, query := range orZero(spec.SQL).Queries {
		if strings.TrimSpace(query) != "" {
			hook.Queries = append(hook.Queries, query)
		}
	}
	const onlySQL = "only sql hooks are run"
	r.unused(spec.Shell != nil, at.field("shell"), onlySQL)
	r.unused(spec.HTTP != nil, at.field("http"), onlySQL)
	if len(hook.Queries) == 0 && spec.Shell == nil && spec.HTTP == nil {
		r.warn(at, "has nothing to run", "list statements under sql.queries")
	}
	return hook
}

func (r *resolver) readEvents(at place, given, known []string, before bool) (events []model.Event) {
	if len(given) == 0 {
		r.warn(at, "is empty, so the hook never runs", oneOf(known))
	}
	for i, name := range given {
		switch event := r.enum(at.index(i), name, known...); {
		case event == "":
		case before && slices.Contains(startEvents, event):
			r.warn(at.index(i), fmt.Sprintf("has no effect: before %s there is no server to run SQL on", event), "make it a post hook")
		case !before && slices.Contains(endEvents, event):
			r.warn(at.index(i), fmt.Sprintf("is not run: after %s there is no server to run SQL on", event), "make it a pre hook")
		default:
			events = append(events, model.Event(event))
		}
	}
	return events
}
