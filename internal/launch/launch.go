// Package launch starts the ranks of a job as local processes, and sees to it that none outlives the job.
package launch

import (
	"fmt"
	"io"
	"os"
	"time"
)

// Job says what to start. Each rank finds the others with weft.JoinEnv.
type Job struct {
	Ranks   int
	Command []string // the program and its arguments
	Env     []string // added to this process's environment

	// Rank 0 reads Stdin, and all ranks write to Stdout and Stderr. Nil is the null device.
	Stdin          *os.File
	Stdout, Stderr io.Writer

	// Bind gives each rank cores of its own, out of those that this process may use.
	Bind bool

	// Grace is how long a rank has between SIGTERM and SIGKILL. Zero is DefaultGrace.
	Grace time.Duration
}

// DefaultGrace is the default of Job.Grace.
const DefaultGrace = 2 * time.Second

// RankError is the first rank that failed.
type RankError struct {
	Rank  int
	State *os.ProcessState
}

func (e *RankError) Error() string { return fmt.Sprintf("rank %d failed: %v", e.Rank, e.State) }
