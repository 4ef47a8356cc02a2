package resolve

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
)

// wantedService is a Service before its template is applied.
type wantedService struct {
	// level is the value of the Service label.
	level  string
	name   string
	at     place
	scope  model.Scope
	macros macros
	// builtIn is the spec without a template.
	builtIn corev1.ServiceSpec
}

// service returns the final Service, and the field that decides its name.
func (r *resolver) service(want wantedService, t *template[chiv1.ServiceTemplate]) (*model.Service, place) {
	s := &model.Service{Name: want.name, Spec: want.builtIn, Labels: map[string]string{}, Annotations: map[string]string{}}
	if t != nil {
		s.Spec = *t.value.Spec.DeepCopy()
		s.Labels, s.Annotations = r.expandMetadata(t.at(), &t.value.Metadata, want.macros)
		r.checkServiceSpec(t.where(func(t *chiv1.ServiceTemplate) bool { return len(t.Spec.Ports) > 0 }).field("spec"), &s.Spec)
		if want.at = t.at().field("generateName"); t.value.GenerateName != "" {
			s.Name = want.macros.expand(t.value.GenerateName)
		}
	}
	s.FQDN = r.fqdn(s.Name)
	maps.Copy(s.Labels, want.scope.Labels)
	maps.Copy(s.Annotations, want.scope.Annotations)
	s.Labels[r.inst.Kind.Label("Service")] = want.level

	selector := map[string]string{}
	for key, value := range s.Spec.Selector {
		if !r.missingOnPods(key, value) {
			selector[key] = value
		}
	}
	maps.Copy(selector, want.scope.Selector)
	if want.level != "host" {
		selector[r.inst.Kind.Label("ready")] = "yes"
	}
	s.Spec.Selector = selector
	return s, want.at
}

// missingOnPods reports whether a label would reach the pods but for being a tracking label. A
// Service that selected it would find none; the operator's own keys select the same pods.
func (r *resolver) missingOnPods(key, value string) bool {
	if withheld, ok := r.withheld[key]; !ok || withheld != value {
		return false
	}
	for _, p := range r.pods {
		if _, ok := p.value.Metadata.Labels[key]; ok {
			return false
		}
	}
	return true
}

func (r *resolver) checkServiceSpec(at place, spec *corev1.ServiceSpec) {
	if len(spec.Ports) == 0 && spec.ClusterIP != corev1.ClusterIPNone && spec.Type != corev1.ServiceTypeExternalName {
		r.fail(at.field("ports"), "is missing, and a template gets no default ports", "list the ports, or set clusterIP: None")
	}
	for i, p := range spec.Ports {
		sameName := func(other corev1.ServicePort) bool { return other.Name == p.Name }
		samePort := func(other corev1.ServicePort) bool {
			return other.Port == p.Port && (other.Protocol == p.Protocol || other.Protocol+p.Protocol == corev1.ProtocolTCP)
		}
		at := at.field("ports").index(i)
		switch {
		case p.Port < 1 || p.Port > highestPort:
			r.fail(at.field("port"), fmt.Sprintf("%d is not a port", p.Port), portFix)
		case slices.ContainsFunc(spec.Ports[:i], samePort):
			r.fail(at.field("port"), fmt.Sprintf("%d is listed twice", p.Port), "remove one")
		}
		switch {
		case p.Name == "" && len(spec.Ports) > 1:
			r.fail(at.field("name"), "is missing", "name each port of a Service that has several")
		case slices.ContainsFunc(spec.Ports[:i], sameName):
			r.fail(at.field("name"), fmt.Sprintf("%q is the name of another port", p.Name), "rename one")
		case p.Name != "":
			r.checkName(at.field("name"), "port", p.Name, validation.DNS1123LabelMaxLength)
		}
	}
}

func (r *resolver) claimServiceName(at place, name string) {
	if r.checkName(at, "Service", name, validation.DNS1123LabelMaxLength) {
		r.takeName(at, "Service", name, patternFix)
	}
}

func (r *resolver) addService(want wantedService, t *template[chiv1.ServiceTemplate]) *model.Service {
	s, at := r.service(want, t)
	r.claimServiceName(at, s.Name)
	return s
}

