//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hearth-operator/hearth/internal/model"
)

var labCommand = os.Getenv("HEARTH_E2E_LAB")

// These are on the lab's own loopback, where only one soak runs at a time.
const soakMetrics, soakServerMetrics = "127.0.0.1:9999", "127.0.0.1:8888"

// soak is a replicated cluster and its Keeper, with clients, to which random things happen.
type soak struct {
	*scenario
	process    *process
	db, quorum *installation
	shards     int
	referee    *referee
	clients    []*shardClients
	dice       *rand.Rand

	// What the edits have made of the spec.
	rowLimit, brokenParts int
	grown                 map[model.Kind]bool
	// lost is the last volume that was lost, until it is made good.
	lost     *lostVolume
	happened map[string]int
}

// TestChaosBriefSoak runs beside the other scenarios, so it leaves the API server alone.
func TestChaosBriefSoak(t *testing.T) {
	if os.Getenv("HEARTH_CHAOS_SOAK") != "" {
		t.Skip("the long soak runs instead")
	}
	t.Parallel()
	s := newSoak(t, 1)
	choices := append(slices.Clone(quickDisturbances), operatorKill)
	s.dice.Shuffle(len(choices), func(a, b int) { choices[a], choices[b] = choices[b], choices[a] })
	for _, choice := range choices {
		s.suffer(choice, time.Second)
	}
	s.converge(10)
}

// TestChaosSoak is not parallel: it has the lab to itself, since it restarts the API server.
func TestChaosSoak(t *testing.T) {
	if os.Getenv("HEARTH_CHAOS_SOAK") == "" {
		t.Skip("make chaos sets HEARTH_CHAOS_SOAK")
	}
	length, err := time.ParseDuration(os.Getenv("HEARTH_CHAOS_SOAK"))
	require.NoError(t, err, "HEARTH_CHAOS_SOAK")
	s := newSoak(t, 2)
	const round, meanPause = 3 * time.Minute, 3 * time.Second
	rounds, start := 2*max(1, int(length/round/2)), time.Now()
	play := func(n int, choices []disturbance) {
		for end := start.Add(length * time.Duration(n) / time.Duration(rounds)); time.Now().Before(end); {
			s.suffer(s.pick(choices), meanPause)
		}
		s.converge(50)
		t.Logf("after round %d of %d: %s", n, rounds, s.footprint(t))
	}
	for n := 1; n <= rounds/2; n++ {
		play(n, append(slices.Clone(everydayDisturbances), operatorKill, apiRestart))
	}

	// One process lives through the second half, so that a leak adds up.
	before := s.footprint(t)
	starts, _ := s.process.counts()
	for n := rounds/2 + 1; n <= rounds; n++ {
		play(n, everydayDisturbances)
	}
	s.eventually(func(c *assert.CollectT) {
		after := s.footprint(c)
		assert.LessOrEqual(c, after.Goroutines, before.Goroutines+10, "goroutines")
		assert.LessOrEqual(c, after.Files, before.Files+10, "open files")
		assert.LessOrEqual(c, after.LiveHeapMiB, 1.25*before.LiveHeapMiB+2, "live heap")
	})
	startsNow, _ := s.process.counts()
	assert.Equal(t, starts, startsNow, "starts of the operator")
}

func newSoak(t *testing.T, shards int) *soak {
	if labCommand == "" {
		t.Skip("partitions need the lab")
	}
	s := &soak{shards: shards, dice: chaosDice(t, 1<<32), rowLimit: 1 << 30, brokenParts: 100, grown: map[model.Kind]bool{}, happened: map[string]int{}}
	s.scenario, s.process = newProcessScenario(t, "--metrics-endpoint", soakMetrics, "--clickhouse-metrics-endpoint", soakServerMetrics)
	t.Cleanup(func() {
		_, err := run(context.WithoutCancel(t.Context()), "", labCommand, "heal")
		require.NoError(t, err)
	})
	s.quorum = s.keeper(shape{replicas: soakMembers})
	s.db = s.clickHouse(shape{shards: shards, replicas: soakReplicas, more: fixedAddresses})
	s.referee = newReferee(s.db, s.quorum)
	s.db.edit(quorumUser)
	s.editUser()
	s.editSetting()
	clear(s.referee.asked) // It judges from the first Ready on.
	s.quorum.ready()
	for _, place := range s.db.ready().places() {
		s.eventually(func(c *assert.CollectT) { s.db.sqlFor(c, place, replicatedTable) })
	}
	s.db.allAnswer("SELECT value FROM system.settings WHERE name = 'insert_quorum'", "2")
	s.process.proxy.intercept(s.referee.judge)
	for shard := range shards {
		s.clients = append(s.clients, s.db.startClients(shard))
	}
	t.Cleanup(s.sumUp)
	return s
}

