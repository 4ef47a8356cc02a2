//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// longQuery starts an insert on a host that lasts until finish is called, which returns how it ended.
func (i *installation) longQuery(place string) (finish func() error) {
	i.Helper()
	rows, feed := io.Pipe()
	address := "http://" + net.JoinHostPort(i.pod(i, place).Status.PodIP, "8123") + "/?query=" + url.QueryEscape("INSERT INTO slow FORMAT TSV")
	i.sql(place, "CREATE TABLE IF NOT EXISTS slow (text String) ENGINE = Null")
	request, err := http.NewRequestWithContext(i.Context(), http.MethodPost, address, rows)
	require.NoError(i, err)
	request.SetBasicAuth("test", "test")
	ended := make(chan error, 1)
	go func() {
		response, err := (&http.Client{Transport: plainHTTP.Transport}).Do(request)
		if err == nil {
			defer response.Body.Close()
			if response.StatusCode != http.StatusOK {
				err = fmt.Errorf("the insert ended with %s", response.Status)
			}
		}
		ended <- err
	}()
	// A server starts a statement only once it has read the first megabyte.
	_, err = io.WriteString(feed, strings.Repeat(strings.Repeat("x", 1023)+"\n", 3<<10))
	require.NoError(i, err)
	i.eventually(func(c *assert.CollectT) {
		assert.Equal(c, "1", i.sqlFor(c, place, "SELECT count() FROM system.processes WHERE position(query, 'INSERT INTO slow') = 1"))
	})
	return func() error {
		require.NoError(i, feed.Close())
		return <-ended
	}
}

// load is clients that insert and select through a Service, whose addresses they cache for a second.
type load struct {
	stop              context.CancelFunc
	clients           sync.WaitGroup
	inserted, selects atomic.Int64

	mu       sync.Mutex
	failures []string
}

func (i *installation) startLoad(service string) *load {
	ctx, stop := context.WithCancel(i.Context())
	l := &load{stop: stop}
	l.client(ctx, i, service, func(ip string) error {
		_, err := query(i.Context(), ip, "test", "test", fmt.Sprintf("INSERT INTO events VALUES (%d)", l.inserted.Load()))
		if err == nil {
			l.inserted.Add(1)
		}
		return err
	})
	l.client(ctx, i, service, func(ip string) error {
		l.selects.Add(1)
		_, err := query(i.Context(), ip, "test", "test", "SELECT count() FROM everything")
		return err
	})
	return l
}

func (l *load) client(ctx context.Context, i *installation, service string, request func(ip string) error) {
	l.clients.Go(func() {
		pace := time.NewTicker(150 * time.Millisecond)
		defer pace.Stop()
		var addresses []string
		var resolved time.Time
		for n := 0; ctx.Err() == nil; n++ {
			if time.Since(resolved) > time.Second {
				addresses, resolved = i.endpoints(i, service), time.Now()
			}
			err := fmt.Errorf("service %s has no address", service)
			if len(addresses) > 0 {
				err = request(addresses[n%len(addresses)])
			}
			if err != nil {
				l.mu.Lock()
				l.failures = append(l.failures, time.Now().Format(time.TimeOnly+".000 ")+err.Error())
				l.mu.Unlock()
			}
			<-pace.C
		}
	})
}

func TestRollUnderLoadFailsNoQueryAndLosesNoRow(t *testing.T) {
	s := newScenario(t)
	s.keeper(shape{})
	db := s.clickHouse(shape{shards: 2, replicas: 2, more: `spec:
  configuration: {zookeeper: {keeper: {name: keeper}}}
  reconcile: {runtime: {reconcileShardsMaxConcurrencyPercent: 100}}
  defaults: {templates: {serviceTemplate: custom}}
  templates: {serviceTemplates: [{name: custom, generateName: custom, spec: {ports: [{name: http, port: 8123}]}}]}`}).ready()
	db.everywhere(replicatedTable)
	db.everywhere("CREATE TABLE everything AS events ENGINE = Distributed(main, default, events)")
	s.eventually(func(c *assert.CollectT) { assert.Len(c, s.endpoints(c, "custom"), 4) })

	clients := db.startLoad("custom")
	db.edit("spec: {configuration: {settings: {max_connections: 2000}}}")
	for _, place := range db.places() {
		db.untilStarted(place, 2)
	}
	db.ready()
	clients.stop()
	clients.clients.Wait()

	assert.Empty(t, clients.failures)
	assert.Greater(t, min(clients.inserted.Load(), clients.selects.Load()), int64(20))
	// Every host is read, since 18.16 keeps fetching from a restarted sibling's old address.
	db.allAnswer("SELECT uniqExact(id) FROM cluster('all-sharded', default, events)", strconv.FormatInt(clients.inserted.Load(), 10))
	db.startedTimes(2)
}

func TestRunningQueriesAreWaitedForUnlessTheSpecSaysOtherwise(t *testing.T) {
	db := newScenario(t).clickHouse(shape{}).ready()
	finish := db.longQuery("0-0")
	db.edit("spec: {restart: RollingUpdate}")
	db.eventually(func(c *assert.CollectT) {
		require.NotEmpty(c, db.status(c).Waits)
		assert.Contains(c, db.status(c).Waits[0].Message, "for running queries to finish")
	})
	db.startedTimes(1)
	require.NoError(t, finish())
	db.ready().startedTimes(2)

	finish = db.longQuery("0-0")
	db.edit("spec: {reconcile: {policy: nowait}}")
	db.ready().startedTimes(3)
	assert.Error(t, finish())
}
