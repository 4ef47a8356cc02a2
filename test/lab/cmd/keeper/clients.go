package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
)

func (n *node) serveClients(ctx context.Context) error {
	listener, err := listen(ctx, n.settings.listenHost, n.settings.clientPort)
	if err != nil {
		return err
	}
	for {
		client, err := listener.Accept()
		if err != nil {
			return fmt.Errorf("accept a client: %w", err)
		}
		go n.serveClient(ctx, client)
	}
}

func (n *node) serveClient(ctx context.Context, client net.Conn) {
	defer func() { _ = client.Close() }()
	requests := bufio.NewReader(client)
	start, err := requests.Peek(4)
	if err != nil {
		return
	}
	// A session starts with a small length, whose first byte is zero.
	if start[0] != 0 {
		_, _ = io.WriteString(client, n.answerCommand(ctx, string(start)))
		return
	}
	admit := func() { poll(ctx, func() bool { return n.holds.Load() == 0 }) }
	admit()
	if !n.committed().has(n.self.ID) {
		return
	}
	server, err := new(net.Dialer).DialContext(ctx, "tcp", n.zooKeeper.address())
	if err != nil {
		return
	}
	n.sessions.Store(client, nil)
	defer n.sessions.Delete(client)
	t := translator{reconfigure: n.queueChanges}
	go relay(server, requests, func(packet []byte) []byte {
		admit()
		return t.request(packet)
	})
	relay(client, bufio.NewReader(server), t.reply)
}

// relay copies packets until either side ends. The first is the handshake, which has no header.
func relay(to io.WriteCloser, from io.Reader, translate func([]byte) []byte) {
	defer func() { _ = to.Close() }()
	for handshake := true; ; handshake = false {
		packet, err := readPacket(from)
		if err != nil {
			return
		}
		if !handshake {
			packet = translate(packet)
		}
		if _, err := to.Write(appendField(nil, packet)); err != nil {
			return
		}
	}
}

// queueChanges answers a reconfig request. Success means only that the changes are queued.
func (n *node) queueChanges(request reconfigRequest) errorCode {
	if !n.settings.reconfiguration || !request.incremental {
		return errUnimplemented
	}
	changes := requestedChanges(n.committed(), request.joining, request.leaving)
	if len(changes) == 0 {
		return errBadArguments
	}
	for _, c := range changes {
		n.requested <- c
	}
	return errNone
}
