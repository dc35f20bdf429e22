package ranktest

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/weftfabric/weft"
)

// UntilWaited returns once a call on c, made by another goroutine, has waited more than d from now on.
// With a d of zero it tells that the call has begun. It fails if c breaks first.
func UntilWaited(c *weft.Comm, d time.Duration) error {
	for want, start := c.Stats().Waiting+d, time.Now(); c.Stats().Waiting <= want; time.Sleep(100 * time.Microsecond) {
		if err := c.Err(); err != nil {
			return err
		}
		if time.Since(start) > Watchdog.Timeout {
			return fmt.Errorf("rank %d is not waiting", c.Rank())
		}
	}
	return nil
}

// ExpectBlame wants the RankError in err to equal want, and none if want is nil.
func ExpectBlame(t *testing.T, err error, want *weft.RankError) {
	t.Helper()
	if got, _ := errors.AsType[*weft.RankError](err); !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v, in: %v", got, want, err)
	}
}

// ExpectEmptyDir wants a folder with nothing in it.
func ExpectEmptyDir(t *testing.T, dir string) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Errorf("the folder holds %v: %v", entries, err)
	}
}
