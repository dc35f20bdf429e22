package fault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

// received is what a peer makes of the error of rank 1.
func received(t *testing.T, err error) *Fault {
	t.Helper()
	encoded, err := json.Marshal(Relay(err, 1))
	expect.NoError(t, err)
	if len(encoded) > MaxBytes {
		t.Fatalf("the fault takes %d bytes", len(encoded))
	}
	var f Fault
	expect.NoError(t, json.Unmarshal(encoded, &f))
	return &f
}

func TestOnlyAFaultsOwnRanksAreRenumbered(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(fmt.Errorf("elsewhere: %w", TimedOut(time.Second, []int{0})))
	barrier, outer := plan.Signature{}, []int{10, 11}
	for _, test := range []struct {
		err, sentinel error
		want          string
	}{
		{Left(0), ErrPeerLost, "peer lost: rank 10 has returned or closed its Comm"},
		{errors.New("rank 0 is a word here"), ErrPeerLost, "peer lost: rank 11 gave up: rank 0 is a word here"},
		{TimedOut(time.Second, []int{0}), context.DeadlineExceeded, "peer lost: rank 11 gave up: timed out after 1s without progress, waiting for rank 10"},
		{Interrupted(ctx, []int{0}), ErrPeerLost, "peer lost: rank 11 gave up: waiting for rank 10: elsewhere: timed out after 1s without progress, waiting for rank 0"},
		{
			Deadlock(Side{1, barrier, plan.NoRank, 0}, Side{0, barrier, plan.NoRank, 1}), ErrMismatch, "ranks disagree: rank 10 called Barrier, rank 11 called Barrier, " +
				"and each waits for the other: rank 10 sends to nobody and receives from 11, rank 11 sends to nobody and receives from 10",
		},
	} {
		// It is renumbered once, however often it is passed on.
		got := received(t, received(t, test.err).Renumber(outer)).Renumber(make([]int, 20))
		if got.Error() != test.want || !errors.Is(got, test.sentinel) {
			t.Errorf("got %q, want %q matching %v", got, test.want, test.sentinel)
		}
	}
}

func TestALongFaultIsShortened(t *testing.T) {
	expect.Error(t, received(t, TimedOut(time.Second, make([]int, 5000))), ErrPeerLost, "rank 0 and 4992 more")
	for _, char := range []string{"x", "<", "é", "\xff"} {
		f := received(t, errors.New("why: "+strings.Repeat(char, 5000)))
		if !strings.HasPrefix(f.Text, "why: ") || !utf8.ValidString(f.Text) {
			t.Errorf("%q became %q", char, f.Text)
		}
	}
}
