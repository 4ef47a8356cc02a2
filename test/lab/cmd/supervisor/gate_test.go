package main

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

func TestGateWaitsForRunningRequestsAndHoldsNewOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate()
		require.NoError(t, g.enter(t.Context()))
		closed, entered := make(chan error, 1), make(chan error, 1)
		go func() { closed <- g.close(t.Context()) }()
		synctest.Wait()

		require.NoError(t, g.enter(t.Context()), "a long request must not keep others out for good")
		g.leave()
		require.Empty(t, closed)

		g.leave()
		require.NoError(t, <-closed)
		go func() { entered <- g.enter(t.Context()) }()
		synctest.Wait()
		require.Empty(t, entered)

		g.open()
		require.NoError(t, <-entered)
	})
}
