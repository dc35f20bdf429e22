package sysmem

import (
	"os"
	"unsafe"
)

// Pages returns zeroed memory from the Go heap that shares no page with anything else. It is unpinned, since the
// garbage collector may have replaced the pages at its address without the RDMA libraries noticing.
func Pages(bytes int) (unsafe.Pointer, error) {
	page := os.Getpagesize()
	bytes = (bytes + page - 1) &^ (page - 1)
	var p unsafe.Pointer
	err := Commit(bytes, func(offset, n int) (err error) {
		if offset == 0 {
			if p, err = fromHeap(bytes, page); err != nil {
				return err
			}
			Unpin(p, bytes)
		}
		for at := offset; at < offset+n; at += page {
			*(*byte)(unsafe.Add(p, at)) = 0 // the system counts a page only once it is written
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Unpin tells the process's RDMA libraries that the pages at these addresses are about to change, or have.
// It takes whole pages. Shared memory keeps its contents, and private memory may lose them.
//
// Those libraries pin a buffer's pages when they first see it, and go on using them whenever its address comes up.
// UCX, Open MPI and libfabric notice a change by hooking libc's munmap and madvise, and libfabric also by userfaultfd.
// Go's own system calls bypass the hooks, and none of them sees a hole being punched in a file.
// All of them see libc's madvise(MADV_DONTNEED), which also keeps the addresses mapped.
func Unpin(p unsafe.Pointer, bytes int) { dontNeed(p, bytes) }
