package launch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/weftfabric/weft/internal/jobenv"
	"github.com/weftfabric/weft/internal/transport/shm"
)

const (
	// reportTime is how long after a failure the other ranks may go on. The one that exits first
	// is often not the one at fault, which should get to say what happened.
	reportTime = 500 * time.Millisecond
	// duplicateWithin is how soon a second signal counts as a copy of the first: timeout(1) sends one to its child and one to its group.
	duplicateWithin = 100 * time.Millisecond
	// pollEvery is how often the process groups of ranks that have exited are checked for members.
	pollEvery = 20 * time.Millisecond
)

var (
	endingSignals = []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT}
	otherSignals  = []os.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGTSTP, syscall.SIGCONT}
)

// Run starts the ranks, each in a process group of its own, and returns when all groups are empty or killed.
// Meanwhile it passes this process's signals on to them. When a rank fails it ends the rest and returns a
// [*RankError]; when ctx ends it ends all and returns the cause. Any other error means that the job did not start.
// The program must have called [KeeperMain].
func Run(ctx context.Context, job Job) error {
	switch {
	case job.Ranks < 1 || job.Ranks > shm.MaxProcesses:
		return fmt.Errorf("a job has 1 to %d ranks, not %d", shm.MaxProcesses, job.Ranks)
	case len(job.Command) == 0:
		return errors.New("there is no program to start")
	case job.Grace < 0:
		return fmt.Errorf("the grace period %v is negative", job.Grace)
	}
	// A child gets its parent-death signal when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	binder, err := newBinder(&job)
	if err != nil {
		return err
	}

	signals := make(chan os.Signal, 16)
	for _, sig := range slices.Concat(endingSignals, otherSignals) {
		if !signal.Ignored(sig) { // as under nohup; the ranks then ignore it too
			signal.Notify(signals, sig)
		}
	}
	defer signal.Stop(signals)

	streams, err := openStreams(&job)
	if err != nil {
		return err
	}
	defer streams.close()
	keeper, err := startKeeper()
	if err != nil {
		return fmt.Errorf("starting the process that cleans up after the job: %w", err)
	}
	defer keeper.stop()

	s := supervisor{keeper: keeper, binder: binder, grace: cmp.Or(job.Grace, DefaultGrace), exits: make(chan error, job.Ranks)}
	for rank, name := 0, rand.Text(); rank < job.Ranks && s.err == nil; rank++ {
		s.err = s.start(rankCommand(&job, streams, name, rank), rank)
		if s.err != nil {
			s.endIn(0)
		}
	}
	streams.ranksStarted()
	return s.supervise(ctx, signals)
}

func rankCommand(job *Job, streams *streams, name string, rank int) *exec.Cmd {
	cmd := exec.Command(job.Command[0], job.Command[1:]...)
	cmd.Env = slices.Concat(os.Environ(), job.Env, []string{
		jobenv.JobVariable + "=" + name,
		fmt.Sprintf("%s=%d", jobenv.RankVariable, rank),
		fmt.Sprintf("%s=%d", jobenv.SizeVariable, job.Ranks),
	})
	cmd.Stdout, cmd.Stderr = streams.out, streams.err
	if rank == 0 && streams.in != nil {
		cmd.Stdin = streams.in
	}
	// The death signal covers the moment before the keeper has heard of the rank.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return cmd
}

// supervisor follows a job from its first rank's start to its last process's end.
type supervisor struct {
	keeper  *keeper
	binder  *binder
	grace   time.Duration
	exits   chan error // nil for a rank that succeeded
	running int
	groups  []int // process groups that may still have members
	err     error

	terminate, kill <-chan time.Time // nil until the job is to end
	warned          time.Time        // when the ranks were passed a signal to end
	killed          bool
}

func (s *supervisor) start(cmd *exec.Cmd, rank int) error {
	if err := s.binder.start(cmd, rank); err != nil {
		return fmt.Errorf("starting rank %d: %w", rank, err)
	}
	s.running++
	s.groups = append(s.groups, cmd.Process.Pid)
	s.keeper.watch(cmd.Process.Pid)
	go func() {
		err := cmd.Wait()
		if err != nil {
			err = &RankError{rank, cmd.ProcessState}
		}
		s.exits <- err
	}()
	return nil
}

func (s *supervisor) supervise(ctx context.Context, signals <-chan os.Signal) error {
	var poll <-chan time.Time
	for done := ctx.Done(); s.running > 0 || len(s.groups) > 0 && !s.killed; {
		select {
		case err := <-s.exits:
			s.exited(err)
		case sig := <-signals:
			s.forward(sig.(syscall.Signal))
		case <-done:
			done, s.err = nil, cmp.Or(s.err, context.Cause(ctx))
			s.endIn(0)
		case <-s.terminate:
			if s.warned.IsZero() {
				s.signal(syscall.SIGTERM)
			}
			s.signal(syscall.SIGCONT)
			s.kill = time.After(s.grace)
		case <-s.kill:
			s.signal(syscall.SIGKILL)
		case <-poll:
		}
		s.forgetEmptyGroups()
		if len(s.groups) > s.running {
			poll = time.After(pollEvery)
		}
	}
	return s.err
}

func (s *supervisor) exited(err error) {
	s.running--
	if s.err == nil && err != nil {
		s.err = err
		s.endIn(reportTime)
	}
	if s.running == 0 {
		s.endIn(reportTime) // whatever the ranks left in the background
	}
}

func (s *supervisor) endIn(delay time.Duration) {
	if s.terminate == nil {
		s.terminate = time.After(delay)
	}
}

// forward leaves it to the ranks how to take a signal, but a second Ctrl-C or SIGTERM kills them.
func (s *supervisor) forward(sig syscall.Signal) {
	if slices.Contains(endingSignals, os.Signal(sig)) {
		switch {
		case s.warned.IsZero():
			s.warned = time.Now()
		case time.Since(s.warned) < duplicateWithin:
			return
		case sig == syscall.SIGINT || sig == syscall.SIGTERM:
			sig = syscall.SIGKILL
		}
		defer s.signal(syscall.SIGCONT)
	}
	s.signal(sig)
	if sig == syscall.SIGTSTP {
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
	}
}

func (s *supervisor) signal(sig syscall.Signal) {
	s.killed = s.killed || sig == syscall.SIGKILL
	for _, group := range s.groups {
		_ = syscall.Kill(-group, sig) // it may have just emptied
	}
}

// forgetEmptyGroups keeps signals from an unrelated group that is later given the same id.
func (s *supervisor) forgetEmptyGroups() {
	s.groups = slices.DeleteFunc(s.groups, func(group int) bool {
		empty := syscall.Kill(-group, 0) != nil
		if empty {
			s.keeper.forget(group)
		}
		return empty
	})
}
