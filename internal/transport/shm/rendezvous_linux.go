package shm

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
)

// Rank 0 listens under the group's name, and each other rank sends it a hello with its lifeline.
// Rank 0 answers with who is still missing, as that changes, and at last with the shared file and
// everyone's lifelines. It lets go of the name first, so the next group can take it at once.

// hello keeps Version, Rank and Size, and reply keeps Fault, in every version of the protocol:
// they are how versions refuse each other.
type hello struct {
	Version    int
	Rank, Size int
	WordBytes  int
	Kernels    uint32
	CPUs       []int `json:",omitempty"` // the affinity mask, if it is small enough to matter

	GaveUp *engine.Fault `json:",omitempty"` // in a second message, from a rank that stops waiting
}

type reply struct {
	Missing []int         `json:",omitempty"`
	Fault   *engine.Fault `json:",omitempty"`
	Refused bool          `json:",omitempty"` // the fault is the receiver's own
	Formed  *formed       `json:",omitempty"`
}

type formed struct {
	Machine machine
	Block   uint64
}

func newHello(rank, size int) hello {
	h := hello{Version: protocolVersion, Rank: rank, Size: size, WordBytes: wordBytes, Kernels: kernel.Fingerprint()}
	var mask unix.CPUSet
	known := unix.SchedGetaffinity(0, &mask) == nil
	count := runtime.NumCPU()
	if known {
		count = mask.Count()
	}
	for cpu := 0; len(h.CPUs) < min(count, MaxProcesses); cpu++ {
		if !known || mask.IsSet(cpu) {
			h.CPUs = append(h.CPUs, cpu)
		}
	}
	return h
}

const wordBytes = 4 << (^uint(0) >> 63)

type rendezvous struct {
	name     string
	me       hello
	opts     Options
	patience time.Duration
	lifeline int // the read end of this rank's pipe
	host     *processHost
}

// meet fills in the host's claim, arena and lifelines.
func (r *rendezvous) meet(ctx context.Context) (formed, error) {
	if ctx.Err() != nil {
		return formed{}, engine.Interrupted(ctx, nil)
	}
	var err error
	if r.host.claim, err = claimRank(ctx, r.name, r.me.Rank); err != nil {
		return formed{}, err
	}
	if r.me.Rank == 0 {
		return r.convene(ctx)
	}
	for start, delay := time.Now(), retryEvery; ; delay = min(delay+delay/4, longestProcessNap) {
		if group, answered, err := r.attend(ctx, start); answered {
			return group, err
		}
		if !nap(ctx, delay) {
			return formed{}, engine.Interrupted(ctx, []int{0})
		}
		if time.Since(start) >= r.patience {
			return formed{}, engine.TimedOut(r.patience, []int{0})
		}
	}
}

// attend makes one attempt. It is not answered if rank 0 is not there yet, or the socket was an earlier group's.
func (r *rendezvous) attend(ctx context.Context, lastProgress time.Time) (_ formed, answered bool, _ error) {
	conn, err := net.DialUnix(network, nil, socketAddress(r.name, "meet"))
	if err != nil {
		return formed{}, !errors.Is(err, unix.ECONNREFUSED) && !errors.Is(err, unix.EAGAIN), err
	}
	defer conn.Close()
	if err := sameUser(conn); err != nil {
		return formed{}, true, err
	}
	if send(conn, r.me, r.lifeline) != nil {
		return formed{}, false, nil
	}
	defer context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })()
	for missing := []int{0}; ; lastProgress, answered = time.Now(), true {
		_ = conn.SetReadDeadline(lastProgress.Add(r.patience))
		var message reply
		var fds []int
		if err = ctx.Err(); err == nil {
			message, fds, err = receive[reply](conn)
		}
		if message.Formed != nil && err == nil {
			return *message.Formed, true, r.accept(message.Formed, fds)
		}
		closeAll(fds)
		switch {
		case err == nil && message.Fault != nil && ctx.Err() == nil:
			return formed{}, true, message.err()
		case err == nil:
			if message.Fault == nil {
				missing = message.Missing
			}
			continue
		case ctx.Err() != nil:
			err = engine.Interrupted(ctx, missing)
		case time.Since(lastProgress) >= r.patience:
			err = engine.TimedOut(r.patience, missing)
		case errors.Is(err, errUnreadable):
		default:
			return formed{}, answered, engine.Lost(0, "exited before the group had formed")
		}
		_ = send(conn, hello{GaveUp: faultOf(err)})
		return formed{}, true, err
	}
}

func faultOf(err error) *engine.Fault {
	fault := engine.FaultOf(err)
	fault.Text = fault.Text[:min(len(fault.Text), faultBytes)]
	return &fault
}

func (m *reply) err() error {
	if m.Refused && m.Fault.Class != engine.FaultMismatch {
		return errors.New(m.Fault.Text)
	}
	return m.Fault.Relayed(0)
}

func (r *rendezvous) accept(group *formed, fds []int) error {
	err := fmt.Errorf("%w: rank 0 described another group", errUnreadable)
	if len(fds) == 1+r.me.Size && group.Machine.Ranks == r.me.Size && group.Machine.CPUs > 0 {
		err = checkArenaFile(fds[0], r.me.Size)
	}
	if err != nil {
		closeAll(fds)
		return err
	}
	r.host.arena, r.host.lifelines = newArena(fds[0], r.me.Rank, r.me.Size), fds[1:]
	return nil
}
