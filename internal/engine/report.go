package engine

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/plan"
)

// ArgumentError marks a rank's refusal of its own arguments, which C and Python tell from other errors.
type ArgumentError struct{ Err error }

func (e ArgumentError) Error() string { return e.Err.Error() }
func (e ArgumentError) Unwrap() error { return e.Err }

// reported is an error as a Comm reports it.
type reported struct {
	text      string
	cause     error
	blame     *fault.RankError // nil unless other ranks caused it
	worldSize int
}

func (r *reported) Error() string      { return r.text }
func (r *reported) Unwrap() error      { return r.cause }
func (r *reported) As(target any) bool { return r.blame.Offer(target) }

// report returns the error for the user, which starts with a prefix.
func (c *Comm) report(prefix string, cause error, call string, sequence uint64) error {
	r := &reported{text: prefix + cause.Error(), cause: cause, worldSize: c.worldSize}
	ranks, worldRanks, sentinel := c.atFault(cause)
	if sentinel != nil {
		r.blame = &fault.RankError{Ranks: ranks, WorldRanks: worldRanks, Call: call, Sequence: sequence, Err: sentinel}
	}
	var both []string
	for i, rank := range ranks {
		if c.world != nil && rank != plan.NoRank && len(both) < fault.MostNamed {
			both = append(both, fmt.Sprintf("rank %d is world rank %d", rank, worldRanks[i]))
		}
	}
	if both != nil {
		r.text += " (" + strings.Join(both, ", ") + ")"
	}
	return r
}

func (c *Comm) atFault(cause error) (ranks, worldRanks []int, sentinel error) {
	world := c.world
	if world == nil {
		world = firstRanks(c.size)
	}
	f, isFault := errors.AsType[*fault.Fault](cause)
	switch {
	case errors.Is(cause, fault.ErrMismatch) && (!isFault || f.Cause == fault.CauseOther && len(f.Ranks) == 0):
		ranks, sentinel = firstRanks(c.size), fault.ErrMismatch // it has no two sides, as when lengths do not add up
	case isFault:
		ranks, sentinel = f.AtFault()
	case errors.Is(cause, fault.ErrPeerLost):
		sentinel = fault.ErrPeerLost
	}
	// A reporter is always numbered as in the group.
	if isFault && f.World != 0 && (f.Cause != fault.CauseContext || !f.Relayed || f.Expired) {
		if f.World != c.worldSize { // the context is that of another world's Run
			return nil, nil, nil
		}
		return fault.RanksIn(world, ranks), ranks, sentinel
	}
	return ranks, fault.Renumbered(ranks, world), sentinel
}

func firstRanks(n int) []int {
	ranks := make([]int, n)
	for i := range ranks {
		ranks[i] = i
	}
	return ranks
}

// Among says, before the first call, that the Comm's ranks are these of a larger world.
func (c *Comm) Among(world []int, worldSize int) { c.world, c.worldSize = world, worldSize }
