//go:build !linux

package wait

// yieldCPU has nothing to do: all ranks are goroutines here, and they yield to Go's scheduler.
func yieldCPU() {}
