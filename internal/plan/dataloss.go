package plan

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

// refusesRemoval stops the pass while the spec would delete rows that exist nowhere else. Nothing
// changes meanwhile, so that the hosts stay in the routing and a rename creates nothing.
func (p *pass) refusesRemoval() bool {
	var refused []string
	for _, set := range p.leaving {
		r := p.viewRemoval(set)
		p.removals = append(p.removals, r)
		// A retired host is asked again, since its hand-over flushes buffered rows into its tables.
		going := r.record.Retired && (!r.server.Answers || set.DeletionTimestamp != nil)
		if p.inst.Kind == model.Keeper || p.Waived == DataLossRefused || going || p.keepsData(r) || p.consents(set.Name) {
			continue
		}
		if wait := p.loss(set.Name+"-0", r.server, r.survivors); wait != nil {
			wait.Host = set.Name
			p.out.Waits = append(p.out.Waits, *wait)
			refused = append(refused, set.Name)
		}
	}
	for i, wait := range p.out.Waits {
		if wait.Reason == DataLossRefused {
			p.out.Waits[i].Message = fmt.Sprintf("the spec removes this host, but %s. Nothing was changed. Put it back, "+
				"set reclaimPolicy to Retain, or %s", wait.Message, p.howToConsent(refused))
		}
	}
	return len(refused) > 0
}

func (p *pass) howToConsent(hosts []string) string {
	return fmt.Sprintf("consent with: kubectl annotate -n %s chi %s --overwrite %s=%s", p.inst.Namespace, p.inst.Name, AllowDataLoss, strings.Join(hosts, ","))
}

func (p *pass) consents(host string) bool {
	return slices.Contains(strings.Fields(strings.ReplaceAll(p.snap.Annotations[AllowDataLoss], ",", " ")), host)
}

// keepsData reports whether removing a host can delete no row, whatever it holds.
func (p *pass) keepsData(r *removal) bool {
	if p.inst.Retain.StatefulSets {
		return true
	}
	if p.retainsData(r) && !slices.ContainsFunc(r.doomed, func(claim *corev1.PersistentVolumeClaim) bool { return !isLogClaim(claim, r.set) }) {
		return true
	}
	// A host that never ran, on volumes that were made for it, holds nothing.
	neverRan := r.record.Volume == "" && (r.pod == nil || !snapshot.ServerStatus(r.pod).Ready && !r.server.Answers)
	return neverRan && !slices.ContainsFunc(r.doomed, func(claim *corev1.PersistentVolumeClaim) bool {
		return claim.CreationTimestamp.Add(pendingGrace).Before(r.set.CreationTimestamp.Time)
	})
}

func isLogClaim(claim *corev1.PersistentVolumeClaim, set *appsv1.StatefulSet) bool {
	return slices.ContainsFunc(snapshot.ServerContainer(&set.Spec.Template.Spec).VolumeMounts, func(mount corev1.VolumeMount) bool {
		return strings.HasPrefix(mount.MountPath, "/var/log/") && claim.Name == mount.Name+"-"+set.Name+"-0"
	})
}

// loss returns nil if every row of a server is in a table that one of the survivors replicates. A
// server that cannot be asked counts as holding rows.
func (p *pass) loss(pod string, server snapshot.Server, survivors []*host) *Wait {
	p.out.ask(pod, snapshot.Ask{Inventory: true})
	running := p.snap.Pods[pod] != nil && snapshot.ServerStatus(p.snap.Pods[pod]).State.Running != nil
	if !running || !server.At.IsZero() && !server.Answers {
		return waitf(DataLossRefused, "it cannot be asked what it holds")
	}
	known := server.Inventory != nil && p.snap.Now.Sub(server.At) <= inventoryLife
	replicated := map[string]bool{}
	for _, survivor := range survivors {
		p.out.ask(survivor.PodName(), snapshot.Ask{Inventory: true})
		if inventory := survivor.server.Inventory; inventory != nil {
			for _, table := range inventory.Tables {
				replicated[table.Path] = table.Path != ""
			}
		} else if survivor.server.Answers {
			known = false
		}
	}
	if !known {
		return waitf(Probing, "it is asked what it holds")
	}
	var rows uint64
	var tables []string
	for _, table := range server.Inventory.Tables {
		if table.Rows > 0 && !replicated[table.Path] {
			rows += table.Rows
			tables = append(tables, table.Database+"."+table.Name)
		}
	}
	if rows == 0 {
		return nil
	}
	return waitf(DataLossRefused, "it holds %d rows that no other replica is known to have, in %s", rows, list(tables))
}

// leavesDataBehind holds a change that gives a host another data volume while the old one has rows
// that no sibling could give back.
func (p *pass) leavesDataBehind(h *host) *Wait {
	if p.inst.Kind == model.Keeper || h.pod == nil || !h.admitted() || p.consents(h.Name) || h.record.Turn != nil {
		return nil
	}
	old := dataVolumeOf(p.inst.Kind, &h.pod.Spec)
	if old == nil || old.PersistentVolumeClaim == nil || old.Name == dataMount(p.inst.Kind, &h.goal.Spec) {
		return nil
	}
	wait := p.loss(h.PodName(), h.server, slices.DeleteFunc(p.siblings(h), func(other *host) bool { return !other.admitted() }))
	if wait != nil && wait.Reason == DataLossRefused {
		wait.Message = fmt.Sprintf("the spec gives this host another data volume, but %s. Put it back, or %s", wait.Message, p.howToConsent([]string{h.Name}))
	}
	return wait
}
