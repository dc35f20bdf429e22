package rendezvous

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/engine"
)

// Shared is what rank 0 hands to every rank.
type Shared struct {
	File  int    // a descriptor, which the caller of Join closes
	Setup []byte // not empty
}

// Member is one rank's hold on its name, and its view of the others' processes.
type Member struct {
	claim *claim

	// Each rank holds the only write end of a pipe, and everyone the read end, which hangs up however
	// the rank's process ends. Unlike a pid, that works across pid namespaces and is never reused.
	heldOpen  int
	lifelines []int // by rank; rank 0 keeps none of its own
}

// joiner is a Member whose group has yet to form.
type joiner struct {
	*Member
	name     string
	me       Hello
	timeout  time.Duration
	lifeline int // the read end of this rank's pipe
}

// Join returns when all ranks have come. Rank 0 then calls create with everyone's hello, and the others get its result.
func Join(ctx context.Context, name string, me Hello, timeout time.Duration, create func([]Hello) (Shared, error)) (*Member, Shared, error) {
	if ctx.Err() != nil {
		return nil, Shared{}, engine.Interrupted(ctx, nil)
	}
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return nil, Shared{}, os.NewSyscallError("pipe", err)
	}
	defer unix.Close(pipe[0])
	j := joiner{&Member{heldOpen: pipe[1]}, name, me, timeout, pipe[0]}
	shared, err := j.join(ctx, create)
	if err != nil {
		j.Close()
		return nil, Shared{}, err
	}
	return j.Member, shared, nil
}

// Dead has a bit for each rank whose process has ended.
func (m *Member) Dead() uint64 {
	var polls [MaxRanks]unix.PollFd
	for rank, fd := range m.lifelines {
		polls[rank].Fd = int32(fd)
	}
	if n, _ := unix.Poll(polls[:len(m.lifelines)], 0); n <= 0 {
		return 0 // an interrupted poll is made again after the next sleep
	}
	var dead uint64
	for rank := range m.lifelines {
		if polls[rank].Revents&unix.POLLHUP != 0 {
			dead |= 1 << rank
		}
	}
	return dead
}

// YieldNameWhen lets another process take this rank's place under the name once ended is true.
func (m *Member) YieldNameWhen(ended func() bool) {
	if m.claim != nil {
		m.claim.ended.Store(&ended)
	}
}

// FreeName does so now. It may be called more than once. When it returns, ended is no longer called.
func (m *Member) FreeName() {
	if m.claim != nil {
		_ = m.claim.listener.Close()
		<-m.claim.done
	}
}

// Close makes this rank dead to the others.
func (m *Member) Close() {
	m.FreeName()
	closeAll(append(m.lifelines, m.heldOpen))
}

func (j *joiner) join(ctx context.Context, create func([]Hello) (Shared, error)) (_ Shared, err error) {
	if j.claim, err = claimRank(ctx, j.name, j.me.Rank); err != nil {
		return Shared{}, err
	}
	if j.me.Rank == 0 {
		return j.serve(ctx, create)
	}
	const longestDelay = 25 * time.Millisecond
	for start, delay := time.Now(), retryEvery; ; delay = min(delay+delay/4, longestDelay) {
		if shared, answered, err := j.dial(ctx, start); answered {
			return shared, err
		}
		if !sleep(ctx, delay) {
			return Shared{}, engine.Interrupted(ctx, []int{0})
		}
		if time.Since(start) >= j.timeout {
			return Shared{}, engine.TimedOut(j.timeout, []int{0})
		}
	}
}

// dial makes one attempt. It is not answered if rank 0 is not there yet, or the socket was an earlier group's.
func (j *joiner) dial(ctx context.Context, lastProgress time.Time) (_ Shared, answered bool, _ error) {
	conn, err := net.DialUnix(network, nil, socketAddress(j.name, serverRole))
	if err != nil {
		return Shared{}, !errors.Is(err, unix.ECONNREFUSED) && !errors.Is(err, unix.EAGAIN), err
	}
	defer conn.Close()
	if err := sameUser(conn); err != nil {
		return Shared{}, true, err
	}
	if err := send(conn, j.me, j.lifeline); err != nil {
		return Shared{}, false, nil
	}
	defer context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })()
	for missing := []int{0}; ; lastProgress, answered = time.Now(), true {
		_ = conn.SetReadDeadline(lastProgress.Add(j.timeout))
		var message reply
		var fds []int
		if err = ctx.Err(); err == nil {
			message, fds, err = receive[reply](conn)
		}
		if err == nil && message.Setup != nil && len(fds) == 1+j.me.Size {
			j.lifelines = fds[1:]
			return Shared{fds[0], message.Setup}, true, nil
		}
		closeAll(fds)
		switch {
		case ctx.Err() != nil:
			err = engine.Interrupted(ctx, missing)
		case err == nil && message.Refusal != nil:
			return Shared{}, true, message.Refusal.err()
		case err == nil && message.GaveUp != nil:
			return Shared{}, true, message.GaveUp
		case err == nil && message.Setup != nil:
			return Shared{}, true, fmt.Errorf("%w: rank 0 described another group", errUnreadable)
		case err == nil:
			missing = message.Missing
			continue
		case time.Since(lastProgress) >= j.timeout:
			err = engine.TimedOut(j.timeout, missing)
		case errors.Is(err, errUnreadable):
		default:
			return Shared{}, answered, exitedEarly(0)
		}
		_ = send(conn, Hello{GaveUp: engine.Relay(err, j.me.Rank)})
		return Shared{}, true, err
	}
}

func exitedEarly(rank int) error { return engine.Lost(rank, "exited before the group had formed") }
