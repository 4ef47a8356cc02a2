package render_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/beevik/etree"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
	"github.com/hearth-operator/hearth/test/lab/confmerge"
)

// clusters merges the parts as a server does, and describes each shard of each cluster in a line.
func clusters(t *testing.T, parts []model.Files) map[string][]string {
	t.Helper()
	files := map[string][]byte{"/config.xml": []byte("<clickhouse/>")}
	for _, part := range parts {
		for name, content := range part {
			files["/config.d/"+name] = []byte(content)
		}
	}
	document, err := confmerge.Merge(files, "/config.xml")
	require.NoError(t, err)
	described := map[string][]string{}
	for _, cluster := range document.FindElements("/*/remote_servers/*") {
		described[cluster.Tag] = []string{}
		for _, entry := range cluster.ChildElements() {
			described[cluster.Tag] = append(described[cluster.Tag], describe(entry))
		}
	}
	return described
}

func describe(element *etree.Element) string {
	var children []string
	for _, child := range element.ChildElements() {
		children = append(children, describe(child))
	}
	if len(children) == 0 {
		return element.Text() + element.SelectAttrValue("from_env", "")
	}
	return "(" + strings.Join(children, " ") + ")"
}

func TestRemoteServers(t *testing.T) {
	inst := installation(model.ClickHouse, 2, 1)
	addCluster(inst, "new", 1)
	addCluster(inst, "tls", 1).Secret = new(model.Text("a&b"))
	inst.Clusters[0].Secret = &model.Value{FromEnv: "SECRET"}
	inst.Clusters[0].Shards[0].Weight = new(0)
	for i, host := range inst.Hosts {
		host.Peer = fmt.Sprint("h", i)
	}
	inst.Hosts[4].Secure, inst.Hosts[4].Ports.TLS = true, 9440
	routes := []render.Route{render.Listed, render.Steered, render.Unlisted, render.Unlisted, render.Listed}

	parts := render.RemoteServers(inst, func(host *model.Host) render.Route { return routes[host.Index] })
	require.Len(t, parts, 1)
	assert.NotContains(t, parts[0][render.RemoteServersFile], " n=")
	assert.Equal(t, map[string][]string{
		"main":           {"SECRET", "(true 0 (h0 9000 0) (h1 9000 0 1000))"},
		"tls":            {"a&b", "(false (h4 9440 1))"},
		"all-replicated": {"(true (h0 9000 0) (h1 9000 0 1000) (h4 9440 1))"},
		"all-sharded":    {"SECRET", "(false (h0 9000 0))", "(false (h1 9000 0 1000))", "(false (h4 9440 1))"},
		"all-clusters":   {"(true (h0 9000 0) (h1 9000 0 1000))", "(false (h4 9440 1))"},
	}, clusters(t, parts))
}

func TestLongListingSplitsAndMergesBack(t *testing.T) {
	inst := installation(model.ClickHouse, 1, 2000, 3, 3, 2993)
	inst.Clusters[0].Secret = new(model.Text("secret"))
	for _, host := range inst.Hosts {
		host.Peer += "." + strings.Repeat("long", 40)
	}
	parts := render.RemoteServers(inst, func(*model.Host) render.Route { return render.Steered })
	require.Greater(t, len(parts), 2)
	for _, part := range parts {
		for name, content := range part {
			assert.Less(t, len(content), 900_100, name)
		}
	}

	want := map[string][]string{"main": {"secret"}, "all-sharded": {"secret"}}
	var all []string
	for _, shard := range inst.Clusters[0].Shards {
		var replicas []string
		for _, host := range shard.Hosts {
			replica := "(" + host.Peer + " 9000 0 1000)"
			replicas, all = append(replicas, replica), append(all, replica)
			want["all-sharded"] = append(want["all-sharded"], "(false "+replica+")")
		}
		line := fmt.Sprintf("(%t %s)", shard.InternalReplication, strings.Join(replicas, " "))
		want["main"], want["all-clusters"] = append(want["main"], line), append(want["all-clusters"], line)
	}
	want["all-replicated"] = []string{"(true " + strings.Join(all, " ") + ")"}
	assert.True(t, assert.ObjectsAreEqual(want, clusters(t, parts)), "the merged listing differs")

	empty := render.RemoteServers(inst, func(*model.Host) render.Route { return render.Unlisted })
	assert.Len(t, empty, len(parts), "pod templates name the parts, so routing must not change their number")
	assert.Empty(t, clusters(t, empty))
}
