//go:build !amd64 || purego

package kernel

import "unsafe"

func moveLong(dst, src unsafe.Pointer, bytes int) { move(dst, src, bytes) }
