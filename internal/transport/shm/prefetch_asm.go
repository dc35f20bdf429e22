//go:build (amd64 || arm64) && !purego

package shm

// prefetchForWriting starts to fetch a post's first cache line, and does not wait for it.
//
//go:noescape
func prefetchForWriting(p *post)
