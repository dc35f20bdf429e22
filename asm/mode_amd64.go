//go:build !purego

package asm

// callInDefaultMode runs the kernel at R11 in the default floating-point mode, and then restores the thread's.
// Kernels jump here with their arguments in place, in up to six words of stack.
// The scheduler does not preempt assembly, so the thread is the same throughout.
func callInDefaultMode(words [6]uintptr) //nolint:unused // the kernels use it
