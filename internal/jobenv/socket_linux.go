package jobenv

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// closedByOther reports whether a descriptor is a Unix socket that a process other than the parent made, and has closed.
func closedByOther(fd int, parent string) bool {
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil || peer.Pid == 0 || strconv.Itoa(int(peer.Pid)) == parent {
		return false // a wrapper has closed it, or the launcher is there
	}
	n, _, err := unix.Recvfrom(fd, make([]byte, 1), unix.MSG_PEEK|unix.MSG_DONTWAIT) // gVisor's poll shows no hang-up
	return err == nil && n == 0
}
