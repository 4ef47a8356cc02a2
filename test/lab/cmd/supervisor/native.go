package main

import (
	"context"
	"io"
	"net"
	"sync"
	"time"
)

// A running query reports its progress every 100 ms, so a connection that stays silent for longer is
// taken as idle. Knowing for sure would take a parser for the native protocol.
const quietPeriod = 300 * time.Millisecond

func (s *server) serveNative(ctx context.Context, listener net.Listener, engine string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go s.relayNative(ctx, client, engine)
	}
}

func (s *server) relayNative(ctx context.Context, client net.Conn, engine string) {
	defer func() { _ = client.Close() }()
	a := &activity{gate: s.gate}
	if a.note(ctx) != nil {
		return
	}
	upstream, err := new(net.Dialer).DialContext(ctx, "tcp", engine)
	if err != nil {
		return
	}
	s.upstreams.Store(upstream, nil)
	defer s.upstreams.Delete(upstream)
	go a.relay(ctx, upstream, client)
	a.relay(ctx, client, upstream)
}

// activity counts a connection as a running request for as long as bytes pass.
type activity struct {
	gate  *gate
	mu    sync.Mutex
	leave *time.Timer
}

func (a *activity) note(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if inside := a.leave != nil && a.leave.Stop(); !inside {
		if err := a.gate.enter(ctx); err != nil {
			return err
		}
	}
	a.leave = time.AfterFunc(quietPeriod, a.gate.leave)
	return nil
}

func (a *activity) relay(ctx context.Context, to io.WriteCloser, from io.Reader) {
	defer func() { _ = to.Close() }()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || a.note(ctx) != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
