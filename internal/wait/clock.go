// Package wait times the waits of one rank for others.
package wait

import (
	"math"
	"time"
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

// Patience is the longest that a wait with this timeout may sleep between two looks at its Stopwatch.
func Patience(timeout time.Duration) time.Duration {
	return min(max(timeout/8, time.Millisecond), 200*time.Millisecond)
}

// Stopwatch times a wait, leaving out the time in which its process was stopped. The zero value starts at its first look.
type Stopwatch struct{ last, elapsed, leftOut time.Duration }

var started = time.Now()

// Never is the idle time of a rank that has shown no progress.
const Never = time.Duration(math.MaxInt64)

// Clock is the time since the process started.
func Clock() time.Duration { return time.Since(started) }

// Look returns the time waited so far. No clock pauses for SIGSTOP, a debugger or a frozen cgroup,
// but they show as a gap between looks that is longer than any sleep.
func (s *Stopwatch) Look(timeout time.Duration) time.Duration {
	now := Clock() + 1
	if s.last != 0 {
		counted := min(now-s.last, Patience(timeout)*5/4)
		s.elapsed, s.leftOut = s.elapsed+counted, s.leftOut+now-s.last-counted
	}
	s.last = now
	return s.elapsed
}

// SetBack times the wait from some progress instead, and reports whether the timeout has yet to pass since then.
func (s *Stopwatch) SetBack(ago, timeout time.Duration) (inTime bool) {
	if ago == Never || ago-s.leftOut >= timeout {
		return false
	}
	*s = Stopwatch{last: Clock() + 1, elapsed: max(ago-s.leftOut, 0)}
	return true
}
