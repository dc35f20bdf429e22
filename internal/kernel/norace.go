//go:build !race

package kernel

import "unsafe"

const raceEnabled = false

func touch(int, unsafe.Pointer, ...unsafe.Pointer) {}
