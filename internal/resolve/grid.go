package resolve

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/xmlconf"
)

// cluster, shard and host pair a part of the model with what later steps need to know of it.
type cluster struct {
	*model.Cluster
	at         place
	spec       *chiv1.Cluster
	layout     chiv1.Layout
	macros     macros
	level      *level
	references references
	columns    []column
	cycleSize  int
	shards     []*shard
	hosts      []*host
}

type shard struct {
	*model.Shard
	at         place
	spec       chiv1.Shard
	macros     macros
	level      *level
	references references
}

// column is one entry of layout.replicas.
type column struct {
	at         place
	level      *level
	references references
}

// level holds the settings and files that one level of the layout gives its hosts.
type level struct {
	settings, files section
}

// byReplica reports whether hosts inherit from their replica rather than their shard.
func (c *cluster) byReplica() bool {
	return len(c.layout.Replicas) > 0 && len(c.layout.Shards) == 0
}

// dimensions returns the shards of a layout and the hosts in a shard that gives no size. Both are
// capped just above the limit, so that their product cannot overflow.
func dimensions(layout chiv1.Layout) (shards, replicas int) {
	shards = max(1, int(layout.ShardsCount), len(layout.Shards))
	replicas = max(1, int(layout.ReplicasCount), len(layout.Replicas))
	for _, replica := range layout.Replicas {
		shards = max(shards, int(replica.ShardsCount), len(replica.Shards))
	}
	for _, shard := range layout.Shards {
		replicas = max(replicas, int(shard.ReplicasCount), len(shard.Replicas))
	}
	return min(shards, MaxHosts+1), min(replicas, MaxHosts+1)
}

func shardSize(spec chiv1.Shard, replicas int) int {
	return min(cmp.Or(max(int(spec.ReplicasCount), 0), len(spec.Replicas), replicas), MaxHosts+1)
}

func countHosts(layout chiv1.Layout) int {
	shards, replicas := dimensions(layout)
	total := max(shards-len(layout.Shards), 0) * replicas
	for _, shard := range layout.Shards {
		total += shardSize(shard, replicas)
	}
	return total
}

// layOut builds the grid of every cluster, or of none where there would be too many hosts.
func (r *resolver) layOut() []*cluster {
	specs := r.clusters
	if len(specs) == 0 {
		specs = []chiv1.Cluster{{ClusterBase: chiv1.ClusterBase{Name: "cluster"}}}
	}
	total := 0
	for i := range specs {
		if total += countHosts(orZero(specs[i].Layout)); total > MaxHosts {
			r.fail(r.clustersAt.index(i).field("layout"), fmt.Sprintf("takes the installation above the limit of %d hosts", MaxHosts),
				"lower shardsCount or replicasCount, or split the installation")
			return nil
		}
	}
	if each := r.copiedBytes(); each*total > maxHostBytes {
		r.fail(r.clustersAt, fmt.Sprintf("%d hosts with %d KiB of templates and metadata each take more than %d MiB", total, each>>10, maxHostBytes>>20),
			"make the templates smaller, or split the installation")
		return nil
	}
	cycleSize := r.cycleSize(total)
	var clusters []*cluster
	for i := range specs {
		c := &cluster{at: r.clustersAt.index(i), spec: &specs[i], layout: orZero(specs[i].Layout), cycleSize: cycleSize}
		if !r.checkCluster(c, i) {
			continue
		}
		r.layOutCluster(c, i)
		clusters = append(clusters, c)
		r.inst.Clusters = append(r.inst.Clusters, c.Cluster)
	}
	return clusters
}

// checkCluster reports whether a cluster can be laid out without a flood of further errors.
func (r *resolver) checkCluster(c *cluster, index int) bool {
	name, at := string(c.spec.Name), c.at.field("name")
	r.checkInsecure(c.at, c.spec.Insecure)
	r.checkCount(c.at.field("layout.shardsCount"), c.layout.ShardsCount)
	r.checkCount(c.at.field("layout.replicasCount"), c.layout.ReplicasCount)
	if r.keeper() {
		return r.checkEnsemble(c, index)
	}
	switch {
	case name == "":
		r.fail(at, "is missing", "name the cluster with up to 15 lower-case letters, digits and dashes")
	case strings.Contains(name, "/") || xmlconf.CheckPath(name) != nil:
		r.fail(at, fmt.Sprintf("%q cannot name an element of remote_servers", name), "begin with a letter, and use only letters, digits and dashes")
	case slices.Contains([]string{"all-replicated", "all-sharded", "all-clusters"}, name):
		r.warn(at, fmt.Sprintf("%q is also the name of a cluster that the operator generates", name), "choose another name")
	}
	return r.takeName(at, "cluster", shorten(name, shortPart), "make cluster names differ within their first 15 characters")
}

