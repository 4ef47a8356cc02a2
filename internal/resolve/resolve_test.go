package resolve

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
	"github.com/hearth-operator/hearth/internal/model"
)

const group = "clickhouse.altinity.com/"

func TestDefaults(t *testing.T) {
	inst := mustRun(t, chi(``))
	require.Len(t, inst.Hosts, 1)
	h := inst.Hosts[0]
	assert.Equal(t, "chi-demo-cluster-0-0", h.Name)
	assert.Equal(t, "chi-demo-deploy-confd-cluster-0-0", h.ConfigName)
	assert.Equal(t, h.Name, h.Peer)
	assert.Equal(t, map[string]string{
		group + "namespace": "default", group + "app": "chop", group + "chi": "demo",
		group + "cluster": "cluster", group + "shard": "0", group + "replica": "0",
	}, h.Selector)
	assert.Equal(t, model.Ports{TCP: 9000, HTTP: 8123, Interserver: 9009}, h.Ports)
	assert.Equal(t, "clickhouse/clickhouse-server:latest", h.Pod.Image())
	assert.Equal(t, "clickhouse-demo.default.svc.cluster.local", inst.Services[0].FQDN)
	assert.Equal(t, "yes", inst.Services[0].Spec.Selector[group+"ready"])
	assert.Equal(t, h.Selector, h.Service.Spec.Selector)
	assert.Empty(t, inst.EnvDigest)

	keeper := mustRun(t, chk(`stop: yes, configuration: {clusters: [{name: k, layout: {replicasCount: 3}}]}`))
	assert.Equal(t, []string{"k-0-0", "k-0-1", "k-0-2"}, hostNames(keeper))
	assert.Equal(t, model.Ports{ZK: 2181, Raft: 9444, Control: 9182}, keeper.Hosts[2].Ports)
	assert.Equal(t, "keeper-zk", keeper.Services[0].Name)
	assert.True(t, keeper.Stopped)
	assert.Empty(t, keeper.Users)
	assert.Empty(t, keeper.Settings)
}

func TestGrid(t *testing.T) {
	for layout, want := range map[string][]string{
		`shardsCount: 2, replicasCount: "2"`:                      {"c-0-0", "c-0-1", "c-1-0", "c-1-1"},
		`shards: [{name: a, replicasCount: 2}, {name: b}]`:        {"c-a-0", "c-a-1", "c-b-0", "c-b-1"},
		`replicasCount: 3, shards: [{replicas: [{name: one}]}]`:   {"c-one"},
		`shards: [{replicasCount: 1, replicas: [{}, {}]}]`:        {"c-0-0"},
		`replicas: [{name: x, shardsCount: 2}, {shardsCount: 1}]`: {"c-0-x", "c-0-1", "c-1-x", "c-1-1"},
		`shards: [{name: a, replicas: [{name: 0-0}, {name: 1}]}]`: {"c-a-0", "c-a-1"},
		`replicas: [{shards: [{name: first}, {}]}]`:               {"c-first", "c-1-0"},
		`shards: [{name: abcdefghijklmn}]`:                        {"c-abcdefghijklmn"},
	} {
		assert.Equal(t, want, hostNames(mustRun(t, withCluster(`layout: {`+layout+`}`))), layout)
	}
}

func TestInheritance(t *testing.T) {
	const cluster = `settings: {a: cluster, b: cluster, c: cluster}, `
	byShard := mustRun(t, withCluster(cluster+`layout: {replicas: [{settings: {a: replica}}],
		shards: [{settings: {b: shard, c: shard}, replicas: [{settings: {c: host}}, {}]}]}`))
	assert.Equal(t, model.Settings{"a": model.Text("cluster"), "b": model.Text("shard"), "c": model.Text("host")}, byShard.Hosts[0].Settings)
	assert.Equal(t, model.Text("shard"), byShard.Hosts[1].Settings["c"])

	byReplica := mustRun(t, withCluster(cluster+`layout: {replicas: [{settings: {a: replica}}, {}]}`))
	assert.Equal(t, model.Text("replica"), byReplica.Hosts[0].Settings["a"])
	assert.Equal(t, model.Text("cluster"), byReplica.Hosts[1].Settings["a"])
}

