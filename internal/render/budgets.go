package render

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hearth-operator/hearth/internal/model"
)

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Budgets returns the disruption budgets: one for each shard that can spare a replica, or one for
// a Keeper's quorum. They count what must stay, because with a StatefulSet for each host
// maxUnavailable would forget a pod that has vanished.
func Budgets(inst *model.Installation) []*policyv1.PodDisruptionBudget {
	if inst.Stopped {
		return nil
	}
	var budgets []*policyv1.PodDisruptionBudget
	taken := map[string]bool{}
	for _, cluster := range inst.Clusters {
		for _, shard := range cluster.Shards {
			available, wanted := minAvailable(inst.Kind, shard)
			if !wanted {
				continue
			}
			name, scope := cluster.Prefix, cluster.Scope
			selector := merged(cluster.Selector)
			if inst.Kind == model.ClickHouse {
				name, scope = cluster.Prefix+"-"+shard.Name, shard.Scope
				// A replica that is catching up is no cover for its siblings.
				selector = merged(shard.Selector, map[string]string{inst.Kind.Label("ready"): "yes"})
			}
			name = budgetName(name, shard, taken)
			taken[name] = true
			budgets = append(budgets, &policyv1.PodDisruptionBudget{
				TypeMeta:   metav1.TypeMeta{APIVersion: "policy/v1", Kind: "PodDisruptionBudget"},
				ObjectMeta: owned(inst, name, scope.Labels, scope.Annotations),
				Spec: policyv1.PodDisruptionBudgetSpec{
					MinAvailable: new(intstr.FromInt(available)),
					Selector:     &metav1.LabelSelector{MatchLabels: selector},
				},
			})
		}
	}
	return budgets
}

// minAvailable wants no budget that would block every node drain, unless the spec asks for one.
func minAvailable(kind model.Kind, shard *model.Shard) (available int, wanted bool) {
	cluster, hosts := shard.Cluster, len(shard.Hosts)
	switch {
	case !cluster.PDBManaged:
		return 0, false
	case cluster.PDBMaxUnavailable != nil:
		return max(hosts-*cluster.PDBMaxUnavailable, 0), true
	case kind == model.Keeper:
		return hosts/2 + 1, hosts >= 3
	default:
		return hosts - 1, hosts >= 2
	}
}

// budgetName falls back on a digest where the plain name is invalid or belongs to another shard.
func budgetName(plain string, shard *model.Shard, taken map[string]bool) string {
	name := strings.ToLower(plain)
	if !taken[name] && len(validation.IsDNS1123Subdomain(name)) == 0 {
		return name
	}
	stem := notInName.ReplaceAllString(name, "-")
	stem = strings.Trim(stem[:min(len(stem), 200)], "-")
	digest := sha256.Sum256([]byte(shard.Cluster.Name + "/" + shard.Name))
	return fmt.Sprintf("%s-%x", stem, digest[:4])
}
