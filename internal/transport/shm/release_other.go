//go:build !amd64 || race || purego

package shm

import "sync/atomic"

// storeRelease publishes earlier stores. Callers do not count on it holding back later loads.
func storeRelease(word *atomic.Uint64, value uint64) { word.Store(value) }
