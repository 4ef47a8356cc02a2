package schema

import (
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/hearth-operator/hearth/internal/clickhouse"
)

// ticks lets tests write " for a backtick.
func ticks(text string) string {
	return strings.ReplaceAll(text, `"`, "`")
}

func sent(r *http.Request) string {
	body, _ := r.GetBody() // The client's bodies are strings.
	text, _ := io.ReadAll(body)
	return string(text)
}

// script stands in for a current server with a Keeper, which the lab lacks. What has no reply
// succeeds and returns nothing.
type script struct {
	mu      sync.Mutex
	replies []reply
	log     []string
}

// reply answers the statements that contain a text. The last one that applies is used.
type reply struct {
	to, body string
	// after, if set, makes it apply only once a statement that contains it has been sent.
	after string
	once  bool
}

func newScript(shard, replica string, replies ...reply) *script {
	var features []any
	for _, feature := range []string{"replicas.replica_is_active", "replicas.zookeeper_name", "tables.uuid", "databases.uuid",
		"databases.engine_full", "zookeeper.name", "users.name", "dropped_tables.table"} {
		table, column, _ := strings.Cut(feature, ".")
		features = append(features, row{"key": table, "value": column})
	}
	return &script{replies: append([]reply{
		{to: "system.columns", body: rows(features...)},
		{to: "system.macros", body: rows(row{"key": "shard", "value": shard}, row{"key": "replica", "value": replica})},
	}, replies...)}
}

type row map[string]any

func rows(all ...any) string {
	var b strings.Builder
	for _, one := range all {
		_ = json.NewEncoder(&b).Encode(one) // Maps of plain values always encode.
	}
	return b.String()
}

func tableRow(name, engine, uuid, definition string) row {
	return row{"database": "r", "table": name, "engine": engine, "id": uuid, "definition": hex.EncodeToString([]byte(definition))}
}

func (s *script) client() *clickhouse.Client {
	return clickhouse.New(&http.Client{Transport: s}, "http://script.invalid", "")
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	text, body, status := sent(r), "", http.StatusOK
	for i, reply := range slices.Backward(s.replies) {
		if strings.Contains(text, reply.to) && strings.Contains(strings.Join(s.log, "\n"), reply.after) {
			if body = reply.body; reply.once {
				s.replies = slices.Delete(s.replies, i, i+1)
			}
			break
		}
	}
	if s.log = append(s.log, text); strings.HasPrefix(body, "Code: ") {
		status = http.StatusInternalServerError
	}
	return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(body))}, nil
}

// changes returns the statements other than questions.
func (s *script) changes() []string {
	return slices.DeleteFunc(slices.Clone(s.log), func(text string) bool {
		return strings.HasPrefix(text, "SELECT") || strings.HasPrefix(text, "SHOW")
	})
}
