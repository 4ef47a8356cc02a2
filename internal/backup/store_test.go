package backup

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hearth-operator/hearth/internal/bucket"
)

// memory is a Store.
type memory struct {
	mu      sync.Mutex
	objects map[string][]byte
	// fault, if set, fails every request.
	fault error
}

func (m *memory) keys(beginning string) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.objects)), func(key string) bool { return !strings.HasPrefix(key, beginning) })
}

func (m *memory) peek(key string) ([]byte, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	data, found := m.objects[key]
	return data, found
}

// set removes the object if data is nil.
func (m *memory) set(key string, data []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.objects[key] = data; data == nil {
		delete(m.objects, key)
	}
}

func (m *memory) Check(context.Context) error {
	return m.fault
}

func (m *memory) Get(_ context.Context, key string) ([]byte, error) {
	data, found := m.peek(key)
	if m.fault == nil && !found {
		return nil, bucket.ErrNotFound
	}
	return data, m.fault
}

func (m *memory) Has(_ context.Context, key string) (bool, error) {
	_, found := m.peek(key)
	return found && m.fault == nil, m.fault
}

func (m *memory) Put(_ context.Context, key string, data []byte) error {
	if m.fault == nil {
		m.set(key, data)
	}
	return m.fault
}

func (m *memory) Walk(_ context.Context, folder string, visit func(string, int64)) error {
	for _, key := range m.keys(folder + "/") {
		data, _ := m.peek(key)
		visit(key, int64(len(data)))
	}
	return m.fault
}

func (m *memory) Folders(context.Context, string) (folders []string, err error) {
	for _, key := range m.keys("") {
		folders = append(folders, strings.Split(key, "/")[0])
	}
	return slices.Compact(folders), m.fault
}

func (m *memory) Remove(ctx context.Context, keys ...string) error {
	for _, key := range keys {
		_ = m.Put(ctx, key, nil)
	}
	return m.fault
}
