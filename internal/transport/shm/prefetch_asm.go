//go:build (amd64 || arm64) && !purego

package shm

// prefetchForWriting starts to fetch a cache line, and does not wait for it.
func prefetchForWriting(p uintptr)
