//go:build !(amd64 || arm64) || purego

package wait

// Relax takes about as long as a processor's own spin-loop hint.
func Relax() { Clock() }
