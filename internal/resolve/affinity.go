package resolve

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
)

const (
	unspecified         = "Unspecified"
	maxNumberPerNode    = "MaxNumberPerNode"
	previousTail        = "PreviousTailAffinity"
	circularReplication = "CircularReplication"
	// ownName stands for the label that holds the installation's name: chi or chk.
	ownName = "name"
)

// The label that each type of podDistribution is about.
var (
	avoidSame = map[string]string{
		"ClickHouseAntiAffinity": "app", "ShardAntiAffinity": "shard", "ReplicaAntiAffinity": "replica",
	}
	avoidOther = map[string]string{
		"AnotherNamespaceAntiAffinity": "namespace", "AnotherClickHouseInstallationAntiAffinity": ownName,
		"AnotherClusterAntiAffinity": "cluster",
	}
	preferSame = map[string]string{
		"NamespaceAffinity": "namespace", "ClickHouseInstallationAffinity": ownName, "ClusterAffinity": "cluster",
		"ShardAffinity": "shard", "ReplicaAffinity": "replica",
	}
	distributionTypes = slices.Concat(sortedKeys(avoidSame), sortedKeys(avoidOther), sortedKeys(preferSame),
		[]string{maxNumberPerNode, previousTail, circularReplication, unspecified})

	// scopes lists the labels that narrow a term.
	scopes = map[string][]string{
		"Shard":                  {"namespace", ownName, "cluster", "shard"},
		"Replica":                {"namespace", ownName, "cluster", "replica"},
		"Cluster":                {"namespace", ownName, "cluster"},
		"ClickHouseInstallation": {"namespace", ownName},
		"Namespace":              {"namespace"},
		unspecified:              nil,
	}
)

func (r *resolver) checkPlacement(at place, t *chiv1.PodTemplate) {
	if t.Distribution != "" {
		r.warn(at.field("distribution"), "has no effect", "use podDistribution; ClickHouseAntiAffinity gives one pod per node")
	}
	for i := range t.PodDistribution {
		d, at := &t.PodDistribution[i], at.field("podDistribution").index(i)
		d.Type = r.enum(at.field("type"), d.Type, distributionTypes...)
		d.Scope = r.enum(at.field("scope"), d.Scope, sortedKeys(scopes)...)
		d.Number = r.checkCount(at.field("number"), d.Number)
		scoped := avoidSame[d.Type] != "" || d.Type == maxNumberPerNode || d.Type == circularReplication
		r.unused(!scoped && d.Type != "" && len(scopes[d.Scope]) > 0, at.field("scope"), d.Type+" has no scope")
		r.unused(d.Number > 0 && d.Type != maxNumberPerNode, at.field("number"), "only "+maxNumberPerNode+" has a number")
	}
	zone := orZero(t.Zone)
	r.unused(zone.Key != "" && len(zone.Values) == 0, at.field("zone"), "it lists no values")
	if len(zone.Values) > 0 && orZero(orZero(t.Spec.Affinity).NodeAffinity).RequiredDuringSchedulingIgnoredDuringExecution != nil {
		r.warn(at.field("zone"), "is an alternative to the template's required node affinity, so a node needs to satisfy only one",
			"to require both, add the zone to that affinity instead")
	}
	for _, term := range podTerms(t.Spec.Affinity) {
		if term.TopologyKey == "" {
			term.TopologyKey = corev1.LabelHostname
			r.warn(at.field("spec.affinity"), "has a term with no topologyKey, so "+corev1.LabelHostname+" is used", "name the key")
		}
	}
}

