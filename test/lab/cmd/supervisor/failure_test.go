package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEngineErrorIsFoundInItsOutput(t *testing.T) {
	for _, c := range []struct {
		output, message string
		status          int
	}{
		{"log\nCode: 115. DB::Exception: Unknown setting\nlog\n", "Code: 115. DB::Exception: Unknown setting", 115},
		{"Poco::Exception. Code: 1000, bad XML, Stack trace (when copying)\n0. ?\n", "Poco::Exception. Code: 1000, bad XML", 232},
		{"Code: 256. DB::Exception: x", "Code: 256. DB::Exception: x", 255},
		{"log\nrun clickhouse-local: signal: killed", "the engine exited: run clickhouse-local: signal: killed", 1},
	} {
		failure := newEngineError(c.output)
		require.EqualError(t, failure, c.message)
		require.Equal(t, c.status, failure.exitStatus())
	}
}
