package calls

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// InParallel calls work for each index below n, on all CPUs. A single index starts no goroutine.
func InParallel(n int, work func(i int)) {
	var next atomic.Int64
	worker := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			work(i)
		}
	}
	var others sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		others.Go(worker)
	}
	worker()
	others.Wait()
}
