// Package benchjob runs a sweep on ranks that are processes.
package benchjob

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/bench"
	"github.com/weftfabric/weft/internal/launch"
)

// event is what rank 0 tells the process that started it, on its standard output.
type event struct {
	Done, Total int
	Report      *bench.Report
}

// Launch starts cfg.Ranks copies of this program, with args and one more argument, which they must pass to [Serve].
func Launch(ctx context.Context, cfg bench.Config, args []string, stderr io.Writer) (*bench.Report, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	config, err := json.Marshal(cfg)
	if err != nil {
		return nil, err
	}
	events, stdout := io.Pipe()
	reports := make(chan *bench.Report)
	go func() {
		var e event
		for decoder := json.NewDecoder(events); decoder.Decode(&e) == nil; {
			if e.Report == nil && cfg.Progress != nil {
				cfg.Progress(e.Done, e.Total)
			}
		}
		_ = events.Close()
		reports <- e.Report
	}()
	command := append(append([]string{program}, args...), string(config))
	err = launch.Run(ctx, launch.Job{Ranks: cfg.Ranks, Command: command, Stdout: stdout, Stderr: stderr})
	_ = stdout.Close()
	report := <-reports
	if err != nil {
		return nil, err
	}
	if report == nil {
		return nil, errors.New("the ranks ended without a report")
	}
	return report, nil
}

// Serve is one of the ranks that [Launch] starts.
func Serve(ctx context.Context, config string, stdout io.Writer) error {
	var cfg bench.Config
	if err := json.Unmarshal([]byte(config), &cfg); err != nil {
		return fmt.Errorf("the sweep's description: %w", err)
	}
	c, err := weft.JoinEnv(ctx, weft.Options{})
	if err != nil {
		return err
	}
	defer c.Close()
	encoder := json.NewEncoder(stdout)
	// If the launcher cannot be written to, the report below says so.
	cfg.Progress = func(done, total int) { _ = encoder.Encode(event{Done: done, Total: total}) }
	report, err := bench.RunOn(ctx, c, cfg)
	if err != nil {
		return fmt.Errorf("rank %d: %w", c.Rank(), err)
	}
	if report == nil {
		return nil
	}
	return encoder.Encode(event{Report: report})
}
