//go:build !(amd64 || arm64) || purego

package shm

// relax takes about as long as a processor's own spin-loop hint.
func relax() { now() }
