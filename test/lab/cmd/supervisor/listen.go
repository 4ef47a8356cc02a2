package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
)

// listen opens the ports on each address separately, since a wildcard would cover the engine's too.
func (s *server) listen(ctx context.Context) error {
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return fmt.Errorf("list the pod's addresses: %w", err)
	}
	ports := s.loaded.ports()
	protocols := map[string]func(listener net.Listener, engine string){
		ports.http: func(listener net.Listener, engine string) { _ = http.Serve(listener, s.httpProxy(ctx, engine)) },
		ports.tcp:  func(listener net.Listener, engine string) { s.serveNative(ctx, listener, engine) },
	}
	delete(protocols, "")
	for _, address := range addresses {
		network, ok := address.(*net.IPNet)
		if !ok || network.IP.IsLinkLocalUnicast() {
			continue
		}
		for port, serve := range protocols {
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(network.IP.String(), port))
			if err != nil {
				return fmt.Errorf("open a client port: %w", err)
			}
			s.listeners = append(s.listeners, listener)
			go serve(listener, net.JoinHostPort(engineHost, port))
		}
	}
	return nil
}

func (s *server) closeListeners() {
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
	s.listeners = nil
}
