package observe

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hearth-operator/hearth/internal/clickhouse"
	"github.com/hearth-operator/hearth/internal/snapshot"
)

func TestAScrapeUnderWayIsNoClientAndHidesNone(t *testing.T) {
	var statements atomic.Int64
	arrived, release := make(chan struct{}), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		count := statements.Add(1)
		if statement, _ := io.ReadAll(r.Body); string(statement) == "scrape" {
			arrived <- struct{}{}
			<-release
		}
		fmt.Fprintf(w, `{"statements":%d}`, count)
	}))
	defer server.Close()
	for _, clients := range []int64{0, 1} {
		host := &target{sql: clickhouse.New(server.Client(), server.URL, "")}
		used := func() bool {
			sample := snapshot.Server{At: time.Now()}
			_, err := host.state(t.Context(), &sample)
			assert.NoError(t, err)
			return sample.Used
		}
		require.False(t, used())
		scraped := make(chan error)
		go func() { scraped <- host.sql.Exec(t.Context(), "scrape", nil) }()
		<-arrived
		assert.False(t, used())
		statements.Add(clients)
		used()
		release <- struct{}{}
		require.NoError(t, <-scraped)
		assert.Equal(t, clients > 0, used())
	}
}
