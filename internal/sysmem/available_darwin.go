package sysmem

import "golang.org/x/sys/unix"

// Available returns the machine's memory: the system compresses and swaps, and gives no better bound.
func Available() int64 {
	total, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return addressable
	}
	return int64(total)
}
