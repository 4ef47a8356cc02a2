//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// quorumUser makes the user test wait until two replicas have what it inserts.
const quorumUser = `spec: {configuration: {users: {test/profile: quorum},
  profiles: {quorum/insert_quorum: 2, quorum/insert_quorum_timeout: 3000, quorum/select_sequential_consistency: 1}}}`

// shardClients are a writer and a reader of one shard, which use the hosts that the Service lists.
type shardClients struct {
	db    *installation
	shard int
	// A read is stale if it counts fewer rows than were acknowledged before it began.
	inserts, reads, failedReads, staleReads atomic.Int64

	mu           sync.Mutex
	acknowledged []string
}

// startClients runs them until the test ends.
func (i *installation) startClients(shard int) *shardClients {
	c := &shardClients{db: i, shard: shard}
	var running sync.WaitGroup
	running.Go(func() { c.repeat(c.write) })
	running.Go(func() { c.repeat(c.read) })
	i.Cleanup(running.Wait)
	return c
}

func (c *shardClients) repeat(request func(ctx context.Context, ip string)) {
	pace := time.NewTicker(tick)
	defer pace.Stop()
	var addresses []string
	for n := 0; c.db.Context().Err() == nil; n++ {
		ctx, cancel := context.WithTimeout(c.db.Context(), 5*time.Second)
		// While the API server is away, the last answer stands.
		if current, err := c.addresses(ctx); err == nil {
			addresses = current
		}
		if len(addresses) > 0 {
			request(ctx, addresses[n%len(addresses)])
		}
		cancel()
		<-pace.C
	}
}

func (c *shardClients) addresses(ctx context.Context) ([]string, error) {
	var all discoveryv1.EndpointSliceList
	err := kube.List(ctx, &all, client.InNamespace(c.db.namespace), client.MatchingLabels{discoveryv1.LabelServiceName: "clickhouse-" + c.db.name})
	var addresses []string
	for _, slice := range all.Items {
		for _, endpoint := range slice.Endpoints {
			if *endpoint.Conditions.Ready && strings.HasPrefix(endpoint.TargetRef.Name, c.db.host(fmt.Sprint(c.shard, "-"))) {
				addresses = append(addresses, endpoint.Addresses...)
			}
		}
	}
	return addresses, err
}

// write never repeats a row, since a server acknowledges a duplicate without waiting for a quorum.
func (c *shardClients) write(ctx context.Context, ip string) {
	id := strconv.FormatInt(c.inserts.Add(1), 10)
	if _, err := query(ctx, ip, "test", "test", "INSERT INTO events VALUES ("+id+")"); err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.acknowledged = append(c.acknowledged, id)
	}
}

func (c *shardClients) read(ctx context.Context, ip string) {
	expected := len(c.written())
	c.reads.Add(1)
	output, err := query(ctx, ip, "test", "test", "SELECT count() FROM events")
	if err != nil {
		c.failedReads.Add(1)
	} else if rows, _ := strconv.Atoi(output); rows < expected {
		c.staleReads.Add(1)
		c.db.Logf("%s %s counts %s rows of %d", time.Now().Format(time.TimeOnly), ip, output, expected)
	}
}

func (c *shardClients) written() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clip(c.acknowledged)
}

// await waits until so many more rows are acknowledged.
func (c *shardClients) await(rows int) {
	c.db.Helper()
	target := len(c.written()) + rows
	c.db.eventually(func(t *assert.CollectT) {
		assert.GreaterOrEqual(t, len(c.written()), target, "rows acknowledged by shard %d", c.shard)
	})
}

// lostNothing asserts that each replica has every row that has been acknowledged.
func (c *shardClients) lostNothing() {
	c.db.Helper()
	written := c.written()
	for _, place := range c.db.places() {
		if !strings.HasPrefix(place, fmt.Sprint(c.shard, "-")) {
			continue
		}
		c.db.eventually(func(t *assert.CollectT) {
			held := map[string]bool{}
			for id := range strings.FieldsSeq(c.db.sqlFor(t, place, "SELECT id FROM events SETTINGS select_sequential_consistency = 0")) {
				held[id] = true
			}
			assert.Empty(t, slices.DeleteFunc(slices.Clone(written), func(id string) bool { return held[id] }), "acknowledged rows that %s lacks", place)
		})
	}
}

func (c *shardClients) String() string {
	return fmt.Sprintf("shard %d: %d of %d inserts acknowledged; of %d reads, %d failed and %d were stale",
		c.shard, len(c.written()), c.inserts.Load(), c.reads.Load(), c.failedReads.Load(), c.staleReads.Load())
}
