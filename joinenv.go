package weft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/weftfabric/weft/internal/jobenv"
	"github.com/weftfabric/weft/internal/transport/shm"
)

// ErrNoLauncher is matched by the error of [JoinEnv] if no launcher started the process, so that a program can fall back
// to one rank. That includes a Slurm batch script without srun. It is not matched if a launcher's variables are wrong or
// only partly set, if two launchers disagree or if the job spans hosts: every process would then go on alone.
var ErrNoLauncher = jobenv.ErrNoLauncher

// JoinEnv is [Join] for a process started by weft launch, the mpirun of Open MPI, MPICH or Intel MPI, srun or
// torchrun. It takes the rank, the size and a name that no other job has from the launcher, and needs no MPI library.
// A process has one such Comm at a time; [Comm.Split] makes more.
//
// In a process that is bound to one CPU, and has not chosen its GOMAXPROCS, that is 2 and not 1 until this Comm and
// those split from it are closed, since calls that follow a cgo call are otherwise slowed by the Go runtime.
//
// It is an error if no launcher started the process ([ErrNoLauncher]), if it cannot be told which of two did,
// or if the job spans hosts, which takes package mpi.
func JoinEnv(ctx context.Context, opts Options) (*Comm, error) {
	if ctx == nil {
		return nil, errors.New("weft: JoinEnv: the context is nil")
	}
	dir := cmp.Or(opts.Dir, os.Getenv("WEFT_DIR"))
	job, err := jobenv.Read(os.Getenv)
	if err == nil {
		err = job.CheckOneHost(ctx, dir != "")
	}
	if err != nil {
		return nil, fmt.Errorf("weft: JoinEnv: %w", err)
	}
	release := jobenv.SpareProc()
	c, err := shm.Join(ctx, job.Name, job.Rank, job.Size, shm.Options{Timeout: opts.Timeout, Dir: dir, Closed: release})
	if err != nil {
		release()
		return nil, fmt.Errorf("weft: JoinEnv under %s: %w", job.Launcher, err)
	}
	return (*Comm)(c), nil
}
