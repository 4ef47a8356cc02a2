package resolve

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
)

const (
	highestPort       = 65535
	portFix           = "use a number from 1 to 65535"
	clusterScopeIndex = "ClusterScopeIndex"
	keeperClientPort  = 2181
	keeperTLSPort     = 2281
	keeperTLSName     = "zk-secure"
)

// openness says when a port is open by default.
type openness int

const (
	always openness = iota
	ifInsecure
	ifSecure
)

// port describes one of a host's ports.
type port struct {
	kind model.Kind
	// name is that in Services, field that in a host's entry, and setting that in the server's settings.
	name, field, setting string
	standard             int
	open                 openness
	given                func(*chiv1.Host) chiv1.Int
	resolved             func(*model.Ports) *int32
}

var ports = []port{
	{model.ClickHouse, "tcp", "tcpPort", "tcp_port", 9000, ifInsecure,
		func(h *chiv1.Host) chiv1.Int { return h.TCPPort }, func(p *model.Ports) *int32 { return &p.TCP }},
	{model.ClickHouse, "secureclient", "tlsPort", "tcp_port_secure", 9440, ifSecure,
		func(h *chiv1.Host) chiv1.Int { return h.TLSPort }, func(p *model.Ports) *int32 { return &p.TLS }},
	{model.ClickHouse, "http", "httpPort", "http_port", 8123, ifInsecure,
		func(h *chiv1.Host) chiv1.Int { return h.HTTPPort }, func(p *model.Ports) *int32 { return &p.HTTP }},
	{model.ClickHouse, "https", "httpsPort", "https_port", 8443, ifSecure,
		func(h *chiv1.Host) chiv1.Int { return h.HTTPSPort }, func(p *model.Ports) *int32 { return &p.HTTPS }},
	{model.ClickHouse, "interserver", "interserverHTTPPort", "interserver_http_port", 9009, always,
		func(h *chiv1.Host) chiv1.Int { return h.InterserverHTTPPort }, func(p *model.Ports) *int32 { return &p.Interserver }},
	{model.Keeper, "zk", "zkPort", "keeper_server/tcp_port", keeperClientPort, ifInsecure,
		func(h *chiv1.Host) chiv1.Int { return h.ZKPort }, func(p *model.Ports) *int32 { return &p.ZK }},
	{model.Keeper, keeperTLSName, "tlsPort", "keeper_server/tcp_port_secure", keeperTLSPort, ifSecure,
		func(h *chiv1.Host) chiv1.Int { return h.TLSPort }, func(p *model.Ports) *int32 { return &p.TLS }},
	{model.Keeper, "raft", "raftPort", "keeper_server/raft_configuration/server/port", 9444, always,
		func(h *chiv1.Host) chiv1.Int { return h.RaftPort }, func(p *model.Ports) *int32 { return &p.Raft }},
}

func (r *resolver) checkInsecure(at place, insecure chiv1.StringBool) {
	r.unused(r.keeper() && r.inst.TLS == nil && !firstBool(true, insecure), at.field("insecure"), "a Keeper's plain client port closes only with spec.tls")
}

func (r *resolver) checkHostEntry(at place, spec chiv1.Host) {
	r.checkInsecure(at, spec.Insecure)
	for _, p := range ports {
		switch number := p.given(&spec); {
		case number == 0:
		case !slices.ContainsFunc(ports, func(own port) bool { return own.kind == r.inst.Kind && own.field == p.field }):
			r.unused(true, at.field(p.field), "it belongs to a "+p.kind.GroupVersionKind().Kind)
		case number < 0 || number > highestPort:
			r.fail(at.field(p.field), fmt.Sprintf("%d is not a port", number), portFix)
		}
	}
}

func (r *resolver) checkHostTemplate(at place, t *chiv1.HostTemplate) {
	for i := range t.PortDistribution {
		d := &t.PortDistribution[i]
		d.Type = r.enum(at.field("portDistribution").index(i).field("type"), d.Type, "Unspecified", clusterScopeIndex)
	}
	at = at.field("spec")
	r.checkHostEntry(at, t.Spec)
	const reason = "a host template gives only ports, secure, insecure and templates"
	r.unused(t.Spec.Name != "", at.field("name"), reason)
	r.unused(len(t.Spec.Settings) > 0, at.field("settings"), reason)
	r.unused(len(t.Spec.Files) > 0, at.field("files"), reason)
}

