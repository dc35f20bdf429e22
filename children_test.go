package weft_test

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
)

// part is what a child process, which is this test binary again, is to do.
type part struct {
	Role, Name string
	Rank, Size int
	N          int
	Alloc      bool
}

const partVariable = "WEFT_TEST_PART"

// roles are registered by the files that start them.
var roles = map[string]func(ctx context.Context, p part) error{}

func TestMain(m *testing.M) {
	text, isChild := os.LookupEnv(partVariable)
	if !isChild {
		goleak.VerifyTestMain(m)
		return
	}
	go func() { // a child does not outlive the test that holds its input open
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(3)
	}()
	var p part
	err := json.Unmarshal([]byte(text), &p)
	if err == nil {
		err = roles[p.Role](context.Background(), p)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "child %+v: %v\n", p, err)
		os.Exit(1)
	}
}

// joined runs a body as the part's rank.
func (p part) joined(ctx context.Context, rank body) error {
	c, err := weft.Join(ctx, p.Name, p.Rank, p.Size, watchdog)
	if err != nil {
		return err
	}
	defer c.Close()
	return rank(ctx, c)
}

func (p part) as(rank int) part {
	p.Rank = rank
	return p
}

type child struct {
	*exec.Cmd
	lines  *bufio.Scanner
	killed sync.Once
}

func (p part) tryStart(tb testing.TB, attributes *syscall.SysProcAttr) (*child, error) {
	tb.Helper()
	needLinux(tb)
	self, err := os.Executable()
	expect.NoError(tb, err)
	text, err := json.Marshal(p)
	expect.NoError(tb, err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), partVariable+"="+string(text), "GORACE=atexit_sleep_ms=0")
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

func (p part) start(tb testing.TB) *child {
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

// startAll starts every rank of the part.
func (p part) startAll(tb testing.TB) []*child {
	tb.Helper()
	children := make([]*child, p.Size)
	for rank := range children {
		children[rank] = p.as(rank).start(tb)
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

// floats returns an ordinary slice or one from Alloc.
func floats(c *weft.Comm, n int, alloc bool) ([]float32, error) {
	if alloc {
		return weft.Alloc[float32](c, n)
	}
	return make([]float32, n), nil
}
