package rendezvous

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/fault"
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

	events     chan event
	readers    sync.WaitGroup
	finished   context.Context // ends when finalReply is set
	finalReply reply
}

func (j *joiner) serve(ctx context.Context, create func([]Hello) (Shared, error)) (Shared, error) {
	listener, err := j.listen(ctx)
	if err != nil {
		return Shared{}, err
	}
	finished, end := context.WithCancel(context.Background())
	s := &server{joiner: j, conns: make([]*net.UnixConn, j.me.Size), hellos: []Hello{j.me}, events: make(chan event), finished: finished}
	j.allLiveness = slices.Repeat([]int{-1}, j.me.Size*livenessFiles)
	s.readers.Go(func() { s.acceptAll(listener) })
	defer s.readers.Wait()
	defer end()

	var shared Shared
	if err = s.gather(ctx); err != nil && s.refused != nil {
		err = annotate(err, fmt.Sprint("a process was refused: ", s.refused))
	}
	for _, conn := range j.point.stopListening(listener) {
		s.readers.Go(func() { s.readClient(conn) })
	}
	if err == nil {
		shared, err = create(s.hellos)
	}
	if err != nil {
		s.finalReply = reply{GaveUp: fault.Relay(err, 0)}
		return Shared{}, err
	}
	s.broadcast(reply{Setup: shared.Setup}, slices.Concat([]int{shared.File}, j.own[:], j.allLiveness[livenessFiles:])...)
	s.finalReply = reply{Again: true} // read only by clients that are not in this group
	return shared, nil
}

// listen retries because a child between fork and exec holds its parent's sockets for a moment.
func (j *joiner) listen(ctx context.Context) (*net.UnixListener, error) {
	for taken, locked := newRunningTimeout(answerWithin), newRunningTimeout(min(5*answerWithin, j.timeout.limit)); ; {
		switch listener, err := j.point.listen(); {
		case errors.Is(err, unix.EADDRINUSE):
			if taken.expired() {
				return nil, claimedTwice(0)
			}
		case !errors.Is(err, errFolderLocked) || locked.expired():
			return listener, err
		}
		if !sleep(ctx, retryEvery) {
			return nil, fault.Interrupted(ctx, nil)
		}
	}
}

func (s *server) acceptAll(listener *net.UnixListener) {
	for {
		conn, err := listener.AcceptUnix()
		if err != nil {
			s.deliver(event{err: err})
			return
		}
		s.readers.Go(func() { s.readClient(conn) })
	}
}

// readClient turns a connection's messages into events, and sends it the final reply.
// A client to which that cannot be sent sees the connection end, and fails.
func (s *server) readClient(conn *net.UnixConn) {
	defer conn.Close()
	if err := sameUser(conn, s.point.folder != nil); err != nil {
		s.deliver(event{conn: conn, err: err})
		return
	}
	defer context.AfterFunc(s.finished, func() { _ = conn.SetReadDeadline(time.Now()) })()
	for {
		message, fds, err := receive[Hello](conn)
		if !s.deliver(event{conn, message, fds, err}) {
			_ = send(conn, s.finalReply)
			return
		}
		if errors.Is(err, errUnreadable) {
			_ = send(conn, reply{GaveUp: fault.Relay(err, 0)})
		}
		if err != nil {
			return
		}
	}
}

// deliver passes an event to gather, and reports whether the group was still forming.
func (s *server) deliver(e event) bool {
	select {
	case s.events <- e:
		return true
	case <-s.finished.Done():
		closeAll(e.fds)
		return false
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

// broadcast ignores errors: that rank has gone, or fails when its connection ends, and its liveness descriptors show it.
func (s *server) broadcast(message reply, fds ...int) {
	for _, conn := range s.conns {
		if conn != nil {
			_ = send(conn, message, fds...)
		}
	}
}

func (s *server) gather(ctx context.Context) error {
	s.timeout.renew()
	ticker := time.NewTicker(s.timeout.step())
	defer ticker.Stop()
	for len(s.missing()) > 0 {
		var err error
		select {
		case e := <-s.events:
			err = s.handle(e)
		case <-ctx.Done():
			err = fault.Interrupted(ctx, s.missing())
		case <-ticker.C:
			err = cmp.Or(s.closeDeadClients(), s.stopped(ctx, s.missing()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// closeDeadClients ends connections that forked children keep open. What a rank had sent is still read first.
func (s *server) closeDeadClients() error {
	dead := s.Dead()
	for rank, conn := range s.conns {
		if dead>>rank&1 == 0 {
			continue
		}
		if err := conn.CloseRead(); err != nil && !errors.Is(err, net.ErrClosed) {
			return exitedEarly(rank)
		}
	}
	return nil
}

// handle returns an error if the group cannot form.
func (s *server) handle(e event) error {
	if e.conn == nil || errors.Is(e.err, errTooManyFiles) {
		return e.err
	}
	switch rank := slices.Index(s.conns, e.conn); {
	case rank >= 0:
		closeAll(e.fds)
		if e.hello.GaveUp != nil {
			return e.hello.GaveUp
		}
		return exitedEarly(rank)
	case e.err == nil && e.hello.GaveUp == nil:
		s.heard = true
		s.admit(e)
	case errors.Is(e.err, errUnreadable):
		s.heard, s.refused = true, e.err
	case errors.Is(e.err, errOtherUser):
		s.refused = e.err
	}
	return nil
}

// admit accepts a rank or refuses it. The group goes on forming either way.
// A client that misses its answer still gets the final reply.
func (s *server) admit(e event) {
	var err error
	switch h, me := e.hello, s.me; {
	case h.Version != me.Version:
		err = fmt.Errorf("%w: rank %d speaks protocol version %d, rank 0 version %d", fault.ErrMismatch, h.Rank, h.Version, me.Version)
	case h.Size != me.Size:
		err = fmt.Errorf("%w: rank %d joins with size %d, rank 0 with size %d", fault.ErrMismatch, h.Rank, h.Size, me.Size)
	case h.WordBytes != me.WordBytes:
		err = fmt.Errorf("%w: rank %d is a %d-bit program, rank 0 a %d-bit one", fault.ErrMismatch, h.Rank, 8*h.WordBytes, 8*me.WordBytes)
	case h.Rank < 0 || h.Rank >= me.Size || len(e.fds) != livenessFiles:
		err = errUnreadable
	case s.Dead()>>h.Rank&1 != 0:
		// The rank has left and joined again, before this group has noticed that it left.
		closeAll(e.fds)
		_ = send(e.conn, reply{Again: true})
		return
	case h.Rank == 0 || s.conns[h.Rank] != nil:
		err = claimedTwice(h.Rank)
	default:
		s.addRank(e)
		return
	}
	closeAll(e.fds)
	s.refused = err
	_ = send(e.conn, reply{Refusal: newRefusal(err)})
}

func (s *server) addRank(e event) {
	rank := e.hello.Rank
	if missing := slices.DeleteFunc(s.missing(), func(r int) bool { return r == rank }); len(missing) > 0 {
		s.broadcast(reply{Missing: missing})
		_ = send(e.conn, reply{Missing: missing}, s.own[:]...) // as in broadcast
	}
	s.conns[rank], s.hellos = e.conn, append(s.hellos, e.hello)
	copy(s.allLiveness[rank*livenessFiles:], e.fds)
	s.timeout.renew()
}
