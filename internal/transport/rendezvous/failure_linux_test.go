package rendezvous

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

type outcome struct {
	*Member
	err error
}

// joining starts a rank of two.
func joining(ctx context.Context, at Meeting, rank int) <-chan outcome {
	result := make(chan outcome, 1)
	go func() {
		m, shared, err := Join(ctx, at, NewHello(version, rank, 2), func([]Hello) (Shared, error) {
			fd, err := unix.MemfdCreate("test", unix.MFD_CLOEXEC)
			return Shared{fd, []byte{1}}, err
		})
		if err == nil {
			_ = unix.Close(shared.File)
		}
		result <- outcome{m, err}
	}()
	return result
}

// called listens in rank 0's place, and returns when a rank's connection waits to be accepted.
func called(t *testing.T, at Meeting) (*meetingPoint, *net.UnixListener, <-chan outcome) {
	p, err := openMeetingPoint(at.Name, at.Dir)
	expect.NoError(t, err)
	t.Cleanup(p.close)
	listener, err := p.listen()
	expect.NoError(t, err)
	second := joining(t.Context(), at, 1)
	raw, err := listener.SyscallConn()
	expect.NoError(t, err)
	expect.NoError(t, raw.Control(func(fd uintptr) {
		for n := 0; n <= 0; {
			n, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1)
		}
	}))
	return p, listener, second
}

func TestARankZeroThatEndsWithoutReplyingIsLost(t *testing.T) {
	_, listener, second := called(t, meeting(t))
	expect.NoError(t, listener.Close())
	err := (<-second).err
	expect.Error(t, err, fault.ErrPeerLost, "rank 0 exited")
	if f, ok := errors.AsType[*fault.Fault](err); !ok || !slices.Equal(f.Ranks, []int{0}) {
		t.Errorf("%#v does not blame rank 0", err)
	}
}

func TestARankHearsWhyRankZeroFailed(t *testing.T) {
	second := joining(t.Context(), meeting(t), 1)
	_, _, err := Join(t.Context(), meeting(t), NewHello(version, 0, 2), func([]Hello) (Shared, error) { return Shared{}, unix.ENOMEM })
	expect.Error(t, err, unix.ENOMEM)
	expect.Error(t, (<-second).err, fault.ErrPeerLost, "rank 0 gave up", unix.ENOMEM.Error())
}

func TestARankThatRejoinsIsNotFailedByItsOwnLeaving(t *testing.T) {
	for _, leaving := range []*fault.Fault{fault.Relay(context.Canceled, 1), fault.Relay(exitedEarly(1), 0)} {
		p, listener, second := called(t, meeting(t))
		for _, conn := range p.stopListening(listener) {
			expect.NoError(t, send(conn, reply{GaveUp: leaving}))
			expect.NoError(t, conn.Close())
		}
		first := joining(t.Context(), meeting(t), 0)
		for _, o := range []outcome{<-second, <-first} {
			expect.NoError(t, o.err)
			o.Close()
		}
	}
}

func TestLivenessWorksWithoutAPidfd(t *testing.T) {
	defer func(real func(int, int) (int, error)) { pidfdOpen = real }(pidfdOpen)
	pidfdOpen = func(int, int) (int, error) { return -1, unix.ENOSYS }
	own, pipeWriter, err := newLiveness()
	expect.NoError(t, err)
	defer closeAll(own[:])
	if pollDead(own[:]) != 0 {
		t.Error("a live rank is dead")
	}
	expect.NoError(t, unix.Close(pipeWriter)) // as the end of its process would
	if pollDead(own[:]) != 1 {
		t.Error("a dead rank is alive")
	}
}

func TestDeadTellsOfCloseAndMayOverlapIt(t *testing.T) {
	one, other := joining(t.Context(), meeting(t), 0), joining(t.Context(), meeting(t), 1)
	first, second := <-one, <-other
	expect.NoError(t, errors.Join(first.err, second.err))
	inherited, err := unix.Dup(second.pipeWriter) // as a forked child has it
	expect.NoError(t, err)
	defer unix.Close(inherited)
	before := first.Dead()
	second.Close()
	if after := first.Dead(); before != 0 || after != 0b10 {
		t.Errorf("the dead were %b, and then %b", before, after)
	}
	var closing sync.WaitGroup
	closing.Go(first.Close)
	first.Dead()
	closing.Wait()
	if dead := first.Dead(); dead != 0 {
		t.Errorf("after Close the dead are %b", dead)
	}
}

func TestOneOfManyRanksZeroReplacesAStaleSocket(t *testing.T) {
	dir := t.TempDir()
	places := make([]*meetingPoint, 8)
	for i := range places {
		var err error
		places[i], err = openMeetingPoint("job", dir)
		expect.NoError(t, err)
		defer places[i].close()
	}
	for range 50 {
		listeners := make([]*net.UnixListener, len(places))
		var racers sync.WaitGroup
		for i, p := range places {
			racers.Go(func() {
				err := errFolderLocked
				for errors.Is(err, errFolderLocked) {
					listeners[i], err = p.listen()
				}
				if err != nil && !errors.Is(err, unix.EADDRINUSE) {
					t.Error(err)
				}
			})
		}
		racers.Wait()
		listeners = slices.DeleteFunc(listeners, func(l *net.UnixListener) bool { return l == nil })
		if len(listeners) != 1 {
			t.Fatalf("%d ranks 0 listen", len(listeners))
		}
		listeners[0].SetUnlinkOnClose(false) // as if killed
		expect.NoError(t, listeners[0].Close())
	}
}

func TestWhatIsInTheSocketsPlaceIsLeftAlone(t *testing.T) {
	at := Meeting{"job", t.TempDir(), time.Minute}
	p, err := openMeetingPoint(at.Name, at.Dir)
	expect.NoError(t, err)
	defer p.close()
	for _, put := range []func() error{
		func() error { return os.WriteFile(p.path, nil, 0o600) },
		func() error { return os.Symlink("elsewhere", p.path) },
	} {
		expect.NoError(t, put())
		for rank := range 2 {
			expect.Error(t, (<-joining(t.Context(), at, rank)).err, nil, filepath.Join(at.Dir, "weft-"), "not a socket of this user's")
		}
		expect.NoError(t, os.Remove(p.path))
	}

	expect.NoError(t, unix.Flock(int(p.folder.Fd()), unix.LOCK_SH))
	at.Timeout = 10 * time.Millisecond
	expect.Error(t, (<-joining(t.Context(), at, 0)).err, errFolderLocked, at.Dir)
}
