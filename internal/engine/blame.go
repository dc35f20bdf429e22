package engine

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/weftfabric/weft/internal/fault"
)

// A rank that fails because of others usually goes on to close its other Comms, or to cancel its calls on them.
// Its peers there should blame the same ranks and not this one, and so on down a chain of any length.

// blame is a rank's last failure that other ranks caused.
type blame struct {
	culprits []int // in the world
	at       time.Time
}

// noteBlame remembers the culprits in an error that the Comm has reported. A Comm that is part of a larger group leaves it to that.
func (c *Comm) noteBlame(err error) {
	if r, ok := errors.AsType[*reported](err); ok && r.blame != nil && len(r.blame.WorldRanks) > 0 && c.outer == nil {
		c.family.lastBlame.Store(&blame{r.blame.WorldRanks, time.Now()})
	}
}

// passingOnBlame adds the culprits of a recent failure to why this rank has gone. It is nil if there was no such failure.
func (c *Comm) passingOnBlame(gone error) error {
	f := fault.Matching(fault.ErrPeerLost, gone.Error())
	if !c.blameCulprits(f) {
		return nil
	}
	return f
}

// blameCulprits puts the culprits of this rank's last failure in f, if that was recent.
func (c *Comm) blameCulprits(f *fault.Fault) bool {
	last := c.family.lastBlame.Load()
	if last == nil || time.Since(last.at) > fault.Linger {
		return false
	}
	f.Cause, f.Ranks, f.World = fault.CauseOther, last.culprits, c.worldSize
	f.Text += ", after waiting in vain for " + f.RankList()
	return true
}

// Relay is [fault.Relay] for this rank. It passes on the blame for a recent failure
// if the rank has only been cancelled or closed, or has failed with another Comm's error.
func (c *Comm) Relay(err error) *fault.Fault {
	f := fault.Relay(err, c.rank)
	withdrew := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrClosed) || errors.As(err, new(*fault.RankError))
	if f.Reporter == c.rank && f.BlamesReporter() && withdrew {
		c.blameCulprits(f)
	}
	return f
}
