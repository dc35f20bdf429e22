//go:build linux && amd64 && cgo

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
)

// run starts this program as the ranks of a job, and returns their samples. They pin their own threads.
func (m installation) run(ctx context.Context, dir string, ranks int, j job, isolated bool) ([]sample, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	shared, err := os.CreateTemp("/dev/shm", "weft-exchange")
	if err != nil {
		return nil, err
	}
	defer os.Remove(shared.Name())
	defer shared.Close()
	j.Library, j.Shared, j.Output = m.library, shared.Name(), filepath.Join(dir, "samples.json")
	text, err := json.Marshal(j)
	if err != nil {
		return nil, err
	}
	worker := []string{self, "-worker", string(text)}
	if m == noMPI {
		err = startRanks(ctx, filepath.Base(j.Shared), ranks, worker)
	} else {
		err = m.launch(ctx, ranks, worker, isolated)
	}
	if err != nil {
		return nil, fmt.Errorf("running under %v: %w", m, err)
	}
	text, err = os.ReadFile(j.Output)
	if err != nil {
		return nil, err
	}
	var samples []sample
	err = errors.Join(json.Unmarshal(text, &samples), os.Remove(j.Output))
	return samples, err
}

func (m installation) launch(ctx context.Context, ranks int, worker []string, isolated bool) error {
	args := []string{"-n", strconv.Itoa(ranks)}
	switch m.kind {
	case openMPI:
		args = append(args, "--bind-to", "none", "--oversubscribe", "--mca", "mpi_yield_when_idle", strconv.FormatBool(crowded(ranks)))
	case intelMPI:
		args = append(args, "-genv", "I_MPI_PIN", "0")
	}
	cmd := m.command(ctx, m.mpirun, append(args, worker...)...)
	if isolated {
		isolate(cmd)
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}

// startRanks does without mpirun. When one rank fails it ends the others, since a bare rival would spin for ever.
func startRanks(ctx context.Context, group string, ranks int, worker []string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var running sync.WaitGroup
	for rank := range ranks {
		cmd := exec.CommandContext(ctx, worker[0], worker[1:]...)
		cmd.Env = append(os.Environ(), "WEFT_JOB="+group, fmt.Sprint("WEFT_RANK=", rank), fmt.Sprint("WEFT_SIZE=", ranks))
		cmd.Stderr = os.Stderr
		running.Go(func() {
			if err := cmd.Run(); err != nil {
				cancel(fmt.Errorf("rank %d: %w", rank, err))
			}
		})
	}
	running.Wait()
	return context.Cause(ctx)
}
