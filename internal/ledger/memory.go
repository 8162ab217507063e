package ledger

import (
	"context"
	"strconv"
	"strings"
	"sync"
)

// Memory is a Store that is lost when the process ends. The zero value is an empty store.
type Memory struct {
	mu     sync.Mutex
	items  map[string]item
	writes int
}

type item struct {
	value   []byte
	version string
}

// Get implements Store.
func (m *Memory) Get(_ context.Context, key string) ([]byte, string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	found, ok := m.items[key]
	if !ok {
		return nil, "", NotFound(key)
	}
	return found.value, found.version, nil
}

// GetChanged implements Store.
func (m *Memory) GetChanged(ctx context.Context, key, _ string) ([]byte, string, error) {
	return m.Get(ctx, key)
}

// Put implements Store.
func (m *Memory) Put(_ context.Context, key string, value []byte, version string) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.items[key].version != version {
		return "", Conflict(key)
	}
	if m.items == nil {
		m.items = map[string]item{}
	}
	m.writes++
	m.items[key] = item{value: append([]byte(nil), value...), version: strconv.Itoa(m.writes)}
	return m.items[key].version, nil
}

// Delete implements Store.
func (m *Memory) Delete(_ context.Context, key, version string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if found, ok := m.items[key]; !ok || found.version != version {
		return Conflict(key)
	}
	delete(m.items, key)
	return nil
}

// List implements Store.
func (m *Memory) List(_ context.Context, prefix string) (map[string]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	versions := map[string]string{}
	for key, found := range m.items {
		if strings.HasPrefix(key, prefix) {
			versions[key] = found.version
		}
	}
	return versions, nil
}