func TestPorts(t *testing.T) {
	for name, test := range map[string]struct {
		text string
		want model.Ports
	}{
		"secure only": {withCluster(`secure: yes, insecure: no`), model.Ports{TLS: 9440, HTTPS: 8443, Interserver: 9009}},
		"host, then its settings, then the installation's": {
			chi(`configuration: {settings: {https_port: 4}, clusters: [{name: c, settings: {tcp_port: 9, http_port: 2},
				layout: {shards: [{replicas: [{tcpPort: 1}]}]}}]}`),
			model.Ports{TCP: 1, HTTP: 2, HTTPS: 4, Interserver: 9009},
		},
		"host network spreads them": {
			withPod(`spec: {hostNetwork: true}`, `configuration: {clusters: [{name: c, layout: {shardsCount: 3}}]}`),
			model.Ports{TCP: 9002, TLS: 9442, HTTP: 8125, HTTPS: 8445, Interserver: 9011},
		},
		"host template": {
			chi(`defaults: {templates: {hostTemplate: h}}, templates: {hostTemplates: [{name: h, spec: {tcpPort: 7000}}]}`),
			model.Ports{TCP: 7000, HTTP: 8123, Interserver: 9009},
		},
		"secure Keeper": {chk(`configuration: {clusters: [{name: k, secure: yes}]}`), model.Ports{ZK: 2181, TLS: 2281, Raft: 9444, Control: 9182}},
	} {
		hosts := mustRun(t, test.text).Hosts
		assert.Equal(t, test.want, hosts[len(hosts)-1].Ports, name)
	}
}

func TestNamesAndServices(t *testing.T) {
	inst := mustRun(t, chi(`namespaceDomainPattern: "%s.svc.example", configuration: {clusters: [{name: c}]},
		defaults: {replicasUseFQDN: yes, templates: {podTemplate: p, serviceTemplate: a, serviceTemplates: [b, a],
			clusterServiceTemplate: a, shardServiceTemplate: a, replicaServiceTemplate: h}},
		templates: {podTemplates: [{name: p, generateName: "db-{shard}-{replicaIndex}"}], serviceTemplates: [
			{name: a, spec: {ports: [{port: 80}]}}, {name: b, generateName: "{chi}-b", spec: {ports: [{port: 80}]}},
			{name: h, generateName: "at-{host}", metadata: {annotations: {dns: "{chiScopeIndex}.{other}"}}, spec: {clusterIP: None}}]}`))
	h := inst.Hosts[0]
	assert.Equal(t, "db-0-0", h.Name)
	assert.Equal(t, "at-0-0.default.svc.example", h.Peer)
	assert.Equal(t, "0.{other}", h.Service.Annotations["dns"])
	require.Len(t, inst.Services, 2)
	assert.Equal(t, []string{"clickhouse-demo", "demo-b", "cluster-demo-c", "shard-demo-c-0"},
		[]string{inst.Services[0].Name, inst.Services[1].Name, inst.Clusters[0].Service.Name, h.Shard.Service.Name})

	long := mustRun(t, document("ClickHouseInstallation", "name: a123456789b123456789c123456789d12345", `configuration: {clusters: [{name: cluster, layout: {shardsCount: 2}}]}`))
	assert.Len(t, long.Hosts[0].ConfigName, 63)
	assert.NotEqual(t, long.Hosts[0].ConfigName, long.Hosts[1].ConfigName)
}

func TestClaims(t *testing.T) {
	const size = `spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`
	h := mustRun(t, chi(`defaults: {storageManagement: {reclaimPolicy: retain}, templates: {podTemplate: p, volumeClaimTemplate: data}},
		templates: {podTemplates: [{name: p, spec: {containers: [{name: c, image: "i:25.3", volumeMounts: [{name: cold, mountPath: /cold}]}]}}],
		volumeClaimTemplates: [{name: data, metadata: {labels: {tier: "s{shard}"}}, `+size+`}, {name: spare},
			{name: cold, provisioner: operator, reclaimPolicy: Delete, `+size+`}]}`)).Hosts[0]
	require.Len(t, h.Claims, 2)
	cold, data := h.Claims[0], h.Claims[1]
	assert.Equal(t, "data", h.DataVolume)
	assert.Equal(t, "data-chi-demo-cluster-0-0-0", data.Name)
	assert.Equal(t, model.ReclaimRetain, data.Reclaim)
	assert.Subset(t, data.Labels, map[string]string{group + "reclaimPolicy": "Retain", "tier": "s0", group + "replica": "0"})
	assert.Equal(t, corev1.PersistentVolumeFilesystem, *data.Spec.VolumeMode)
	assert.False(t, data.ByOperator)
	assert.True(t, cold.ByOperator)
	assert.Equal(t, model.ReclaimDelete, cold.Reclaim)
}

