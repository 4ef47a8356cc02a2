package resolve

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
)

// zookeeper is a checked zookeeper section, with the place of its Keeper reference.
type zookeeper struct {
	chiv1.Zookeeper
	keeperAt place
}

func (z *zookeeper) hasMembers() bool {
	return len(z.Nodes) > 0 || z.Keeper != nil
}

// merge unites the nodes. Later scalars win, except use_compression.
func (z *zookeeper) merge(later zookeeper) {
	for _, node := range later.Nodes {
		if !slices.ContainsFunc(z.Nodes, func(n chiv1.ZookeeperNode) bool { return n.Host == node.Host && n.Port == node.Port }) {
			z.Nodes = append(z.Nodes, node)
		}
	}
	if later.Keeper != nil {
		z.Keeper, z.keeperAt = later.Keeper, later.keeperAt
	}
	z.SessionTimeoutMs = cmp.Or(later.SessionTimeoutMs, z.SessionTimeoutMs)
	z.OperationTimeoutMs = cmp.Or(later.OperationTimeoutMs, z.OperationTimeoutMs)
	z.Root = cmp.Or(later.Root, z.Root)
	z.Identity = cmp.Or(later.Identity, z.Identity)
	z.UseCompression = cmp.Or(z.UseCompression, later.UseCompression)
}

func (r *resolver) readZookeeper(at place, spec *chiv1.Zookeeper) zookeeper {
	z := zookeeper{orZero(spec), at.field("keeper")}
	for i := range z.Nodes {
		node, at := &z.Nodes[i], at.field("nodes").index(i)
		node.Port = cmp.Or(node.Port, keeperClientPort)
		if node.Port < 0 || node.Port > highestPort {
			r.fail(at.field("port"), fmt.Sprintf("%d is not a port", node.Port), portFix)
		}
		if _, _, err := net.SplitHostPort(node.Host); err == nil || node.Host == "" {
			r.fail(at.field("host"), "is not a host name or address", "give the name alone, and the port under port")
		}
		r.checkText(at, node.Host+node.AvailabilityZone)
	}
	z.SessionTimeoutMs = r.checkCount(at.field("session_timeout_ms"), z.SessionTimeoutMs)
	z.OperationTimeoutMs = r.checkCount(at.field("operation_timeout_ms"), z.OperationTimeoutMs)
	r.checkText(at.field("root"), z.Root)
	r.checkText(at.field("identity"), z.Identity)
	if z.Root != "" && !strings.HasPrefix(z.Root, "/") {
		r.fail(at.field("root"), "is not an absolute path", "begin it with /")
	}
	_, password, _ := strings.Cut(z.Identity, ":")
	r.hide(z.Identity)
	r.hide(password)
	if z.Keeper != nil {
		z.Keeper.ServiceType = r.enum(z.keeperAt.field("serviceType"), z.Keeper.ServiceType, "replicas", "service")
		if z.Keeper.Name == "" {
			r.fail(z.keeperAt.field("name"), "is missing", "name a ClickHouseKeeperInstallation")
			z.Keeper = nil
		}
	}
	return z
}

func (r *resolver) resolveZookeeper(c *cluster) {
	if r.keeper() {
		return
	}
	z := r.readZookeeper(c.at.field("zookeeper"), c.spec.Zookeeper)
	if !z.hasMembers() {
		z.merge(r.zookeeper)
	}
	if !z.hasMembers() {
		r.checkUnreplicated(c)
		return
	}
	c.Zookeeper = &model.Zookeeper{
		SessionTimeoutMs: int(z.SessionTimeoutMs), OperationTimeoutMs: int(z.OperationTimeoutMs),
		Root: z.Root, Identity: z.Identity, UseCompression: optionalBool(z.UseCompression),
	}
	if z.Keeper != nil {
		if len(z.Nodes) > 0 {
			r.warn(z.keeperAt, "replaces the nodes that are listed too", "keep only one of the two")
		}
		e := r.ensemble(z.keeperAt, *z.Keeper)
		c.Zookeeper.Nodes, c.Zookeeper.Awaited = e.nodes, e.awaited
		return
	}
	for _, node := range z.Nodes {
		c.Zookeeper.Nodes = append(c.Zookeeper.Nodes, model.ZookeeperNode{
			Host: node.Host, Port: int(node.Port), Secure: optionalBool(node.Secure), AvailabilityZone: node.AvailabilityZone,
		})
	}
}