func (r *resolver) resolvePorts(h *host) {
	template := orZero(h.template)
	spread := h.template == nil && h.pod.spec.HostNetwork ||
		slices.Contains(template.PortDistribution, chiv1.PortDistribution{Type: clusterScopeIndex})
	h.Secure = firstBool(r.inst.TLS != nil, h.spec.Secure, template.Spec.Secure, h.cluster.spec.Secure)
	open := [...]bool{
		always:     true,
		ifInsecure: firstBool(true, h.spec.Insecure, template.Spec.Insecure, h.cluster.spec.Insecure) || r.keeper() && r.inst.TLS == nil,
		ifSecure:   h.Secure,
	}
	used := map[int]string{}
	take := func(name string, number int) int32 {
		if other := used[number]; other != "" && number != 0 {
			r.fail(h.at, fmt.Sprintf("gives a host port %d for both %s and %s", number, other, name), "give each its own port")
		}
		used[number] = name
		return int32(number)
	}
	for _, p := range ports {
		// A Keeper made by an Altinity release that had no such port must not gain one unasked.
		if p.kind != r.inst.Kind || p.name == keeperTLSName && !h.Secure {
			continue
		}
		number := int(cmp.Or(p.given(&h.spec), p.given(&template.Spec)))
		switch {
		case r.inst.TLS != nil && !open[p.open]:
			number = r.portSetting(r.setting(h, p.setting), 0)
		case spread && p.given(&h.spec) == 0:
			base := cmp.Or(number, p.standard)
			if number = base + h.ordinal; number > highestPort && base <= highestPort {
				r.fail(h.cluster.at, fmt.Sprintf("spreading %s over the hosts reaches %d", p.field, number), "start from a lower port")
			}
		case number == 0 && open[p.open]:
			number = r.portSetting(r.setting(h, p.setting), p.standard)
		case number == 0:
			number = r.portSetting(r.setting(h, p.setting), 0)
		}
		*p.resolved(&h.Ports) = take(p.field, number)
		// The server reads the common folder after the host's.
		if e := r.settings[p.setting]; e != nil && p.name != "raft" && r.portSetting(e, number) != number {
			r.warn(e.at, fmt.Sprintf("overrides a host's own port %d in the server, but not in Services and probes", number), "set the port in one place")
		}
	}
	if r.keeper() {
		const setting = "keeper_server/http_control/port"
		h.Ports.Control = take(setting, r.portSetting(r.setting(h, setting), 9182))
	}
	r.checkOpenPorts(h)
}

// portSetting reads a port from a server setting. One that is removed is closed.
func (r *resolver) portSetting(e *entry, fallback int) int {
	switch {
	case e == nil:
		return fallback
	case e.removed():
		return 0
	case e.secret != nil:
		r.warn(e.at, "comes from a Secret, so Services and probes do not follow it", "give the number itself")
		return fallback
	}
	text := strings.TrimSpace(e.texts[0])
	number, err := strconv.Atoi(text)
	if text != "" && (err != nil || number < 0 || number > highestPort) {
		r.fail(e.at, "is not a port", portFix)
		return fallback
	}
	return cmp.Or(number, fallback)
}

func (r *resolver) checkOpenPorts(h *host) {
	switch {
	case r.keeper() && (h.Ports.ZK == 0 && (r.inst.TLS == nil || h.Ports.TLS == 0) || h.Ports.Raft == 0):
		r.fail(h.cluster.at, "has a member whose client or Raft port is removed", "keep both ports")
	case r.keeper():
	case h.Ports.HTTP == 0 && h.Ports.HTTPS == 0:
		r.fail(h.cluster.at, "has a host with no HTTP or HTTPS port, which probes and the operator need", "turn on secure or insecure")
	case h.Secure && h.Ports.TLS == 0, !h.Secure && h.Ports.TCP == 0:
		r.warn(h.cluster.at, "has a host with no native port for distributed queries", "turn on secure, or leave the plain port open")
	}
	// The files are searched once for each cluster, not for each host.
	if h.Secure && h.ordinal == 0 && r.inst.TLS == nil && !r.configures(h, "openSSL") {
		r.warn(h.cluster.at, "is secure, but no certificate is configured", "set spec.tls.secretName, or add openSSL and the TLS ports under settings or files")
	}
}
