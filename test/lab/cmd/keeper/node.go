package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const pollInterval = 100 * time.Millisecond

// The roles that ZooKeeper and Keeper both name.
const (
	leader   = "leader"
	follower = "follower"
)

type node struct {
	mainFile  string
	settings  settings
	self      member
	zooKeeper zooKeeper
	// voting holds the membership that ZooKeeper was started with, and nil before that.
	voting    atomic.Pointer[membership]
	requested chan change
	// sessions holds the clients' connections as keys.
	sessions sync.Map
	// holds counts the handovers of leadership that clients must wait for.
	holds atomic.Int32
}

func newNode(mainFile string, s settings) (*node, error) {
	self, found := s.members.find(s.id)
	if !found {
		return nil, refuse(codeRaftError, "Our server id %d not found in raft_configuration section. (RAFT_ERROR)", s.id)
	}
	return &node{mainFile: mainFile, settings: s, self: self, zooKeeper: newZooKeeper(s, self), requested: make(chan change, 64)}, nil
}

func (n *node) run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serveHTTP(ctx, "", n.self.Port, http.HandlerFunc(n.answerPeer)) })
	group.Go(func() error { return n.vote(ctx) })
	n.awaitQuorum(ctx)
	group.Go(func() error { return n.serveClients(ctx) })
	if n.settings.readyPort != 0 {
		group.Go(func() error {
			return serveHTTP(ctx, n.settings.listenHost, n.settings.readyPort, http.HandlerFunc(n.answerReady))
		})
	}
	n.followMembership(ctx)
	return group.Wait()
}

func (n *node) vote(ctx context.Context) error {
	awaitOwnName(ctx, n.self.Host)
	seed := n.settings.members
	if n.settings.startAsFollower {
		log.Print("Starting as a follower: waiting for a server that can lead.")
		if !poll(ctx, func() bool { seed = n.candidateMembership(ctx); return seed != nil }) {
			return ctx.Err()
		}
	}
	if err := n.zooKeeper.configure(seed, n.self); err != nil {
		return err
	}
	n.voting.Store(&seed)
	return n.zooKeeper.run(ctx)
}

func (n *node) awaitQuorum(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, n.settings.startupTimeout)
	defer cancel()
	if poll(ctx, func() bool { return n.observe(ctx).serving }) {
		log.Print("Ready for connections.")
	}
}

// state is what a node knows of itself at one moment.
type state struct {
	members membership
	// srvr is ZooKeeper's reply to that command.
	srvr map[string]string
	// serving is false for a node that follows the leader without being a member, as only ZooKeeper's can.
	serving bool
}

func (n *node) observe(ctx context.Context) state {
	srvr := n.zooKeeper.ask(ctx, "srvr", ": ")
	members := n.committed()
	return state{members: members, srvr: srvr, serving: srvr["Mode"] != "" && members.has(n.self.ID)}
}

func (n *node) committed() membership {
	members, _, err := n.zooKeeper.stored()
	if err != nil {
		log.Print(err)
	}
	return members
}

func (s state) leads() bool { return s.serving && s.srvr["Mode"] == leader }

func (s state) role() string {
	switch {
	case !s.leads():
		return follower
	case len(s.members) == 1:
		return "standalone"
	}
	return leader
}

// poll reports whether the condition came true before ctx ended.
func poll(ctx context.Context, condition func() bool) bool {
	for !condition() {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pollInterval):
		}
	}
	return true
}

// listen opens a port until ctx ends.
func listen(ctx context.Context, host string, port int) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return nil, fmt.Errorf("open port %d: %w", port, err)
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	return listener, nil
}

func serveHTTP(ctx context.Context, host string, port int, handler http.Handler) error {
	listener, err := listen(ctx, host, port)
	if err != nil {
		return err
	}
	return fmt.Errorf("serve port %d: %w", port, http.Serve(listener, handler))
}
