package engine

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/weftfabric/weft/internal/fault"
)

// A rank that other ranks have made fail usually closes its other Comms, or cancels its calls on them.
// The peers there are to blame the same ranks, and so on down a chain of any length.

// casualty is a failure that other ranks caused.
type casualty struct {
	culprits []int // in the world
	at       time.Time
}

// noteBlame takes an error that the Comm has reported. A Comm that is part of a larger group leaves it to that.
func (c *Comm) noteBlame(err error) {
	if r, ok := errors.AsType[*reported](err); ok && r.blame != nil && len(r.blame.WorldRanks) > 0 && c.outer == nil {
		c.family.casualty.Store(&casualty{r.blame.WorldRanks, time.Now()})
	}
}

// passingOnBlame returns why this rank has gone, with the culprits of its last failure if that was recent. Otherwise it is nil.
func (c *Comm) passingOnBlame(gone error) error {
	f := fault.Matching(fault.ErrPeerLost, gone.Error())
	if !c.blameCulprits(f) {
		return nil
	}
	return f
}

// blameCulprits puts the culprits of this rank's last failure in f, if that was recent.
func (c *Comm) blameCulprits(f *fault.Fault) bool {
	last := c.family.casualty.Load()
	if last == nil || time.Since(last.at) > fault.Linger {
		return false
	}
	f.Cause, f.Ranks, f.World = fault.CauseOther, last.culprits, c.worldSize
	f.Text += ", after waiting in vain for " + f.RankList()
	return true
}

// Relay is [Relay] for this rank. If it has only withdrawn, or failed by another Comm's error, the blame is passed on.
func (c *Comm) Relay(err error) *fault.Fault {
	f := fault.Relay(err, c.rank)
	withdrew := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrClosed) || errors.As(err, new(*fault.RankError))
	if f.Reporter == c.rank && f.BlamesReporter() && withdrew {
		c.blameCulprits(f)
	}
	return f
}
