//go:build e2e

package e2e

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A server whose drop meets trouble in Keeper forgets the table and leaves its entry, as a detach does.
func TestChaosReplicaThatForgotItsTableLeavesNoEntry(t *testing.T) {
	t.Parallel()
	s, p := newProcessScenario(t)
	keeper := s.keeper(shape{})
	db := s.clickHouse(shape{replicas: 2, more: usingKeeper}).ready()
	db.everywhere(replicatedTable)
	db.sql("0-1", "DETACH TABLE events")
	var failed atomic.Bool
	p.proxy.intercept(func(call *apiCall) {
		if call.request.Method == http.MethodDelete && call.resource == "persistentvolumeclaims" && !failed.Swap(true) {
			call.fail()
		} else {
			call.forward()
		}
	})

	db.edit(layout(1, 1))
	db.ready()
	assert.True(t, failed.Load(), "the first try failed")
	assert.Equal(t, []string{db.host("0-0")}, keeper.znodes("0-0", "/clickhouse/tables/0/events/replicas"))
}
