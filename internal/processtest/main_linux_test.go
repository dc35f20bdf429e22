// Package processtest has the tests of package weft that start processes: ranks that are killed, frozen, forked,
// in containers or under limits.
package processtest

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

// roles is everything that a child can do.
var roles = map[string]func(ctx context.Context, p process) error{
	"alloc-under-a-limit":      allocUnderALimit,
	"barrier-with-timeout":     barrierWithTimeout,
	"cancel-join":              cancelJoin,
	"conform":                  conform,
	"conform-without-punching": conformWithoutPunching,
	"echo":                     echo,
	"exchanges-on-one-p":       exchangeOnOneP,
	"fork-and-idle":            forkAfterJoining,
	"fork-while-joining":       forkWhileJoining,
	"idle":                     idle,
	"idle-in-dir":              idleInDir,
	"join-short-of-files":      joinShortOfFiles,
	"join-with-timeout":        joinWithTimeout,
	"late":                     arriveLate,
	"messages-forever":         messagesForever,
	"procs":                    printGOMAXPROCS,
	"procs-follow-cpus":        awaitGOMAXPROCSUpdate,
	"recover-often":            recoverOften,
	"small-exchanges":          exchangeOften,
	"soak":                     soakPair,
	"split-and-idle":           splitAndIdle,
	"sum-forever":              sumForever,
	"sum-from-env":             sumFromEnv,
	"sum-once":                 sumOnce,
	"sum-without-dev-shm":      sumWithoutDevShm,
	"wait-in-line":             waitInLine,
}

// process describes one rank. As a child, it is this test binary run again.
type process struct {
	Role       string // a key of roles
	Name       string // of the group
	Rank, Size int
	N          int  // elements in a call, unless the role says otherwise
	Alloc      bool // buffers come from Alloc
	OwnCPUs    bool // as in ranktest.Setup

	Cases  []string // for conform: the cases to run, or nil for all
	Cycles int      // for recoverOften: how many failures
	Split  bool     // for recoverOften: fail in children of one Comm, and not in Comms joined anew
}

// processVariable holds a child's description, as JSON.
const processVariable = "WEFT_TEST_PROCESS"

func TestMain(m *testing.M) {
	text, isChild := os.LookupEnv(processVariable)
	if !isChild {
		goleak.VerifyTestMain(m)
		return
	}
	go func() { // a child does not outlive the test that holds its input open
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(3)
	}()
	var p process
	err := json.Unmarshal([]byte(text), &p)
	if err == nil {
		err = roles[p.Role](context.Background(), p)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "child %+v: %v\n", p, err)
		os.Exit(1)
	}
}

// run joins the group in the calling process, and runs a body as p's rank.
func (p process) run(ctx context.Context, rank ranktest.Body) error {
	join := weft.Join
	if p.OwnCPUs {
		join = ranktest.Setup{OwnCPUs: true}.Join
	}
	c, err := join(ctx, p.Name, p.Rank, p.Size, ranktest.Watchdog)
	if err != nil {
		return err
	}
	defer c.Close()
	return rank(ctx, c)
}

// goJoin joins in a goroutine, leaves at once, and gives the result.
func (p process) goJoin(ctx context.Context) <-chan error {
	result := make(chan error, 1)
	go func() { result <- p.run(ctx, func(context.Context, *weft.Comm) error { return nil }) }()
	return result
}

func (p process) withRank(rank int) process {
	p.Rank = rank
	return p
}

type child struct {
	*exec.Cmd
	lines  *bufio.Scanner
	killed sync.Once
}

func (p process) tryStart(tb testing.TB, attributes *syscall.SysProcAttr) (*child, error) {
	tb.Helper()
	self, err := os.Executable()
	expect.NoError(tb, err)
	text, err := json.Marshal(p)
	expect.NoError(tb, err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), processVariable+"="+string(text), "GORACE=atexit_sleep_ms=0")
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, attributes
	_, err = cmd.StdinPipe()
	expect.NoError(tb, err)
	stdout, err := cmd.StdoutPipe()
	expect.NoError(tb, err)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	c := &child{Cmd: cmd, lines: bufio.NewScanner(stdout)}
	tb.Cleanup(c.kill)
	return c, nil
}

func (p process) start(tb testing.TB) *child {
	tb.Helper()
	c, err := p.tryStart(tb, nil)
	expect.NoError(tb, err)
	return c
}

func (c *child) kill() {
	c.killed.Do(func() {
		_ = c.Process.Kill()
		_ = c.Wait()
	})
}

// startAll starts every rank of the group.
func (p process) startAll(tb testing.TB) []*child {
	tb.Helper()
	children := make([]*child, p.Size)
	for rank := range children {
		children[rank] = p.withRank(rank).start(tb)
	}
	return children
}

func waitAll(tb testing.TB, children []*child) {
	tb.Helper()
	for rank, c := range children {
		if err := c.Wait(); err != nil {
			tb.Errorf("rank %d: %v", rank, err)
		}
	}
}
