package main

import (
	"fmt"
	"testing"

	"github.com/beevik/etree"
	"github.com/stretchr/testify/require"
)

const asFollower = "<start_as_follower>true</start_as_follower>"

func server(id int, host string, port int, more string) string {
	return fmt.Sprintf("<server><id>%d</id><hostname>%s</hostname><port>%d</port>%s</server>", id, host, port, more)
}

func start(t *testing.T, servers, coordination string) (*node, error) {
	t.Helper()
	document := etree.NewDocument()
	require.NoError(t, document.ReadFromString(`<clickhouse><keeper_server><server_id>0</server_id><tcp_port>2181</tcp_port>
		<coordination_settings>`+coordination+`</coordination_settings>
		<raft_configuration>`+servers+`</raft_configuration></keeper_server></clickhouse>`))
	s, err := parseSettings(document.Root())
	if err != nil {
		return nil, err
	}
	return newNode("", s)
}

func TestSettings(t *testing.T) {
	n, err := start(t, server(1, "k1", 9444, "")+server(0, "k0", 9444, asFollower), "<force_sync>false</force_sync>")
	require.NoError(t, err)
	require.Equal(t, members(0, 1), n.settings.members)
	require.True(t, n.settings.startAsFollower)
	require.Equal(t, "127.0.0.1", n.settings.listenHost)
}

func TestShippedConfigurationIsAnEnsembleOfOne(t *testing.T) {
	s, err := readSettings("../../images/keeper/keeper_config.xml")
	require.NoError(t, err)
	require.Equal(t, membership{{ID: s.id, Host: "localhost", Port: 9234}}, s.members)
}

func TestRefusedSettings(t *testing.T) {
	self := server(0, "k0", 9444, "")
	for want, c := range map[string]struct{ servers, coordination string }{
		"Code: 115. DB::Exception: Unknown setting 'nope'": {self, "<nope>1</nope>"},

		"session_timeout_ms":  {self, "<session_timeout_ms>soon</session_timeout_ms>"},
		"duplicate ids":       {servers: self + server(0, "k1", 9444, "")},
		"duplicate endpoints": {servers: self + server(1, "k0", 9444, "")},
		"client port":         {servers: server(0, "k0", 2181, "")},
		"start as leader":     {servers: server(0, "k0", 9444, asFollower)},
		"id 0 not found":      {servers: server(1, "k1", 9444, "")},
		"no learners":         {servers: self + server(1, "k1", 9444, "<can_become_leader>false</can_become_leader>")},
	} {
		_, err := start(t, c.servers, c.coordination)
		require.ErrorContains(t, err, want)
	}
}
