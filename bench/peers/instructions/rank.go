//go:build linux && amd64

package main

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/weftfabric/weft"
)

// job is what the tracer asks of a rank.
type job struct {
	Group                string
	Rank, Rounds         int
	Repeated, Background bool
}

const (
	warmRounds     = 100 // run freely
	settlingRounds = 1   // traced but not counted, since rank 0 may have waited in the call before
)

func (j job) tracedRounds() int { return settlingRounds + j.Rounds }

func (j job) calls() []call {
	if j.Repeated {
		return mix[:1]
	}
	return mix
}

// run makes the job's calls in turn. After the warm rounds it stops for the tracer before each.
func (j job) run() error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if j.Background {
		ctx = context.Background()
	}
	c, err := weft.Join(ctx, j.Group, j.Rank, 2, weft.Options{Timeout: time.Minute})
	if err != nil {
		return err
	}
	defer c.Close()
	var calls []bound
	for _, one := range j.calls() {
		calls = append(calls, one.bind(ctx, c))
	}
	for round := range warmRounds + j.tracedRounds() {
		for i, b := range calls {
			b.fill(round)
			if round >= warmRounds {
				runtime.Breakpoint()
			}
			err := invoke(b.run)
			if err == nil {
				err = b.check(round)
			}
			if err != nil {
				return fmt.Errorf("%s on rank %d: %w", mix[i].name, j.Rank, err)
			}
		}
	}
	return c.Barrier(ctx)
}

// invoke shows the tracer where a call begins and ends.
//
//go:noinline
func invoke(run func() error) error { return run() }