// checkScopeLabels warns of placement rules that select labels which the pods will not have.
func (r *resolver) checkScopeLabels(p *preparedPod) {
	for i, d := range p.value.PodDistribution {
		outcome := map[string]string{
			maxNumberPerNode: "it limits nothing", previousTail: "pods cannot be scheduled", circularReplication: "pods cannot be scheduled",
		}[d.Type]
		if outcome != "" && !r.config.AppendScopeLabels {
			at := p.where(func(t *chiv1.PodTemplate) bool { return i < len(t.PodDistribution) })
			r.warn(at.field("podDistribution").index(i), fmt.Sprintf("%s selects labels that pods do not get, so %s", d.Type, outcome),
				"turn on label.appendScope in the operator configuration")
		}
	}
	var selectors []*metav1.LabelSelector
	for _, term := range podTerms(p.spec.Affinity) {
		selectors = append(selectors, term.LabelSelector)
	}
	for _, constraint := range p.spec.TopologySpreadConstraints {
		selectors = append(selectors, constraint.LabelSelector)
	}
	for _, selector := range selectors {
		keys := sortedKeys(orZero(selector).MatchLabels)
		for _, expression := range orZero(selector).MatchExpressions {
			keys = append(keys, expression.Key)
		}
		for _, key := range keys {
			if r.withheld[key] != "" && p.value.Metadata.Labels[key] == "" {
				r.warn(p.at().field("spec"), fmt.Sprintf("places pods by %s, a tracking label that they do not inherit", key),
					fmt.Sprintf("add %s to this template's metadata.labels", key))
			}
		}
	}
}

// cycleSize returns how many hosts must keep apart for MaxNumberPerNode to hold; zero is all.
// Without the scope labels cycles have no effect, and stay as they are on Altinity's pods.
func (r *resolver) cycleSize(hosts int) int {
	number := 0
	for _, t := range r.podTemplates {
		for _, d := range t.value.PodDistribution {
			if d.Type == maxNumberPerNode {
				number = max(number, min(int(d.Number), hosts))
			} else if d.Type == circularReplication && len(r.clusters) > 0 {
				_, replicas := dimensions(orZero(r.clusters[0].Layout))
				number = max(number, replicas)
			}
		}
	}
	if number <= 1 || !r.config.AppendScopeLabels {
		return 0
	}
	return (hosts + number - 1) / number
}

// affinity returns the template's own terms, followed by those of zone and podDistribution.
func (r *resolver) affinity(h *host) *corev1.Affinity {
	t := h.pod.value
	a := orZero(t.Spec.Affinity.DeepCopy())
	if zone := orZero(t.Zone); len(zone.Values) > 0 {
		in := corev1.NodeSelectorRequirement{Key: cmp.Or(zone.Key, corev1.LabelTopologyZone), Operator: corev1.NodeSelectorOpIn}
		for _, value := range zone.Values {
			in.Values = append(in.Values, string(value))
		}
		required := ensure(&ensure(&a.NodeAffinity).RequiredDuringSchedulingIgnoredDuringExecution)
		addOnce(&required.NodeSelectorTerms, corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{in}})
	}
	expandAffinity(&a, h.macros)
	for _, d := range t.PodDistribution {
		r.distribute(&a, h, d)
	}
	for _, d := range t.PodDistribution {
		if d.Type != circularReplication {
			continue
		}
		d.Scope = cmp.Or(d.Scope, "Cluster")
		for _, d.Type = range []string{
			"ShardAntiAffinity", "ReplicaAntiAffinity", maxNumberPerNode, previousTail,
			"NamespaceAffinity", "ClickHouseInstallationAffinity", "ClusterAffinity",
		} {
			r.distribute(&a, h, d)
		}
	}
	if t.Spec.Affinity == nil && a == (corev1.Affinity{}) {
		return nil
	}
	return &a
}

