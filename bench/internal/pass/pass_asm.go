//go:build (amd64 || arm64) && !purego

package pass

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Vectorised reports whether the assembly can run.
var Vectorised = runtime.GOARCH == "arm64" || cpu.X86.HasAVX

// ScaleVectors is the assembly of [Scale] alone. As in scramble, bytes is a positive multiple of 32.
//
//go:noescape
func ScaleVectors(dst, src unsafe.Pointer, bytes int, factor, k float32)

//go:noescape
func scramble(dst, src unsafe.Pointer, bytes int, k, keep, set uint64)
