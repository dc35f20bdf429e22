//go:build libweft_comm && linux

package main

// #include "request.h"
// static weft_comm_error *error_of(request *r) { return r->error(); }
import "C"

import (
	"context"
	"errors"
	"os"
	"strings"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/plan"
)

// fail fills in the request's error, and returns its status.
func (r *request) fail(err error) C.int {
	e := C.error_of((*C.request)(r))
	*e = C.weft_comm_error{}
	setText(e.text[:], err.Error())
	if blame, ok := errors.AsType[*weft.RankError](err); ok {
		e.count, e.sequence = C.int(min(len(blame.Ranks), len(e.ranks))), C.uint64_t(blame.Sequence)
		for i := range e.count {
			e.ranks[i], e.world_ranks[i] = C.int(blame.Ranks[i]), C.int(blame.WorldRanks[i])
		}
		setText(e.call[:], blame.Call)
		err = blame.Err // the error may match several causes, and this is what those ranks did
	}
	e.status = statusOf(err)
	return C.int(e.status)
}

func statusOf(err error) C.weft_comm_status {
	switch {
	case errors.As(err, new(interruption)):
		return C.WEFT_COMM_INTERRUPTED
	case errors.As(err, new(engine.ArgumentError)), errors.Is(err, plan.ErrOverlap):
		return C.WEFT_COMM_ARGUMENT
	case errors.Is(err, weft.ErrMismatch):
		return C.WEFT_COMM_MISMATCH
	case errors.Is(err, context.DeadlineExceeded):
		return C.WEFT_COMM_TIMEOUT
	case errors.Is(err, weft.ErrPeerLost):
		return C.WEFT_COMM_PEER_LOST
	case errors.Is(err, os.ErrClosed):
		return C.WEFT_COMM_CLOSED
	case errors.Is(err, weft.ErrNoLauncher):
		return C.WEFT_COMM_NO_LAUNCHER
	}
	return C.WEFT_COMM_FAILED
}

// setText copies as many whole characters as fit into a zeroed C string.
func setText(to []C.char, text string) {
	room := unsafe.Slice((*byte)(unsafe.Pointer(&to[0])), len(to)-1)
	copy(room, strings.ToValidUTF8(text[:min(len(text), len(room))], ""))
}
