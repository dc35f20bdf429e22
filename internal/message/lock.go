package message

import (
	"sync"
	"sync/atomic"
)

// lock is a mutex whose holder can see that it is wanted, and so may poll for a frame until then.
type lock struct {
	mu     sync.Mutex
	wanted atomic.Int32
}

func (l *lock) Lock() {
	if !l.mu.TryLock() {
		l.wanted.Add(1)
		l.mu.Lock()
		l.wanted.Add(-1)
	}
}

func (l *lock) Unlock() { l.mu.Unlock() }
