// Package ctxtest lets a test act in the middle of a call, at the points where the call polls its context.
package ctxtest

import (
	"context"
	"sync/atomic"
	"testing"
)

// OnPoll returns a context that runs hook whenever its Err is called, before it answers.
func OnPoll(ctx context.Context, hook func()) context.Context { return hooked{ctx, hook} }

type hooked struct {
	context.Context
	hook func()
}

func (c hooked) Err() error {
	c.hook()
	return c.Context.Err()
}

// CancelAtEachPoll runs try with a context that is cancelled at its first poll, then with one that is cancelled at
// its second, and so on, until try returns before that poll. So it covers every poll, however many there are.
func CancelAtEachPoll(tb testing.TB, try func(ctx context.Context)) {
	tb.Helper()
	for at := int64(1); !tb.Failed(); at++ {
		var polls atomic.Int64
		ctx, cancel := context.WithCancel(tb.Context())
		try(OnPoll(ctx, func() {
			if polls.Add(1) == at {
				cancel()
			}
		}))
		cancel()
		if polls.Load() == 0 {
			tb.Fatal("the context was never polled")
		}
		if polls.Load() < at {
			return
		}
	}
}
