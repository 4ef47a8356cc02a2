// Package keeper talks to ClickHouse Keeper, and to ZooKeeper where the two agree.
package keeper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-zookeeper/zk"
)

// Dial opens a connection to a client port, with TLS where that port needs it.
type Dial func(ctx context.Context, network, address string) (net.Conn, error)

// Member is one Keeper server.
type Member struct {
	Address string
	Dial    Dial
}

// State is what a member says of itself.
type State struct {
	Version string
	// Role is empty while the member has no quorum.
	Role   string
	Synced bool
	// Members holds the ids of the committed membership. Only a leader is asked for it.
	Members []int
}

// slack is how many entries a follower of a busy leader may have yet to apply and be in sync.
const slack = 1000

// State asks the member how it is. It does not use ruok, which answers without a quorum too.
func (m Member) State(ctx context.Context) (State, error) {
	monitor, err := m.Monitor(ctx)
	if err != nil {
		return State{}, err
	}
	state := State{Role: monitor["zk_server_state"], Version: versionNumber.FindString(monitor["zk_version"])}
	switch state.Role {
	case "":
	case "leader", "standalone":
		state.Synced = true
		state.Members, err = m.committed(ctx)
	default:
		var log map[string]string
		log, err = m.values(ctx, "lgif")
		// Where lgif is not allowed both are zero, and following a leader is all that can be known.
		own, _ := strconv.ParseInt(log["last_committed_log_idx"], 10, 64)
		leaders, _ := strconv.ParseInt(log["leader_committed_log_idx"], 10, 64)
		state.Synced = leaders-own <= slack
	}
	return state, err
}

// Monitor returns the member's reply to mntr, which is empty while it has no quorum.
func (m Member) Monitor(ctx context.Context) (map[string]string, error) {
	return m.values(ctx, "mntr")
}

// Yield asks a leader to hand over. Only a later State tells whether it did.
func (m Member) Yield(ctx context.Context) error {
	_, err := m.command(ctx, "ydld")
	return err
}

// Add asks the ensemble to take in a member. Success means only that the request was queued.
func (m Member) Add(ctx context.Context, id int, host string, port int32) error {
	return m.reconfigure(ctx, id, []string{fmt.Sprintf("server.%d=%s:%d", id, host, port)}, nil)
}

// Remove asks the ensemble to do without a member.
func (m Member) Remove(ctx context.Context, id int) error {
	return m.reconfigure(ctx, id, nil, []string{strconv.Itoa(id)})
}

// reconfigure can be repeated, although Keeper declines a request that is fulfilled already.
func (m Member) reconfigure(ctx context.Context, id int, joining, leaving []string) error {
	err := m.ensemble().Session(ctx, func(conn *zk.Conn) error {
		_, err := conn.IncrementalReconfig(joining, leaving, -1)
		return err
	})
	if errors.Is(err, zk.ErrBadArguments) {
		if members, unread := m.committed(ctx); unread == nil && slices.Contains(members, id) == (joining != nil) {
			return nil
		}
	}
	return err
}

var (
	versionNumber = regexp.MustCompile(`\d+(\.\d+)+`)
	serverLine    = regexp.MustCompile(`(?m)^server\.(\d+)=`)
)

func (m Member) committed(ctx context.Context) ([]int, error) {
	var ids []int
	err := m.ensemble().Session(ctx, func(conn *zk.Conn) error {
		text, _, err := conn.Get("/keeper/config")
		for _, match := range serverLine.FindAllSubmatch(text, -1) {
			id, _ := strconv.Atoi(string(match[1])) // The pattern admits only digits.
			ids = append(ids, id)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the membership: %w", err)
	}
	return ids, nil
}

func (m Member) ensemble() Ensemble {
	return Ensemble{Members: []Member{m}}
}

// values sends a command whose reply is lines of key, tab and value.
func (m Member) values(ctx context.Context, word string) (map[string]string, error) {
	reply, err := m.command(ctx, word)
	values := map[string]string{}
	for line := range strings.Lines(reply) {
		if key, value, ok := strings.Cut(line, "\t"); ok {
			values[key] = strings.TrimSpace(value)
		}
	}
	return values, err
}

func (m Member) command(ctx context.Context, word string) (string, error) {
	conn, err := m.Dial(ctx, "tcp", m.Address)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if _, err := io.WriteString(conn, word); err != nil {
		return "", fmt.Errorf("send %s: %w", word, err)
	}
	reply, err := io.ReadAll(io.LimitReader(conn, 1<<20))
	if err != nil {
		return "", fmt.Errorf("read the reply to %s: %w", word, err)
	}
	return string(reply), nil
}
