package sysmem

import (
	"sync"
	"sync/atomic"
)

const (
	// minStep is a multiple of every page size.
	minStep = 2 << 20
	// competitors is how many processes may each take a step at once, and still leave memory over.
	competitors = 128
)

// reservations counts the memory that this process has been granted and has yet to touch.
type reservations struct {
	available func() int64
	reserving sync.Mutex
	reserved  atomic.Int64
}

var system = reservations{available: Available}

// Commit calls fill to back consecutive parts of a request with pages, and fails as soon as the rest no longer fits.
// Requests of this process count against each other from the start. Those of other processes are noticed between parts.
func Commit(bytes int, fill func(offset, n int) error) error { return system.commit(bytes, fill) }

// unreserved reads the reservations first, so that a part which is filled meanwhile counts twice rather than never.
func (l *reservations) unreserved() int64 {
	reserved := l.reserved.Load()
	return max(l.available()-reserved, 0)
}

// reserve sets the bytes aside if they fit, and returns what was available before.
func (l *reservations) reserve(bytes int64) (available int64) {
	l.reserving.Lock()
	defer l.reserving.Unlock()
	if available = l.unreserved(); bytes <= available {
		l.reserved.Add(bytes)
	}
	return available
}

func (l *reservations) commit(bytes int, fill func(offset, n int) error) error {
	if bytes < minChecked {
		return fill(0, bytes)
	}
	total := int64(bytes)
	available := l.reserve(total)
	if total > available {
		return tooMuch(total, available)
	}
	left := total
	defer func() { l.reserved.Add(-left) }()
	for {
		step := min(left, max((available-left)/competitors&^(minStep-1), minStep))
		if err := fill(int(total-left), int(step)); err != nil {
			return err
		}
		left -= step
		l.reserved.Add(-step)
		if left == 0 {
			return nil
		}
		if available = l.available(); left > available {
			return tooMuch(total, total-left+available)
		}
	}
}
