package rendezvous

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// meetingPoint is where the ranks of one name meet: in the network namespace, or at a socket in a folder.
//
// Claims are abstract sockets either way. They last as long as the group, and a kill would leave files behind.
type meetingPoint struct {
	name   string   // of the abstract sockets
	folder *os.File // or nil; kept open so that its inode number is not reused
	path   string   // of the socket in it
}

const socketMode = 0o600

func openMeetingPoint(name, dir string) (*meetingPoint, error) {
	if dir == "" {
		return &meetingPoint{name: name}, nil
	}
	folder, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, fmt.Errorf("the folder to meet in: %w", err)
	}
	// The path through /proc fits a socket's address however long the folder's path is.
	dirPath := procPath(folder)
	info, err := os.Stat(dirPath)
	if err != nil {
		if dirPath, err = filepath.Abs(dir); err == nil {
			info, err = os.Stat(dirPath)
		}
	}
	if err != nil {
		_ = folder.Close()
		return nil, fmt.Errorf("the folder to meet in: %w", err)
	}
	stat, sum := info.Sys().(*syscall.Stat_t), sha256.Sum256([]byte(name))
	return &meetingPoint{
		name:   fmt.Sprintf("%s\x00%d:%d", name, stat.Dev, stat.Ino),
		folder: folder,
		path:   fmt.Sprintf("%s/weft-%d-%x.sock", dirPath, os.Geteuid(), sum[:16]),
	}, nil
}

func (p *meetingPoint) close() {
	if p.folder != nil {
		_ = p.folder.Close()
	}
}

// advice is added to the timeout error of a rank that has heard from no other.
func (p *meetingPoint) advice() string {
	if p.folder != nil {
		return fmt.Sprintf("no other rank was heard: ranks must share a user and the folder %q", p.folder.Name())
	}
	return "no other rank was heard: ranks must share a user and a network namespace, or meet in a folder given as Options.Dir or WEFT_DIR"
}

func (p *meetingPoint) address() *net.UnixAddr {
	if p.folder != nil {
		return &net.UnixAddr{Net: network, Name: p.path}
	}
	return socketAddress(p.name, serverRole)
}

// inFolder restates an error about the socket with the path that the user knows.
func (p *meetingPoint) inFolder(err error) error {
	if err == nil || p.folder == nil {
		return err
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return fmt.Errorf("meeting at %q: %w", filepath.Join(p.folder.Name(), filepath.Base(p.path)), err)
}

func (p *meetingPoint) dial() (*net.UnixConn, error) {
	address := p.address()
	if p.folder != nil {
		// Others may be able to write to the folder, and a link could lead to another group.
		info, err := os.Lstat(p.path)
		if err == nil && (info.Mode().Type() != fs.ModeSocket || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid()) {
			err = errNotOwnSocket
		}
		if err == nil && uidIsAmbiguous() {
			var socket *os.File
			if socket, err = openOwnSocket(p.path); err == nil {
				defer socket.Close()
				address.Name = procPath(socket)
			}
		}
		if err != nil {
			return nil, p.inFolder(err)
		}
	}
	conn, err := net.DialUnix(network, nil, address)
	return conn, p.inFolder(err)
}

var errNotOwnSocket = fmt.Errorf("the file is not a socket of this user's, and %w", errOtherUser)

func procPath(file *os.File) string { return fmt.Sprint("/proc/self/fd/", file.Fd()) }

// openOwnSocket has the kernel confirm the owner, who alone may set the mode. Being open, the file cannot then be swapped.
func openOwnSocket(path string) (*os.File, error) {
	socket, err := os.OpenFile(path, unix.O_PATH|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if info, err := socket.Stat(); err != nil || info.Mode().Type() != fs.ModeSocket || os.Chmod(procPath(socket), socketMode) != nil {
		_ = socket.Close()
		return nil, errNotOwnSocket
	}
	return socket, nil
}

// noListener reports whether a dial failed because nobody listens.
func noListener(err error) bool {
	return errors.Is(err, unix.ECONNREFUSED) || errors.Is(err, unix.ENOENT)
}

var errFolderLocked = errors.New("another process keeps the folder locked")

// listen makes one attempt. EADDRINUSE and errFolderLocked may be temporary.
func (p *meetingPoint) listen() (*net.UnixListener, error) {
	if p.folder == nil {
		return net.ListenUnix(network, p.address())
	}
	// Without the lock, two ranks 0 could both find a socket stale, and the later remove the earlier's new one.
	folder := int(p.folder.Fd())
	switch err := unix.Flock(folder, unix.LOCK_EX|unix.LOCK_NB); {
	case errors.Is(err, unix.EWOULDBLOCK):
		return nil, p.inFolder(errFolderLocked)
	case err != nil:
		return nil, fmt.Errorf("locking the folder %q: %w", p.folder.Name(), err)
	}
	defer unix.Flock(folder, unix.LOCK_UN) //nolint:errcheck // it is held

	switch conn, err := p.dial(); {
	case err == nil:
		_ = conn.Close()
	case errors.Is(err, unix.ECONNREFUSED):
		if err := os.Remove(p.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, p.inFolder(err)
		}
	case !noListener(err) && !errors.Is(err, unix.EAGAIN):
		return nil, err
	}
	// The file is made with the socket's mode, so it is never open to others.
	private := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
		var err error
		controlErr := socket.Control(func(fd uintptr) { err = unix.Fchmod(int(fd), socketMode) })
		if !uidIsAmbiguous() {
			err = nil // sameUser does not depend on the mode
		}
		return cmp.Or(controlErr, err)
	}}
	listener, err := private.Listen(context.Background(), network, p.path)
	if err != nil {
		return nil, p.inFolder(err)
	}
	return listener.(*net.UnixListener), nil
}

// stopListening frees the name, and returns the connections that had yet to be accepted.
// One that an error loses here ends without a final reply, which fails that client.
func (p *meetingPoint) stopListening(listener *net.UnixListener) (waiting []*net.UnixConn) {
	listener.SetUnlinkOnClose(false)
	defer listener.Close()
	if p.folder != nil {
		// Remove it first: once the socket refuses connections, another rank 0 may replace the file, as it would a stale one.
		_ = os.Remove(p.path)
	}
	raw, err := listener.SyscallConn()
	if err != nil {
		return nil
	}
	_ = raw.Control(func(socket uintptr) {
		_ = unix.Shutdown(int(socket), unix.SHUT_RD) // which takes effect even if a child has a copy
		for {
			fd, _, err := unix.Accept4(int(socket), unix.SOCK_CLOEXEC)
			if err != nil {
				return
			}
			file := os.NewFile(uintptr(fd), "")
			if conn, err := net.FileConn(file); err == nil {
				waiting = append(waiting, conn.(*net.UnixConn))
			}
			_ = file.Close()
		}
	})
	return waiting
}
