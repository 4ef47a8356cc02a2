//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fixedAddresses gives each host an address that outlives its pod: old servers never look a peer up again.
const fixedAddresses = `spec:
  configuration: {zookeeper: {keeper: {name: keeper}}}
  defaults: {templates: {replicaServiceTemplate: fixed}}
  templates: {serviceTemplates: [{name: fixed, spec: {type: ClusterIP, publishNotReadyAddresses: true,
    ports: [{name: tcp, port: 9000}, {name: interserver, port: 9009}]}}]}`

// chaosNumber reads a variable that is 1 by default.
func chaosNumber(t *testing.T, variable string) uint64 {
	number, err := strconv.ParseUint(cmp.Or(os.Getenv(variable), "1"), 10, 64)
	require.NoError(t, err, variable)
	return number
}

// chaosDice returns one of the seed's independent streams.
func chaosDice(t *testing.T, stream uint64) *rand.Rand {
	seed := chaosNumber(t, "HEARTH_CHAOS_SEED")
	t.Logf("HEARTH_CHAOS_SEED=%d", seed)
	return rand.New(rand.NewPCG(seed, stream))
}

func TestChaosRollGoesOnAfterOneFailedRequest(t *testing.T) {
	t.Parallel()
	s, p := newProcessScenario(t)
	db := s.clickHouse(shape{replicas: 2}).withRows()
	// The first host has restarted, and the second has left its Services.
	var failed atomic.Bool
	p.proxy.intercept(func(call *apiCall) {
		if call.String() == http.MethodDelete+" pods/"+db.host("0-1")+"-0" && !failed.Swap(true) {
			call.fail()
		} else {
			call.forward()
		}
	})

	db.edit("spec: {configuration: {settings: {merge_tree/max_suspicious_broken_parts: 7}}}")
	db.ready().startedTimes(2)
	assert.True(t, failed.Load(), "a request was failed")
	db.allAnswer("SELECT value FROM system.merge_tree_settings WHERE name = 'max_suspicious_broken_parts'", "7")
	db.allAnswer("SELECT count() FROM plain", "100")
	assert.Equal(t, 1, db.fewestUp("0-0", "0-1"))
}

// life is a Keeper and a cluster that go through every operation, under an operator of their own.
type life struct {
	*scenario
	process    *process
	db, quorum *installation
	// filled is set once the cluster has rows, and deleted once it is to go.
	filled, deleted bool
}

// The lab's new engine has no replicated tables, so the cluster returns to the old one before it gets any.
var lifeOperations = []struct {
	name  string
	begin func(*life)
}{
	{"create", func(l *life) {
		l.quorum, l.db = l.keeper(shape{}), l.clickHouse(shape{replicas: 2, more: fixedAddresses})
	}},
	{"upgrade", func(l *life) { l.db.edit(l.db.running(newImage), newSettings) }},
	{"downgrade", func(l *life) { l.db.edit(l.db.running(oldImage), noSettings) }},
	{"scale out", func(l *life) {
		for _, place := range l.db.places() {
			l.eventually(func(c *assert.CollectT) { l.db.sqlFor(c, place, replicatedTable) })
		}
		l.db.replicates("events")
		l.filled = true
		l.db.edit(layout(1, 3))
	}},
	{"scale in", func(l *life) { l.db.edit(layout(1, 2)) }},
	{"Keeper growth", func(l *life) { l.quorum.edit(layout(1, 3)) }},
	{"delete", func(l *life) {
		l.deleted = true
		require.NoError(l, kube.Delete(l.Context(), l.db.object()))
	}},
}

func (l *life) finish() {
	l.quorum.ready()
	if !l.deleted {
		l.db.ready()
		return
	}
	l.kubectl("wait", "--for=delete", "chi/"+l.db.name, "--timeout", patience.String())
}

// requestFault happens to one request.
type requestFault struct {
	name       string
	writesOnly bool
	strike     func(*process, *apiCall)
}

var requestFaults = []requestFault{
	{"killed after write", true, func(p *process, call *apiCall) { call.carryOut(); p.kill() }},
	{"failed request", false, func(_ *process, call *apiCall) { call.fail() }},
	{"killed after write", true, func(p *process, call *apiCall) { call.carryOut(); p.kill() }},
	{"lost the answer to write", true, func(_ *process, call *apiCall) { call.carryOut(); call.fail() }},
}

// strikeAt arms a fault for the nth request that it applies to, and returns where that request will be described.
func (p *process) strikeAt(n int64, fault requestFault) *atomic.Value {
	var seen atomic.Int64
	var struck atomic.Value
	p.proxy.intercept(func(call *apiCall) {
		if (call.writes() || !fault.writesOnly) && seen.Add(1) == n {
			struck.Store(call.String())
			fault.strike(p, call)
		} else {
			call.forward()
		}
	})
	return &struck
}

func TestChaosFaultsChangeNoEndState(t *testing.T) {
	t.Parallel()
	for sample := range chaosNumber(t, "HEARTH_CHAOS_SAMPLES") {
		t.Run(fmt.Sprint(sample), func(t *testing.T) { sampleFaults(t, int(sample), chaosDice(t, sample)) })
	}
}

// sampleFaults takes two lives through the operations in step. The undisturbed one goes first and
// shows how many requests there are to choose from.
func sampleFaults(t *testing.T, sample int, dice *rand.Rand) {
	calm, disturbed := &life{}, &life{}
	calm.scenario, calm.process = newProcessScenario(t)
	disturbed.scenario, disturbed.process = newProcessScenario(t)
	strikes := 0
	for i, operation := range lifeOperations {
		fault := requestFaults[(sample+i)%len(requestFaults)]
		var choices atomic.Int64
		calm.process.proxy.intercept(func(call *apiCall) {
			if call.writes() || !fault.writesOnly {
				choices.Add(1)
			}
			call.forward()
		})
		operation.begin(calm)
		calm.finish()

		total := choices.Load()
		n := 1 + int64(dice.Float64()*float64(total))
		struck := disturbed.process.strikeAt(n, fault)
		t.Logf("%s: %s %d of %d", operation.name, fault.name, n, total)
		operation.begin(disturbed)
		disturbed.finish()
		calm.eventually(func(c *assert.CollectT) { sameState(c, calm.state(c), disturbed.state(c)) })
		// The number of status updates varies, so one of the last may never be sent.
		t.Logf("%s: it struck %v", operation.name, cmp.Or[any](struck.Load(), "nothing"))
		if struck.Load() != nil {
			strikes++
		}
	}
	assert.Positive(t, strikes)
}
