package resolve

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hearth-operator/hearth/internal/problem"
)

// finding is a manifest, the end of the path at which it is faulted, and part of what is said.
type finding struct {
	text, path, says string
}

func checkFindings(t *testing.T, severity problem.Severity, findings []finding) {
	for _, want := range findings {
		t.Run(want.says, func(t *testing.T) {
			_, problems := run(t, want.text)
			require.Equal(t, severity == problem.Error, problems.HasErrors(), describe(problems))
			matches := 0
			for _, p := range problems.Only(severity) {
				assert.NotEmpty(t, p.Fix, p)
				if strings.HasSuffix(p.Path, want.path) && strings.Contains(p.String(), want.says) {
					matches++
				}
			}
			assert.Equal(t, 1, matches, describe(problems))
		})
	}
}

func configured(fields string) string {
	return chi(`configuration: {` + fields + `}`)
}

func withContainer(fields string) string {
	return withPod(`spec: {containers: [{name: c, image: "i:25.3", `+fields+`}]}`, ``)
}

func withService(fields string) string {
	return chi(`defaults: {templates: {replicaServiceTemplate: s}}, configuration: {clusters: [{name: c, layout: {shardsCount: 3}}]},
		templates: {serviceTemplates: [{name: s, ` + fields + `}]}`)
}

func withHook(fields string) string {
	return chi(`reconcile: {host: {hooks: {pre: [{` + fields + `}]}}}`)
}

