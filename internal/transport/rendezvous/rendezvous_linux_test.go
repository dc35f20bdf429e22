package rendezvous

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/engine"
)

const version = 7

func testName(t *testing.T) string { return fmt.Sprint(t.Name(), os.Getpid()) }

func meeting(t *testing.T) Meeting { return Meeting{Name: testName(t), Timeout: time.Minute} }

// serving starts rank 0 of two, and returns a function that stops it and gives its error.
func serving(t *testing.T) func() error {
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() {
		_, _, err := Join(ctx, meeting(t), NewHello(version, 0, 2), nil)
		result <- err
	}()
	return func() error {
		cancel()
		return <-result
	}
}

func TestAnotherProtocolVersionIsRefused(t *testing.T) {
	stop := serving(t)
	_, _, err := Join(t.Context(), meeting(t), NewHello(version+1, 1, 2), nil)
	const words = "rank 1 speaks protocol version 8, rank 0 version 7"
	if !errors.Is(err, engine.ErrMismatch) || !strings.Contains(err.Error(), words) {
		t.Errorf("the newcomer got %v", err)
	}
	if err := stop(); err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("rank 0 got %v", err)
	}
}

func TestARefusalKeepsItsReleasedForm(t *testing.T) {
	const released = `{"Fault":{"Class":1,"Text":"ranks disagree"}}`
	if got, err := json.Marshal(reply{Refusal: newRefusal(engine.ErrMismatch)}); err != nil || string(got) != released {
		t.Errorf("got %s and %v, want %s", got, err, released)
	}
}

func TestAnotherUserGetsNoAnswer(t *testing.T) {
	if os.Geteuid() != 0 || bits.UintSize != 64 {
		t.Skip("needs root on a 64-bit system, to act as another user")
	}
	stop := serving(t)
	address, answer := socketAddress(testName(t), serverRole).Name, make(chan error)
	go func() {
		runtime.LockOSThread() // and never unlocked, so that the thread and its user end here
		const nobody, unchanged = 65534, ^uintptr(0)
		if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, unchanged, nobody, unchanged); errno != 0 {
			answer <- errno
			return
		}
		fd, _ := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET, 0)
		defer unix.Close(fd)
		for unix.Connect(fd, &unix.SockaddrUnix{Name: address}) != nil {
			time.Sleep(retryEvery)
		}
		_, _ = unix.Write(fd, []byte(`{"Version": -1}`)) // the same user would be told why not
		if n, _ := unix.Read(fd, make([]byte, messageBytes)); n > 0 {
			answer <- errors.New("rank 0 answered")
			return
		}
		answer <- nil
	}()
	if err := <-answer; err != nil {
		t.Error(err)
	}
	if err := stop(); !errors.Is(err, context.Canceled) {
		t.Errorf("rank 0 got %v, want it still waiting", err)
	}
}
