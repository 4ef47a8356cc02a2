package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"
)

const stopTimeout = 5 * time.Second

// engine is one run of clickhouse-local. It executes a script that opens its ports, then waits to read
// a second one from a named pipe: opening the pipe proves that it is ready, and closing it stops it.
type engine struct {
	pipe    *os.File
	kill    context.CancelFunc
	exited  chan struct{}
	serving atomic.Bool
}

// startEngine returns when the engine listens. Should it later exit unasked, failed is told.
func startEngine(config configuration, failed chan<- error) (*engine, error) {
	folder := filepath.Join(dataFolder, "supervisor")
	pipe := filepath.Join(folder, "stop.sql")
	arguments, err := prepare(config, folder, pipe)
	if err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancel(context.Background())
	e := &engine{kill: kill, exited: make(chan struct{})}
	var output lastOutput
	command := exec.CommandContext(ctx, "clickhouse-local", arguments...)
	command.Stdout = os.Stdout
	command.Stderr = io.MultiWriter(os.Stderr, &output)
	go func() {
		defer close(e.exited)
		if err := command.Run(); err != nil {
			_, _ = fmt.Fprintf(&output, "\nrun clickhouse-local: %v", err)
		}
		if e.serving.Load() {
			report(failed, newEngineError(string(output)))
		}
	}()
	for {
		if e.pipe, err = os.OpenFile(pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0); err == nil {
			e.serving.Store(true)
			return e, nil
		}
		select {
		case <-e.exited:
			return nil, newEngineError(string(output))
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// prepare fills folder with what one run needs, and returns its command line.
func prepare(config configuration, folder, pipe string) ([]string, error) {
	if err := os.RemoveAll(folder); err != nil {
		return nil, fmt.Errorf("clear the engine's folder: %w", err)
	}
	mainFile, err := config.copyTo(filepath.Join(folder, "etc"))
	if err != nil {
		return nil, err
	}
	// A server checks <merge_tree> at start; the engine does so on first use.
	queries := "SELECT count() FROM system.merge_tree_settings FORMAT Null;"
	ports := config.ports()
	if ports.http != "" {
		queries += "SYSTEM START LISTEN HTTP;"
	}
	if ports.tcp != "" {
		queries += "SYSTEM START LISTEN TCP;"
	}
	script := filepath.Join(folder, "start.sql")
	if err := os.WriteFile(script, []byte(queries), 0o600); err != nil {
		return nil, fmt.Errorf("write the engine's script: %w", err)
	}
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		return nil, fmt.Errorf("create the pipe %s: %w", pipe, err)
	}
	return []string{"--config-file=" + mainFile, "--path=" + dataFolder, "--queries-file", script, pipe}, nil
}

func (e *engine) stop() {
	e.serving.Store(false)
	_ = e.pipe.Close()
	defer time.AfterFunc(stopTimeout, e.kill).Stop()
	<-e.exited
}