func (r *resolver) distribute(a *corev1.Affinity, h *host, d chiv1.PodDistribution) {
	key := func(name string) string {
		if name == ownName {
			return r.inst.Kind.NameLabel()
		}
		return r.inst.Kind.Label(name)
	}
	term := func(name, value, scope string) corev1.PodAffinityTerm {
		labels := map[string]string{key(name): value}
		for _, name := range scopes[scope] {
			labels[key(name)] = h.Selector[key(name)]
		}
		return corev1.PodAffinityTerm{LabelSelector: &metav1.LabelSelector{MatchLabels: labels}, TopologyKey: cmp.Or(d.TopologyKey, corev1.LabelHostname)}
	}
	avoid := func(term corev1.PodAffinityTerm) {
		addOnce(&ensure(&a.PodAntiAffinity).RequiredDuringSchedulingIgnoredDuringExecution, term)
	}
	prefer := func(term corev1.PodAffinityTerm) {
		addOnce(&ensure(&a.PodAffinity).PreferredDuringSchedulingIgnoredDuringExecution, corev1.WeightedPodAffinityTerm{Weight: 1, PodAffinityTerm: term})
	}
	name := cmp.Or(avoidSame[d.Type], avoidOther[d.Type], preferSame[d.Type])
	switch value := h.Selector[key(name)]; {
	case avoidSame[d.Type] != "":
		avoid(term(name, value, cmp.Or(d.Scope, "Cluster")))
	case avoidOther[d.Type] != "":
		others := term(name, value, "")
		others.LabelSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: key(name), Operator: metav1.LabelSelectorOpNotIn, Values: []string{value}},
		}}
		avoid(others)
	case preferSame[d.Type] != "":
		prefer(term(name, value, ""))
	case d.Type == maxNumberPerNode:
		avoid(term("clusterScopeCycleIndex", h.macros["clusterScopeCycleIndex"], d.Scope))
	case d.Type == previousTail:
		tail := term("clusterScopeIndex", h.macros[previousTailMacro], "")
		addOnce(&ensure(&a.PodAffinity).RequiredDuringSchedulingIgnoredDuringExecution, tail)
		prefer(tail)
	}
}

func ensure[T any](field **T) *T {
	if *field == nil {
		*field = new(T)
	}
	return *field
}

func addOnce[T any](list *[]T, item T) {
	if !slices.ContainsFunc(*list, func(other T) bool { return reflect.DeepEqual(other, item) }) {
		*list = append(*list, item)
	}
}

// podTerms points at every term of pod affinity and anti-affinity.
func podTerms(a *corev1.Affinity) (terms []*corev1.PodAffinityTerm) {
	for _, group := range []corev1.PodAffinity{orZero(orZero(a).PodAffinity), corev1.PodAffinity(orZero(orZero(a).PodAntiAffinity))} {
		for i := range group.RequiredDuringSchedulingIgnoredDuringExecution {
			terms = append(terms, &group.RequiredDuringSchedulingIgnoredDuringExecution[i])
		}
		for i := range group.PreferredDuringSchedulingIgnoredDuringExecution {
			terms = append(terms, &group.PreferredDuringSchedulingIgnoredDuringExecution[i].PodAffinityTerm)
		}
	}
	return terms
}

func expandAffinity(a *corev1.Affinity, m macros) {
	node := orZero(a.NodeAffinity)
	nodeTerms := slices.Clone(orZero(node.RequiredDuringSchedulingIgnoredDuringExecution).NodeSelectorTerms)
	for _, preferred := range node.PreferredDuringSchedulingIgnoredDuringExecution {
		nodeTerms = append(nodeTerms, preferred.Preference)
	}
	for _, term := range nodeTerms {
		for _, list := range [][]corev1.NodeSelectorRequirement{term.MatchExpressions, term.MatchFields} {
			for i := range list {
				list[i].Key, list[i].Values = m.expand(list[i].Key), m.expandAll(list[i].Values)
			}
		}
	}
	for _, term := range podTerms(a) {
		term.TopologyKey, term.Namespaces = m.expand(term.TopologyKey), m.expandAll(term.Namespaces)
		expandSelector(term.LabelSelector, m)
		expandSelector(term.NamespaceSelector, m)
	}
}

func expandSelector(selector *metav1.LabelSelector, m macros) {
	if selector == nil {
		return
	}
	for _, key := range sortedKeys(selector.MatchLabels) {
		value := selector.MatchLabels[key]
		delete(selector.MatchLabels, key)
		selector.MatchLabels[m.expand(key)] = m.expand(value)
	}
	for i := range selector.MatchExpressions {
		e := &selector.MatchExpressions[i]
		e.Key, e.Values = m.expand(e.Key), m.expandAll(e.Values)
	}
}
