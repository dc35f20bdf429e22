//go:build linux && cgo && (!purego || mpi)

package sysmem

// #include <sys/mman.h>
import "C"

import "unsafe"

// dontNeed fails on locked memory, but only after the hooks have run.
func dontNeed(p unsafe.Pointer, bytes int) { C.madvise(p, C.size_t(bytes), C.MADV_DONTNEED) }
