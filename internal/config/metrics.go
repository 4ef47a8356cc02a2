package config

import (
	"regexp"
	"time"
)

// Metrics says what a scrape reads and exports.
type Metrics struct {
	// Timeout is how long each host has to answer.
	Timeout time.Duration
	// Tables is a pattern of the system tables that hold a metric in each row.
	Tables string
	// Exclude holds patterns of metrics to leave out.
	Exclude []string
	// ExcludeLabels holds the keys of an installation's labels and annotations to leave out.
	ExcludeLabels []string
}

func metricsKeys() []*key {
	const metrics = "clickhouse.metrics."
	return []*key{
		scalar(metrics+"timeouts.collect", secondsUpTo(600), func(c *Config) *time.Duration { return &c.Metrics.Timeout }),
		scalar(metrics+"tablesRegexp", readPattern, func(c *Config) *string { return &c.Metrics.Tables }),
		scalar(metrics+"excludeRegexp", readPatterns, func(c *Config) *[]string { return &c.Metrics.Exclude }),
		set("metrics.labels.exclude", readTexts, func(c *Config) *[]string { return &c.Metrics.ExcludeLabels }),
	}
}

func readPattern(f field) (string, bool) {
	pattern, set := readText(f)
	checkPattern(f, pattern)
	return pattern, set
}

// readPatterns takes an empty list as given, since that is how the built-in one is cleared.
func readPatterns(f field) ([]string, bool) {
	patterns, set := readTexts(f)
	for _, pattern := range patterns {
		checkPattern(f, pattern)
	}
	_, list := f.raw.([]any)
	return patterns, set || list
}

func checkPattern(f field, pattern string) {
	if _, err := regexp.Compile(pattern); err != nil {
		f.fail("write it in RE2 syntax", "%q is not a regular expression: %s", pattern, err)
	}
}
