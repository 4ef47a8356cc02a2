// Command supervisor makes the ClickHouse 26.7 engine, which cannot reload its configuration, look
// like a server that can. It owns the client ports and restarts the engine behind them.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	dataFolder    = "/var/lib/clickhouse/26.7"
	watchInterval = time.Second
)

func main() {
	mainFile := flag.String("config-file", "/etc/clickhouse-server/config.xml", "the main configuration file")
	flag.Parse()
	if err := run(*mainFile); err != nil {
		log.Print(err)
		var failure *engineError
		if errors.As(err, &failure) {
			os.Exit(failure.exitStatus())
		}
		os.Exit(1)
	}
}

func run(mainFile string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	s := &server{mainFile: mainFile, gate: newGate(), failed: make(chan error, 1)}
	if err := s.start(ctx); err != nil {
		return err
	}
	defer s.stop()
	go s.watch(ctx)
	select {
	case <-ctx.Done():
		return nil
	case err := <-s.failed:
		return err
	}
}
