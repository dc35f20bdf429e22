//go:build race

package kernel

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
)

// TestRaceDetectorSeesKernels races each form with a plain write, in a child process that must be caught.
func TestRaceDetectorSeesKernels(t *testing.T) {
	const variable, n = "WEFT_TEST_RACE", 4096
	for _, f := range forms {
		switch os.Getenv(variable) {
		case f.name:
			buffers := operands(Uint32, f.targets+f.sources, n)
			addresses := pointers(buffers...)
			var group sync.WaitGroup
			group.Go(func() { f.run(&active, Uint32, Add, addresses[:f.targets], addresses[f.targets:], n) })
			buffers[len(buffers)-1][2*n]++
			group.Wait()
		case "":
			child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			child.Env = append(os.Environ(), variable+"="+f.name, "GORACE=atexit_sleep_ms=0")
			output, _ := child.CombinedOutput()
			if !strings.Contains(string(output), "DATA RACE") {
				t.Errorf("%s races unseen:\n%s", f.name, output)
			}
		}
	}
}
