//go:build (amd64 || arm64) && !purego

package shm

import "unsafe"

// prefetchForWriting starts to fetch a cache line, and does not wait for it.
//
//go:noescape
func prefetchForWriting(p unsafe.Pointer)
