package message

import (
	"sync"
	"time"

	"github.com/weftfabric/weft/internal/wait"
)

// meter counts a mailbox's calls, under its lock, and the time in which any of them waits.
type meter struct {
	calls, bytes uint64

	mu            sync.Mutex
	waiters       int
	since, waited time.Duration
}

func (m *meter) count(bytes int, err error) {
	if m.calls++; err == nil {
		m.bytes += uint64(bytes)
	}
}

func (m *meter) addWaiters(n int, at time.Duration) (waited time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.waiters > 0 {
		at = max(at, m.since) // waiters read the clock before they take the lock
		m.waited += at - m.since
	}
	m.waiters, m.since = m.waiters+n, at
	return m.waited
}

// Stats returns the mailbox's part of its Comm's.
func (m *Mailbox) Stats() (calls, bytes uint64, waiting time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.meter.calls, m.meter.bytes, m.meter.addWaiters(0, wait.Clock())
}