func (r *resolver) checkUnreplicated(c *cluster) {
	replicated := slices.IndexFunc(c.hosts, func(h *host) bool { return h.ReplicaIndex > 0 })
	if replicated < 0 || r.configures(c.hosts[replicated], "zookeeper") || r.configures(c.hosts[replicated], "keeper_server") {
		return
	}
	r.warn(c.at.field("layout"), "has replicas but no Keeper, so their tables cannot replicate",
		"set spec.configuration.zookeeper.keeper or .nodes")
}

// ensemble is what a Keeper reference stands for.
type ensemble struct {
	nodes   []model.ZookeeperNode
	awaited string
}

func (r *resolver) ensemble(at place, ref chiv1.KeeperRef) ensemble {
	ref.Namespace = cmp.Or(ref.Namespace, r.inst.Namespace)
	e, known := r.keepers[ref]
	if known {
		return e
	}
	name := ref.Namespace + "/" + ref.Name
	var object *unstructured.Unstructured
	var err error
	if r.in.Keeper != nil {
		object, err = r.in.Keeper(ref.Namespace, ref.Name)
	}
	switch {
	case err != nil && !apierrors.IsNotFound(err):
		r.fail(at, fmt.Sprintf("reading Keeper %s: %v", name, err), "check that its namespace is in the operator's scope")
	case err != nil || object == nil:
		// The Service that it will most likely have keeps the section in place for running servers.
		domain := strings.Replace(cmp.Or(r.spec.NamespaceDomainPattern, defaultDomain), "%s", ref.Namespace, 1)
		e.nodes = []model.ZookeeperNode{{Host: "keeper-" + shorten(ref.Name, longPart) + "." + domain, Port: keeperClientPort}}
		e.awaited = fmt.Sprintf("Keeper %s is not found", name)
		r.warn(at.field("name"), e.awaited+", so its usual Service stands in and new hosts wait", "create the ClickHouseKeeperInstallation")
	default:
		e = r.readEnsemble(object, ref.ServiceType == "service")
		if e.awaited != "" {
			e.awaited = fmt.Sprintf("Keeper %s %s", name, e.awaited)
		}
	}
	r.keepers[ref] = e
	return e
}

// readEnsemble disregards the Keeper's problems: it runs on while its spec is invalid, and its
// clients must keep their addresses.
func (r *resolver) readEnsemble(object *unstructured.Unstructured, byService bool) ensemble {
	keeper := newResolver(model.Keeper, Inputs{Config: r.config})
	keeper.resolve(object)
	e := ensemble{awaited: "has no quorum yet"}
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "hostStates")
	states, _ := field.([]any)
	secure := true
	for _, item := range states {
		state, _ := item.(map[string]any)
		member, _ := state["member"].(string)
		host, port, err := net.SplitHostPort(member)
		number, _ := strconv.Atoi(port)
		if err != nil || number == 0 {
			continue
		}
		if !strings.ContainsAny(host, ".:") {
			host = keeper.fqdn(host)
		}
		node := model.ZookeeperNode{Host: host, Port: number}
		// Clients move to TLS when the member has, which may be long after its spec asked for it.
		if state["secure"] == true {
			node.Secure = new(true)
		} else {
			secure = false
		}
		e.nodes = append(e.nodes, node)
		if role, _ := state["role"].(string); role != "" {
			e.awaited = ""
		}
	}
	if len(e.nodes) == 0 {
		for _, h := range keeper.inst.Hosts {
			e.nodes = append(e.nodes, clientAddress(h.Service, h.Ports.ZK, true))
		}
	}
	if byService || len(e.nodes) == 0 {
		e.nodes = []model.ZookeeperNode{clientAddress(keeper.inst.Services[0], keeperClientPort, secure)}
	}
	return e
}

// clientAddress prefers a Keeper Service's TLS port to its plain one, if the members are secure.
func clientAddress(service *model.Service, fallback int32, secure bool) model.ZookeeperNode {
	node, list := model.ZookeeperNode{Host: service.FQDN, Port: int(fallback)}, service.Spec.Ports
	if i := slices.IndexFunc(list, func(p corev1.ServicePort) bool { return p.Name == keeperTLSName || p.Port == keeperTLSPort }); i >= 0 && secure {
		node.Port, node.Secure = int(list[i].Port), new(true)
	} else if i := slices.IndexFunc(list, func(p corev1.ServicePort) bool { return p.Name == "zk" }); i >= 0 {
		node.Port = int(list[i].Port)
	}
	return node
}