func TestTrackingMetadataStaysBehind(t *testing.T) {
	inst := mustRun(t, document("ClickHouseInstallation", `name: demo,
		labels: {team: a, app.kubernetes.io/instance: x, app.kubernetes.io/managed-by: Helm, kustomize.toolkit.fluxcd.io/name: x,
			kapp.k14s.io/app: x, applyset.kubernetes.io/part-of: x, clickhouse.altinity.com/shard: x, private: x},
		annotations: {note: "{cluster}", argocd.argoproj.io/tracking-id: x, meta.helm.sh/release-name: x,
			kubectl.kubernetes.io/last-applied-configuration: x, hearth-operator.github.io/consent: x}`,
		`defaults: {templates: {dataVolumeClaimTemplate: d, serviceTemplate: s}}, templates: {
			volumeClaimTemplates: [{name: d, spec: {resources: {requests: {storage: 1Gi}}}}],
			serviceTemplates: [{name: s, spec: {clusterIP: None, selector: {app.kubernetes.io/instance: x, team: a}}}]}`),
		func(in *Inputs) { in.Config.Labels.Exclude = []string{"private"} })
	h := inst.Hosts[0]
	assert.Len(t, h.Labels, len(h.Selector)+1)
	assert.Subset(t, h.Labels, map[string]string{"team": "a", group + "shard": "0"})
	assert.Len(t, h.Claims[0].Labels, len(h.Labels)+1)
	assert.Equal(t, map[string]string{"note": "cluster"}, h.Claims[0].Annotations)
	assert.Contains(t, inst.Services[0].Spec.Selector, "team")
	assert.NotContains(t, inst.Services[0].Spec.Selector, "app.kubernetes.io/instance", "it would select no pod")
}

func TestPlacement(t *testing.T) {
	inst := mustRun(t, withPod(`zone: {values: [a]}, podDistribution: [{type: circularreplication}, {type: ShardAntiAffinity}],
		spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {s: "{shard}"}}}]}}}`,
		`configuration: {clusters: [{name: c, layout: {shardsCount: 3, replicasCount: 2}}]}`),
		func(in *Inputs) { in.Config.AppendScopeLabels = true })
	h := inst.Hosts[3]
	a := h.Pod.Spec.Affinity
	assert.Subset(t, h.Labels, map[string]string{group + "clusterScopeCycleSize": "3", group + "clusterScopeCycleIndex": "1"})
	assert.Equal(t, corev1.LabelTopologyZone, a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchExpressions[0].Key)
	avoided := a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	require.Len(t, avoided, 4, "the repeated shard term is left out")
	assert.Equal(t, map[string]string{"s": "1"}, avoided[0].LabelSelector.MatchLabels)
	assert.Equal(t, h.Shard.Selector[group+"shard"], avoided[1].LabelSelector.MatchLabels[group+"shard"])
	assert.Equal(t, "2", a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].LabelSelector.MatchLabels[group+"clusterScopeIndex"])
	for _, term := range podTerms(a) {
		assert.Equal(t, corev1.LabelHostname, term.TopologyKey)
	}
}

func TestReconcilePrecedence(t *testing.T) {
	inst := mustRun(t, chi(`reconciling: {policy: NoWait, configMapPropagationTimeout: 0, cleanup: {unknownObjects: {pvc: retain}},
		statefulSet: {update: {timeout: 60}}, host: {hooks: {pre: [{events: [hostrollout, HostStart], sql: {queries: [A]}}]}}},
		configuration: {clusters: [{name: a, layout: {shardsCount: 20}}, {name: b, layout: {shardsCount: 4}, reconcile: {
			host: {wait: {queries: yes}, hooks: {pre: [{events: [Any], sql: {queries: [B]}, failurePolicy: ignore}]}},
			hooks: {post: [{events: [ClusterCreate], target: allshards, sql: {queries: [C]}}]}}}]}`),
		func(in *Inputs) {
			in.Config.Reconcile.StatefulSet = &chiv1.ReconcileStatefulSet{Update: chiv1.StatefulSetUpdate{Timeout: 9, OnFailure: "Rollback"}}
		})
	want := model.Rollout{
		Shards: 5, WaitReadiness: true, CatchUpAll: true, CatchUpNew: true, MaxLag: 10 * time.Second, QueryTimeout: time.Minute, BackupTimeout: time.Hour,
		OnFailure: model.Rollback, Recreate: true, Rebuild: true, DropOnDelete: true, DropOnLostVolume: true,
	}
	assert.Equal(t, want, inst.Clusters[0].Rollout)
	want.Shards, want.WaitQueries = 2, true
	b := inst.Clusters[1]
	assert.Equal(t, want, b.Rollout)
	assert.Equal(t, model.Retain{Claims: true}, inst.Retain)
	assert.Equal(t, []model.Hook{
		{Path: "spec.reconciling.host.hooks.pre[0]", Events: []model.Event{model.HostRollout}, Queries: []string{"A"}, Target: model.FirstHost},
		{
			Path: "spec.configuration.clusters[1].reconcile.host.hooks.pre[0]", Events: []model.Event{model.AnyEvent},
			Queries: []string{"B"}, Target: model.FirstHost, IgnoreFailure: true,
		},
	}, b.HostHooks.Pre)
	assert.Equal(t, model.AllShards, b.Hooks.Post[0].Target)
}

