//go:build libweft_comm && linux

package main

// #include "request.h"
import "C"

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/bindings/c/internal/environ"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/wait"
)

// control runs a call on a Comm that moves no data of the caller's.
func (r *request) control(c *engine.Comm) error {
	switch r.call {
	case C.CALL_SPLIT:
		child, err := c.Split(r.ctx(), int(r.to), int(r.from))
		if child != nil && r.interrupted {
			return child.Close()
		} else if child != nil {
			r.open(child)
		}
		return err
	case C.CALL_CLOSE:
		dropHandle(r.comm)
		if !inCallback() {
			return c.Close()
		}
		go fault.Guard(c.Close, func(error, bool) {}) // it may have to wait for this thread's own call
	case C.CALL_ABORT:
		cause := errInterrupted
		if r.text != nil {
			cause = interruption(C.GoString(r.text))
		}
		_ = c.Break("Abort", cause) // which later calls return
	case C.CALL_PLACE:
		r.answer(int64(r.comm), int64(c.Rank()), int64(c.Size()))
	case C.CALL_SET_TIMEOUT:
		timeout, err := r.duration()
		if err != nil {
			return err
		}
		c.SetTimeout(timeout)
	case C.CALL_DONE:
		ctx, cancel, err := r.limit()
		if err != nil {
			return err
		}
		defer cancel()
		r.await(ctx, c.Done())
		return c.Err()
	case C.CALL_STATS:
		stats := c.Stats()
		r.answer(int64(stats.Calls), int64(stats.Bytes), int64(stats.Waiting))
	case C.CALL_ALLOC:
		return r.alloc(c)
	}
	return nil
}

// duration reads the request's seconds, and keeps their sign.
func (r *request) duration() (time.Duration, error) {
	switch seconds := float64(r.seconds); {
	case math.IsNaN(seconds):
		return 0, refusal("weft: the time is not a number")
	case seconds < 0:
		return -1, nil
	default:
		return time.Duration(math.Ceil(min(seconds*float64(time.Second), math.MaxInt64/2))), nil
	}
}

// limit returns the request's context, which ends after its seconds unless they are negative.
func (r *request) limit() (context.Context, context.CancelFunc, error) {
	limit, err := r.duration()
	if limit < 0 || err != nil {
		return r.ctx(), func() {}, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	return withDeadline{ctx, r}, cancel, nil
}

// join runs Join on another goroutine, so that this thread can ask whether it is interrupted.
func (r *request) join() error {
	timeout, err := r.duration()
	if err != nil {
		return err
	}
	defer prepareToJoin()()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var c *weft.Comm
	name, options, joined := C.GoString(r.text), weft.Options{Timeout: timeout, Dir: C.GoString(r.dir)}, make(chan struct{})
	go fault.Guard(func() (err error) {
		if r.call == C.CALL_JOIN_ENV {
			c, err = weft.JoinEnv(ctx, options)
		} else {
			c, err = weft.Join(ctx, name, int(r.to), int(r.from), options)
		}
		return err
	}, func(result error, _ bool) {
		err = result
		close(joined)
	})
	r.await(ctx, joined)
	cancel()
	<-joined
	if r.interrupted {
		_ = c.Close() // if the group formed all the same
		return fmt.Errorf("weft: Join: %w", errInterrupted)
	}
	if err != nil {
		return err
	}
	(*engine.Comm)(c).ClaimGoroutine()
	r.open((*engine.Comm)(c))
	return nil
}

var joining struct {
	sync.Mutex
	ranks int
}

// prepareToJoin also gives each rank of the process a P, with some to spare for its other threads. A thread
// that had to wait for one would sleep in Go's scheduler, while its peer kept a P busy waiting for it.
func prepareToJoin() (ended func()) {
	const spareProcs = 3
	joining.Lock()
	defer joining.Unlock()
	environ.Update()
	joining.ranks++
	if procs := joining.ranks + int(wait.Joined.Load()) + spareProcs; procs > runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(procs)
	}
	return func() {
		joining.Lock()
		defer joining.Unlock()
		joining.ranks--
	}
}
