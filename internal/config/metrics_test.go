package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMetricsKeys(t *testing.T) {
	c, problems := fromSpec(t, `{clickhouse: {metrics: {timeouts: {collect: 20}, tablesRegexp: ^x$, excludeRegexp: [a]}}, metrics: {labels: {exclude: [b]}}}`)
	assert.Empty(t, problems)
	assert.Equal(t, Metrics{Timeout: 20 * time.Second, Tables: "^x$", Exclude: []string{"a"}, ExcludeLabels: []string{"b"}}, c.Metrics)

	c, _ = fromSpec(t, `clickhouse: {metrics: {excludeRegexp: []}}`)
	assert.Empty(t, c.Metrics.Exclude)

	for _, spec := range []string{`clickhouse: {metrics: {tablesRegexp: "("}}`, `clickhouse: {metrics: {excludeRegexp: [a, "("]}}`} {
		c, problems = fromSpec(t, spec)
		require.True(t, problems.HasErrors(), spec)
		assert.Contains(t, problems[0].String(), `"(" is not a regular expression`)
		assert.Equal(t, Default(), c)
	}
}
