//go:build !(amd64 || arm64) || purego

package shm

import "unsafe"

func prefetchForWriting(unsafe.Pointer) {}
