package render_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/render"
)

func TestFilesOfTheModelWin(t *testing.T) {
	inst := installation(model.ClickHouse, 1)
	host := inst.Hosts[0]
	assert.NotContains(t, render.Common(inst, current), render.SettingsFile, "an empty section gives no file")

	inst.Settings = model.Settings{"max_connections": model.Text("7")}
	assert.Equal(t, inst.Settings, settingsIn(t, render.Common(inst, current), render.SettingsFile))

	inst.CommonFiles = model.Files{"01-clickhouse-02-logger.xml": "mine", render.SettingsFile: "mine"}
	inst.UsersFiles = model.Files{"02-clickhouse-default-profile.xml": "mine"}
	host.Files = model.Files{render.MacrosFile: "mine"}
	assert.Subset(t, render.Common(inst, current), inst.CommonFiles)
	assert.Subset(t, render.Users(inst, current, render.Access{}), inst.UsersFiles)
	assert.Subset(t, render.HostFiles(inst, host), host.Files)
}

func TestOldServersGetOnlyWhatTheyKnow(t *testing.T) {
	inst := installation(model.ClickHouse, 1)
	host := inst.Hosts[0]
	host.Pod.Spec.Containers[0].Image = "clickhouse:18.16.1"
	host.Settings = model.Settings{"a": model.Text("1")}
	inst.Settings = host.Settings
	inst.Users = model.Settings{"app/password": model.Text(""), "own/quota": model.Text("q"), "gone": {Remove: true}}

	users, hostFiles := render.Users(inst, ancient, render.Access{}), render.HostFiles(inst, host)
	for _, files := range []model.Files{render.Common(inst, ancient), users, hostFiles} {
		for name, content := range files {
			assert.True(t, strings.HasPrefix(content, "<yandex>"), name)
			assert.NotRegexp(t, "os_thread_priority|for_all_users|select_final|secrets|access_management", content, name)
		}
	}
	assert.Equal(t, model.Value{Remove: true}, settingsIn(t, hostFiles, render.PortsFile)["https_port"])
	got := settingsIn(t, users, render.UsersFile)
	assert.Equal(t, model.Text("default"), got["users/app/quota"])
	assert.Equal(t, model.Text("q"), got["users/own/quota"])
	assert.NotContains(t, got, "users/gone/quota")

	assert.NotContains(t, settingsIn(t, render.Users(inst, current, render.Access{}), render.UsersFile), "users/app/quota")
}

func TestHostFiles(t *testing.T) {
	inst := installation(model.ClickHouse, 2, 2)
	host := inst.Hosts[3]
	host.Peer += ".ns.svc"
	host.Ports = model.Ports{TLS: 9440, HTTPS: 8444, Interserver: 9009}

	files := render.HostFiles(inst, host)
	assert.ElementsMatch(t, []string{render.MacrosFile, render.PortsFile}, slices.Collect(maps.Keys(files)))
	assert.Equal(t, model.Settings{
		"macros/installation":      model.Text("demo"),
		"macros/all-sharded-shard": model.Text("3"),
		"macros/cluster":           model.Text("main"),
		"macros/shard":             model.Text("1"),
		"macros/replica":           model.Text("chi-demo-main-1-1"),
	}, settingsIn(t, files, render.MacrosFile))
	assert.Equal(t, model.Settings{
		"interserver_http_host": model.Text("chi-demo-main-1-1.ns.svc"),
		"tcp_port":              model.Text("0"),
		"http_port":             model.Text("0"),
		"https_port":            model.Text("8444"),
	}, settingsIn(t, files, render.PortsFile))
}

func TestZookeeper(t *testing.T) {
	inst := installation(model.ClickHouse, 1)
	inst.DDLProfile = "ddl"
	inst.Clusters[0].Zookeeper = &model.Zookeeper{
		Nodes:            []model.ZookeeperNode{{Host: "a", Port: 2181}, {Host: "b", Port: 2281, Secure: new(true), AvailabilityZone: "z"}},
		SessionTimeoutMs: 30, OperationTimeoutMs: 10, Root: "/r", Identity: "u:p&<", UseCompression: new(false),
	}
	assert.Equal(t, "<yandex><zookeeper>"+
		"<node><host>a</host><port>2181</port></node>"+
		"<node><host>b</host><port>2281</port><secure>1</secure><availability_zone>z</availability_zone></node>"+
		"<session_timeout_ms>30</session_timeout_ms><operation_timeout_ms>10</operation_timeout_ms>"+
		"<root>/r</root><identity>u:p&amp;&lt;</identity><use_compression>false</use_compression></zookeeper>"+
		"<distributed_ddl><path>/clickhouse/demo/task_queue/ddl</path><profile>ddl</profile></distributed_ddl></yandex>",
		strings.Join(strings.Fields(render.HostFiles(inst, inst.Hosts[0])[render.ZookeeperFile]), ""))
}

