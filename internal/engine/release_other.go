//go:build !amd64 || race || purego

package engine

import "sync/atomic"

// StoreRelease publishes earlier stores. Callers do not count on it holding back later loads.
func StoreRelease(word *atomic.Uint64, value uint64) { word.Store(value) }

// StoreRelease32 is StoreRelease for a half word.
func StoreRelease32(word *atomic.Uint32, value uint32) { word.Store(value) }

// addRelease is StoreRelease of a sum, for a word that has one writer.
func addRelease(word *atomic.Uint64, n uint64) { word.Add(n) }
