package rendezvous

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// nobody is the default overflow uid.
const nobody = 65534

var errOtherUser = errors.New("only ranks of one user can join")

func otherUser(uid uint32) error {
	return fmt.Errorf("the other process is of user %d, and %w", uid, errOtherUser)
}

// control runs a system call on the socket.
func control(conn *net.UnixConn, call func(fd int) error) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	controlErr := raw.Control(func(fd uintptr) { err = call(int(fd)) })
	return cmp.Or(controlErr, err)
}

func peerOf(conn *net.UnixConn) (peer *unix.Ucred, err error) {
	err = control(conn, func(fd int) (err error) {
		peer, err = unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
		return os.NewSyscallError("getsockopt", err)
	})
	return peer, err
}

// sameUser is the access check: anyone may connect to an abstract socket, or take its name first.
// ownFile says that the socket is a file of this user's, to which the kernel lets no other connect.
func sameUser(conn *net.UnixConn, ownFile bool) error {
	switch peer, err := peerOf(conn); {
	case err != nil:
		return err
	case int(peer.Uid) != os.Geteuid():
		return otherUser(peer.Uid)
	case ownFile || !uidIsAmbiguous():
		return nil
	}
	// The kernel compares the real users before it allows a signal, and signal 0 sends nothing.
	err := control(conn, func(fd int) error {
		process, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PEERPIDFD)
		if err != nil {
			return err
		}
		defer unix.Close(process)
		return unix.PidfdSendSignal(process, 0, nil, 0)
	})
	switch {
	case err == nil:
		return nil
	case errors.Is(err, unix.EPERM):
		return fmt.Errorf("the other process only appears to be of user %d, as all users outside this user namespace do, and %w", os.Geteuid(), errOtherUser)
	}
	return fmt.Errorf("%w, and here all users outside this user namespace appear as this one, %d, and cannot be told apart (%w): "+
		"meet in a folder given as Options.Dir or WEFT_DIR, or run under another user id", errOtherUser, os.Geteuid(), err)
}

// uidIsAmbiguous reports whether this process has the overflow uid, which also stands for
// each user that its user namespace does not map.
func uidIsAmbiguous() bool { return os.Geteuid() == overflowUID() }

// overflowUID is -1 if all users are mapped.
var overflowUID = sync.OnceValue(func() int {
	ranges, err := os.ReadFile("/proc/self/uid_map")
	if _, procErr := os.Stat("/proc/self"); errors.Is(err, fs.ErrNotExist) && procErr == nil {
		return -1 // a kernel without user namespaces
	}
	if fields := strings.Fields(string(ranges)); len(fields) == 3 && fields[2] == "4294967295" {
		return -1
	}
	uid := nobody // the default stays if the setting is hidden
	text, _ := os.ReadFile("/proc/sys/kernel/overflowuid")
	_, _ = fmt.Sscan(string(text), &uid)
	return uid
})

// passCredentials makes the kernel attach the sender's credentials to each message, for checkSender.
func passCredentials(conn *net.UnixConn) error {
	return control(conn, func(fd int) error {
		return os.NewSyscallError("setsockopt", unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PASSCRED, 1))
	})
}

// checkSender completes sameUser where the peer seems to be this very process, which is what gVisor says of all peers.
func checkSender(conn *net.UnixConn, sender *unix.Ucred) error {
	switch peer, err := peerOf(conn); {
	case err != nil || int(peer.Pid) != os.Getpid():
		return err
	case sender == nil || sender.Pid == 0 && sender.Uid == nobody: // none were sent; a sender that has exited has pid 0 too
		return fmt.Errorf("the other process's user is unknown, and %w", errOtherUser)
	case int(sender.Uid) != os.Geteuid() && int(sender.Uid) != os.Getuid():
		return otherUser(sender.Uid)
	}
	return nil
}