func TestZookeeper(t *testing.T) {
	inst := mustRun(t, chi(`configuration: {zookeeper: {nodes: [{host: common}], root: /common},
		clusters: [{name: a, zookeeper: {root: /a, session_timeout_ms: 5}}, {name: b, zookeeper: {nodes: [{host: own, port: 1, secure: 1}]}}]}`))
	assert.Equal(t, &model.Zookeeper{Nodes: []model.ZookeeperNode{{Host: "common", Port: 2181}}, Root: "/common", SessionTimeoutMs: 5}, inst.Clusters[0].Zookeeper)
	assert.Equal(t, &model.Zookeeper{Nodes: []model.ZookeeperNode{{Host: "own", Port: 1, Secure: new(true)}}}, inst.Clusters[1].Zookeeper)
}

func TestKeeperReference(t *testing.T) {
	const domain = ".default.svc.cluster.local"
	keeper := func(cluster, states string) string {
		return `---
{kind: ClickHouseKeeperInstallation, metadata: {name: zk}, status: {hostStates: [` + states + `]},
 spec: {configuration: {clusters: [{name: k, layout: {replicasCount: 2}, ` + cluster + `}]}}}`
	}
	const joined = `{name: a, member: "chk-zk-k-0-0` + domain + `:2181", role: standalone}, {name: b, role: follower}`
	for name, test := range map[string]struct {
		serviceType, keeper string
		want                []string
		awaited             bool
	}{
		"missing":        {"", "", []string{"keeper-zk:2181"}, true},
		"new":            {"", keeper("", ""), []string{"chk-zk-k-0-0:2181", "chk-zk-k-0-1:2181"}, true},
		"growing":        {"", keeper("", joined), []string{"chk-zk-k-0-0:2181"}, false},
		"leaderless":     {"", keeper("", `{name: a, member: "chk-zk-k-0-1:2181"}`), []string{"chk-zk-k-0-1:2181"}, true},
		"invalid spec":   {"", keeper("settings: {1x: 1}", joined), []string{"chk-zk-k-0-0:2181"}, false},
		"secure":         {"", keeper("secure: yes", `{name: a, member: "chk-zk-k-0-0:2281", secure: true, role: leader}`), []string{"chk-zk-k-0-0:2281"}, false},
		"not yet secure": {"", keeper("secure: yes", joined), []string{"chk-zk-k-0-0:2181"}, false},
		"by its common":  {"Service", keeper("", joined), []string{"keeper-zk:2181"}, false},
	} {
		z := mustRun(t, chi(`configuration: {zookeeper: {keeper: {name: zk, serviceType: "`+test.serviceType+`"}}}`)+test.keeper).Clusters[0].Zookeeper
		var got []string
		for _, node := range z.Nodes {
			got = append(got, fmt.Sprintf("%s:%d", node.Host[:len(node.Host)-len(domain)], node.Port))
		}
		assert.Equal(t, test.want, got, name)
		assert.Equal(t, test.awaited, z.Awaited != "", name)
	}
}

func BenchmarkInstallation(b *testing.B) {
	for _, hosts := range []int{4, 100, 1000, MaxHosts} {
		objects := parseAll(b, chi(fmt.Sprintf(`defaults: {templates: {podTemplate: p, dataVolumeClaimTemplate: d}},
			configuration: {zookeeper: {nodes: [{host: zk}]}, users: {app/password: secret}, settings: {logger/level: warning},
				files: {a.xml: "<clickhouse><a>1</a></clickhouse>"}, clusters: [{name: c, layout: {shardsCount: %d, replicasCount: 2}}]},
			templates: {volumeClaimTemplates: [{name: d, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],
				podTemplates: [{name: p, podDistribution: [{type: ShardAntiAffinity}], spec: {containers: [{name: c, image: "i:25.3"}]}}]}`, hosts/2)))
		in := inputsFrom(b, objects)
		b.Run(fmt.Sprintf("hosts=%d", hosts), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, problems := Installation(objects[0], in); len(problems) > 0 {
					b.Fatal(problems)
				}
			}
		})
	}
}
