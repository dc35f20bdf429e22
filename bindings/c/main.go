//go:build libweft_comm && linux

// This is libweft_comm_go.so, which runs the requests of libweft_comm and the Python extension.
// Build it with -tags libweft_comm -buildmode=c-shared.
package main

// #cgo CFLAGS: -I${SRCDIR}/../../native
// #include "request.h"
import "C"

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/wait"
)

func main() {}

func init() { wait.ForeignThreads = true }

// request is one call from C, in whose memory it stays.
type request C.request

//export weft_go_submit
func weft_go_submit(c *C.request) (status C.int) {
	r := (*request)(c)
	defer func() {
		if value := recover(); value != nil {
			status = r.fail(r.panicked(value))
		}
	}()
	debug.SetPanicOnFault(true)
	if err := r.run(); err != nil {
		return r.fail(err)
	}
	return C.WEFT_COMM_OK
}

// run leaves about 50 KiB free below the call. A signal handler of C's that lacks SA_ONSTACK runs on the
// goroutine's stack, and would overflow a small one. A frame of this size makes the stack 128 KiB, and keeps it from shrinking.
//
//go:noinline
func (r *request) run() error {
	if r.call < 0 { // never, so the array is not cleared
		var frame [72 << 10]byte
		keep(&frame[0])
	}
	switch {
	case r.call == C.CALL_FREE:
		return free(uintptr(r.comm))
	case r.call < C.CALL_JOIN:
		return r.runOnComm()
	case r.refusal != nil:
		return r.refused()
	case r.call == C.CALL_ARRAY_TYPE:
		return r.defineArray()
	case r.call == C.CALL_STRUCT_TYPE:
		return r.defineStruct()
	}
	return r.join()
}

//go:noinline
func keep(*byte) {}

func (r *request) runOnComm() (err error) {
	c := findComm(r.comm)
	if c == nil {
		return whyNotOpen(r.comm)
	}
	if c.ask != 0 {
		r.ask, r.ask_context, r.keep_ask = c.ask, c.askContext, true
	}
	switch {
	case r.call <= C.CALL_RECV:
		err = r.transfer(c.Comm)
	case r.refusal != nil && r.call == C.CALL_SPLIT:
		err = c.Break("Split", refusal("%s", C.GoString(r.refusal)))
	case r.refusal != nil:
		err = r.refused()
	default:
		err = r.control(c.Comm)
	}
	if r.interrupted { // even if the call has ended meanwhile, or is a Recv
		err = c.Break("Abort", errInterrupted)
	}
	if err != nil {
		r.freeResult()
	}
	return err
}

// refusal is why a request's own arguments are wrong.
func refusal(format string, args ...any) error {
	return engine.ArgumentError{Err: fmt.Errorf(format, args...)}
}

func (r *request) refused() error { return refusal("weft: %s", C.GoString(r.refusal)) }

// panicked is the error of a request that panicked. The Comm has broken itself.
func (r *request) panicked(value any) error {
	r.freeResult()
	if err, ok := value.(error); ok {
		if fault, ok := errors.AsType[memoryFault](err); ok {
			return refusal("weft: a buffer is not all readable or writable memory: fault at %#x", fault.Addr())
		}
	}
	return fmt.Errorf("weft: panic: %v\n%s", value, debug.Stack())
}

// memoryFault is the panic of [debug.SetPanicOnFault].
type memoryFault interface {
	error
	Addr() uintptr
}
