package rendezvous

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/testutil/expect"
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
	if !errors.Is(err, fault.ErrMismatch) || !strings.Contains(err.Error(), words) {
		t.Errorf("the newcomer got %v", err)
	}
	if err := stop(); err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("rank 0 got %v", err)
	}
}

func TestAnAnswerOfAnUnknownKindIsAMismatch(t *testing.T) {
	p, listener, second := called(t, meeting(t))
	for _, conn := range p.stopListening(listener) {
		expect.NoError(t, send(conn, reply{}))
		expect.NoError(t, conn.Close())
	}
	expect.Error(t, (<-second).err, fault.ErrMismatch, "protocol version 7, rank 0 another")
}
