package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/weftfabric/weft/internal/fault"
)

// Stream is weft.Stream. It has a goroutine only while it has work.
type Stream struct {
	parent, comm *Comm
	ctx          context.Context
	cancel       context.CancelCauseFunc
	unwatch      func() bool
	closeOnce    sync.Once
	closeErr     error

	mu            sync.Mutex
	advanced      sync.Cond
	queue         []job // the first is running
	added, ended  uint64
	first         error
	failure       *streamFailure // the same, for the end of the run
	reported      bool           // the end of the run will look at it
	closed, freed bool           // it takes no more work; its Comm is closed
}

type job struct {
	run    func(context.Context, *Comm) error
	result chan error
}

var (
	errStreamClosed = fault.Matching(os.ErrClosed, "the stream is closed")
	errNoStream     = errors.New("weft: the Stream is nil or was not made by NewStream")
)

// NewStream is collective.
func (c *Comm) NewStream(ctx context.Context) (*Stream, error) {
	comm, err := c.Split(ctx, 0, 0)
	if err != nil {
		return nil, err
	}
	comm.ofStream = true
	s := &Stream{parent: c, comm: comm, failure: &streamFailure{}}
	s.advanced.L = &s.mu
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.mu.Lock()
	c.family.addStream(s)
	s.unwatch = context.AfterFunc(s.ctx, s.freeIfOver)
	s.mu.Unlock()
	if c.state.Load()&stateClosed != 0 { // Close may have run before the stream was added
		_ = s.free()
	}
	return s, nil
}

// Go queues a function, and returns the channel of its result.
func (s *Stream) Go(run func(context.Context, *Comm) error) <-chan error {
	j := job{run, make(chan error, 1)}
	if s == nil {
		j.end(errNoStream)
		return j.result
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		j.run = func(context.Context, *Comm) error { return fmt.Errorf("weft: Go: %w", errStreamClosed) }
	} else if run == nil {
		j.run = func(context.Context, *Comm) error { return errors.New("weft: Go: the function is nil") }
	}
	s.added++
	s.queue = append(s.queue, j)
	if len(s.queue) == 1 {
		go s.work()
	}
	return j.result
}

func (j job) end(err error) {
	j.result <- err
	close(j.result)
}

func (s *Stream) work() {
	for more := true; more; {
		s.mu.Lock()
		j, first := s.queue[0], s.first
		s.mu.Unlock()
		switch {
		case first != nil:
			more = s.finish(fmt.Errorf("weft: not run, since the stream has failed: %w", first))
		case s.ctx.Err() != nil:
			more = s.finish(s.comm.report("weft: not run: ", fault.Interrupted(s.ctx, nil), "", 0))
		default:
			fault.Guard(func() error { return j.run(s.ctx, s.comm) }, func(err error, exiting bool) {
				more = s.finish(err)
				if more && exiting {
					go s.work()
				}
			})
		}
	}
}

// finish ends the running job, and reports whether another follows.
func (s *Stream) finish(err error) (more bool) {
	if err != nil {
		_ = s.comm.Reject(err) // so that peers do not wait for the calls that will not come
	}
	s.mu.Lock()
	s.queue[0].end(err)
	if err != nil {
		s.fail(err, s.queue[0].result)
	}
	s.queue[0], s.queue = job{}, s.queue[1:]
	s.ended++
	s.advanced.Broadcast()
	more = len(s.queue) > 0
	s.mu.Unlock()
	if !more {
		s.freeIfOver()
	}
	return more
}

// fail notes the result of a job, with mu held.
func (s *Stream) fail(err error, result chan error) {
	if s.first == nil {
		s.first, s.failure.err = err, err
		s.reported = s.comm.family.failures.add(s.failure)
	}
	if s.reported {
		s.failure.sent(result)
	}
}

// freeIfOver frees a stream that is idle and whose context has ended. A running call notices the context itself, with a better error.
func (s *Stream) freeIfOver() {
	s.mu.Lock()
	over, freed := len(s.queue) == 0 && s.ctx.Err() != nil, s.freed
	s.mu.Unlock()
	if !over {
		return
	}
	if !freed {
		_ = s.free() // Close reports it
	}
	s.comm.family.removeStream(s)
}

// free closes the stream's Comm and ends its context, without waiting for a running function.
func (s *Stream) free() error {
	s.closeOnce.Do(func() {
		s.mu.Lock()
		s.freed = true
		s.unwatch()
		s.mu.Unlock()
		s.failure.update(func() { s.failure.cancelled = errors.Is(s.ctx.Err(), context.Canceled) })
		s.closeErr = s.comm.Close()
		s.cancel(errStreamClosed)
		s.freeIfOver()
	})
	return s.closeErr
}

// Wait returns when every function given so far has ended, with the stream's first error.
func (s *Stream) Wait() error {
	if s == nil {
		return errNoStream
	}
	first := s.drain()
	if first != nil {
		s.failure.update(func() { s.failure.received = true })
	}
	return first
}

func (s *Stream) drain() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for added := s.added; s.ended < added; {
		s.advanced.Wait()
	}
	return s.first
}

// Close takes no more work, waits for what there is, and closes the stream's Comm.
func (s *Stream) Close() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	first := s.drain()
	return cmp.Or(first, s.free())
}
