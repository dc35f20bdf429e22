//go:build !(amd64 || arm64) || purego

package pass

import "unsafe"

// Vectorised is false, so the functions below are never called.
const Vectorised = false

func ScaleVectors(_, _ unsafe.Pointer, _ int, _, _ float32) { panic("unreachable") }
func scramble(_, _ unsafe.Pointer, _ int, _, _, _ uint64)   { panic("unreachable") }
func ScaleForC() uintptr                                    { panic("unreachable") }
