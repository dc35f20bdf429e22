//go:build unix

package bench

import "golang.org/x/sys/unix"

func osRelease() string {
	var name unix.Utsname
	if err := unix.Uname(&name); err != nil {
		return ""
	}
	return unix.ByteSliceToString(name.Release[:])
}
