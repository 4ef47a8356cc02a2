//go:build e2e

package scale

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	chiv1 "github.com/hearth-operator/hearth/api/clickhouse/v1"
)

// measure reports what one operation costs the operator for each host.
func measure(b *testing.B, c *cluster, operation string, hosts int, run func()) {
	before, statements, began := c.operator.cost(), c.nodes.statements.Load(), time.Now()
	run()
	took, after := time.Since(began), c.operator.cost()
	b.ReportMetric(took.Seconds(), operation+"-s")
	b.ReportMetric((after.cpu-before.cpu).Seconds()*1000/float64(hosts), operation+"-cpu-ms/host")
	b.ReportMetric((after.requests-before.requests)/float64(hosts), operation+"-requests/host")
	b.ReportMetric(float64(c.nodes.statements.Load()-statements)/float64(hosts), operation+"-statements/host")
	b.ReportMetric(c.operator.peakMiB(), operation+"-peak-MiB")
}

// BenchmarkOneInstallation creates an installation, adds a user, and rolls it in half its shards at once.
func BenchmarkOneInstallation(b *testing.B) {
	for _, hosts := range []int{100, 1000} {
		b.Run(fmt.Sprint(hosts, "hosts"), func(b *testing.B) {
			c := newCluster(b)
			measure(b, c, "create", hosts, func() { c.awaitReady("db", c.create("db", hosts/2)) })
			measure(b, c, "user", hosts, func() { c.awaitReady("db", c.edit("db", "{configuration: {users: {new/password: new}}}")) })
			measure(b, c, "roll", hosts, func() { c.awaitReady("db", c.roll("db", hosts/4)) })
			b.ReportMetric(c.largestKiB(), "largest-KiB")
		})
	}
}

// BenchmarkWaves rolls 100 shards of 2 under load, at several settings of concurrency.
func BenchmarkWaves(b *testing.B) {
	const shards = 100
	c := newCluster(b)
	c.awaitReady("db", c.create("db", shards))
	c.nodes.busy.Store(true)
	for _, concurrency := range []int{100, 25, 10} {
		b.Run(fmt.Sprint(concurrency, "shards"), func(b *testing.B) {
			began, waves := time.Now(), 1+2*shards/concurrency
			measure(b, c, "roll", 2*shards, func() { c.awaitReady("db", c.roll("db", concurrency)) })
			b.ReportMetric(float64(waves), "waves")
			b.ReportMetric(time.Since(began).Seconds()/float64(waves), "s/wave")
		})
	}
}

// BenchmarkManyInstallations edits one of 200 installations again and again, while the others roll
// or do not answer. An edit is acted on once a kubelet sees it in the Secret. The edit's own request
// shows how slow the API server is meanwhile.
func BenchmarkManyInstallations(b *testing.B) {
	const silent, rolling = 50, 149
	c := newCluster(b)
	for i := range silent {
		c.create(fmt.Sprint(silentPrefix, i), 1)
	}
	for i := range silent {
		c.await(fmt.Sprint(silentPrefix, i), 1, func(status chiv1.Status) bool { return status.HostStates[0].State == "Unreachable" })
		// Each of their passes now waits for a Keeper that takes the connection and says nothing.
		c.edit(fmt.Sprint(silentPrefix, i), "{configuration: {zookeeper: {root: /db, nodes: [{host: 127.0.0.1, port: 8123}]}}}")
	}
	names := []string{"edited"}
	for i := range rolling {
		names = append(names, fmt.Sprint("rolling-", i))
	}
	for _, name := range names {
		c.create(name, 1)
	}
	for _, name := range names {
		c.awaitReady(name, 1)
	}
	for _, name := range names[1:] {
		c.roll(name, 1)
	}
	delays := map[string][]time.Duration{}
	for slices.ContainsFunc(names[1:], func(name string) bool { return c.status(name).HostsUpdated < 2 }) {
		user, began := fmt.Sprint("user_", len(delays["request"]), "_"), time.Now()
		generation := c.edit("edited", fmt.Sprintf("{configuration: {users: {%s/password: secret}}}", user))
		stored := time.Now()
		require.Eventually(b, func() bool { return c.nodes.configures("chi-edited-main-0-0-0", user) }, patience, tick)
		delays["request"], delays["acted"] = append(delays["request"], stored.Sub(began)), append(delays["acted"], time.Since(stored))
		c.awaitReady("edited", generation)
	}
	for name, all := range delays {
		slices.Sort(all)
		b.ReportMetric(all[len(all)/2].Seconds(), name+"-median-s")
		b.ReportMetric(all[len(all)-1].Seconds(), name+"-slowest-s")
	}
	b.ReportMetric(float64(len(delays["acted"])), "edits")
	b.ReportMetric(c.operator.peakMiB(), "peak-MiB")
}