func TestErrors(t *testing.T) {
	const many = `configuration: {clusters: [{name: c, layout: {shardsCount: 3}}]}`
	checkFindings(t, problem.Error, []finding{
		{document("Pod", "name: p", ""), "kind", "is not an installation"},
		{"{kind: ClickHouseInstallation, metadata: {name: a}}", "spec", "is missing"},
		{document("ClickHouseInstallation", "", ""), "metadata.name", "has no name"},
		{document("ClickHouseInstallation", "name: a.b", many), "metadata.name", "which Kubernetes refuses"},
		{document("ClickHouseInstallation", "name: "+strings.Repeat("a", 43), many), "metadata.name", "53 characters where 52 fit"},
		{withCluster(`layout: {shardsCount: 1000000000}`), "clusters[0].layout", "limit of 10000 hosts"},
		{withCluster(`layout: {shardsCount: 4294967296, replicasCount: 4294967296}`), "clusters[0].layout", "limit of 10000 hosts"},
		{configured(`clusters: [{name: a, layout: {shardsCount: 5000}}, {name: b, layout: {shards: [{replicasCount: 5001}]}}]`), "[1].layout", "limit"},
		{withPod(`metadata: {annotations: {a: `+strings.Repeat("x", 100<<10)+`}}`, `configuration: {clusters: [{name: c, layout: {shardsCount: 5000}}]}`),
			"clusters", "make the templates smaller"},
		{configured(`clusters: [{}]`), "clusters[0].name", "is missing"},
		{configured(`clusters: [{name: 1st}]`), "clusters[0].name", "remote_servers"},
		{configured(`clusters: [{name: Main}]`), "clusters[0].name", "lower-case"},
		{configured(`clusters: [{name: a}, {name: a}]`), "clusters[1].name", "as spec.configuration.clusters[0].name does"},
		{withCluster(`layout: {shards: [{name: a}, {name: a}]}`), "shards[1]", "its own name"},
		{withCluster(`layout: {replicas: [{name: a}, {name: a}]}`), "replicas[1].name", "its own name"},
		{withCluster(`layout: {replicasCount: 2, shards: [{name: abcdefghijklmno}]}`), "shards[0].name", "more than one host"},
		{withCluster(`layout: {shards: [{name: "a b", replicas: [{name: h}]}]}`), "shards[0].name", "cannot be a label value"},
		{withPod(`generateName: fixed`, many), "generateName", "more than one StatefulSet"},
		{withService(`generateName: fixed, spec: {clusterIP: None}`), "generateName", "more than one Service"},
		{withService(`spec: {type: NodePort}`), "spec.ports", "no default ports"},
		{withService(`spec: {ports: [{port: 70000}]}`), "ports[0].port", "is not a port"},
		{withService(`spec: {ports: [{name: a, port: 1}, {name: b, port: 1, protocol: TCP}]}`), "ports[1].port", "listed twice"},
		{withService(`spec: {ports: [{name: a, port: 1}, {port: 2}]}`), "ports[1].name", "name each port"},
		{withService(`metadata: {annotations: {"a b": c}}, spec: {clusterIP: None}`), "annotations[a b]", "not a valid annotation key"},
		{withPod(`metadata: {labels: {path: /metrics}}`, many), "labels[path]", "not a valid label value"},
		{chi(`defaults: {templates: {serviceTemplate: s}}, templates: {serviceTemplates: [{name: s, metadata: {labels: {a: "{shard}"}},
			spec: {clusterIP: None}}]}`), "labels[a]", `"{shard}" is not a valid label value`},
		{withCluster(`layout: {shards: [{replicas: [{tcpPort: 70000}]}]}`), "tcpPort", "is not a port"},
		{withCluster(`layout: {shards: [{replicas: [{tcpPort: 8123}]}]}`), "replicas[0]", "for both tcpPort and httpPort"},
		{withCluster(`insecure: no`), "clusters[0]", "no HTTP or HTTPS port"},
		{withPod(`spec: {containers: [{name: c}]}`, many), "containers[0].image", "is missing"},
		{withPod(`spec: {containers: [{name: c, image: i}], initContainers: [{name: c, image: i}]}`, ``), "initContainers[0].name", "another container"},
		{withPod(`spec: {volumes: [{name: v}, {name: v}]}`, ``), "volumes[1].name", "another volume"},
		{withContainer(`ports: [{name: a, containerPort: 1}, {name: a, containerPort: 2}]`), "ports[1].name", "another port"},
		{withContainer(`volumeMounts: [{name: v, mountPath: /v}]`), "volumeMounts[0].name", "no volume or claim template"},
		{chi(`defaults: {templates: {dataVolumeClaimTemplate: dta}}, templates: {volumeClaimTemplates: [{name: data}]}`), "ClaimTemplate", `did you mean "data"?`},
		{chi(`defaults: {templates: {dataVolumeClaimTemplate: d}}, templates: {volumeClaimTemplates: [{name: d}]}`), "requests.storage", "give a size"},
		{chi(`defaults: {storageManagement: {reclaimPolicy: Retian}}`), "reclaimPolicy", `did you mean "Retain"?`},
		{configured(`settings: {"a b": 1}`), "settings[a b]", "not an XML name"},
		{configured(`settings: {` + strings.Repeat("a/", MaxDepth) + `a: 1}`), "/a]", "more than 32 levels"},
		{configured(`settings: {a: {valueFrom: {configMapKeyRef: {name: a, key: b}}}}`), "settings[a]", "does not name a key"},
		{configured(`settings: {a: ` + fromSecret("s", "k") + `}`), "settings[a]", "Secret default/s is not found"},
		{configured(`files: {a: `+fromSecret("s", "tls.cr")+`}`) + secret(`name: s`, `tls.crt: x`), "files[a]", `did you mean "tls.crt"?`},
		{configured(`files: {a.xml: "<a>\n<b></a>"}`), "files[a.xml]", "syntax error at line 2"},
		{configured(`files: {a.xml: "<a/><b/>"}`), "files[a.xml]", "second root"},
		{configured(`files: {"a b": x}`), "files[a b]", "cannot be the name of a file"},
		{configured(`files: {users.d/a: ` + strings.Repeat("x", MaxFolderBytes) + `}`), "spec.configuration", "the content of users.d"},
		{chi(`reconcile: {macros: {sections: {files: {enabled: yes}}}}, configuration: {files: {conf.d/a: "{` + strings.Repeat("x", 800<<10) + `"},
			clusters: [{name: c, layout: {shardsCount: 400}}]}`), "clusters", "differ from host to host"},
		{withUsers(`hearth_operator/password: x`), "[hearth_operator/password]", "reserved"},
		{configured(`profiles: {hearth_operator/readonly: 1}`), "[hearth_operator/readonly]", "reserved"},
		{withUsers(`u: x`), "users[u]", "none of its settings"},
		{withUsers(`u/password_double_sha1_hex: abcd`), "hex]", "40 hexadecimal digits"},
		{withUsers(`u/networks/ip: [10.0.0.0/255.0.0.0, 10.0.0.0/33]`), "ip]", `"10.0.0.0/33" is not an IP`},
		{configured(`zookeeper: {nodes: [{host: "zk:2181"}]}`), "nodes[0].host", "the port under port"},
		{configured(`zookeeper: {root: relative}`), "root", "absolute"},
		{chk(`configuration: {clusters: [{name: a}, {name: b}]}`), "clusters[1]", "second cluster"},
		{chk(`configuration: {clusters: [{name: a, layout: {shardsCount: 2}}]}`), "layout", "second shard"},
	})
}

