package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/bench/peers/internal/stats"
)

// Each turn is about half a millisecond of arithmetic.
const turns, turnWork = 1000, 250_000

func (s *settings) quota(ctx context.Context) error {
	if s.cgroup == "" {
		return nil
	}
	cgroup, err := os.MkdirTemp(s.cgroup, "weft-service")
	if err != nil {
		return err
	}
	defer os.Remove(cgroup)
	file, half := "cpu.max", "50000 100000"
	if _, err := os.Stat(filepath.Join(cgroup, file)); err != nil {
		file, half = "cpu.cfs_quota_us", "50000"
	}
	if err := setCgroup(cgroup, file, half); err != nil {
		return err
	}
	var ratios []float64
	for range s.rounds {
		one, errOne := timeWorkers(ctx, cgroup, 1)
		two, errTwo := timeWorkers(ctx, cgroup, 2)
		if err := errors.Join(errOne, errTwo); err != nil {
			return err
		}
		ratios = append(ratios, two/one)
	}
	fmt.Printf("\nUnder a quota of half a CPU, two processes that take turns need %.2f times as long as one that does all the work.\n", stats.Median(ratios))
	return nil
}

// setCgroup creates no file, so that a folder which is no cgroup is an error.
func setCgroup(cgroup, file, value string) error {
	f, err := os.OpenFile(filepath.Join(cgroup, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(value)
	return errors.Join(err, f.Close())
}

func timeWorkers(ctx context.Context, cgroup string, size int) (float64, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	start, ended := time.Now(), make(chan error)
	for rank := range size {
		cmd := exec.CommandContext(ctx, self, "-cgroup", cgroup, "-worker", fmt.Sprint(rank, "/", size))
		cmd.Stderr = os.Stderr
		go func() { ended <- cmd.Run() }()
	}
	for range size {
		err = errors.Join(err, <-ended)
	}
	return time.Since(start).Seconds(), err
}

// takeTurns is a worker: the rank whose turn it is computes, and broadcasts its answer.
func takeTurns(ctx context.Context, place, cgroup string) error {
	var rank, size int
	if _, err := fmt.Sscanf(place, "%d/%d", &rank, &size); err != nil {
		return err
	}
	if err := setCgroup(cgroup, "cgroup.procs", strconv.Itoa(os.Getpid())); err != nil {
		return err
	}
	c, err := weft.Join(ctx, cgroup, rank, size, weft.Options{Timeout: time.Minute})
	if err != nil {
		return err
	}
	defer c.Close()
	answer, want := make([]float64, 1), compute(turnWork)
	for turn := range turns {
		if turn%size == rank {
			answer[0] = compute(turnWork) + float64(turn)
		}
		if err := weft.Broadcast(ctx, c, answer, turn%size); err != nil {
			return err
		}
		if answer[0] != want+float64(turn) {
			return fmt.Errorf("wrong result in turn %d", turn)
		}
	}
	return nil
}
