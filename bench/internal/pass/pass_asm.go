//go:build (amd64 || arm64) && !purego

package pass

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/cpu"
)

var vectorised = runtime.GOARCH == "arm64" || cpu.X86.HasAVX

// bytes is a positive multiple of vector.

//go:noescape
func scale(dst, src unsafe.Pointer, bytes int, factor, k float32)

//go:noescape
func scramble(dst, src unsafe.Pointer, bytes int, k, keep, set uint64)
