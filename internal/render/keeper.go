package render

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/beevik/etree"

	"github.com/hearth-operator/hearth/internal/model"
	"github.com/hearth-operator/hearth/internal/xmlconf"
)

// Member is one server of a Keeper's Raft group.
type Member struct {
	ID   int
	Host string
	Port int32
	// Follower keeps the member from standing for election until it has heard from a leader.
	Follower bool
}

// Raft returns the file that lists a Keeper's members, in the order given.
func Raft(members []Member) model.Files {
	var b xmlconf.Builder
	b.Open(currentRoot, "keeper_server", "raft_configuration")
	for _, member := range members {
		b.Open("server")
		b.Value("id", number(member.ID))
		b.Text("hostname", member.Host)
		b.Value("port", number(member.Port))
		if member.Follower {
			b.Text("start_as_follower", "true")
		}
		b.Close()
	}
	return model.Files{RaftFile: b.Finish()}
}

// ReadRaft is the inverse of Raft. It reads the file that Altinity's operator writes too.
func ReadRaft(files model.Files) ([]Member, error) {
	text, ok := files[RaftFile]
	if !ok {
		return nil, fmt.Errorf("read %s: no such file", RaftFile)
	}
	document := etree.NewDocument()
	if err := document.ReadFromString(text); err != nil {
		return nil, fmt.Errorf("read %s: %w", RaftFile, err)
	}
	list := document.FindElement("/*/keeper_server/raft_configuration")
	if list == nil {
		return nil, fmt.Errorf("read %s: no keeper_server/raft_configuration", RaftFile)
	}
	var members []Member
	for i, server := range list.SelectElements("server") {
		member, err := readMember(server)
		if err != nil {
			return nil, fmt.Errorf("read %s: server %d: %w", RaftFile, i+1, err)
		}
		members = append(members, member)
	}
	return members, nil
}

func readMember(server *etree.Element) (Member, error) {
	field := func(name string) string { return server.SelectElement(name).NotNil().Text() }
	id, err := strconv.Atoi(field("id"))
	if err != nil {
		return Member{}, fmt.Errorf("id: %w", err)
	}
	port, err := strconv.ParseUint(field("port"), 10, 16)
	if err != nil {
		return Member{}, fmt.Errorf("port: %w", err)
	}
	if field("hostname") == "" {
		return Member{}, errors.New("no hostname")
	}
	return Member{ID: id, Host: field("hostname"), Port: int32(port), Follower: field("start_as_follower") == "true"}, nil
}

// memberSettings are what tells one member from another.
func memberSettings(host *model.Host) model.Settings {
	settings := model.Settings{
		"keeper_server/server_id": number(host.ReplicaIndex),
		"keeper_server/tcp_port":  {Remove: true},
	}
	for path, port := range map[string]int32{
		"keeper_server/tcp_port":          host.Ports.ZK,
		"keeper_server/tcp_port_secure":   host.Ports.TLS,
		"keeper_server/http_control/port": host.Ports.Control,
	} {
		if port != 0 {
			settings[path] = number(port)
		}
	}
	return settings
}
