package rendezvous

import (
	"context"
	"errors"
	"time"

	"github.com/weftfabric/weft/internal/fault"
)

// Meeting is where the ranks meet, and how long one waits without progress.
type Meeting struct {
	Name    string
	Dir     string // as weft.Options.Dir
	Timeout time.Duration
}

// Shared is what rank 0 hands to every rank.
type Shared struct {
	File  int    // a descriptor, which the caller of Join closes
	Setup []byte // not empty
}

// joiner is a Member whose group has yet to form.
type joiner struct {
	*Member
	me       Hello
	patience patience
	heard    bool // from any other process
}

// Join returns when all ranks have come. Rank 0 then calls create with everyone's hello, and the others get its result.
func Join(ctx context.Context, at Meeting, me Hello, create func([]Hello) (Shared, error)) (*Member, Shared, error) {
	if ctx.Err() != nil {
		return nil, Shared{}, fault.Interrupted(ctx, nil)
	}
	place, err := openPlace(at.Name, at.Dir)
	if err != nil {
		return nil, Shared{}, err
	}
	own, heldOpen, err := newLifeline()
	if err != nil {
		place.close()
		return nil, Shared{}, err
	}
	j := joiner{Member: &Member{place: place, own: own, heldOpen: heldOpen}, me: me, patience: newPatience(at.Timeout)}
	shared, err := j.join(ctx, create)
	if err != nil {
		j.Close()
		if !j.heard && errors.Is(err, context.DeadlineExceeded) {
			err = annotate(err, place.advice())
		}
		return nil, Shared{}, err
	}
	return j.Member, shared, nil
}

func (j *joiner) join(ctx context.Context, create func([]Hello) (Shared, error)) (_ Shared, err error) {
	if j.claim, err = claimRank(ctx, j.place.name, j.me.Rank); err != nil {
		return Shared{}, err
	}
	if j.me.Rank == 0 {
		return j.serve(ctx, create)
	}
	return j.call(ctx)
}

// stopped returns why this rank must stop waiting for the missing ranks, or nil.
func (j *joiner) stopped(ctx context.Context, missing []int) error {
	switch {
	case ctx.Err() != nil:
		return fault.Interrupted(ctx, missing)
	case j.patience.exhausted():
		return fault.TimedOut(j.patience.limit, missing)
	}
	return nil
}

// annotate adds a note to a fault's words. It stays a fault, so that its ranks cross to peers.
func annotate(err error, note string) error {
	f, ok := errors.AsType[*fault.Fault](err)
	if !ok {
		return err
	}
	f.Text += " (" + note + ")"
	return f
}

func exitedEarly(rank int) error { return fault.Lost(rank, "exited before the group had formed") }