func TestOperatorUserCannotBeRedefined(t *testing.T) {
	inst := installation(model.ClickHouse, 1)
	inst.Users = model.Settings{"hearth_operator/password": model.Text(""), "hearth_operator2/password": model.Text("")}
	inst.Profiles = model.Settings{"hearth_operator": {Remove: true}, "default/readonly": model.Text("1")}
	files := render.Users(inst, current, render.Access{Password: "abc"})

	users := settingsIn(t, files, render.UsersFile)
	assert.Equal(t, model.Text("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"), users["users/hearth_operator/password_sha256_hex"])
	assert.NotContains(t, users, "users/hearth_operator/password")
	assert.Contains(t, users, "users/hearth_operator2/password")

	profiles := settingsIn(t, files, render.ProfilesFile)
	assert.Equal(t, model.Text("0"), profiles["profiles/hearth_operator/readonly"])
	assert.Equal(t, model.Text("1"), profiles["profiles/default/readonly"])
	assert.Contains(t, settingsIn(t, files, render.QuotasFile), "quotas/hearth_operator/interval/duration")
}

func TestPodsMayConnectAsDefault(t *testing.T) {
	access := render.Access{Addresses: []string{"10.0.0.2", "::1", "", "10.0.0.1", "10.0.0.2"}}
	for name, test := range map[string]struct {
		users model.Settings
		want  model.Value
	}{
		"after the listed ones": {model.Settings{"default/networks/ip": model.Text("::1")}, model.Text("::1", "10.0.0.1", "10.0.0.2")},
		"user removed":          {model.Settings{"default": {Remove: true}}, model.Value{}},
		"networks removed":      {model.Settings{"default/networks": {Remove: true}}, model.Value{}},
		"list from a variable":  {model.Settings{"default/networks/ip": {FromEnv: "IP"}}, model.Value{FromEnv: "IP"}},
	} {
		inst := installation(model.ClickHouse, 1)
		inst.Users = test.users
		users := settingsIn(t, render.Users(inst, current, access), render.UsersFile)
		assert.Equal(t, test.want, users["users/default/networks/ip"], name)
	}
}

func TestKeeperFiles(t *testing.T) {
	inst := installation(model.Keeper, 3)
	inst.UsersFiles = model.Files{"mine.xml": "mine"}
	assert.Equal(t, inst.UsersFiles, render.Users(inst, current, render.Access{Password: "p"}))

	host := inst.Hosts[2]
	host.Ports.ZK = 9181
	assert.Equal(t, model.Settings{
		"keeper_server/server_id":         model.Text("2"),
		"keeper_server/tcp_port":          model.Text("9181"),
		"keeper_server/http_control/port": model.Text("9182"),
	}, settingsIn(t, render.HostFiles(inst, host), render.ServerIDFile))
	for name, content := range render.Common(inst, current) {
		assert.NotContains(t, content, "port>", "%s would override the host's port", name)
	}

	host.Ports.ZK, host.Ports.TLS = 0, 2281
	assert.Subset(t, settingsIn(t, render.HostFiles(inst, host), render.ServerIDFile), model.Settings{
		"keeper_server/tcp_port":        {Remove: true},
		"keeper_server/tcp_port_secure": model.Text("2281"),
	})
}

func TestReadRaft(t *testing.T) {
	want := []render.Member{{ID: 0, Host: "a", Port: 9444}, {ID: 2, Host: "b", Port: 9445, Follower: true}}
	got, err := render.ReadRaft(render.Raft(want))
	require.NoError(t, err)
	assert.Equal(t, want, got)

	_, err = render.ReadRaft(nil)
	require.ErrorContains(t, err, "no such file")
	good := render.Raft(want)[render.RaftFile]
	for text, message := range map[string]string{
		"<clickhouse><":                           "read chop-generated-raft.xml",
		"<clickhouse/>":                           "no keeper_server/raft_configuration",
		strings.Replace(good, ">2<", "><", 1):     "server 2: id",
		strings.Replace(good, "9444", "94440", 1): "server 1: port",
		strings.Replace(good, ">a<", "><", 1):     "server 1: no hostname",
	} {
		_, err := render.ReadRaft(model.Files{render.RaftFile: text})
		assert.ErrorContains(t, err, message)
	}
}
