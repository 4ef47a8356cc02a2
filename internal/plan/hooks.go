package plan

import (
	"fmt"
	"slices"

	"github.com/hearth-operator/hearth/internal/model"
)

// hooks returns the actions that run, on one pod, the hooks of any of the events.
func hooks(pod string, all []model.Hook, events ...model.Event) []Action {
	var actions []Action
	for _, hook := range all {
		if slices.ContainsFunc(events, func(event model.Event) bool {
			return slices.Contains(hook.Events, event) || slices.Contains(hook.Events, model.AnyEvent)
		}) {
			actions = append(actions, RunHook{Pod: pod, Hook: hook})
		}
	}
	return actions
}

// hostHooks skips a host that does not answer, or its hooks would keep it from being mended.
func hostHooks(h *host, all []model.Hook, events ...model.Event) []Action {
	if !h.server.Answers {
		return nil
	}
	return hooks(h.PodName(), all, events...)
}

// clusterHooks returns the actions that run a cluster's hooks on those of their targets that answer.
func clusterHooks(cluster *model.Cluster, all []model.Hook, answers func(pod string) bool, events ...model.Event) []Action {
	var actions []Action
	for _, hook := range all {
		ran := false
		for _, shard := range cluster.Shards {
			ran = ran && hook.Target == model.FirstHost
			for _, h := range shard.Hosts {
				if answers(h.PodName()) && (!ran || hook.Target == model.AllHosts) {
					actions = append(actions, hooks(h.PodName(), []model.Hook{hook}, events...)...)
					ran = true
				}
			}
		}
	}
	return actions
}

func (p *pass) podAnswers(pod string) bool {
	return p.snap.Servers[pod].Answers
}

// awaitsClusterHooks runs, once in each generation, the hooks that precede all changes.
func (p *pass) awaitsClusterHooks() bool {
	waiting := false
	for _, cluster := range slices.Concat(p.inst.Clusters, p.removedClusters()) {
		key := fmt.Sprintf("pre/%s/%d", cluster.Name, p.inst.Generation)
		if len(cluster.Hooks.Pre) == 0 || p.done(key) {
			continue
		}
		var actions []Action
		if !slices.Contains(p.inst.Clusters, cluster) {
			actions = clusterHooks(cluster, cluster.Hooks.Pre, p.podAnswers, model.ClusterDelete)
		} else if p.established[cluster] {
			actions = clusterHooks(cluster, cluster.Hooks.Pre, p.podAnswers, model.ClusterReconcile)
		}
		if len(actions) == 0 {
			p.out.report.markDone(key)
			continue
		}
		waiting = true
		p.out.add(Act, Step{Actions: actions, Done: key})
		p.out.wait(RunningHooks, "", "the hooks of cluster %s run before anything changes", cluster.Name)
	}
	return waiting
}

// removedClusters outlines, as far as hooks need it, the clusters that the spec no longer has.
func (p *pass) removedClusters() []*model.Cluster {
	var clusters []*model.Cluster
	byName, shards := map[string]*model.Cluster{}, map[[2]string]*model.Shard{}
	for _, r := range p.removals {
		if r.cluster != nil || p.inst.Retain.StatefulSets {
			continue
		}
		labels := r.set.Spec.Selector.MatchLabels
		name := labels[p.inst.Kind.Label("cluster")]
		if byName[name] == nil {
			byName[name] = &model.Cluster{Name: name, Hooks: p.inst.ClusterHooks}
			clusters = append(clusters, byName[name])
		}
		shard := [2]string{name, labels[p.inst.Kind.Label("shard")]}
		if shards[shard] == nil {
			shards[shard] = &model.Shard{}
			byName[name].Shards = append(byName[name].Shards, shards[shard])
		}
		shards[shard].Hosts = append(shards[shard].Hosts, &model.Host{Name: r.set.Name})
	}
	return clusters
}

// planClusterHooks runs, once in each generation, the hooks that follow all changes.
func (p *pass) planClusterHooks() {
	settled := len(p.out.Waits) == 0 && !p.inst.Stopped
	for _, cluster := range p.inst.Clusters {
		created, reconciled := "created/"+cluster.Name, fmt.Sprintf("post/%s/%d", cluster.Name, p.inst.Generation)
		for _, moment := range []struct {
			key   string
			event model.Event
		}{{created, model.ClusterCreate}, {reconciled, model.ClusterReconcile}} {
			if moment.key == reconciled && len(cluster.Hooks.Post) == 0 || p.done(moment.key) || !settled {
				continue
			}
			actions := clusterHooks(cluster, cluster.Hooks.Post, p.podAnswers, moment.event)
			if len(actions) == 0 {
				p.out.report.markDone(moment.key)
				continue
			}
			// The last host's own post hooks may be among this pass's steps.
			p.out.add(Tidy, Step{Actions: actions, Done: moment.key})
			p.out.wait(RunningHooks, "", "the hooks of cluster %s are running", cluster.Name)
			break
		}
	}
}
