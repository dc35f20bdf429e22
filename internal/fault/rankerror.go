package fault

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// RankError is weft.RankError.
type RankError struct {
	Ranks, WorldRanks []int
	Call              string
	Sequence          uint64
	Err               error
}

func (e *RankError) Error() string {
	words := fmt.Sprintf("%v: ranks %v are at fault", e.Err, e.Ranks)
	if !slices.Equal(e.Ranks, e.WorldRanks) {
		words += fmt.Sprintf(" (world ranks %v)", e.WorldRanks)
	}
	if e.Call == "" {
		return "weft: " + words
	}
	return "weft: " + e.Call + ": " + words
}

// Unwrap returns Err.
func (e *RankError) Unwrap() error { return e.Err }

// Offer is the As method of an error that has this RankError, or none. Each taker gets a copy of its own.
func (e *RankError) Offer(target any) bool {
	p, ok := target.(**RankError)
	if !ok || e == nil {
		return false
	}
	*p = &RankError{slices.Clone(e.Ranks), slices.Clone(e.WorldRanks), e.Call, e.Sequence, e.Err}
	return true
}

// AtFault returns the ranks to blame, in the fault's own numbering, and what for.
// The sentinel is nil if the rank that met the fault stopped for a reason of its own.
func (f *Fault) AtFault() (ranks []int, sentinel error) {
	sentinel = ErrPeerLost
	if errors.Is(f, ErrMismatch) {
		sentinel = ErrMismatch
	}
	switch {
	case f.BlamesReporter():
		return []int{f.Reporter}, sentinel
	case len(f.Sides) > 0:
		for _, side := range f.Sides {
			ranks = append(ranks, side.Rank)
		}
		return slices.Compact(ranks), ErrMismatch
	case f.Cause == CauseTimeout, f.Cause == CauseContext && len(f.Ranks) > 0 && expired(f):
		return f.Ranks, context.DeadlineExceeded
	case f.Cause != CauseContext && len(f.Ranks) > 0:
		return f.Ranks, sentinel
	}
	return f.Ranks, nil
}

// BlamesReporter reports whether a relayed fault names no other rank as its cause.
func (f *Fault) BlamesReporter() bool {
	return f.Relayed && len(f.Sides) == 0 && f.Cause != CauseTimeout && (len(f.Ranks) == 0 || f.Cause == CauseContext && !expired(f))
}

// As gives a RankError for a fault that no Comm has reported, which is one of Join.
func (f *Fault) As(target any) bool {
	if _, wanted := target.(**RankError); !wanted || f.World != 0 {
		return false
	}
	ranks, sentinel := f.AtFault()
	return sentinel != nil && (&RankError{Ranks: ranks, WorldRanks: ranks, Call: "Join", Err: sentinel}).Offer(target)
}
