package rendezvous

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/engine"
)

// event is one thing that happened on a connection to rank 0.
type event struct {
	conn  *net.UnixConn // nil if the listener itself failed
	hello Hello
	fds   []int
	err   error
}

// server is rank 0's record of a group that is forming.
type server struct {
	*joiner
	conns   []*net.UnixConn // by rank
	hellos  []Hello
	refused error // the latest, which may be why a rank is missing
}

func (j *joiner) serve(ctx context.Context, create func([]Hello) (Shared, error)) (Shared, error) {
	listener, err := j.listen(ctx)
	if err != nil {
		return Shared{}, err
	}
	events := make(chan event)
	stop, cancel := context.WithCancel(context.Background())
	var readers sync.WaitGroup
	readers.Go(func() { acceptAll(stop, listener, events, &readers) })
	defer readers.Wait()
	defer cancel()

	s := server{joiner: j, conns: make([]*net.UnixConn, j.me.Size), hellos: []Hello{j.me}}
	j.lifelines = slices.Repeat([]int{-1}, j.me.Size)
	var shared Shared
	err = s.gather(ctx, events)
	_ = listener.Close()
	if err == nil {
		shared, err = create(s.hellos)
	}
	if err != nil {
		s.tell(reply{GaveUp: engine.Relay(err, 0)})
		return Shared{}, err
	}
	s.tell(reply{Setup: shared.Setup}, append([]int{shared.File, j.lifeline}, j.lifelines[1:]...)...)
	return shared, nil
}

// listen retries because a child between fork and exec holds its parent's sockets for a moment.
func (j *joiner) listen(ctx context.Context) (*net.UnixListener, error) {
	for deadline := time.Now().Add(answerWithin); ; {
		listener, err := net.ListenUnix(network, socketAddress(j.name, serverRole))
		switch {
		case !errors.Is(err, unix.EADDRINUSE):
			return listener, err
		case time.Now().After(deadline):
			return nil, claimedTwice(0)
		case !sleep(ctx, retryEvery):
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
				message, fds, err := receive[Hello](conn)
				more = deliver(event{conn, message, fds, err})
			}
		})
	}
}

func (s *server) missing() []int {
	var ranks []int
	for rank := 1; rank < len(s.conns); rank++ {
		if s.conns[rank] == nil {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// tell ignores a rank that cannot be told: its lifeline reports it at the first call.
func (s *server) tell(message reply, fds ...int) {
	for _, conn := range s.conns {
		if conn != nil {
			_ = send(conn, message, fds...)
		}
	}
}

func (s *server) gather(ctx context.Context, events <-chan event) error {
	timer := time.NewTimer(s.timeout)
	defer timer.Stop()
	for len(s.missing()) > 0 {
		var e event
		select {
		case e = <-events:
		case <-ctx.Done():
			return s.explain(engine.Interrupted(ctx, s.missing()))
		case <-timer.C:
			return s.explain(engine.TimedOut(s.timeout, s.missing()))
		}
		rank := slices.Index(s.conns, e.conn)
		switch {
		case e.conn == nil:
			return e.err
		case rank >= 0 && e.hello.GaveUp != nil:
			closeAll(e.fds)
			return s.explain(e.hello.GaveUp)
		case rank >= 0:
			closeAll(e.fds)
			return exitedEarly(rank)
		case e.err == nil && e.hello.GaveUp == nil:
			if admitted := s.admit(e); !admitted {
				continue
			}
			timer.Reset(s.timeout)
			if missing := s.missing(); len(missing) > 0 {
				s.tell(reply{Missing: missing})
			}
		case errors.Is(e.err, errUnreadable):
			s.refused = e.err
		}
	}
	return nil
}

func (s *server) explain(err error) error {
	if s.refused == nil {
		return err
	}
	return engine.Matching(err, fmt.Sprintf("%v (a process was refused: %v)", err, s.refused))
}

// admit takes in a rank or refuses it. The group goes on forming either way.
func (s *server) admit(e event) bool {
	var err error
	switch h, me := e.hello, s.me; {
	case h.Version != me.Version:
		err = fmt.Errorf("%w: rank %d speaks protocol version %d, rank 0 version %d", engine.ErrMismatch, h.Rank, h.Version, me.Version)
	case h.Size != me.Size:
		err = fmt.Errorf("%w: rank %d joins with size %d, rank 0 with size %d", engine.ErrMismatch, h.Rank, h.Size, me.Size)
	case h.WordBytes != me.WordBytes:
		err = fmt.Errorf("%w: rank %d is a %d-bit program, rank 0 a %d-bit one", engine.ErrMismatch, h.Rank, 8*h.WordBytes, 8*me.WordBytes)
	case h.Rank < 0 || h.Rank >= me.Size || len(e.fds) != 1:
		err = errUnreadable
	case h.Rank == 0 || s.conns[h.Rank] != nil:
		err = claimedTwice(h.Rank)
	default:
		s.conns[h.Rank], s.lifelines[h.Rank] = e.conn, e.fds[0]
		s.hellos = append(s.hellos, h)
		return true
	}
	closeAll(e.fds)
	s.refused = err
	_ = send(e.conn, reply{Refusal: newRefusal(err)})
	return false
}