func TestWarnings(t *testing.T) {
	const sql = `sql: {queries: [SELECT 1]}`
	checkFindings(t, problem.Warning, []finding{
		{chi(``), "dataVolumeClaimTemplate", "all its tables are lost"},
		{chk(``), "dataVolumeClaimTemplate", "every replicated table turns read-only"},
		{chi(``), "podTemplate", "whose tag floats"},
		{withPod(`spec: {containers: [{name: c, image: "registry:5000/i"}]}`, ``), "containers[0].image", "floating tag"},
		{chi(`defaults: {templates: {podTemplate: mian}}, templates: {podTemplates: [{name: main}]}`), "podTemplate", `did you mean "main"?`},
		{chi(`useTemplates: [{name: bse}]`) + chit(`name: base`, ``), "useTemplates[0].name", `did you mean "base"?`},
		{chi(`configuration: {}`) + chit(`name: t`, auto+`configuration: {clusters: [{name: c}]}`), "clusters", "is dropped"},
		{chi(`templates: {podTemplates: [{name: p}, {name: p}]}`), "podTemplates[1].name", "are merged"},
		{chi(`templating: {policy: auto}`), "spec.templating", "no effect"},
		{chi(`reconcile: {}, reconciling: {}`), "spec.reconcile", "no effect"},
		{chi(`namespaceDomainPattern: "%s.%s"`), "namespaceDomainPattern", "is ignored"},
		{chi(`stop: maybe`), "spec.stop", "neither"},
		{configured(`settings: {max_memory_usage: 1}`), "[max_memory_usage]", "default/max_memory_usage"},
		{configured(`profiles: {default/max_connections: 1}`), "max_connections]", "is a server setting"},
		{configured(`settings: {a: "x &amp; y"}`), "settings[a]", "looks like XML"},
		{configured(`settings: {a: null}`), "settings[a]", "has no value"},
		{configured(`settings: {a: [{b: c}]}`), "settings[a][0]", "not a scalar"},
		{configured(`settings: {a: 1, a/b: 2}`), "settings[a/b]", "its parent"},
		{configured(`settings: {a: 1.8446744073709552e+19}`), "settings[a]", "put it in quotes"},
		{configured(`files: {configd/a.xml: x}`), "files[configd/a.xml]", `did you mean "config.d"?`},
		{withCluster(`files: {users.d/a: x}, layout: {shardsCount: 3}`), "files[users.d/a]", "only to conf.d"},
		{withUsers(`u/profile: default`), "[u/profile]", "has no password"},
		{withUsers(`default/networks/ip: "::/0"`), "ip]", "has no password"},
		{withUsers(`u/k8s_secret_password: s/k`) + secret(`name: s`, `k: "x\n"`), "password]", "line break"},
		{configured(`users: {default/profile: analist}, profiles: {analyst/readonly: 1}`), "profile]", `did you mean "analyst"?`},
		{withUsers(`default/quota: q`), "quota]", "is not defined"},
		{withCluster(`layout: {replicasCount: 2}`), "layout", "no Keeper"},
		{withCluster(`secure: yes`), "clusters[0]", "no certificate"},
		{withCluster(`security: {zookeeper: {tls: {verify: Strict}}}`), "security.zookeeper.tls", "no effect"},
		{withCluster(`templates: {serviceTemplate: s}`), "serviceTemplate", "at this level"},
		{withCluster(`layout: {shards: [{definitionType: x}]}`), "definitionType", "no effect"},
		{withCluster(`layout: {shards: [{replicas: [{zkPort: 1}]}]}`), "zkPort", "no effect"},
		{configured(`settings: {tcp_port: 1}, clusters: [{name: c, settings: {tcp_port: 2}}]`), "configuration.settings[tcp_port]", "overrides a host's own port"},
		{withPod(`distribution: OnePerHost`, ``), "distribution", "no effect"},
		{withPod(`podDistribution: [{type: MaxNumberPerNode, number: 2}]`, ``), "podDistribution[0]", "label.appendScope"},
		{withPod(`metadata: {labels: {clickhouse.altinity.com/ready: "no"}}`, ``), "ready]", "sets this key itself"},
		{withPod(`spec: {volumes: [{name: v}], containers: [{name: c, image: i, volumeMounts: [{name: v, mountPath: /etc/clickhouse-server/config.d/a.xml}]}]}`, ``),
			"volumeMounts[0]", "mounts configuration"},
		{withHook(`events: [Any], shell: {command: [ls]}`), "shell", "only sql hooks"},
		{withHook(`events: [HostCreate], ` + sql), "events[0]", "no server to run SQL on"},
		{chi(`reconcile: {host: {hooks: {post: [{events: [HostStop], ` + sql + `}]}}}`), "events[0]", "is not run"},
		{withHook(`events: [ClusterDelete], ` + sql), "events[0]", "not a known value"},
		{chi(`reconcile: {statefulSet: {update: {pollInterval: 5}}}`), "pollInterval", "no effect"},
		{chi(`reconcile: {statefulSet: {create: {onFailure: Delete}}}`), "create.onFailure", "no effect"},
		{chi(`reconcile: {cleanup: {reconcileFailedObjects: {pvc: Delete}}}`), "reconcileFailedObjects.pvc", "no effect"},
		{chk(`configuration: {clusters: [{name: k, layout: {replicasCount: 2}}]}`), "layout", "odd number"},
		{chk(`reconcile: {host: {hooks: {}}}`), "hooks", "runs no SQL"},
	})
}

