package processtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

// pipeSet is the pipes that this process has open. A joining rank makes a pipe by which the others learn of its exit,
// and receives one from each rank that it meets. So new pipes show how far a Join has come.
type pipeSet map[string]bool

// watchPipes is called before the Join.
func watchPipes() pipeSet {
	pipes := pipeSet{}
	files, _ := filepath.Glob("/proc/self/fd/*") // the pattern is valid
	for _, file := range files {
		if target, _ := os.Readlink(file); strings.HasPrefix(target, "pipe:") {
			pipes[target] = true
		}
	}
	return pipes
}

// awaitRanks returns once this process holds the pipes of n ranks, its own included.
func (before pipeSet) awaitRanks(n int) error {
	for deadline := time.Now().Add(ranktest.Watchdog.Timeout); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		ranks := 0
		for pipe := range watchPipes() {
			if !before[pipe] {
				ranks++
			}
		}
		if ranks >= n {
			return nil
		}
	}
	return fmt.Errorf("%d ranks did not meet", n)
}
