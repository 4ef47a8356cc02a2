package main

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	gateWidth = 1 << 20
	holdLimit = time.Second
)

// gate holds new requests back while the engine restarts.
type gate struct{ slots *semaphore.Weighted }

func newGate() *gate { return &gate{slots: semaphore.NewWeighted(gateWidth)} }

func (g *gate) enter(ctx context.Context) error { return g.slots.Acquire(ctx, 1) }

func (g *gate) leave() { g.slots.Release(1) }

// close returns when no request is running. It lets the waiting ones in now and then, because a long
// query must not stall the server, and a distributed one may be waiting for one of them.
func (g *gate) close(ctx context.Context) error {
	for {
		attempt, cancel := context.WithTimeout(ctx, holdLimit)
		err := g.slots.Acquire(attempt, gateWidth)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(holdLimit / 4):
		}
	}
}

func (g *gate) open() { g.slots.Release(gateWidth) }
