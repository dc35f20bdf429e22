//go:build !amd64 || race || purego

package engine

import "sync/atomic"

// StoreRelease publishes earlier stores. Callers do not count on it holding back later loads.
func StoreRelease(word *atomic.Uint64, value uint64) { word.Store(value) }
