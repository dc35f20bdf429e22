//go:build (amd64 || arm64) && !purego

package wait

// Relax tells the processor that this is a spin loop, which frees the core for its other thread.
func Relax()
