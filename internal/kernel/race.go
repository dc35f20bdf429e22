//go:build race

package kernel

import (
	"runtime"
	"unsafe"

	"github.com/weftfabric/weft/internal/kernel/abi"
)

const raceEnabled = true

// touch tells the race detector, which cannot see into assembly or C, what a kernel writes and reads. dst may be nil.
func touch(bytes int, dst unsafe.Pointer, srcs ...unsafe.Pointer) {
	if bytes == 0 {
		return
	}
	for _, src := range srcs {
		runtime.RaceReadRange(abi.Borrow(src), bytes)
	}
	if dst != nil {
		runtime.RaceWriteRange(abi.Borrow(dst), bytes)
	}
}
