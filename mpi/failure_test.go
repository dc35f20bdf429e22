//go:build mpi && cgo && linux

package mpi_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/weftfabric/weft"
)

var lastRank = flag.String("last-rank", "", "end the job by having its last rank freeze or die")

var late = flag.Bool("late", false, "testdata/late_send.c is preloaded: leave a message in flight at Close")

// TestASendThatNobodyReceives leaves it to its caller to see that MPI is finalized only after the message has arrived.
func TestASendThatNobodyReceives(t *testing.T) {
	if !*late {
		t.Skip("needs -late")
	}
	if world.Rank() != world.Size()-1 {
		<-world.Done()
		return
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := weft.SendRecv(ctx, world, []byte{1}, make([]byte, 1), 0, 0); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	check(t, world.Close())
}

// TestTheJobEnds leaves it to its caller to see that mpirun returns, with a failure.
func TestTheJobEnds(t *testing.T) {
	signal, known := map[string]syscall.Signal{"freezes": syscall.SIGSTOP, "dies": syscall.SIGKILL}[*lastRank]
	if !known {
		t.Skip("needs -last-rank freezes or -last-rank dies")
	}
	buf := make([]float32, 1<<20)
	check(t, weft.AllReduce(t.Context(), world, buf, buf, weft.Add))
	check(t, world.Barrier(t.Context()))
	if world.Rank() == world.Size()-1 {
		check(t, world.Barrier(t.Context())) // so the others have left the first
		check(t, syscall.Kill(os.Getpid(), signal))
		time.Sleep(time.Minute)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	err := world.Barrier(ctx)
	if err == nil {
		err = weft.AllReduce(ctx, world, buf, buf, weft.Add)
	}
	if !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, weft.ErrPeerLost) {
		t.Fatalf("rank %d got %v", world.Rank(), err)
	}
	fmt.Printf("rank %d stopped waiting: %v\n", world.Rank(), err)
}
