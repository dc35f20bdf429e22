package rendezvous

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/testutil/expect"
)

// TestMain also serves as a child process, whose arguments are a part, a name and a folder.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[0] != "child" && os.Args[0] != "caller" {
		os.Exit(m.Run())
	}
	if os.Args[0] == "caller" {
		fmt.Print(callUnchecked(os.Args[1]))
		return
	}
	rank, _ := strconv.Atoi(os.Args[1])
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if fmt.Print((<-joining(ctx, Meeting{os.Args[2], os.Args[3], time.Minute}, rank)).err); rank == 0 {
		<-ctx.Done()
	}
}

// callUnchecked says hello at an address, with none of a rank's own checks, and reports whether it got an answer.
func callUnchecked(address string) bool {
	fd, _ := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET, 0)
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PASSCRED, 1)
	for noListener(unix.Connect(fd, &unix.SockaddrUnix{Name: address})) {
		time.Sleep(retryEvery)
	}
	_, _ = unix.Write(fd, []byte(`{"Version": -1}`)) // the same user is told why not
	n, _ := unix.Read(fd, make([]byte, messageBytes))
	return n > 0
}

type child struct {
	*exec.Cmd
	output bytes.Buffer
}

func start(t *testing.T, as *syscall.SysProcAttr, args ...string) *child {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("needs root, to act as other users")
	}
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	c := &child{Cmd: exec.CommandContext(t.Context(), "/proc/self/exe")}
	c.Args, c.Stdout, c.Stderr, c.SysProcAttr = args, &c.output, os.Stderr, as
	if err := c.Start(); err != nil {
		t.Skipf("may not start a process as another user: %v", err)
	}
	t.Cleanup(func() { c.said() })
	return c
}

func (c *child) said() string {
	_ = c.Wait() // what it printed is the result
	return c.output.String()
}

func (c *child) stop() string {
	_ = c.Process.Signal(syscall.SIGTERM)
	return c.said()
}

func asUser(uid uint32) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}}
}

// asNobody makes a user nobody in a user namespace that maps no other.
func asNobody(uid int) *syscall.SysProcAttr {
	ids := []syscall.SysProcIDMap{{ContainerID: nobody, HostID: uid, Size: 1}}
	return &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, UidMappings: ids, GidMappings: ids,
		Credential: &syscall.Credential{Uid: nobody, Gid: nobody, NoSetGroups: true},
	}
}

func sharedFolder(t *testing.T) string {
	dir := t.TempDir()
	expect.NoError(t, errors.Join(os.Chmod(filepath.Dir(dir), 0o755), os.Chmod(dir, 0o777)))
	return dir
}

func TestAnotherUserGetsNoAnswer(t *testing.T) {
	for _, test := range []struct {
		name           string
		uid            int
		server, caller *syscall.SysProcAttr
		answered       bool
	}{
		{"root and root", 0, nil, nil, true},
		{"root and nobody", 0, nil, asUser(nobody), false},
		{"nobody and nobody", nobody, asUser(nobody), asUser(nobody), true},
		{"two who appear as nobody", nobody, asNobody(1001), asNobody(1002), false},
	} {
		t.Run(test.name, func(t *testing.T) {
			server := start(t, test.server, "child", "0", testName(t), "")
			address := strings.Replace(socketAddress(testName(t), serverRole).Name, "/0/", fmt.Sprintf("/%d/", test.uid), 1)
			if got := start(t, test.caller, "caller", address, "", "").said(); got != fmt.Sprint(test.answered) {
				t.Errorf("whether rank 0 answered: %s", got)
			}
			if got := server.stop(); !strings.HasPrefix(got, "waiting for rank 1: terminated") {
				t.Errorf("rank 0 got %s, want it still waiting", got)
			}
		})
	}
}

func TestUsersWhoAppearAsNobodyAreToldApart(t *testing.T) {
	for name, dir := range map[string]string{"abstract": "", "folder": sharedFolder(t)} {
		t.Run(name, func(t *testing.T) {
			first := start(t, asNobody(1001), "child", "0", testName(t), dir)
			if got := start(t, asNobody(1002), "child", "1", testName(t), dir).said(); !strings.Contains(got, errOtherUser.Error()) {
				t.Fatalf("another user got %s", got)
			}
			second := start(t, asNobody(1001), "child", "1", testName(t), dir).said()
			if dir == "" && strings.Contains(second, unix.ENOPROTOOPT.Error()) {
				t.Skip("without SO_PEERPIDFD, the same user is refused too")
			}
			if second != "<nil>" {
				t.Errorf("the same user got %s", second)
			}
			first.stop()
		})
	}
}

func TestTheSocketOfAnotherNobodyIsClosedAndRefusedIfOpened(t *testing.T) {
	dir := sharedFolder(t)
	start(t, asNobody(1001), "child", "0", testName(t), dir)
	var sockets []string
	for deadline := time.Now().Add(time.Minute); len(sockets) == 0 && time.Now().Before(deadline); time.Sleep(retryEvery) {
		sockets, _ = filepath.Glob(dir + "/*")
	}
	t.Chdir(dir) // so that the path fits an address
	socket := filepath.Base(strings.Join(sockets, ""))
	if got := start(t, asNobody(1002), "caller", socket, "", "").said(); got != "false" {
		t.Errorf("whether rank 0 answered: %s", got)
	}
	expect.NoError(t, os.Chmod(socket, 0o666))
	if got := start(t, asNobody(1002), "child", "1", testName(t), dir).said(); !strings.Contains(got, errNotOwnSocket.Error()) {
		t.Errorf("got %s", got)
	}
}

// The peer of a socket pair is this very process, as all peers seem to be under gVisor.
func TestASenderIsJudgedByItsUserEvenIfItHasExited(t *testing.T) {
	me := uint32(os.Geteuid())
	if me == nobody {
		t.Skip("needs another user than nobody")
	}
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	expect.NoError(t, err)
	defer closeAll(fds[1:])
	file := os.NewFile(uintptr(fds[0]), "pair")
	defer file.Close()
	conn, err := net.FileConn(file)
	expect.NoError(t, err)
	defer conn.Close()

	for _, test := range []struct {
		name   string
		sender *unix.Ucred
		want   error
	}{
		{"this user", &unix.Ucred{Pid: 1, Uid: me}, nil},
		{"this user, exited", &unix.Ucred{Uid: me}, nil},
		{"another user", &unix.Ucred{Pid: 1, Uid: me + 1}, errOtherUser},
		{"another user, exited", &unix.Ucred{Uid: me + 1}, errOtherUser},
		{"none sent", &unix.Ucred{Uid: nobody}, errOtherUser},
		{"none received", nil, errOtherUser},
	} {
		if err := checkSender(conn.(*net.UnixConn), test.sender); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", test.name, err, test.want)
		}
	}
}
