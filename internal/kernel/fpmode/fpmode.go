//go:build amd64 || arm64

// Package fpmode lets tests run in the floating-point mode that a C library built with -ffast-math leaves behind.
package fpmode

import "runtime"

// Flushing runs f on a thread that takes subnormal operands and results as zero.
func Flushing(f func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before := control()
	defer setControl(before)
	const denormalsAreZero, flushToZero, armFlushToZero = 1 << 6, 1 << 15, 1 << 24
	if runtime.GOARCH == "amd64" {
		setControl(before | denormalsAreZero | flushToZero)
	} else {
		setControl(before | armFlushToZero)
	}
	f()
}

// These read and write MXCSR, or FPCR.

func control() uint32
func setControl(bits uint32)
