//go:build libweft_comm && linux

package main

/*
#include "request.h"

static __thread int callbacks; // that this thread is in

static int call_ask(request *r) {
	if (r->keep_ask && callbacks > 0) // or a function that waits would call itself without end
		return 0;
	callbacks++;
	int result = ((int (*)(void *))r->ask)((void *)r->ask_context);
	callbacks--;
	return result;
}

static int call_fold(request *r, uint8_t *acc, uint8_t *next, size_t count) {
	callbacks++;
	int result = r->fold(acc, next, count, r->context);
	callbacks--;
	return result;
}

static void call_posted(request *r) {
	callbacks++;
	r->posted(r->context);
	callbacks--;
}

static bool in_callback(void) { return callbacks > 0; }
*/
import "C"

import (
	"context"
	"fmt"
	"time"
	"unsafe"

	"github.com/weftfabric/weft/internal/wait"
)

// interruption is why the program has broken a Comm.
type interruption string

func (i interruption) Error() string { return string(i) }

const errInterrupted interruption = "interrupted"

// ctx never ends. If the request has a function to ask, it is the request itself, which is [wait.Interruptible].
func (r *request) ctx() context.Context {
	if r.ask == 0 {
		return context.Background()
	}
	return r
}

func (*request) Deadline() (time.Time, bool) { return time.Time{}, false }
func (*request) Done() <-chan struct{}       { return nil }
func (*request) Err() error                  { return nil }
func (*request) Value(any) any               { return nil }

func (r *request) Interrupted() error {
	r.interrupted = r.interrupted || r.ask != 0 && C.call_ask((*C.request)(r)) != 0
	if r.interrupted {
		return errInterrupted
	}
	return nil
}

// withDeadline is the context of a request that has a time limit.
type withDeadline struct {
	context.Context
	wait.Interruptible
}

// await returns when done is closed, the context has ended, or the request is interrupted.
func (r *request) await(ctx context.Context, done <-chan struct{}) {
	ticker := time.NewTicker(wait.AskEvery)
	defer ticker.Stop()
	for {
		select {
		case <-done:
			return
		case <-ctx.Done():
			return
		case <-ticker.C:
			if r.Interrupted() != nil {
				return
			}
		}
	}
}

// Posted is [message.Async]'s.
func (r *request) Posted() { C.call_posted((*C.request)(r)) }

// fold is a request's [algorithm.Fold].
type fold request

func (f *fold) Apply(acc, next unsafe.Pointer, bytes int) error {
	count := bytes / (*request)(f).elementSize()
	if result := C.call_fold((*C.request)(f), (*C.uint8_t)(acc), (*C.uint8_t)(next), C.size_t(count)); result != 0 {
		return fmt.Errorf("it returned %d", result)
	}
	return nil
}

// inCallback reports whether this thread is inside a call, as a Python signal handler may be.
func inCallback() bool { return bool(C.in_callback()) }
