// Package fault has the errors that cross between ranks, and finds the ranks that are to blame for them.
package fault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weftfabric/weft/internal/plan"
)

// Fault is an error that stays data until it is printed, so that it can cross to peers,
// and to a group that numbers the ranks another way.
type Fault struct {
	Cause    Cause
	Ranks    []int         `json:",omitempty"` // lost, or awaited, or holding up those that were
	Unlisted int           `json:",omitempty"` // how many more of them did not fit in a message
	Circle   bool          `json:",omitempty"` // each of them waits for the next
	World    int           `json:",omitempty"` // if not zero, they are numbered as in the world, which has this size
	Sides    []Side        `json:",omitempty"` // of a mismatch
	After    time.Duration `json:",omitempty"`
	Text     string        `json:",omitempty"` // ends the message, and is never renumbered

	// Relay sets these: who met the fault, and which sentinels it matched there.
	Relayed                     bool
	Reporter                    int
	Mismatch, PeerLost, Expired bool `json:",omitempty"`

	// Outer says that the ranks are those of a larger group, of which the one that carries the fault is a part.
	Outer bool `json:",omitempty"`

	matches []error // until it is relayed
}

// Cause is what went wrong.
type Cause uint8

// The causes.
const (
	CauseOther Cause = iota // the text says it all
	CauseMismatch
	CauseDeadlock
	CauseLost
	CauseTimeout
	CauseContext
)

// Side is one rank's call in a mismatch. To and From matter in a deadlock only.
type Side struct {
	Rank      int
	Signature plan.Signature
	To, From  int
}

// Mismatch says that two ranks made calls that disagree.
func Mismatch(rankA int, a plan.Signature, rankB int, b plan.Signature) error {
	return disagreement(CauseMismatch, Side{Rank: rankA, Signature: a}, Side{Rank: rankB, Signature: b})
}

// Deadlock is the mismatch of two exchanges, each of which waits for the other rank's next.
func Deadlock(a, b Side) error { return disagreement(CauseDeadlock, a, b) }

// disagreement puts the lower rank first, so that both tell it alike.
func disagreement(cause Cause, a, b Side) error {
	if b.Rank < a.Rank {
		a, b = b, a
	}
	return &Fault{Cause: cause, Sides: []Side{a, b}, matches: []error{ErrMismatch}}
}

// Disagree is a mismatch of two ranks that is not one of calls. The text says it all.
func Disagree(a, b int, text string) error {
	return &Fault{Ranks: slices.Compact([]int{min(a, b), max(a, b)}), Text: text, matches: []error{ErrMismatch}}
}

// Lost says that a rank will never answer; how completes "rank 3 ...".
func Lost(rank int, how string) error {
	return &Fault{Cause: CauseLost, Ranks: []int{rank}, Text: how, matches: []error{ErrPeerLost}}
}

// Left is Lost for a rank that has left its group in good order.
func Left(rank int) error { return Lost(rank, inGoodOrder) }

const inGoodOrder = "has returned or closed its Comm"

// IsLeft reports whether an error is from Left.
func IsLeft(err error) bool {
	f, ok := errors.AsType[*Fault](err)
	return ok && f.Cause == CauseLost && f.Text == inGoodOrder
}

// TimedOut says that a wait for some ranks outlasted Options.Timeout.
func TimedOut(after time.Duration, awaited []int) error {
	return &Fault{Cause: CauseTimeout, Ranks: slices.Clone(awaited), After: after, matches: []error{context.DeadlineExceeded, os.ErrDeadlineExceeded}}
}

// Interrupted is the error for a call whose context has ended while it awaited some ranks, or none.
func Interrupted(ctx context.Context, awaited []int) error {
	cause := context.Cause(ctx)
	if peer, ok := errors.AsType[RankFailed](cause); ok {
		return &Fault{Ranks: peer.Fault.Ranks, World: peer.Fault.World, Text: cause.Error(), matches: []error{ctx.Err(), cause}}
	}
	return &Fault{Cause: CauseContext, Ranks: slices.Clone(awaited), Text: cause.Error(), matches: []error{ctx.Err(), cause}}
}

// Relay returns the error for the peers of a rank whose call has ended with err.
func Relay(err error, rank int) *Fault {
	var f Fault
	if own, ok := err.(*Fault); ok { //nolint:errorlint // a wrapped one may be about another group's ranks
		f = *own
	} else {
		f.Text = err.Error()
	}
	if !f.Relayed {
		f.Relayed, f.Reporter, f.matches = true, rank, nil
		f.Mismatch, f.PeerLost, f.Expired = errors.Is(err, ErrMismatch), errors.Is(err, ErrPeerLost), expired(err)
	}
	return &f
}

