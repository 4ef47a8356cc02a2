package keeper

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
)

// sessionTimeout is the least that Keeper grants by default.
const (
	sessionTimeout = 10 * time.Second
	// requestBytes holds any request of Hearth's. The library's 1.5 MiB add up while many ensembles are silent.
	requestBytes = 64 << 10
)

// Ensemble is a Keeper or ZooKeeper as its clients know it.
type Ensemble struct {
	Members []Member
	// Identity is user:password for digest authentication; empty for none.
	Identity string
}

// Session runs use on a session with the first member that grants one.
func (e Ensemble) Session(ctx context.Context, use func(*zk.Conn) error) error {
	failure := errors.New("the ensemble has no members")
	for _, member := range e.Members {
		conn, err := connect(ctx, member)
		if err != nil {
			failure = fmt.Errorf("connect to %s: %w", member.Address, err)
			continue
		}
		defer conn.Close()
		defer context.AfterFunc(ctx, conn.Close)()
		if e.Identity != "" {
			if err := conn.AddAuth("digest", []byte(e.Identity)); err != nil {
				return fmt.Errorf("authenticate: %w", err)
			}
		}
		return use(conn)
	}
	return failure
}

// connect makes one attempt, where the library would retry for ever.
func connect(ctx context.Context, member Member) (*zk.Conn, error) {
	first, err := member.Dial(ctx, "tcp", member.Address)
	if err != nil {
		return nil, err
	}
	unused := make(chan net.Conn, 1)
	unused <- first
	dial := func(string, string, time.Duration) (net.Conn, error) {
		select {
		case conn := <-unused:
			return conn, nil
		default:
			return nil, net.ErrClosed
		}
	}
	conn, events, err := zk.Connect([]string{first.RemoteAddr().String()}, sessionTimeout,
		zk.WithDialer(dial), zk.WithLogger(silent{}), zk.WithMaxConnBufferSize(requestBytes))
	if err != nil {
		first.Close()
		return nil, err
	}
	for {
		select {
		case event := <-events:
			if event.State == zk.StateHasSession {
				return conn, nil
			}
			if event.State != zk.StateDisconnected {
				continue
			}
			err = errors.New("the member grants no session")
		case <-ctx.Done():
			err = ctx.Err()
		}
		first.Close()
		go conn.Close() // It waits a second for a reply that cannot come.
		return nil, err
	}
}

type silent struct{}

func (silent) Printf(string, ...any) {}

// CreatePath makes a node and its parents, with the rights that ClickHouse would give them.
func (e Ensemble) CreatePath(ctx context.Context, path string) error {
	acl := zk.WorldACL(zk.PermAll)
	if e.Identity != "" {
		acl = zk.AuthACL(zk.PermAll)
	}
	return e.Session(ctx, func(conn *zk.Conn) error {
		var node string
		for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
			node += "/" + segment
			// Asking first needs no right to create below a parent that someone else owns.
			exists, _, err := conn.Exists(node)
			if err == nil && !exists {
				_, err = conn.Create(node, nil, 0, acl)
			}
			if err != nil && !errors.Is(err, zk.ErrNodeExists) {
				return fmt.Errorf("create %s: %w", node, err)
			}
		}
		return nil
	})
}
