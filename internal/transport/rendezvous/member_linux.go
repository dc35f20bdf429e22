package rendezvous

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// liveness is two descriptors, of which one or both become readable when a rank has gone. Unlike a pid, they mean
// the same in every pid namespace and are never reused.
//
// The first is a pipe that only the rank can write to. It signals Close and exec, and the process's exit
// unless a forked child holds it open. The second is the process's pidfd, or the pipe again if there is none.
type liveness [2]int

const livenessFiles = len(liveness{})

// pidfdOpen is replaced by a test. It needs Linux 5.3, and a seccomp filter may forbid it.
var pidfdOpen = unix.PidfdOpen

// newLiveness also returns the pipe's write end.
func newLiveness() (_ liveness, pipeWriter int, _ error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return liveness{}, 0, os.NewSyscallError("pipe", err)
	}
	process, err := pidfdOpen(os.Getpid(), 0)
	if err != nil {
		process, err = unix.FcntlInt(uintptr(pipe[0]), unix.F_DUPFD_CLOEXEC, 0)
	}
	if err != nil {
		closeAll(pipe[:])
		return liveness{}, 0, os.NewSyscallError("dup", err)
	}
	return liveness{pipe[0], process}, pipe[1], nil
}

// pollDead takes the liveness descriptors of consecutive ranks, and returns a bit for each rank that has gone.
// Negative descriptors are ignored.
func pollDead(allLiveness []int) (ranks uint64) {
	var polls [MaxRanks * livenessFiles]unix.PollFd
	for i, fd := range allLiveness {
		polls[i] = unix.PollFd{Fd: int32(fd), Events: unix.POLLIN}
	}
	if n, _ := unix.Poll(polls[:len(allLiveness)], 0); n <= 0 {
		return 0 // a failed poll is made again after the next sleep, and the wait has its timeout
	}
	for i := range allLiveness {
		if polls[i].Revents&(unix.POLLIN|unix.POLLHUP) != 0 {
			ranks |= 1 << (i / livenessFiles)
		}
	}
	return ranks
}

// Member is a rank of a group that has formed. It holds the rank's claim on the name, and watches the other processes.
type Member struct {
	OnClose func() // if not nil, is called by Close

	point      *meetingPoint
	claim      *claim
	own        liveness
	pipeWriter int

	closing     sync.RWMutex // so that Dead never polls a descriptor that has been reused
	allLiveness []int        // the liveness descriptors of all ranks, in order; rank 0 has -1 for its own
}

// Dead has a bit for each rank whose process has ended, or that has closed its Member.
// Any goroutine may call it at any time; after Close it is 0.
func (m *Member) Dead() uint64 {
	m.closing.RLock()
	defer m.closing.RUnlock()
	return pollDead(m.allLiveness)
}

// YieldNameWhen lets another process take this rank under the name once ended is true.
func (m *Member) YieldNameWhen(ended func() bool) {
	if m.claim != nil {
		m.claim.ended.Store(&ended)
	}
}

// FreeName lets another process take this rank now. It may be called more than once.
// When it returns, the function given to YieldNameWhen is no longer called.
func (m *Member) FreeName() {
	if m.claim != nil {
		_ = m.claim.listener.Close()
		<-m.claim.done
	}
}

// Close makes this rank dead to the others.
func (m *Member) Close() {
	if m.OnClose != nil {
		defer m.OnClose()
	}
	m.FreeName()
	m.point.close()
	// Closing is not enough if a child has been forked. The pipe is empty and has a reader here, so it takes the byte.
	_, _ = unix.Write(m.pipeWriter, []byte{0})
	m.closing.Lock()
	defer m.closing.Unlock()
	closeAll(append(m.allLiveness, m.pipeWriter))
	closeAll(m.own[:])
	m.allLiveness = nil
}
