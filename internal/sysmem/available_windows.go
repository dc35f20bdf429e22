package sysmem

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

var globalMemoryStatus = windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx")

// Available returns the physical memory that is free.
func Available() int64 {
	status := struct {
		length, _                        uint32
		totalPhysical, availablePhysical uint64
		_                                [5]uint64
	}{length: 64}
	if ok, _, _ := globalMemoryStatus.Call(uintptr(unsafe.Pointer(&status))); ok == 0 {
		return addressable
	}
	return min(int64(status.availablePhysical), int64(^uint(0)>>2))
}
