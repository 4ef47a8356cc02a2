// Command keeper is a stand-in for ClickHouse Keeper. It reads Keeper's configuration, runs a
// ZooKeeper server as its member of the quorum, and answers clients as Keeper does.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	log.SetFlags(log.LstdFlags | log.Lmicroseconds)
	mainFile := flag.String("config-file", cmp.Or(os.Getenv("KEEPER_CONFIG"), "/etc/clickhouse-keeper/keeper_config.xml"),
		"the main configuration file")
	flag.Parse()
	if err := run(*mainFile); err != nil {
		log.Print(err)
		var refused *refusal
		if errors.As(err, &refused) {
			os.Exit(refused.code % 256)
		}
		os.Exit(1)
	}
}

func run(mainFile string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	config, err := readSettings(mainFile)
	if err != nil {
		return err
	}
	n, err := newNode(mainFile, config)
	if err != nil {
		return err
	}
	if err := n.run(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}
