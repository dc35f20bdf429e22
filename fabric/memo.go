package fabric

import "sync"

// memoLimit is the most table entries that one memo holds: all pairs of 2,048 chips.
const memoLimit = 1 << 22

// memo keeps columns of a routing table that were asked for, and starts afresh
// when it is full, so that a large fabric never stores all pairs.
type memo[Key comparable, Entry any] struct {
	mu      sync.Mutex
	columns map[Key][]Entry
	entries int
}

func (m *memo[Key, Entry]) get(key Key, compute func() []Entry) []Entry {
	m.mu.Lock()
	defer m.mu.Unlock()
	column, ok := m.columns[key]
	if !ok {
		column = compute()
		if m.columns == nil || m.entries+len(column) > memoLimit {
			m.columns, m.entries = map[Key][]Entry{}, 0
		}
		m.columns[key] = column
		m.entries += len(column)
	}
	return column
}
