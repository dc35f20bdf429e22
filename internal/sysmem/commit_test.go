package sysmem

import (
	"strings"
	"testing"
)

const gib = 1 << 30

func TestRequestsOfOneProcessCountAgainstEachOther(t *testing.T) {
	free := int64(gib)
	l := &reservations{available: func() int64 { return free }}
	use := func(_, n int) error {
		free -= int64(n)
		return nil
	}
	err := l.commit(600<<20, func(offset, n int) error {
		if err := l.commit(600<<20, use); err == nil || !strings.Contains(err.Error(), "more than the 424 MiB") {
			t.Fatalf("with %d bytes of the first filled, a second request gave: %v", offset, err)
		}
		return use(offset, n)
	})
	if err != nil || free != 424<<20 || l.reserved.Load() != 0 {
		t.Errorf("got %v, with %d bytes free and %d promised", err, free, l.reserved.Load())
	}
}

func TestRequestsOfManyProcessesStopBeforeMemoryRunsOut(t *testing.T) {
	for _, processes := range []int64{2, 64} {
		free := int64(2 * gib)
		l := &reservations{available: func() int64 { return free }}
		err := l.commit(gib+gib/4, func(_, n int) error {
			free -= processes * int64(n) // all take the same steps
			return nil
		})
		if err == nil || free <= 0 || l.reserved.Load() != 0 {
			t.Errorf("%d processes: got %v, with %d bytes free and %d promised", processes, err, free, l.reserved.Load())
		}
	}
}
