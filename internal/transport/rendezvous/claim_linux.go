package rendezvous

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// claim is a socket named after a rank, held while the rank is joining or its group is healthy,
// so that a second process with the same rank is refused at once and does not wait for a group
// that will never form. A holder that is frozen, or whose group has broken, does not block the name.
type claim struct {
	listener *net.UnixListener
	ended    atomic.Pointer[func() bool]
	done     chan struct{}
}

func claimedTwice(rank int) error { return fmt.Errorf("rank %d is claimed twice", rank) }

// claimRank returns nil, and no error, if the holder does not answer.
func claimRank(ctx context.Context, name string, rank int) (*claim, error) {
	address := socketAddress(name, strconv.Itoa(rank))
	for deadline := time.Now().Add(answerWithin); time.Now().Before(deadline); {
		listener, err := net.ListenUnix(network, address)
		if err == nil {
			c := &claim{listener: listener, done: make(chan struct{})}
			go c.answer()
			return c, nil
		}
		if !errors.Is(err, unix.EADDRINUSE) {
			return nil, err
		}
		if holderAnswers(ctx, address, deadline) {
			return nil, claimedTwice(rank)
		}
		if !sleep(ctx, retryEvery) {
			break
		}
	}
	return nil, nil
}

func holderAnswers(ctx context.Context, address *net.UnixAddr, deadline time.Time) bool {
	conn, err := net.DialUnix(network, nil, address)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetReadDeadline(deadline)
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	n, _ := conn.Read(make([]byte, 1)) // an error is no answer
	return n == 1 && sameUser(conn, false) == nil
}

// answer tells each process that connects that the rank is taken.
func (c *claim) answer() {
	defer close(c.done)
	defer c.listener.Close()
	for {
		conn, err := c.listener.AcceptUnix()
		if err != nil {
			return // the claim lapses, and rank 0 still admits each rank only once
		}
		if ended := c.ended.Load(); ended != nil && (*ended)() {
			_ = conn.Close()
			return
		}
		_, _ = conn.Write([]byte{1}) // a caller that hears nothing asks again
		_ = conn.Close()
	}
}
