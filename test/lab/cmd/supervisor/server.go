package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"path/filepath"
	"sync"
	"time"

	"github.com/hearth-operator/hearth/test/lab/confmerge"
)

type server struct {
	mainFile string
	gate     *gate
	// failed receives the reason when there is no engine any more.
	failed chan error
	// upstreams holds the native connections to the engine as keys.
	upstreams sync.Map

	mu        sync.Mutex
	engine    *engine
	listeners []io.Closer
	// loaded is what the engine runs on; tried is what was last read, and verdict says why they differ.
	loaded, tried configuration
	verdict       error
}

func (s *server) start(ctx context.Context) error {
	config, err := s.read()
	if err != nil {
		return err
	}
	if s.engine, err = startEngine(config, s.failed); err != nil {
		return err
	}
	s.loaded, s.tried = config, config
	log.Print("Ready for connections.")
	return s.listen(ctx)
}

// stop keeps the lock, so that no reload starts another engine while the process exits.
func (s *server) stop() {
	s.mu.Lock()
	s.closeListeners()
	s.stopEngine()
}

// stopEngine closes the native connections first, since the engine would wait for them.
func (s *server) stopEngine() {
	for upstream := range s.upstreams.Range {
		_ = upstream.(io.Closer).Close()
	}
	s.engine.stop()
}

func (s *server) read() (configuration, error) {
	files, err := confmerge.ReadFolder(filepath.Dir(s.mainFile))
	return configuration{mainFile: s.mainFile, files: files}, err
}

func (s *server) watch(ctx context.Context) {
	var reported string
	for range time.Tick(watchInterval) {
		err := s.reload(ctx)
		if err != nil && err.Error() != reported {
			log.Printf("Keeping the previous configuration: %v", err)
		}
		reported = fmt.Sprint(err)
	}
}

// reload returns nil once the engine runs on the files as they are now.
func (s *server) reload(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	config, err := s.read()
	switch {
	case err != nil:
		return err
	case config.equal(s.loaded):
		return nil
	case config.equal(s.tried):
		return s.verdict
	}
	if err := s.gate.close(ctx); err != nil {
		return fmt.Errorf("wait for running queries: %w", err)
	}
	defer s.gate.open()
	s.tried, s.verdict = config, s.restart(ctx, config)
	return s.verdict
}

func (s *server) restart(ctx context.Context, config configuration) error {
	s.stopEngine()
	next, refusal := startEngine(config, s.failed)
	if refusal != nil {
		previous, err := startEngine(s.loaded, s.failed)
		if err != nil {
			report(s.failed, err)
			return err
		}
		s.engine = previous
		return refusal
	}
	moved := config.ports() != s.loaded.ports()
	s.engine, s.loaded = next, config
	log.Print("Loaded the changed configuration.")
	if moved {
		s.closeListeners()
		return s.listen(ctx)
	}
	return nil
}

// report keeps the first error and drops later ones.
func report(failed chan<- error, err error) {
	select {
	case failed <- err:
	default:
	}
}
