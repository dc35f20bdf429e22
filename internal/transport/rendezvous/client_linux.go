package rendezvous

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/fault"
)

// errAgain ends an attempt that found no rank 0, or that of an earlier group.
var errAgain = errors.New("rank 0 is not there yet")

// connect is Join for every rank but 0. It retries until rank 0 listens.
func (j *joiner) connect(ctx context.Context) (Shared, error) {
	const longestDelay = 25 * time.Millisecond
	for delay := retryEvery; ; delay = min(delay+delay/4, longestDelay) {
		if shared, err := j.attempt(ctx); !errors.Is(err, errAgain) {
			return shared, err
		}
		sleep(ctx, min(delay, j.timeout.step()))
		if err := j.stopped(ctx, []int{0}); err != nil {
			return Shared{}, err
		}
	}
}

func (j *joiner) attempt(ctx context.Context) (Shared, error) {
	conn, err := j.point.dial()
	if noListener(err) || errors.Is(err, unix.EAGAIN) {
		return Shared{}, errAgain
	}
	if err != nil {
		return Shared{}, err
	}
	defer conn.Close()
	if err := sameUser(conn, j.point.folder != nil); errors.Is(err, unix.ESRCH) {
		return Shared{}, errAgain // whoever it was has exited
	} else if err != nil {
		return Shared{}, err
	}
	j.heard = true
	// If rank 0 has hung up, its final reply says why.
	if err := send(conn, j.me, j.own[:]...); err != nil && !errors.Is(err, unix.EPIPE) && !errors.Is(err, unix.ECONNRESET) {
		return Shared{}, err
	}
	final, fds, err := j.awaitFinalReply(ctx, conn)
	if err != nil {
		_ = send(conn, Hello{GaveUp: fault.Relay(err, j.me.Rank)}) // failing that, rank 0 sees the connection end
		return Shared{}, err
	}
	if final.Setup != nil && len(fds) == 1+j.me.Size*livenessFiles {
		j.allLiveness = fds[1:]
		return Shared{fds[0], final.Setup}, nil
	}
	closeAll(fds)
	switch {
	case final.Again, final.GaveUp != nil && causedBy(final.GaveUp, j.me.Rank):
		return Shared{}, errAgain
	case final.GaveUp != nil:
		return Shared{}, final.GaveUp
	case final.Refusal != nil:
		return Shared{}, final.Refusal.err(j.me.Rank)
	case final.Setup == nil:
		return Shared{}, fault.Disagree(0, j.me.Rank, fmt.Sprintf("%v: rank %d speaks protocol version %d, rank 0 another", fault.ErrMismatch, j.me.Rank, j.me.Version))
	}
	return Shared{}, fmt.Errorf("%w: rank 0 described another group", errUnreadable)
}

// causedBy reports whether a group failed because a rank left it. Whoever has that rank now belongs to the next group.
func causedBy(f *fault.Fault, rank int) bool {
	return f.Reporter == rank || f.Cause == fault.CauseLost && slices.Contains(f.Ranks, rank)
}

// awaitFinalReply reads rank 0's reports of who is missing, and returns the first other reply.
func (j *joiner) awaitFinalReply(ctx context.Context, conn *net.UnixConn) (reply, []int, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })()
	var first []int // rank 0's liveness descriptors, since a child that it forked would keep the connection open
	defer func() { closeAll(first) }()
	for missing := []int{0}; ; {
		gone := pollDead(first) != 0 // before the read, which then finds all that it has sent
		_ = conn.SetReadDeadline(time.Now().Add(j.timeout.step()))
		if ctx.Err() != nil {
			return reply{}, nil, fault.Interrupted(ctx, missing)
		}
		switch message, fds, err := receive[reply](conn); {
		case err == nil && message.Missing == nil:
			return message, fds, nil
		case err == nil:
			missing = message.Missing
			j.timeout.renew()
			if first == nil && len(fds) == livenessFiles {
				first, fds = fds, nil
			}
			closeAll(fds)
		case errors.Is(err, errUnreadable), errors.Is(err, errOtherUser):
			return reply{}, nil, err
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return reply{}, nil, exitedEarly(0)
		case gone:
			// The next reads return what is queued, and then the end.
			if conn.CloseRead() != nil {
				return reply{}, nil, exitedEarly(0)
			}
		default:
			if err := j.stopped(ctx, missing); err != nil {
				return reply{}, nil, err
			}
		}
	}
}
