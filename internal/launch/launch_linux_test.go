package launch_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/launch"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

const roleVariable = "LAUNCH_TEST_ROLE"

func TestMain(m *testing.M) {
	if os.Getenv(roleVariable) != "unprepared launcher" {
		launch.KeeperMain()
	}
	var err error
	switch ctx := context.Background(); os.Getenv(roleVariable) {
	case "launcher", "unprepared launcher":
		err = launch.Run(ctx, launch.Job{Ranks: 2, Command: os.Args[1:], Env: []string{roleVariable + "=listener"}, Stdout: os.Stdout})
	case "listener":
		signals := make(chan os.Signal, 4)
		signal.Notify(signals, syscall.SIGUSR1, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
		fmt.Println("ready")
		for sig := os.Signal(nil); sig != syscall.SIGINT; {
			select {
			case sig = <-signals:
				fmt.Println(sig, os.Getenv("WEFT_RANK"))
			case <-time.After(time.Minute):
				return
			}
		}
	case "rank":
		var c *weft.Comm
		if c, err = weft.JoinEnv(ctx, weft.Options{Timeout: time.Minute}); err == nil {
			sum := []int{c.Rank() + len(os.Args[1])}
			err = weft.AllReduce(ctx, c, sum, sum, weft.Add)
			fmt.Println(sum[0])
		}
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func TestJobsSideBySideDoNotMeet(t *testing.T) {
	var jobs sync.WaitGroup
	for argument, want := range map[string]string{"": "3\n3\n3\n", "x": "6\n6\n6\n", "xx": "9\n9\n9\n"} {
		jobs.Go(func() {
			var out strings.Builder
			job := launch.Job{Ranks: 3, Command: []string{os.Args[0], argument}, Env: []string{roleVariable + "=rank"}, Stdout: &out, Stderr: &out}
			if err := launch.Run(t.Context(), job); err != nil || out.String() != want {
				t.Errorf("got %q and %v, want %q", &out, err, want)
			}
		})
	}
	jobs.Wait()
}

func TestRunNeedsKeeperMain(t *testing.T) {
	cmd := exec.Command(os.Args[0], "true")
	cmd.Env = append(os.Environ(), roleVariable+"=unprepared launcher")
	if out, err := cmd.Output(); err == nil || !strings.Contains(string(out), "KeeperMain") {
		t.Errorf("got %q and %v", out, err)
	}
}

// output is a pipe that every process of a job inherits, so that it ends only when all have.
type output struct {
	t      *testing.T
	lines  *bufio.Reader
	writer *os.File
}

func newOutput(t *testing.T) *output {
	t.Parallel()
	r, w, err := os.Pipe()
	expect.NoError(t, err)
	expect.NoError(t, r.SetReadDeadline(time.Now().Add(30*time.Second)))
	t.Cleanup(func() { _ = r.Close() })
	return &output{t, bufio.NewReader(r), w}
}

// expect reads so many lines, in any order.
func (o *output) expect(want ...string) {
	o.t.Helper()
	var got []string
	for range want {
		line, _ := o.lines.ReadString('\n')
		got = append(got, strings.TrimSpace(line))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		o.t.Fatalf("got %q, want %q", got, want)
	}
}

func (o *output) expectEnd() {
	o.t.Helper()
	_ = o.writer.Close()
	if rest, err := io.ReadAll(o.lines); err != nil || len(rest) > 0 {
		o.t.Errorf("want no process left, got %q and %v", rest, err)
	}
}

// shell runs a script as each rank, and checks that no process outlives the job.
func (o *output) shell(ctx context.Context, ranks int, script string) error {
	defer o.expectEnd()
	return launch.Run(ctx, launch.Job{Ranks: ranks, Command: []string{"sh", "-c", script}, Stdout: o.writer, Grace: 100 * time.Millisecond})
}

func TestAFailureEndsEvenAStubbornRank(t *testing.T) {
	err := newOutput(t).shell(t.Context(), 3, `trap "" TERM; [ $WEFT_RANK = 1 ] && exit 7; sleep 60; true`)
	if failure, ok := errors.AsType[*launch.RankError](err); !ok || failure.Rank != 1 || failure.State.ExitCode() != 7 {
		t.Errorf("got %v", err)
	}
}

func TestWhatRanksLeaveInTheBackgroundEnds(t *testing.T) {
	expect.NoError(t, newOutput(t).shell(t.Context(), 2, `sleep 60 &`))
}

func TestTheContextEndsTheJob(t *testing.T) {
	out := newOutput(t)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	expect.Error(t, out.shell(ctx, 2, `sleep 60; true`), context.DeadlineExceeded)
}

// startLauncher runs two ranks, which print their signals and end at SIGINT, under a launcher that is another process.
func startLauncher(t *testing.T, wrapper ...string) (*output, func(syscall.Signal)) {
	out := newOutput(t)
	cmd := exec.Command(os.Args[0], append(wrapper, os.Args[0])...)
	cmd.Env, cmd.Stdout = append(os.Environ(), roleVariable+"=launcher"), out.writer
	expect.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	out.expect("ready", "ready")
	return out, func(sig syscall.Signal) { expect.NoError(t, cmd.Process.Signal(sig)) }
}

func TestSignalsReachEveryRank(t *testing.T) {
	if signal.Ignored(syscall.SIGINT) {
		t.Skip("SIGINT is ignored, as in a shell's background job, and the launcher would leave it so")
	}
	out, send := startLauncher(t)
	send(syscall.SIGUSR1)
	out.expect("user defined signal 1 0", "user defined signal 1 1")
	send(syscall.SIGINT)
	out.expect("interrupt 0", "interrupt 1")
	out.expectEnd()
}

func TestASecondRequestKills(t *testing.T) {
	out, send := startLauncher(t)
	send(syscall.SIGTERM)
	out.expect("terminated 0", "terminated 1")
	time.Sleep(200 * time.Millisecond) // so that the second signal does not count as a copy of the first
	send(syscall.SIGTERM)
	if line, _ := out.lines.ReadString('\n'); !strings.Contains(line, "failed: signal: killed") {
		t.Errorf("the launcher said %q", line)
	}
	out.expectEnd()
}

func TestNothingOutlivesAKilledLauncher(t *testing.T) {
	out, send := startLauncher(t, "sh", "-c", `trap : USR1; "$0"; true`)
	send(syscall.SIGUSR1) // passed on only once all ranks have been started
	out.expect("user defined signal 1 0", "user defined signal 1 1")
	send(syscall.SIGKILL)
	out.expectEnd()
}
