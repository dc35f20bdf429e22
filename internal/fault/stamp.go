package fault

import (
	"math"
	"sync/atomic"
	"time"
)

// Never is the idle time of a rank that has shown no progress.
const Never = time.Duration(math.MaxInt64)

// Stamp is when a rank last moved data in a collective. It may be in shared memory.
//
// A collective that is built from exchanges serves its ranks in turn. A rank that waits for its turn, or in its next
// call, sees none of that work. So before it times out, it looks at the Stamps of the ranks that its wait leads to.
type Stamp struct{ at atomic.Int64 }

// Set makes it now.
func (s *Stamp) Set() { s.at.Store(int64(Now())) }

// Idle is how long ago that was, or Never.
func (s *Stamp) Idle() time.Duration {
	at := Time(s.at.Load())
	if now := Now(); at > 0 && at <= now { // the clock may have been set back
		return time.Duration(now - at)
	}
	return Never
}
