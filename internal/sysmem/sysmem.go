// Package sysmem reports how much memory is available, so that too large a request is an error and not a crash.
package sysmem

import (
	"fmt"
	"sync"
	"unsafe"
)

// alignment covers the pair of cache lines that processors fetch together.
const alignment = 128

// minChecked is the size under which a request costs less than asking the system about it.
const minChecked = 1 << 20

// Check returns an error if the machine cannot give this many more bytes.
func Check(bytes int64) error {
	if bytes < minChecked {
		return nil
	}
	if available := system.unreserved(); bytes > available {
		return tooMuch(bytes, available)
	}
	return nil
}

// CheckHeap is Check for memory from the Go heap, which must also fit the process's own limits.
func CheckHeap(bytes int64) error {
	if err := Check(bytes); err != nil {
		return err
	}
	return checkLimits(bytes)
}

func tooMuch(bytes, available int64) error {
	return fmt.Errorf("%s is more than the %s of memory available", Format(bytes), Format(available))
}

func checkLimits(bytes int64) error {
	if mappable(bytes) {
		return nil
	}
	return fmt.Errorf("%s is more than this process's limits allow", Format(bytes))
}

// Aligned returns zeroed memory from the Go heap that shares no cache line with anything else.
func Aligned(bytes int) (unsafe.Pointer, error) {
	if err := Check(int64(bytes)); err != nil {
		return nil, err
	}
	return fromHeap(bytes+alignment, alignment)
}

// Words returns zeroed memory from the Go heap for elements of any type that has no pointers. It is never nil.
func Words(bytes int) (unsafe.Pointer, error) {
	if err := Check(int64(bytes)); err != nil {
		return nil, err
	}
	return fromHeap(bytes, 8)
}

// growing keeps two requests from both passing the check of the process's limits, which only one of them fits.
var growing sync.Mutex

// fromHeap returns zeroed memory at a multiple of a power of two.
func fromHeap(bytes, multiple int) (unsafe.Pointer, error) {
	if bytes >= minChecked {
		growing.Lock()
		defer growing.Unlock()
		if err := checkLimits(int64(bytes)); err != nil {
			return nil, err
		}
	}
	p := unsafe.Pointer(unsafe.SliceData(make([]byte, bytes+multiple)))
	return unsafe.Add(p, -uintptr(p)&uintptr(multiple-1)), nil
}

// Format writes a size in binary units.
func Format(bytes int64) string {
	value, unit := float64(bytes), "B"
	for _, next := range []string{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"} {
		if value < 1024 {
			break
		}
		value, unit = value/1024, next
	}
	return fmt.Sprintf("%.4g %s", value, unit)
}

// addressable bounds a request where the system does not say what it has.
const addressable = min(1<<40, int64(^uint(0)>>2))
