//go:build !(amd64 || arm64) || purego

package pass

import "unsafe"

const vectorised = false

func scale(_, _ unsafe.Pointer, _ int, _, _ float32)      { panic("unreachable") }
func scramble(_, _ unsafe.Pointer, _ int, _, _, _ uint64) { panic("unreachable") }
