// Package mpi joins the ranks of an MPI job, on any number of hosts, in one [weft.Comm].
//
// Ranks on a host use Weft's shared memory, and one rank of each host carries its part of a collective to the other
// hosts through the system's MPI. MPI only moves bytes: all arithmetic is Weft's, for every element type.
//
// It needs Linux, cgo and a build tag, which chooses the library that pkg-config is asked for:
//
//	go build -tags mpi          # mpi.pc: the default MPI of Debian and Ubuntu
//	go build -tags mpi,openmpi  # ompi.pc
//	go build -tags mpi,mpich    # mpich.pc
//
// Without the tag the package needs no MPI, and [Join] returns an error.
//
// # What MPI cannot promise
//
// Mismatches, cancellations, timeouts and ranks that close their Comm give errors, as on one host. But when a process
// dies, or exits with a Comm open, mpirun ends other ranks, usually before any call can return [weft.ErrPeerLost].
// A host that drops off the network is noticed only by the timeout. And a process can join only once.
package mpi

import (
	"context"
	"errors"
	"fmt"

	"github.com/weftfabric/weft"
)

// Join returns the Comm of all ranks of the job, numbered as in MPI_COMM_WORLD. Every rank calls it.
// It ignores Options.Dir: ranks in different network namespaces count as different hosts.
//
// It initializes MPI, and closing the last of this Comm and those split from it finalizes MPI. That Close waits for
// the other ranks' (for a few seconds at most, if the Comm is broken), and must come before the process exits.
// A program that calls MPI itself initializes it first, with MPI_THREAD_MULTIPLE, and finalizes it after that Close.
//
// Reductions fold each host's ranks in order, and then the hosts in the order of their first ranks.
func Join(ctx context.Context, opts weft.Options) (*weft.Comm, error) {
	if ctx == nil {
		return nil, errors.New("mpi: Join: the context is nil")
	}
	c, err := join(ctx, opts)
	if err != nil {
		return nil, fmt.Errorf("mpi: Join: %w", err)
	}
	return (*weft.Comm)(c), nil
}