func headless(ports ...corev1.ServicePort) corev1.ServiceSpec {
	return corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP, ClusterIP: corev1.ClusterIPNone, Ports: ports}
}

func namedPort(name string, number int32) corev1.ServicePort {
	return corev1.ServicePort{Name: name, Protocol: corev1.ProtocolTCP, Port: number, TargetPort: intstr.FromString(name)}
}

func (r *resolver) resolveCommonServices() {
	name := r.macros[string(r.inst.Kind)]
	want := wantedService{
		level: string(r.inst.Kind), name: "clickhouse-" + name, at: namePlace, scope: r.inst.Scope, macros: r.macros,
		builtIn: headless(namedPort("http", 8123), namedPort("tcp", 9000)),
	}
	if r.keeper() {
		want.name, want.builtIn = "keeper-"+name, headless(namedPort("zk", keeperClientPort), namedPort("raft", 9444))
		if slices.ContainsFunc(r.inst.Hosts, func(h *model.Host) bool { return h.Secure }) {
			want.builtIn.Ports = slices.Insert(want.builtIn.Ports, 1, namedPort(keeperTLSName, keeperTLSPort))
		}
	}
	want.builtIn.Ports = r.tlsPorts(want.builtIn.Ports)
	var templates []*template[chiv1.ServiceTemplate]
	for _, ref := range slices.Insert(r.commonServices, 0, r.references[forCommonService]) {
		t := lookUp(r, r.serviceTemplates, ref, "serviceTemplates", "the built-in Service replaces all installation-wide ones")
		if ref.name != "" && !slices.Contains(templates, t) {
			templates = append(templates, t)
		}
	}
	// As with Altinity, whose installations' clients use the built-in Service in that case.
	if len(templates) == 0 || slices.Contains(templates, nil) {
		templates = []*template[chiv1.ServiceTemplate]{nil}
	}
	for _, t := range templates {
		r.inst.Services = append(r.inst.Services, r.addService(want, t))
	}
}

// resolveGroupServices adds the Services of a cluster and its shards, which exist only with a template.
func (r *resolver) resolveGroupServices(c *cluster) {
	add := func(ref reference, want wantedService) *model.Service {
		if r.keeper() {
			r.unused(ref.name != "", ref.at, "a Keeper has no cluster or shard Services")
		} else if t := lookUp(r, r.serviceTemplates, ref, "serviceTemplates", "there is no such Service"); t != nil {
			return r.addService(want, t)
		}
		return nil
	}
	suffix := "-" + c.macros[string(r.inst.Kind)] + "-" + c.macros["cluster"]
	c.Service = add(c.references[forClusterService], wantedService{level: "cluster", name: "cluster" + suffix, scope: c.Scope, macros: c.macros})
	for _, s := range c.shards {
		name := "shard" + suffix + "-" + s.macros["shard"]
		s.Service = add(s.references[forShardService], wantedService{level: "shard", name: name, scope: s.Scope, macros: s.macros})
	}
}

// resolveHostService leaves the name to be checked with the host's others.
func (r *resolver) resolveHostService(h *host) (namedAt place) {
	want := wantedService{level: "host", name: r.defaultHostName(h), at: h.namedAt, scope: h.Scope, macros: h.macros, builtIn: headless()}
	want.builtIn.PublishNotReadyAddresses = true
	for _, p := range ports {
		if number := *p.resolved(&h.Ports); number != 0 && p.kind == r.inst.Kind {
			want.builtIn.Ports = append(want.builtIn.Ports,
				corev1.ServicePort{Name: p.name, Protocol: corev1.ProtocolTCP, Port: number, TargetPort: intstr.FromInt32(number)})
		}
	}
	t := lookUp(r, r.serviceTemplates, h.references[forHostService], "serviceTemplates", "the built-in Service is used")
	h.Service, namedAt = r.service(want, t)
	h.Peer = h.Service.Name
	// A wildcard certificate covers only full names.
	if firstBool(r.inst.TLS != nil, r.defaults.ReplicasUseFQDN) {
		h.Peer = h.Service.FQDN
	}
	if r.keeper() && t != nil && !h.Service.Spec.PublishNotReadyAddresses {
		r.warn(t.at().field("spec.publishNotReadyAddresses"), "is off, so members that have no quorum yet cannot find each other", "set it to true")
	}
	return namedAt
}
