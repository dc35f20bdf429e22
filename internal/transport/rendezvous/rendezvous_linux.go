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
	me      Hello
	timeout runningTimeout
	heard   bool // whether any other process has been in contact
}

// Join returns when all ranks have come. Rank 0 then calls create with everyone's hello, and the others get its result.
func Join(ctx context.Context, at Meeting, me Hello, create func([]Hello) (Shared, error)) (*Member, Shared, error) {
	if ctx.Err() != nil {
		return nil, Shared{}, fault.Interrupted(ctx, nil)
	}
	point, err := openMeetingPoint(at.Name, at.Dir)
	if err != nil {
		return nil, Shared{}, err
	}
	own, pipeWriter, err := newLiveness()
	if err != nil {
		point.close()
		return nil, Shared{}, err
	}
	j := joiner{Member: &Member{point: point, own: own, pipeWriter: pipeWriter}, me: me, timeout: newRunningTimeout(at.Timeout)}
	shared, err := j.join(ctx, create)
	if err != nil {
		j.Close()
		if !j.heard && errors.Is(err, context.DeadlineExceeded) {
			err = annotate(err, point.advice())
		}
		return nil, Shared{}, err
	}
	return j.Member, shared, nil
}

func (j *joiner) join(ctx context.Context, create func([]Hello) (Shared, error)) (_ Shared, err error) {
	if j.claim, err = claimRank(ctx, j.point.name, j.me.Rank); err != nil {
		return Shared{}, err
	}
	if j.me.Rank == 0 {
		return j.serve(ctx, create)
	}
	return j.connect(ctx)
}

// stopped returns why this rank must stop waiting for the missing ranks, or nil.
func (j *joiner) stopped(ctx context.Context, missing []int) error {
	switch {
	case ctx.Err() != nil:
		return fault.Interrupted(ctx, missing)
	case j.timeout.expired():
		return fault.TimedOut(j.timeout.limit, missing)
	}
	return nil
}

// annotate adds a note to a fault's text. It does not wrap the fault, which can then still be sent to peers with its ranks.
func annotate(err error, note string) error {
	f, ok := errors.AsType[*fault.Fault](err)
	if !ok {
		return err
	}
	f.Text += " (" + note + ")"
	return f
}

func exitedEarly(rank int) error { return fault.Lost(rank, "exited before the group had formed") }
