package weft

import (
	"time"

	"github.com/weftfabric/weft/internal/fault"
)

// RankError says which ranks are at fault. [errors.As] finds one in every error that other ranks caused.
//
//	type RankError struct {
//		Ranks, WorldRanks []int  // at fault: in this Comm, and in the one that Run or Join made
//		Call              string // what this rank was doing, such as "AllReduce" or "Join"; empty if nothing
//		Sequence          uint64 // which of its calls on this Comm that was, from 1, messages aside; zero if none
//		Err               error  // ErrPeerLost, ErrMismatch or context.DeadlineExceeded
//	}
//
// Ranks[i] and WorldRanks[i] are the same rank. One that holds this Comm up from outside it is [NoRank] in Ranks.
// A mismatch lists both sides, and a circle of waits all who are in it.
type RankError = fault.RankError

// Done returns a channel that is closed within a second of the Comm breaking or closing, or of any rank
// leaving, even while this one makes no call. [Comm.Err] then says why. Done ends no call itself:
// one that does not need the rank that left still succeeds.
func (c *Comm) Done() <-chan struct{} { return c.engine().Done() }

// SetTimeout replaces [Options.Timeout] for this rank's later calls on this Comm, and on those that are split
// from it later. Zero is 10 minutes; negative is none. It may come from any goroutine.
func (c *Comm) SetTimeout(d time.Duration) { c.engine().SetTimeout(d) }