func (s *soak) pick(choices []disturbance) disturbance {
	var lots []disturbance
	for _, choice := range choices {
		lots = append(lots, slices.Repeat([]disturbance{choice}, choice.weight)...)
	}
	return lots[s.dice.IntN(len(lots))]
}

// suffer lets a disturbance happen, and the next come at a random point of Hearth's answer to it.
func (s *soak) suffer(d disturbance, meanPause time.Duration) {
	s.Helper()
	particulars := d.happen(s)
	s.Logf("%s %s %s", time.Now().Format(time.TimeOnly+".000"), d.name, particulars)
	s.happened[d.name]++
	// A scrape gives the race detector the exporter too. It fails while the operator starts.
	_, _ = scrapePage(s.Context(), soakServerMetrics)
	<-time.After(time.Duration(s.dice.Int64N(int64(2 * meanPause))))
}

// converge returns to the first layout and checks the promises. The operator must fall silent for
// as long as it takes to insert so many rows.
func (s *soak) converge(quietRows int) {
	s.Helper()
	if s.grown[model.ClickHouse] {
		s.resize(s.db, s.shards, soakReplicas)
	}
	if s.grown[model.Keeper] {
		s.resize(s.quorum, 1, soakMembers)
	}
	s.recover()
	for deadline := time.Now().Add(patience); ; {
		since := time.Now()
		s.clients[0].await(quietRows)
		writes := s.writesBy(s.operator, since)
		if len(writes) == 0 {
			break
		}
		require.True(s, since.Before(deadline), "the operator goes on writing: %v", writes)
	}

	s.db.ready().allAnswer("SELECT value FROM system.settings WHERE name = 'max_rows_to_read'", strconv.Itoa(s.rowLimit))
	s.db.allAnswer("SELECT value FROM system.merge_tree_settings WHERE name = 'max_suspicious_broken_parts'", strconv.Itoa(s.brokenParts))
	s.quorum.ready().keeperLeader()
	for _, clients := range s.clients {
		clients.lostNothing()
		assert.Len(s, s.quorum.znodes("0-0", fmt.Sprintf("/clickhouse/tables/%d/events/replicas", clients.shard)), soakReplicas)
	}
	assert.Len(s, s.endpoints(s, "clickhouse-db"), s.shards*soakReplicas)
	assert.ElementsMatch(s, []string{s.namespace, s.operator.namespace}, namespacesOf(s.operator.requests(s.T, time.Time{})), "where the operator read or wrote")
	s.referee.locked(func() { clear(s.referee.dismissed) })
}

func (s *soak) sumUp() {
	starts, exits := s.process.counts()
	s.Logf("disturbances: %v\nthe operator started %d times, and lost its Lease %d times\n%v", s.happened, starts, exits, s.clients)
	crashes := strings.Join(s.history.crashes(), "\n")
	s.Logf("crashes: %s", crashes)
	assert.NotContains(s, crashes, unknownSetting, "no server starts on a change that cannot work")
	s.referee.locked(func() {
		restarts := 0
		for _, pods := range s.referee.restarted {
			restarts += len(pods)
		}
		s.Logf("judged: %d restarts of serving hosts, %d deletions of claims and StatefulSets", restarts, s.referee.removals)
		assert.Empty(s, s.referee.fouls, "broken promises")
	})
}

// footprint is what the operator's process holds.
type footprint struct {
	Goroutines, Files, LiveHeapMiB, ResidentMiB float64
}

func (f footprint) String() string {
	return fmt.Sprintf("%.0f goroutines, %.0f open files, %.1f MiB of live heap, %.0f MiB resident", f.Goroutines, f.Files, f.LiveHeapMiB, f.ResidentMiB)
}

func (s *soak) footprint(t require.TestingT) footprint {
	page, err := scrapePage(s.Context(), soakMetrics)
	require.NoError(t, err)
	gauge := func(name string) float64 {
		match := regexp.MustCompile(`(?m)^` + name + ` (.+)$`).FindStringSubmatch(page)
		require.NotNil(t, match, "the metric %s", name)
		value, err := strconv.ParseFloat(match[1], 64)
		require.NoError(t, err)
		return value
	}
	return footprint{
		Goroutines: gauge("go_goroutines"), Files: gauge("process_open_fds"),
		LiveHeapMiB: gauge("go_gc_heap_live_bytes") / (1 << 20), ResidentMiB: gauge("process_resident_memory_bytes") / (1 << 20),
	}
}

func scrapePage(ctx context.Context, address string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return "", err
	}
	response, err := plainHTTP.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	return string(page), err
}
