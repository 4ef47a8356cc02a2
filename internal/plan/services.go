package plan

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
)

// sharedServices returns the Services that span hosts. A stopped installation has no way in.
func sharedServices(inst *model.Installation) []*model.Service {
	var services []*model.Service
	if !inst.Stopped {
		services = slices.Clone(inst.Services)
	}
	for _, cluster := range inst.Clusters {
		services = append(services, cluster.Service)
		for _, shard := range cluster.Shards {
			services = append(services, shard.Service)
		}
	}
	return slices.DeleteFunc(services, func(service *model.Service) bool { return service == nil })
}

func (p *pass) planServices() {
	keep := map[string]bool{}
	for _, service := range sharedServices(p.inst) {
		keep[service.Name] = true
		p.planService(service, "")
	}
	for _, h := range p.hosts {
		keep[h.Service.Name] = true
	}
	for _, set := range p.snap.StatefulSets {
		keep[set.Spec.ServiceName] = true // Peers know the host by that name until it is replaced.
	}
	for _, name := range slices.Sorted(maps.Keys(p.snap.Services)) {
		service := p.snap.Services[name]
		wayIn := slices.ContainsFunc(p.inst.Services, func(wide *model.Service) bool { return wide.Name == name })
		// One that Hearth never wrote is Altinity's, and clients may know it.
		if !keep[name] && p.owns(service) && (wayIn || service.Annotations[appliedKey] != "") && service.DeletionTimestamp == nil && (wayIn || !p.inst.Retain.Services) {
			p.out.do(Tidy, Delete{Object: service})
		}
	}
}

func (p *pass) planService(spec *model.Service, host string) {
	live := p.snap.Services[spec.Name]
	if live != nil && live.DeletionTimestamp != nil {
		p.out.wait(Creating, host, "Service %s is being deleted, and will be made again", spec.Name)
		return
	}
	compare := func() []Action { return p.writeService(spec, live, host) }
	if live != nil && !adopted(live) {
		p.out.add(Act, Step{Host: host, Actions: compare()}) // Whether it is held depends on the hosts.
	} else {
		p.out.add(Act, Step{Host: host, Actions: p.Memo.writes([2]any{spec, live}, compare)})
	}
}

func (p *pass) writeService(spec *model.Service, live *corev1.Service, host string) []Action {
	wanted := render.Service(p.inst, spec)
	adoption, held := p.adoptService(wanted, live)
	actions := converge(wanted, live)
	switch {
	case held:
		actions = nil
	case live == nil:
	case headless(wanted) != headless(live):
		// The one change that Kubernetes cannot make in place.
		actions = []Action{Create{Object: wanted, DryRun: true}, Delete{Object: live}}
		p.out.wait(Creating, host, "Service %s is made anew to gain or lose its cluster IP", spec.Name)
	case !maps.Equal(wanted.Spec.Selector, live.Spec.Selector):
		actions = []Action{Apply{Object: wanted}}
	}
	return append(adoption, actions...)
}

func headless(service *corev1.Service) bool {
	return service.Spec.ClusterIP == corev1.ClusterIPNone
}

func (p *pass) planBudgets() {
	if p.inst.Kind == model.Keeper && len(p.leaving) > 0 {
		return // The smaller ensemble's budget would let the larger one lose its quorum.
	}
	keep := map[string]bool{}
	for _, wanted := range render.Budgets(p.inst) {
		keep[wanted.Name] = true
		live := p.snap.Budgets[wanted.Name]
		actions := p.Memo.writes(live, func() []Action { return converge(wanted, live) })
		if live != nil && live.Spec.MaxUnavailable != nil {
			// The two limits exclude each other, and an apply cannot remove someone else's.
			next := *live
			next.Spec = wanted.Spec
			actions = slices.Insert(actions, 0, Action(Patch{Old: live, New: &next}))
		}
		p.out.do(Act, actions...)
	}
	for _, name := range slices.Sorted(maps.Keys(p.snap.Budgets)) {
		if budget := p.snap.Budgets[name]; !keep[name] && p.owns(budget) {
			p.out.do(Tidy, Delete{Object: budget})
		}
	}
}
