package processtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

// printGOMAXPROCS prints it after JoinEnv, after Close and after its child's Close.
func printGOMAXPROCS(ctx context.Context, p process) error {
	runtime.GOMAXPROCS(p.N)
	if _, err := weft.JoinEnv(ctx, ranktest.InDir("/dev/null")); err == nil {
		return errors.New("met in what is no folder")
	}
	c, err := weft.JoinEnv(ctx, ranktest.Watchdog)
	if err != nil {
		return err
	}
	child, err := c.Split(ctx, 0, 0)
	if err != nil {
		return err
	}
	procs := []int{runtime.GOMAXPROCS(0)}
	for _, comm := range []*weft.Comm{c, child} {
		err = errors.Join(err, comm.Close())
		procs = append(procs, runtime.GOMAXPROCS(0))
	}
	fmt.Println(procs)
	time.Sleep(time.Hour)
	return err
}

func awaitGOMAXPROCSUpdate(ctx context.Context, _ process) error {
	c, err := weft.JoinEnv(ctx, ranktest.Watchdog)
	if err == nil {
		err = c.Close()
	}
	if err != nil || runtime.GOMAXPROCS(0) != 1 {
		return fmt.Errorf("GOMAXPROCS is %d after Close: %w", runtime.GOMAXPROCS(0), err)
	}
	fmt.Println("closed")
	for deadline := time.Now().Add(ranktest.Watchdog.Timeout); runtime.GOMAXPROCS(0) == 1; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("GOMAXPROCS is no longer updated")
		}
	}
	return nil
}

// startOnOneCPU starts the only rank of a job, and returns the CPUs that it would otherwise have had.
func (p process) startOnOneCPU(t *testing.T) (c *child, all unix.CPUSet) {
	for name, value := range map[string]string{"WEFT_JOB": ranktest.FreshName(), "WEFT_RANK": "0", "WEFT_SIZE": "1", "GOMAXPROCS": ""} {
		t.Setenv(name, value)
	}
	all = onOneCPU(t, func() { c = p.start(t) })
	return c, all
}

// onOneCPU binds the children that f starts to one CPU, and returns the CPUs that they would otherwise have had.
func onOneCPU(tb testing.TB, f func()) unix.CPUSet {
	runtime.LockOSThread() // children inherit this thread's affinity
	defer runtime.UnlockOSThread()
	var all, one unix.CPUSet
	expect.NoError(tb, unix.SchedGetaffinity(0, &all))
	for cpu := 0; one.Count() == 0; cpu++ {
		if all.IsSet(cpu) {
			one.Set(cpu)
		}
	}
	expect.NoError(tb, unix.SchedSetaffinity(0, &one))
	defer func() { expect.NoError(tb, unix.SchedSetaffinity(0, &all)) }()
	if expect.NoError(tb, unix.SchedGetaffinity(0, &one)); one.Count() != 1 {
		tb.Skip("this system does not bind threads")
	}
	f()
	return all
}

func TestJoinEnvRaisesOnlyADefaultGOMAXPROCSAndOnlyUntilClose(t *testing.T) {
	for own, want := range []string{"[2 2 1]", "[1 1 1]", "[2 2 2]"} {
		t.Run(strconv.Itoa(own), func(t *testing.T) {
			c, _ := process{Role: "procs", N: own}.startOnOneCPU(t)
			if c.lines.Scan(); c.lines.Text() != want {
				t.Errorf("GOMAXPROCS was %s, want %s", c.lines.Text(), want)
			}
		})
	}
}

func TestGoUpdatesGOMAXPROCSAgainAfterClose(t *testing.T) {
	if testing.Short() || runtime.NumCPU() == 1 {
		t.Skip("needs two CPUs, and a second for the runtime to notice them")
	}
	c, all := process{Role: "procs-follow-cpus"}.startOnOneCPU(t)
	c.lines.Scan()
	threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", c.Process.Pid))
	expect.NoError(t, err)
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		if err := unix.SchedSetaffinity(id, &all); !errors.Is(err, unix.ESRCH) {
			expect.NoError(t, err)
		}
	}
	waitAll(t, []*child{c})
}
