//go:build (amd64 || arm64) && !purego

package shm

// relax tells the processor that this is a spin loop, which frees the core for its other thread.
func relax()

// claim starts to fetch a post's first cache line for writing, and does not wait for it.
//
//go:noescape
func claim(p *post)