func (r *resolver) checkEnsemble(c *cluster, index int) bool {
	if index > 0 {
		r.fail(c.at, "is a second cluster, whose members would repeat the first one's server ids", "make it a ClickHouseKeeperInstallation of its own")
		return false
	}
	if shards, _ := dimensions(c.layout); shards > 1 {
		r.fail(c.at.field("layout"), "has a second shard, whose members would repeat the first one's server ids", "set only replicasCount")
	} else if members := countHosts(c.layout); members%2 == 0 {
		r.warn(c.at.field("layout"), fmt.Sprintf("%d members survive no more failures than %d do", members, members-1), "use an odd number, such as 3")
	}
	return true
}

func (r *resolver) layOutCluster(c *cluster, index int) {
	name := string(c.spec.Name)
	r.checkPart(c.at, name)
	c.macros = r.macros.with("cluster", shorten(name, shortPart), "clusterIndex", strconv.Itoa(index))
	c.Cluster = &model.Cluster{
		Name:   name,
		Scope:  r.narrow(r.inst.Scope, "cluster", name, c.macros),
		Prefix: strings.TrimSuffix(r.inst.Prefix+"-"+c.macros["cluster"], "-"),
	}
	c.level, c.references = r.readOverrides(c.at, c.spec.Overrides, atCluster)
	c.references = c.references.or(r.references)

	for i, spec := range c.layout.Replicas {
		col := column{at: c.at.field("layout.replicas").index(i)}
		r.checkPart(col.at, string(spec.Name))
		r.checkCount(col.at.field("shardsCount"), spec.ShardsCount)
		if c.byReplica() {
			col.level, col.references = r.readOverrides(col.at, spec.Overrides, atHost)
		} else if !reflect.ValueOf(spec.Overrides).IsZero() {
			r.warn(col.at, "its settings, files and templates have no effect, because layout.shards is given too", "move them to the hosts")
		}
		c.columns = append(c.columns, col)
	}
	shards, replicas := dimensions(c.layout)
	for i := range shards {
		r.layOutShard(c, i, replicas)
	}
}

func (r *resolver) layOutShard(c *cluster, index, replicas int) {
	s := &shard{at: c.at.field("layout")}
	if index < len(c.layout.Shards) {
		s.at, s.spec = s.at.field("shards").index(index), c.layout.Shards[index]
		r.checkShard(s)
	}
	name, size := cmp.Or(string(s.spec.Name), strconv.Itoa(index)), shardSize(s.spec, replicas)
	if !r.takeName(s.at, "shard", c.Name+"/"+shorten(name, labelPart), "give each shard its own name") {
		return
	}
	s.macros = c.macros.with("shard", shorten(name, shortPart), "shardIndex", strconv.Itoa(index))
	s.Shard = &model.Shard{
		Name:                name,
		Scope:               r.narrow(c.Scope, "shard", name, s.macros),
		Cluster:             c.Cluster,
		Weight:              (*int)(r.checkOptionalCount(s.at.field("weight"), s.spec.Weight)),
		InternalReplication: firstBool(size > 1, s.spec.InternalReplication),
	}
	s.level, s.references = r.readOverrides(s.at, s.spec.Overrides, atShard)
	s.references = s.references.or(c.references)
	for i := range size {
		r.layOutHost(c, s, index, i)
	}
	c.shards, c.Shards = append(c.shards, s), append(c.Shards, s.Shard)
}

func (r *resolver) checkShard(s *shard) {
	r.checkPart(s.at, string(s.spec.Name))
	r.unused(s.spec.DefinitionType != "", s.at.field("definitionType"), "the other fields say how a shard is defined")
	r.unused(r.keeper() && s.spec.Weight != nil, s.at.field("weight"), noTables)
	r.unused(r.keeper() && s.spec.InternalReplication != "", s.at.field("internalReplication"), noTables)
	if count := int(r.checkCount(s.at.field("replicasCount"), s.spec.ReplicasCount)); count > 0 && count < len(s.spec.Replicas) {
		r.warn(s.at.field("replicas").index(count), fmt.Sprintf("is dropped with the hosts after it, because replicasCount is %d", count),
			"raise replicasCount, or remove it")
	}
}

// checkPart checks a name that becomes a label value.
func (r *resolver) checkPart(at place, name string) {
	if name != "" && len(validation.IsValidLabelValue(shorten(name, labelPart))) > 0 {
		r.fail(at.field("name"), fmt.Sprintf("%q cannot be a label value", name), "use up to 15 lower-case letters, digits and dashes")
	}
}

// readOverrides returns a nil level where there are no settings and no files.
func (r *resolver) readOverrides(at place, overrides chiv1.Overrides, d depth) (*level, references) {
	refs := r.readReferences(at.field("templates"), overrides.Templates, d)
	if len(overrides.Settings)+len(overrides.Files) == 0 {
		return nil, refs
	}
	l := &level{r.parse(at.field("settings"), overrides.Settings), r.parse(at.field("files"), overrides.Files)}
	r.checkServerSettings(l.settings)
	return l, refs
}