func TestAllProblemsAreFoundAtOnce(t *testing.T) {
	_, problems := run(t, withPod(`metadata: {labels: {a: /}}, spec: {containers: [{name: c}]}`,
		`configuration: {users: {u/networks/ip: x}, settings: {1: 1}, files: {a.xml: "<"}, clusters: [{name: c, pdbMaxUnavailable: many}]}`))
	assert.Len(t, problems.Only(problem.Error), 6, describe(problems))
}

func TestASoundInstallationHasNoProblems(t *testing.T) {
	for _, image := range []string{"clickhouse/clickhouse-server:25.3.1.2", "mirror:5000/clickhouse@sha256:0"} {
		_, problems := run(t, chi(fmt.Sprintf(`defaults: {templates: {podTemplate: p, dataVolumeClaimTemplate: d}},
			configuration: {zookeeper: {nodes: [{host: "::1"}]}, users: {u/password: x, u/profile: filed},
				settings: {query_masking_rules/rule/regexp: "a<b&c>d"},
				files: {users.d/p.xml: "<?xml version='1.0' encoding='latin1'?>\n<c><profiles><filed/></profiles></c>\n<!-- end -->"},
				clusters: [{name: c, layout: {replicasCount: 2}}]},
			templates: {podTemplates: [{name: p, spec: {containers: [{name: c, image: %q}]}}],
				volumeClaimTemplates: [{name: d, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}`, image)))
		assert.Empty(t, describe(problems))
	}
}
