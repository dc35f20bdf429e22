//go:build !linux

package sysmem

import "unsafe"

func dontNeed(unsafe.Pointer, int) {}
