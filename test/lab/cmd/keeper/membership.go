package main

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The adapter keeps the Raft port for itself, and gives ZooKeeper the ones after it.
const (
	electionOffset = 1
	// A member has two quorum ports to choose from, because a leader whose port changes hands over.
	quorumOffset      = 2
	otherQuorumOffset = 3
	clientOffset      = 4
)

var (
	zooKeeperServer = regexp.MustCompile(`(?m)^server\.(\d+)=(.+):(\d+):(\d+):participant`)
	keeperServer    = regexp.MustCompile(`^server\.(\d+)=([^;]+):(\d+)(?:;participant(?:;\d+)?)?$`)
)

type member struct {
	ID   int
	Host string
	// Port is the Raft port.
	Port            int
	OtherQuorumPort bool
}

func (m member) endpoint() string { return net.JoinHostPort(m.Host, strconv.Itoa(m.Port)) }

func (m member) forKeeper() string {
	return fmt.Sprintf("server.%d=%s;participant;1", m.ID, m.endpoint())
}

func (m member) forZooKeeper() string {
	quorumPort := m.Port + quorumOffset
	if m.OtherQuorumPort {
		quorumPort = m.Port + otherQuorumOffset
	}
	return fmt.Sprintf("server.%d=%s:%d:%d:participant;127.0.0.1:%d",
		m.ID, m.Host, quorumPort, m.Port+electionOffset, m.Port+clientOffset)
}

// membership is ordered by id.
type membership []member

func parseZooKeeperMembers(config string) membership {
	var members membership
	for _, match := range zooKeeperServer.FindAllStringSubmatch(config, -1) {
		port := digits(match[4]) - electionOffset
		members = members.with(member{
			ID: digits(match[1]), Host: match[2], Port: port, OtherQuorumPort: digits(match[3]) == port+otherQuorumOffset,
		})
	}
	return members
}

func parseKeeperMember(line string) (member, bool) {
	match := keeperServer.FindStringSubmatch(line)
	if match == nil {
		return member{}, false
	}
	return member{ID: digits(match[1]), Host: match[2], Port: digits(match[3])}, true
}

// digits converts text that a pattern has already found to be a number.
func digits(text string) int {
	number, _ := strconv.Atoi(text)
	return number
}

func (ms membership) find(id int) (member, bool) {
	if i := slices.IndexFunc(ms, func(m member) bool { return m.ID == id }); i >= 0 {
		return ms[i], true
	}
	return member{}, false
}

func (ms membership) has(id int) bool {
	_, found := ms.find(id)
	return found
}

func (ms membership) hasEndpoint(other member) bool {
	return slices.ContainsFunc(ms, func(m member) bool { return m.endpoint() == other.endpoint() })
}

// with adds a member unless its id is taken.
func (ms membership) with(added member) membership {
	if ms.has(added.ID) {
		return ms
	}
	return slices.SortedFunc(slices.Values(append(slices.Clone(ms), added)), func(a, b member) int { return a.ID - b.ID })
}

func (ms membership) lines(format func(member) string) string {
	lines := make([]string, len(ms))
	for i, m := range ms {
		lines[i] = format(m)
	}
	return strings.Join(lines, "\n")
}
