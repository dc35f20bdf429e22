package wait

import (
	"time"

	"github.com/weftfabric/weft/internal/fault"
)

// DefaultTimeout is how long a call may go without progress unless told otherwise.
const DefaultTimeout = 10 * time.Minute

// Timeout turns a user's timeout (zero: the default, negative: none) into a positive duration.
func Timeout(timeout time.Duration) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	switch {
	case timeout == 0:
		return DefaultTimeout
	case timeout < 0:
		return century
	}
	return min(timeout, century)
}

// LongestSleep is how long a wait with this timeout may sleep between two readings of its Stopwatch.
func LongestSleep(timeout time.Duration) time.Duration {
	return min(max(timeout/8, time.Millisecond), 200*time.Millisecond)
}

var started = time.Now()

// Clock is the time since the process started.
func Clock() time.Duration { return time.Since(started) }

// Stopwatch times a wait, leaving out the time in which its process was stopped. The zero value starts when it is first read.
type Stopwatch struct{ last, elapsed, leftOut time.Duration }

// Look returns the time waited so far. No clock pauses for SIGSTOP, a debugger or a frozen cgroup,
// but they show as a gap between readings that is longer than any sleep.
func (s *Stopwatch) Look(timeout time.Duration) time.Duration {
	now := Clock() + 1
	if s.last != 0 {
		counted := min(now-s.last, LongestSleep(timeout)*5/4)
		s.elapsed, s.leftOut = s.elapsed+counted, s.leftOut+now-s.last-counted
	}
	s.last = now
	return s.elapsed
}

// setBack times the wait from some progress instead, and reports whether the timeout has yet to pass since then.
func (s *Stopwatch) setBack(ago, timeout time.Duration) (inTime bool) {
	if ago == fault.Never || ago-s.leftOut >= timeout {
		return false
	}
	*s = Stopwatch{last: Clock() + 1, elapsed: max(ago-s.leftOut, 0)}
	return true
}
