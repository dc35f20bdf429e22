//go:build mpi && cgo && linux

package mpi

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/jobenv"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/transport/multihost"
	"github.com/weftfabric/weft/internal/transport/shm"
	"github.com/weftfabric/weft/internal/wait"
	"github.com/weftfabric/weft/mpi/internal/libmpi"
)

// protocolVersion changes with anything that package multihost sends.
const protocolVersion = 6

// hello is what each process tells the others. Its size is the same in every version.
type hello struct {
	version, wordBits uint32
	_                 uint64 // keeps the size
	nonce             uint64
	place             place
}

// place is equal in processes that can share memory. Containers on one machine may not be able to.
type place struct {
	machine, user    uint32
	networkNamespace uint64
}

var joined atomic.Bool

func join(ctx context.Context, opts weft.Options) (*engine.Comm, error) {
	switch {
	case kernel.Err() != nil:
		return nil, kernel.Err()
	case ctx.Err() != nil:
		return nil, fault.Interrupted(ctx, nil)
	case joined.Swap(true):
		return nil, errors.New("this process has joined already: Split its Comm for more")
	}
	release := jobenv.SpareProc()
	n := &network{
		closing: make(chan bool), left: make(chan error), closed: make(chan error, 1),
		receives: map[libmpi.Request]struct{}{}, releaseProc: release, posts: newPosts(),
	}
	hostOpts := multihost.Options{Timeout: opts.Timeout}
	var hellos []hello
	started := make(chan error, 1)
	// Nothing interrupts MPI's start-up, and the thread that makes it must also end it.
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var err error
		hellos, err = n.start(hostOpts)
		started <- err
		if err == nil {
			n.serve()
		}
	}()
	if err := awaitStart(ctx, started, wait.Timeout(opts.Timeout)); err != nil {
		release()
		return nil, err
	}

	hostOf := assignHosts(hellos)
	local, anchor, err := joinHost(ctx, hellos[0].nonce, hostOf, n.world.Rank, hostOpts)
	if err != nil {
		release()
		return nil, err
	}
	return n.node.Start(n.world.Rank, hostOf, local, anchor), nil
}

func (n *network) start(opts multihost.Options) (hellos []hello, err error) {
	if n.finalizes, err = libmpi.Start(); err != nil {
		return nil, err
	}
	if n.world, err = libmpi.Open(); err != nil {
		return nil, err
	}
	// Under a launcher that it does not know, an MPI makes every process a job of its own.
	if by, size := jobenv.Launched(os.Getenv); size > 1 && n.world.Size == 1 {
		return nil, fmt.Errorf("%s started %d ranks, but MPI sees only this one: "+
			"use the mpirun of the MPI that the program was built with (-tags mpi,openmpi or -tags mpi,mpich)", by, size)
	}
	var namespace unix.Stat_t
	_ = unix.Stat("/proc/self/ns/net", &namespace) // without it, MPI's word is all there is, and a wrong guess fails in joinHost
	mine := hello{
		version: protocolVersion, wordBits: bits.UintSize, nonce: rand.Uint64(),
		place: place{uint32(n.world.FirstOnMachine), uint32(os.Geteuid()), namespace.Ino},
	}
	if hellos, err = libmpi.AllGather(mine, n.world.Size); err != nil {
		return nil, err
	}
	for rank, h := range hellos {
		if first := hellos[0]; h.version != first.version || h.wordBits != first.wordBits {
			return nil, fault.Disagree(0, rank, fmt.Sprintf("%v: rank 0 has protocol version %d and %d-bit words, rank %d version %d and %d-bit words",
				fault.ErrMismatch, first.version, first.wordBits, rank, h.version, h.wordBits))
		}
	}
	n.node = multihost.NewNode(n, opts)
	return hellos, nil
}

// assignHosts numbers each rank's host by its first rank. A machine with
// more ranks than can share memory counts as several hosts.
func assignHosts(hellos []hello) []int {
	type host struct{ first, ranks int }
	hostOf, filling := make([]int, len(hellos)), map[place]host{}
	for rank, h := range hellos {
		current := filling[h.place]
		if current.ranks%shm.MaxProcesses == 0 {
			current = host{first: rank}
		}
		current.ranks++
		hostOf[rank], filling[h.place] = current.first, current
	}
	return hostOf
}

// joinHost returns the Comms for [multihost.Node.Start]. Its error numbers ranks as the job does.
func joinHost(ctx context.Context, job uint64, hostOf []int, rank int, opts multihost.Options) (local, anchor *engine.Comm, err error) {
	var ranks []int
	for r, host := range hostOf {
		if host == hostOf[rank] {
			ranks = append(ranks, r)
		}
	}
	name := fmt.Sprintf("MPI job %x, host %d", job, hostOf[rank])
	local, err = shm.Join(ctx, name, slices.Index(ranks, rank), len(ranks), shm.Options{Timeout: opts.LocalTimeout()})
	if err == nil {
		anchor, err = local.Split(ctx, local.Rank(), 0)
	}
	if err == nil {
		return local, anchor, nil
	}
	if f, ok := errors.AsType[*fault.Fault](err); ok {
		err = f.Renumber(ranks)
	}
	return nil, nil, errors.Join(fmt.Errorf("among the ranks of this host: %w", err), local.Close())
}

func awaitStart(ctx context.Context, started <-chan error, timeout time.Duration) error {
	for clock := new(wait.Stopwatch); clock.Look(timeout) < timeout; {
		select {
		case err := <-started:
			return err
		case <-ctx.Done():
			return fmt.Errorf("waiting for the other ranks to start MPI: %w", fault.Interrupted(ctx, nil))
		case <-time.After(wait.LongestSleep(timeout)):
		}
	}
	return fault.TimedOut(timeout, nil)
}
