package render_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
	"github.com/hearth-operator/hearth/internal/xmlconf"
)

var (
	current = model.Version{Major: 25, Minor: 8}
	ancient = model.Version{Major: 18, Minor: 16}
	sources = render.Sources{Common: "common-1", Users: "users-1", Host: "host-1", Topology: []string{"topology"}}
)

func TestMain(m *testing.M) {
	// A fixed seed makes a failure repeat; -rapid.seed still overrides it.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// installation returns "demo" with one cluster, "main", that has a shard of each size.
func installation(kind model.Kind, shards ...int) *model.Installation {
	inst := &model.Installation{
		Kind: kind, Namespace: "ns", Name: "demo", UID: "uid", Prefix: string(kind) + "-demo", RevisionHistoryLimit: 10,
		Scope: narrowed(model.Scope{}, kind.NameLabel(), "demo"),
	}
	addCluster(inst, "main", shards...)
	return inst
}

func addCluster(inst *model.Installation, name string, shards ...int) *model.Cluster {
	kind := inst.Kind
	ports := model.Ports{TCP: 9000, HTTP: 8123, Interserver: 9009}
	if kind == model.Keeper {
		ports = model.Ports{ZK: 2181, Raft: 9444, Control: 9182}
	}
	cluster := &model.Cluster{
		Name: name, Prefix: inst.Prefix + "-" + name, PDBManaged: true, Scope: narrowed(inst.Scope, kind.Label("cluster"), name),
	}
	for s, size := range shards {
		shard := &model.Shard{Name: strconv.Itoa(s), Cluster: cluster, InternalReplication: size > 1}
		shard.Scope = narrowed(cluster.Scope, kind.Label("shard"), shard.Name)
		for r := range size {
			hostName := fmt.Sprintf("%s-%d-%d", cluster.Prefix, s, r)
			host := &model.Host{
				Name: hostName, Peer: hostName, ConfigName: hostName + "-confd", Service: &model.Service{Name: hostName},
				Scope: narrowed(shard.Scope, kind.Label("replica"), strconv.Itoa(r)),
				Shard: shard, Index: len(inst.Hosts), ReplicaIndex: r, Ports: ports,
				Pod: model.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "server", Image: "clickhouse:25.8"}}}},
			}
			shard.Hosts, inst.Hosts = append(shard.Hosts, host), append(inst.Hosts, host)
		}
		cluster.Shards = append(cluster.Shards, shard)
	}
	inst.Clusters = append(inst.Clusters, cluster)
	return cluster
}

func narrowed(parent model.Scope, key, value string) model.Scope {
	scope := model.Scope{
		Selector:    map[string]string{key: value},
		Labels:      map[string]string{"team": "data"},
		Annotations: map[string]string{"note": "propagated"},
	}
	maps.Copy(scope.Selector, parent.Selector)
	maps.Copy(scope.Labels, scope.Selector)
	return scope
}

func settingsIn(t require.TestingT, files model.Files, name string) model.Settings {
	_, settings, err := xmlconf.Read(files[name])
	require.NoError(t, err, name)
	return settings
}

func listed(*model.Host) render.Route {
	return render.Listed
}
