//go:build !race && !purego

package engine

import (
	"sync/atomic"
	"unsafe"
)

// StoreRelease publishes earlier stores, but unlike an atomic store does not hold back later loads.
// Every x86 store is a release, and the compiler keeps stores in order.
func StoreRelease(word *atomic.Uint64, value uint64) { *(*uint64)(unsafe.Pointer(word)) = value }

// StoreRelease32 is StoreRelease for a half word.
func StoreRelease32(word *atomic.Uint32, value uint32) { *(*uint32)(unsafe.Pointer(word)) = value }

// addRelease is StoreRelease of a sum, for a word that has one writer.
func addRelease(word *atomic.Uint64, n uint64) { *(*uint64)(unsafe.Pointer(word)) += n }
