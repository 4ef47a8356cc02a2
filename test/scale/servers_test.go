//go:build e2e

package scale

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// server is as much of a ClickHouse as the operator's questions need.
type server struct {
	mu sync.Mutex
	// mounted holds the markers of the files that the kubelet has put there, and loaded those in force.
	mounted, loaded []string
	mountedAt       time.Time
	statements      int
	// busy makes every sample find that clients have sent queries.
	busy func() bool
	// silent makes it take connections and never answer.
	silent bool
}

// watchInterval is how often a server looks for changed files by itself.
const watchInterval = 2 * time.Second

func (s *server) mount(markers []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(markers, s.mounted) {
		s.mounted, s.mountedAt = markers, time.Now()
	}
}

// answer returns a statement's one row, or nil.
func (s *server) answer(statement string) map[string]any {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.statements++
	if statement == "SYSTEM RELOAD CONFIG" || s.loaded == nil || time.Since(s.mountedAt) > watchInterval {
		s.loaded = s.mounted
	}
	switch {
	case strings.HasPrefix(statement, "SELECT version()"):
		if s.busy() {
			s.statements++
		}
		return map[string]any{"version": "25.8.1.1", "markers": s.loaded, "statements": s.statements}
	case strings.HasSuffix(statement, "JSONEachRow"):
		return map[string]any{}
	default:
		return nil
	}
}

// ServeHTTP answers for the server whose address the request came to.
func (n *nodes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	statement, _ := io.ReadAll(r.Body) // A broken request gets the answer to an empty one.
	found, running := n.servers.Load(r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr).IP.String())
	if !running {
		panic(http.ErrAbortHandler)
	}
	s := found.(*server)
	if s.silent {
		<-r.Context().Done()
		return
	}
	n.statements.Add(1)
	if row := s.answer(string(statement)); row != nil {
		_ = json.NewEncoder(w).Encode(row) // The operator may have hung up.
	}
}
