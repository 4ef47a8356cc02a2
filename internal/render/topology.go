package render

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/xmlconf"
)

// Route is how a host appears in remote_servers.
type Route int

// The routes.
const (
	Listed Route = iota
	// Steered hosts get distributed queries only when no other replica answers.
	Steered
	Unlisted
)

const (
	// partBytes keeps each part well under the 1 MiB that a Secret holds.
	partBytes = 900_000

	// The most markup that one entry of each sort needs.
	replicaBytes = len(`<replica n="99999"><host></host><port>65535</port><secure>0</secure><priority>1000</priority></replica>`)
	shardBytes   = len(`<shard n="99999"><internal_replication>false</internal_replication></shard>`)
	weightBytes  = len(`<weight>9223372036854775807</weight>`)
	clusterBytes = len(`<></><secret from_env=""/>`)
)

// RemoteServers returns the clusters as the files of one or more shared objects, which a server
// merges into one listing. How hosts divide among the objects does not depend on route.
func RemoteServers(inst *model.Installation, route func(*model.Host) Route) []model.Files {
	parts := divide(inst.Hosts)
	objects := make([]model.Files, len(parts))
	for i, hosts := range parts {
		name := RemoteServersFile
		if i > 0 {
			// An underscore sorts after the dot, which keeps the shards in order.
			name = fmt.Sprintf("chop-generated-remote_servers_%03d.xml", i)
		}
		l := listing{Builder: xmlconf.Builder{Compact: true}, numbered: len(parts) > 1}
		objects[i] = model.Files{name: l.write(inst, routed(hosts, route))}
	}
	return objects
}

// RemoteServersParts returns how many objects RemoteServers fills.
func RemoteServersParts(inst *model.Installation) int {
	return len(divide(inst.Hosts))
}

// divide cuts hosts into runs whose entries, in a host's own cluster and the three automatic
// ones, fit one object.
func divide(hosts []*model.Host) [][]*model.Host {
	var parts [][]*model.Host
	start, size := 0, 0
	for i, host := range hosts {
		cost := 4*(replicaBytes+len(host.Peer)) + shardBytes
		if i == 0 || host.Shard != hosts[i-1].Shard {
			cost += 2*shardBytes + weightBytes
		}
		if cluster := host.Shard.Cluster; i == 0 || cluster != hosts[i-1].Shard.Cluster {
			cost += clusterBytes + 2*len(cluster.Name) + secretBytes(cluster.Secret)
		}
		if size+cost > partBytes && i > start {
			parts, start, size = append(parts, hosts[start:i]), i, 0
		}
		size += cost
	}
	return append(parts, hosts[start:])
}

func secretBytes(secret *model.Value) int {
	if secret == nil {
		return 0
	}
	b := xmlconf.Builder{Compact: true}
	b.Value("secret", *secret)
	return len(b.Finish())
}

type replica struct {
	*model.Host
	steered bool
}

func routed(hosts []*model.Host, route func(*model.Host) Route) []replica {
	replicas := make([]replica, 0, len(hosts))
	for _, host := range hosts {
		if r := route(host); r != Unlisted {
			replicas = append(replicas, replica{Host: host, steered: r == Steered})
		}
	}
	return replicas
}

// runs cuts replicas wherever key changes.
func runs[K comparable](replicas []replica, key func(replica) K) [][]replica {
	var all [][]replica
	for len(replicas) > 0 {
		first := key(replicas[0])
		end := slices.IndexFunc(replicas, func(r replica) bool { return key(r) != first })
		if end < 0 {
			end = len(replicas)
		}
		all, replicas = append(all, replicas[:end]), replicas[end:]
	}
	return all
}

// listing writes one part of remote_servers.
type listing struct {
	xmlconf.Builder
	// numbered gives shards and replicas an attribute. A server merges the elements of two files
	// whose names and attributes agree, so without it each part would overwrite the one before.
	numbered bool
}

func (l *listing) write(inst *model.Installation, replicas []replica) string {
	l.Open(sharedRoot, "remote_servers")
	if len(replicas) == 0 {
		return l.Finish() // A server refuses a cluster without shards.
	}
	byShard := func(r replica) *model.Shard { return r.Shard }

	for _, members := range runs(replicas, func(r replica) *model.Cluster { return r.Shard.Cluster }) {
		cluster := members[0].Shard.Cluster
		l.openCluster(cluster.Name, cluster.Secret)
		for _, members := range runs(members, byShard) {
			shard := members[0].Shard
			l.shard(shard.Hosts[0].Index, shard.InternalReplication, shard.Weight, members)
		}
		l.Close()
	}

	l.openCluster("all-replicated", nil)
	l.shard(0, true, nil, replicas)
	l.Close()

	l.openCluster("all-sharded", inst.Clusters[0].Secret)
	for i, r := range replicas {
		l.shard(r.Index, false, nil, replicas[i:i+1])
	}
	l.Close()

	l.openCluster("all-clusters", nil)
	for _, members := range runs(replicas, byShard) {
		shard := members[0].Shard
		l.shard(shard.Hosts[0].Index, shard.InternalReplication, nil, members)
	}
	return l.Finish()
}

func (l *listing) openCluster(name string, secret *model.Value) {
	l.Open(name)
	if secret != nil {
		l.Value("secret", *secret)
	}
}

func (l *listing) shard(n int, internalReplication bool, weight *int, replicas []replica) {
	l.openEntry("shard", n)
	l.Text("internal_replication", strconv.FormatBool(internalReplication))
	if weight != nil {
		l.Text("weight", strconv.Itoa(*weight))
	}
	for _, r := range replicas {
		port := r.Ports.TCP
		if r.Secure {
			port = r.Ports.TLS
		}
		l.openEntry("replica", r.Index)
		l.Text("host", r.Peer)
		l.Text("port", strconv.Itoa(int(port)))
		l.Text("secure", bit(r.Secure))
		if r.steered {
			l.Text("priority", "1000")
		}
		l.Close()
	}
	l.Close()
}

func (l *listing) openEntry(name string, n int) {
	if l.numbered {
		l.OpenWith(name, "n", strconv.Itoa(n))
	} else {
		l.Open(name)
	}
}
