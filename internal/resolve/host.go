package resolve

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
)

const previousTailMacro = "clusterScopeCycleHeadPointsToPreviousCycleTail"

type host struct {
	*model.Host
	cluster *cluster
	// at is the host's entry, or the nearest field that exists. namedAt decides its name.
	at, namedAt place
	spec        chiv1.Host
	// ordinal is the host's position in its cluster.
	ordinal int
	macros  macros
	// levels are those of the cluster, the shard or replica, and the host. Later ones win.
	levels     [3]*level
	references references
	// entries are the host's own server settings.
	entries section
	// template is nil without a host template.
	template *chiv1.HostTemplate
	pod      *preparedPod
}

func (r *resolver) layOutHost(c *cluster, s *shard, shardIndex, replicaIndex int) {
	h := &host{cluster: c, at: s.at, namedAt: s.at, ordinal: len(c.hosts), levels: [3]*level{c.level, s.level}}
	inherited, replica, replicaAt := s.references, strconv.Itoa(replicaIndex), s.at
	if s.spec.Name != "" {
		h.namedAt = s.at.field("name")
	}
	if replicaIndex < len(c.columns) {
		col := c.columns[replicaIndex]
		if name := string(c.layout.Replicas[replicaIndex].Name); name != "" {
			replica, replicaAt = name, col.at.field("name")
			if s.spec.Name == "" || !isNameText(name) {
				h.namedAt = replicaAt
			}
		}
		if c.byReplica() {
			h.levels[1], inherited = col.level, col.references.or(c.references)
		}
	}
	r.readHostEntry(h, s, shardIndex, replicaIndex)
	h.references = h.references.or(inherited)
	if !r.takeName(replicaAt, "replica", c.Name+"/"+s.Name+"/"+shorten(replica, labelPart), "give each replica its own name") {
		return
	}

	name := s.Name + "-" + replica
	switch given := string(h.spec.Name); given {
	case "", strconv.Itoa(shardIndex), strconv.Itoa(replicaIndex), fmt.Sprintf("%d-%d", shardIndex, replicaIndex):
	default:
		name, h.namedAt = given, h.at.field("name")
	}
	h.Host = &model.Host{Shard: s.Shard, Index: len(r.inst.Hosts), ReplicaIndex: replicaIndex}
	h.macros = r.hostMacros(h, s, name, replica)
	h.Scope = r.narrow(s.Scope, "replica", replica, h.macros)
	if r.config.AppendScopeLabels {
		for _, label := range scopeLabels(r.inst.Kind) {
			h.Labels[r.inst.Kind.Label(label)] = h.macros[label]
		}
	}
	c.hosts, s.Hosts, r.inst.Hosts = append(c.hosts, h), append(s.Hosts, h.Host), append(r.inst.Hosts, h.Host)
}

// readHostEntry reads what the shard and the replica say of a host. Where both list it, the
// replica's entry adds only secure, insecure and templates.
func (r *resolver) readHostEntry(h *host, s *shard, shardIndex, replicaIndex int) {
	c := h.cluster
	read := func(at place, spec chiv1.Host) {
		h.at, h.spec = at, spec
		r.checkHostEntry(at, spec)
		h.levels[2], h.references = r.readOverrides(at, spec.Overrides, atHost)
	}
	byShard := replicaIndex < len(s.spec.Replicas)
	if byShard {
		read(s.at.field("replicas").index(replicaIndex), s.spec.Replicas[replicaIndex])
	}
	if replicaIndex >= len(c.columns) || shardIndex >= len(c.layout.Replicas[replicaIndex].Shards) {
		return
	}
	at, spec := c.columns[replicaIndex].at.field("shards").index(shardIndex), c.layout.Replicas[replicaIndex].Shards[shardIndex]
	if !byShard {
		read(at, spec)
		return
	}
	r.checkInsecure(at, spec.Insecure)
	h.spec.Secure, h.spec.Insecure = cmp.Or(h.spec.Secure, spec.Secure), cmp.Or(h.spec.Insecure, spec.Insecure)
	h.references = h.references.or(r.readReferences(at.field("templates"), spec.Templates, atHost))
	spec.Secure, spec.Insecure, spec.Templates = "", "", nil
	if spec.Name == h.spec.Name {
		spec.Name = ""
	}
	if !reflect.ValueOf(spec).IsZero() {
		r.warn(at, fmt.Sprintf("only secure, insecure and templates have an effect, because %s describes the same host", h.at.path),
			"move the rest there")
	}
}

func (r *resolver) hostMacros(h *host, s *shard, name, replica string) macros {
	kind, size := string(r.inst.Kind), h.cluster.cycleSize
	cycle, offset, tail := 0, h.ordinal, h.ordinal
	if size > 0 {
		cycle, offset = h.ordinal/size, h.ordinal%size
	}
	if cycle > 0 && offset == 0 {
		tail--
	}
	return s.macros.with(
		"host", shorten(name, shortPart),
		"replica", shorten(replica, shortPart),
		"replicaIndex", strconv.Itoa(h.ReplicaIndex),
		"shardScopeIndex", strconv.Itoa(h.ReplicaIndex),
		"replicaScopeIndex", s.macros["shardIndex"],
		kind+"ScopeIndex", strconv.Itoa(h.Index),
		kind+"ScopeCycleSize", "0",
		kind+"ScopeCycleIndex", "0",
		kind+"ScopeCycleOffset", strconv.Itoa(h.Index),
		"clusterScopeIndex", strconv.Itoa(h.ordinal),
		"clusterScopeCycleSize", strconv.Itoa(size),
		"clusterScopeCycleIndex", strconv.Itoa(cycle),
		"clusterScopeCycleOffset", strconv.Itoa(offset),
		previousTailMacro, strconv.Itoa(tail),
	)
}
