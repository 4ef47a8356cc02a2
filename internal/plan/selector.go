package plan

import (
	"maps"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/hearth-operator/hearth/internal/model"
)

// place is a host's cluster, shard and replica, as its labels give them.
type place [3]string

func placeOf(kind model.Kind, labels map[string]string) place {
	return place{labels[kind.Label("cluster")], labels[kind.Label("shard")], labels[kind.Label("replica")]}
}

// keepSelectors returns the hosts with the replica label that their StatefulSets already
// select. That label follows a host's position, so removing a named host shifts its successors',
// and a selector cannot change. A new host whose label is thereby taken gets a free one.
func keepSelectors(inst *model.Installation, sets map[string]*appsv1.StatefulSet) []*model.Host {
	replica := inst.Kind.Label("replica")
	taken := make(map[place]bool, len(sets))
	for _, set := range sets {
		taken[placeOf(inst.Kind, set.Spec.Selector.MatchLabels)] = true
	}
	hosts := make([]*model.Host, len(inst.Hosts))
	for i, host := range inst.Hosts {
		at := placeOf(inst.Kind, host.Selector)
		if set := sets[host.Name]; set != nil {
			at[2] = set.Spec.Selector.MatchLabels[replica]
		} else {
			for free := 0; taken[at]; free++ {
				at[2] = strconv.Itoa(free)
			}
			taken[at] = true
		}
		hosts[i] = host
		if at[2] != host.Selector[replica] {
			hosts[i] = relabel(host, replica, at[2])
		}
	}
	return hosts
}

func relabel(original *model.Host, key, value string) *model.Host {
	with := func(labels map[string]string) map[string]string {
		labels = maps.Clone(labels)
		labels[key] = value
		return labels
	}
	host, service := *original, *original.Service
	host.Selector, host.Labels = with(host.Selector), with(host.Labels)
	service.Labels, service.Spec.Selector = with(service.Labels), with(service.Spec.Selector)
	host.Service, host.Claims = &service, nil
	for _, claim := range original.Claims {
		claim.Labels = with(claim.Labels)
		host.Claims = append(host.Claims, claim)
	}
	return &host
}

// refusesLayout stops the pass where live objects cannot become what the spec describes.
func (p *pass) refusesLayout() bool {
	p.refuseAdoption()
	for _, h := range p.hosts {
		if h.set == nil {
			continue
		}
		if !maps.Equal(h.set.Spec.Selector.MatchLabels, h.Selector) {
			p.out.wait(ChangeRefused, h.Name, "the spec moves this host to another shard or cluster, where its data does not belong; "+
				"put it back, or give the new host another name")
		}
	}
	p.refuseRenamedMembers()
	return len(p.out.Waits) > 0
}
