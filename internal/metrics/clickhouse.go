package metrics

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/hearth-operator/hearth/internal/clickhouse"
)

// timeLimit is the setting that ends a query whose scrape has given up on it.
const timeLimit = "max_execution_time"

type row map[string]any

// askClickHouse returns what a server gave in time, and which fetches failed.
func askClickHouse(ctx context.Context, servers Servers, pod string, wanted *regexp.Regexp, log *slog.Logger) []sample {
	var tables []string
	client, err := servers.SQL(pod)
	if err == nil {
		tables, err = systemTables(ctx, client)
	}
	if err != nil {
		logFailure(log, "tables", err)
	}
	all := fetches(tables, wanted)
	results := make([][]sample, len(all))
	var group sync.WaitGroup
	for n, f := range all {
		group.Go(func() {
			samples, ok := f.read(ctx, client, tables, log)
			for _, kind := range f.types {
				samples = append(samples, sample{name: "metric.fetch_errors", value: oneIf(err != nil || !ok), labels: []string{"fetch_type", kind}})
			}
			results[n] = samples
		})
	}
	group.Wait()
	return slices.Concat(results...)
}

func systemTables(ctx context.Context, client *clickhouse.Client) ([]string, error) {
	rows, err := query(ctx, client, "SELECT name FROM system.tables WHERE database = 'system' ORDER BY name")
	if err != nil {
		return nil, err
	}
	names := make([]string, len(rows))
	for n, r := range rows {
		names[n] = r.text("name")
	}
	return names, nil
}

func query(ctx context.Context, client *clickhouse.Client, statement string) ([]row, error) {
	deadline, _ := ctx.Deadline()
	seconds := max(1, int(math.Ceil(time.Until(deadline).Seconds())))
	return clickhouse.Select[row](ctx, client, statement, clickhouse.Settings{timeLimit: strconv.Itoa(seconds)})
}

// read goes on after a failure, since one broken table says nothing about the next.
func (f fetch) read(ctx context.Context, client *clickhouse.Client, tables []string, log *slog.Logger) (samples []sample, ok bool) {
	ok = true
	for _, s := range f.sources {
		if !slices.Contains(tables, s.table) {
			continue
		}
		if rows, err := query(ctx, client, s.query); err != nil {
			logFailure(log, s.table, err)
			ok = false
		} else {
			samples = append(samples, s.samples(rows)...)
		}
	}
	return samples, ok
}

// logFailure gives a refusal by its code alone: its text may quote a view, credentials and all.
func logFailure(log *slog.Logger, table string, err error) {
	if code := clickhouse.Code(err); code != 0 {
		err = fmt.Errorf("the server refused with error code %d", code)
	}
	log.Debug("Metrics not read", "table", "system."+table, "cause", err)
}

func (s source) samples(rows []row) []sample {
	var samples []sample
	totals := make([]float64, len(s.totals))
	for _, r := range rows {
		if value, ok := r.number("number"); ok && r.text("name") != "" {
			samples = append(samples, sample{name: s.prefix + r.text("name"), value: value, counter: s.counter})
		}
		var labels []string
		for _, column := range s.labels {
			labels = append(labels, column, r.text(column))
		}
		for _, column := range s.series {
			if value, ok := r.number(column); ok {
				samples = append(samples, sample{name: column, value: value, labels: labels})
			}
		}
		for n, column := range s.totals {
			value, _ := r.number(column)
			totals[n] += value
		}
	}
	for n, column := range s.totals {
		samples = append(samples, sample{name: column, value: totals[n]})
	}
	return samples
}

// number reports false for NULL, which is also how a server sends what is not finite.
func (r row) number(column string) (float64, bool) {
	value, ok := r[column].(float64)
	return value, ok
}

func (r row) text(column string) string {
	if r[column] == nil {
		return ""
	}
	return fmt.Sprint(r[column])
}
