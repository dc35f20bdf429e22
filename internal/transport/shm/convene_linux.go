package shm

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/engine"
)

// event is one thing that happened on a connection to rank 0.
type event struct {
	conn  *net.UnixConn // nil if the listener itself failed
	hello hello
	fds   []int
	err   error
}

// assembly is rank 0's record of a group that is forming.
type assembly struct {
	*rendezvous
	conns   []*net.UnixConn // by rank
	cpus    map[int]bool
	mixed   bool
	refused error // the latest, which may be why a rank is missing
}

func (r *rendezvous) convene(ctx context.Context) (formed, error) {
	listener, err := r.listen(ctx)
	if err != nil {
		return formed{}, err
	}
	events := make(chan event)
	stop, cancel := context.WithCancel(context.Background())
	var readers sync.WaitGroup
	readers.Go(func() { acceptAll(stop, listener, events, &readers) })
	defer readers.Wait()
	defer cancel()

	a := assembly{rendezvous: r, conns: make([]*net.UnixConn, r.me.Size), cpus: map[int]bool{}}
	r.host.lifelines = slices.Repeat([]int{-1}, r.me.Size)
	var group formed
	err = a.gather(ctx, events)
	_ = listener.Close()
	if err == nil {
		group, err = a.form()
	}
	if err != nil {
		a.tell(reply{Fault: faultOf(err)})
		return formed{}, err
	}
	a.tell(reply{Formed: &group}, append([]int{r.host.fd}, r.host.lifelines...)...)
	return group, nil
}

// listen is patient because a child between fork and exec holds its parent's sockets for a moment.
func (r *rendezvous) listen(ctx context.Context) (*net.UnixListener, error) {
	for deadline := time.Now().Add(answerWithin); ; {
		listener, err := net.ListenUnix(network, socketAddress(r.name, "meet"))
		switch {
		case !errors.Is(err, unix.EADDRINUSE):
			return listener, err
		case time.Now().After(deadline):
			return nil, claimedTwice(0)
		case !nap(ctx, retryEvery):
			return nil, engine.Interrupted(ctx, nil)
		}
	}
}

func acceptAll(stop context.Context, listener *net.UnixListener, events chan<- event, readers *sync.WaitGroup) {
	deliver := func(e event) bool {
		select {
		case events <- e:
			return e.err == nil
		case <-stop.Done():
			closeAll(e.fds)
			return false
		}
	}
	for {
		conn, err := listener.AcceptUnix()
		if err != nil {
			deliver(event{err: err})
			return
		}
		readers.Go(func() {
			defer conn.Close()
			if sameUser(conn) != nil {
				return
			}
			defer context.AfterFunc(stop, func() { _ = conn.Close() })()
			for more := true; more; {
				message, fds, err := receive[hello](conn)
				more = deliver(event{conn, message, fds, err})
			}
		})
	}
}

func (a *assembly) missing() []int {
	var ranks []int
	for rank := 1; rank < len(a.conns); rank++ {
		if a.conns[rank] == nil {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// tell ignores a rank that cannot be told: its lifeline reports it at the first call.
func (a *assembly) tell(message reply, fds ...int) {
	for _, conn := range a.conns {
		if conn != nil {
			_ = send(conn, message, fds...)
		}
	}
}

func (a *assembly) gather(ctx context.Context, events <-chan event) error {
	timer := time.NewTimer(a.patience)
	defer timer.Stop()
	for len(a.missing()) > 0 {
		var e event
		select {
		case e = <-events:
		case <-ctx.Done():
			return a.explain(engine.Interrupted(ctx, a.missing()))
		case <-timer.C:
			return a.explain(engine.TimedOut(a.patience, a.missing()))
		}
		rank := slices.Index(a.conns, e.conn)
		switch {
		case e.conn == nil:
			return e.err
		case rank >= 0 && e.hello.GaveUp != nil:
			closeAll(e.fds)
			return a.explain(e.hello.GaveUp.Relayed(rank))
		case rank >= 0:
			closeAll(e.fds)
			return engine.Lost(rank, "exited before the group had formed")
		case e.err == nil && e.hello.GaveUp == nil && a.admit(e):
			timer.Reset(a.patience)
			if missing := a.missing(); len(missing) > 0 {
				a.tell(reply{Missing: missing})
			}
		case errors.Is(e.err, errUnreadable):
			a.refused = e.err
		}
	}
	return nil
}

func (a *assembly) explain(err error) error {
	if a.refused == nil {
		return err
	}
	return engine.Errorf([]error{err}, "%v (a process was refused: %v)", err, a.refused)
}

// admit takes in a rank or refuses it. The group goes on forming either way.
func (a *assembly) admit(e event) bool {
	var err error
	switch h, me := e.hello, a.me; {
	case h.Version != me.Version:
		err = fmt.Errorf("%w: rank %d speaks protocol version %d, rank 0 version %d", engine.ErrMismatch, h.Rank, h.Version, me.Version)
	case h.Size != me.Size:
		err = fmt.Errorf("%w: rank %d joins with size %d, rank 0 with size %d", engine.ErrMismatch, h.Rank, h.Size, me.Size)
	case h.WordBytes != me.WordBytes:
		err = fmt.Errorf("%w: rank %d is a %d-bit program, rank 0 a %d-bit one", engine.ErrMismatch, h.Rank, 8*h.WordBytes, 8*me.WordBytes)
	case h.Rank < 0 || h.Rank >= me.Size || len(e.fds) != 1:
		err = errUnreadable
	case h.Rank == 0 || a.conns[h.Rank] != nil:
		err = claimedTwice(h.Rank)
	default:
		a.conns[h.Rank], a.host.lifelines[h.Rank] = e.conn, e.fds[0]
		a.note(h)
		return true
	}
	closeAll(e.fds)
	a.refused = err
	_ = send(e.conn, reply{Fault: faultOf(err), Refused: true})
	return false
}

func (a *assembly) note(h hello) {
	a.mixed = a.mixed || h.Kernels != a.me.Kernels
	for _, cpu := range h.CPUs {
		a.cpus[cpu] = true
	}
}

func (a *assembly) form() (formed, error) {
	a.note(a.me)
	var err error
	if a.host.lifelines[0], err = unix.FcntlInt(uintptr(a.lifeline), unix.F_DUPFD_CLOEXEC, 0); err != nil {
		return formed{}, os.NewSyscallError("dup", err)
	}
	fd, err := newArenaFile(a.me.Size)
	if err != nil {
		return formed{}, err
	}
	a.host.arena = newArena(fd, 0, a.me.Size)
	w := world{machine: thisMachine(a.me.Size, len(a.cpus), a.opts)}
	w.machine.MixedKernels = a.mixed
	handle, err := a.host.newBlock(w.groupBytes(a.me.Size), a.me.Size)
	return formed{w.machine, handle}, err
}
