//go:build linux && !(cgo && (!purego || mpi))

package sysmem

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// dontNeed reaches only a userfaultfd, but a program without C has no library to hook libc.
func dontNeed(p unsafe.Pointer, bytes int) {
	_ = unix.Madvise(unsafe.Slice((*byte)(p), bytes), unix.MADV_DONTNEED)
}
