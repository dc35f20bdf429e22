//go:build !linux

package shm

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/weftfabric/weft/internal/engine"
)

// Join needs Linux's memfd, futex and abstract sockets.
func Join(context.Context, string, int, int, Options) (*engine.Comm, error) {
	return nil, fmt.Errorf("%w: process ranks need Linux, not %s; use Run, whose ranks are goroutines",
		errors.ErrUnsupported, runtime.GOOS)
}

// Only process ranks use futexes.

func futexWait(_ *atomic.Uint32, most time.Duration, _ bool) { time.Sleep(most) }
func futexWake(*atomic.Uint32)                               {}
