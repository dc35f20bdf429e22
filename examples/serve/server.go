package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weftfabric/weft"
)

const (
	longestRequest = time.Minute
	longestStart   = 30 * time.Second
	restartPause   = 100 * time.Millisecond // so that a worker which cannot start does not take a whole CPU
)

var errStopped = errors.New("the server has stopped")

// A server is rank 0, and the parent of the other ranks.
type server struct {
	group    string
	stall    time.Duration
	workers  []atomic.Pointer[os.Process] // by rank, so the first is unused
	requests chan *request
	current  *request // kept through a failure, for the next group to try

	ctx     context.Context
	cancel  context.CancelCauseFunc
	running sync.WaitGroup
}

type request struct {
	numbers  []uint64
	deadline time.Time
	reply    chan []item // has room, since the caller may have gone
}

func start(workers int, stall time.Duration) *server {
	s := &server{group: "serve-" + rand.Text(), stall: stall, requests: make(chan *request)}
	s.workers = make([]atomic.Pointer[os.Process], workers+1)
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	for rank := 1; rank <= workers; rank++ {
		s.running.Go(func() { s.cancel(s.supervise(rank)) })
	}
	s.running.Go(func() { s.cancel(s.lead()) })
	return s
}

// stop ends the workers, and returns the error that had stopped the server, if one had.
func (s *server) stop() error {
	err := context.Cause(s.ctx)
	s.cancel(errStopped)
	s.running.Wait()
	return err
}

// ask returns the prime factors of each number. It may come from any goroutine.
// ctx ends this wait, and is never passed to Weft: only its deadline goes to the workers.
func (s *server) ask(ctx context.Context, numbers []uint64) ([][]uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, longestRequest)
	defer cancel()
	deadline, _ := ctx.Deadline()
	r := &request{numbers, deadline, make(chan []item, 1)}
	for queue := s.requests; ; {
		select {
		case queue <- r:
			queue = nil
		case factors := <-r.reply:
			primes := make([][]uint64, len(numbers))
			for _, f := range factors {
				if f.value == unfinished {
					return nil, context.DeadlineExceeded
				}
				primes[f.index] = append(primes[f.index], f.value)
			}
			return primes, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-s.ctx.Done():
			return nil, errStopped
		}
	}
}

// lead forms one group after another, for as long as it is a worker that breaks them.
func (s *server) lead() error {
	for {
		c, err := weft.Join(s.ctx, s.group, 0, len(s.workers), weft.Options{Timeout: longestStart})
		if err == nil {
			err = s.serve(c)
			c.Close()
		}
		blame, ok := errors.AsType[*weft.RankError](err)
		if !ok || s.ctx.Err() != nil {
			return err
		}
		log.Print(err)
		if errors.Is(blame.Err, context.DeadlineExceeded) { // frozen, so it will not exit by itself
			for _, rank := range blame.WorldRanks {
				if worker := s.workers[rank].Load(); worker != nil {
					_ = worker.Kill() // it may just have died
				}
			}
		}
	}
}

// serve takes requests until the group breaks.
func (s *server) serve(c *weft.Comm) error {
	for {
		if s.current == nil {
			select {
			case s.current = <-s.requests:
			case <-c.Done(): // mend the group now, not when a request finds it broken
				return c.Err()
			case <-s.ctx.Done():
				return errStopped
			}
		}
		if budget := time.Until(s.current.deadline); budget > 0 {
			factors, err := handle(s.ctx, c, s.current.numbers, budget, s.stall)
			if err != nil {
				return err
			}
			s.current.reply <- factors
		}
		s.current = nil
	}
}

// supervise keeps a process running as one rank.
func (s *server) supervise(rank int) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for {
		cmd := exec.CommandContext(s.ctx, self, "-group", s.group, "-rank", fmt.Sprint(rank),
			"-workers", fmt.Sprint(len(s.workers)-1), "-stall", s.stall.String())
		cmd.Stderr = os.Stderr
		if _, err := cmd.StdinPipe(); err != nil {
			return err
		}
		if err := cmd.Start(); err != nil {
			return err
		}
		s.workers[rank].Store(cmd.Process)
		log.Printf("rank %d is process %d", rank, cmd.Process.Pid)
		_ = cmd.Wait() // the state says how it ended
		if s.ctx.Err() != nil {
			return errStopped
		}
		log.Printf("rank %d ended: %v", rank, cmd.ProcessState)
		time.Sleep(restartPause)
	}
}