// Renumber returns the fault as an outer group tells it, in which this group's rank r is outer[r].
func (f *Fault) Renumber(outer []int) *Fault {
	g := *f
	if g.Outer {
		return &g
	}
	g.Outer, g.Ranks, g.Sides = true, slices.Clone(f.Ranks), slices.Clone(f.Sides)
	ranks := []*int{&g.Reporter}
	for i := 0; i < len(g.Ranks) && g.World == 0; i++ {
		ranks = append(ranks, &g.Ranks[i])
	}
	for i := range g.Sides {
		ranks = append(ranks, &g.Sides[i].Rank, &g.Sides[i].To, &g.Sides[i].From)
	}
	for _, rank := range ranks {
		if uint(*rank) < uint(len(outer)) {
			*rank = outer[*rank]
		}
	}
	return &g
}

// gaveUp reports whether the reporter stopped for a reason of its own, which to its peers is one more rank lost.
func (f *Fault) gaveUp() bool { return f.Relayed && !f.Mismatch && !f.PeerLost }

func (f *Fault) Unwrap() []error {
	switch {
	case !f.Relayed:
		return f.matches
	case f.Mismatch:
		return []error{ErrMismatch}
	case f.gaveUp() && f.Expired:
		return []error{ErrPeerLost, context.DeadlineExceeded}
	}
	return []error{ErrPeerLost}
}

// Error is safe on any values, since a peer may have written them.
func (f *Fault) Error() string {
	var words string
	switch f.Cause {
	case CauseOther:
	case CauseMismatch:
		words = f.calls()
	case CauseDeadlock:
		words = f.calls() + ", and each waits for the other: " + listed(f.Sides, func(s Side) string {
			return fmt.Sprintf("rank %d sends to %s and receives from %s", s.Rank, partnerName(s.To), partnerName(s.From))
		})
	case CauseLost:
		words = fmt.Sprintf("%v: %s ", ErrPeerLost, f.RankList())
	case CauseTimeout:
		words = fmt.Sprintf("timed out after %v without progress, waiting for %s", f.After, f.RankList())
	case CauseContext:
		if len(f.Ranks) > 0 {
			words = fmt.Sprintf("waiting for %s: ", f.RankList())
		}
	}
	if f.gaveUp() {
		words = fmt.Sprintf("%v: rank %d gave up: %s", ErrPeerLost, f.Reporter, words)
	}
	return words + f.Text
}

func partnerName(rank int) string {
	if rank == plan.NoRank {
		return "nobody"
	}
	return strconv.Itoa(rank)
}

func (f *Fault) calls() string {
	return fmt.Sprintf("%v: %s", ErrMismatch, listed(f.Sides, func(s Side) string { return fmt.Sprintf("rank %d called %v", s.Rank, s.Signature) }))
}

// MostNamed is how many ranks a message names.
const MostNamed = 8

// RankList names its ranks, for a message.
func (f *Fault) RankList() string {
	if len(f.Ranks) == 0 {
		return "the other ranks"
	}
	named := f.Ranks[:min(len(f.Ranks), MostNamed)]
	word := "rank "
	if f.World != 0 {
		word = "world rank "
	}
	list := listed(named, func(rank int) string { return fmt.Sprint(word, rank) })
	if more := len(f.Ranks) - len(named) + f.Unlisted; more > 0 {
		list = fmt.Sprintf("%s and %d more", list, more)
	}
	if f.Circle {
		list += ", which wait in a circle, each for the next"
	}
	return list
}

func listed[T Side | int](items []T, word func(T) string) string {
	var words []string
	for _, item := range items {
		words = append(words, word(item))
	}
	return strings.Join(words, ", ")
}

// MaxBytes is the most that a Fault takes as JSON: little enough for any transport to send at once.
const MaxBytes = 1528

// MarshalJSON shortens the ranks, and then the text, until the fault fits.
func (f *Fault) MarshalJSON() ([]byte, error) {
	type fields Fault
	for short := fields(*f); ; {
		encoded, err := json.Marshal(&short)
		switch {
		case err != nil || len(encoded) <= MaxBytes:
			return encoded, err
		case len(short.Ranks) > MostNamed:
			keep := max(len(short.Ranks)/2, MostNamed)
			short.Ranks, short.Unlisted = short.Ranks[:keep], short.Unlisted+len(short.Ranks)-keep
		case short.Text != "":
			short.Text = strings.ToValidUTF8(short.Text[:min(len(short.Text)*7/8, MaxBytes)], "")
		default:
			short.Sides = nil // a peer has sent more than a mismatch has
		}
	}
}
