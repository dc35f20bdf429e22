package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// TestMain makes this binary a worker when a server starts it as one.
func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "-group") {
		main()
		return
	}
	os.Exit(m.Run())
}

// patient is longer than any wait that load can cause.
const patient = time.Minute

// started returns a server of three workers, which has answered once.
func started(t *testing.T, stall time.Duration) *server {
	log.SetOutput(t.Output())
	s := start(3, stall)
	t.Cleanup(func() {
		if err := s.stop(); err != nil {
			t.Error(err)
		}
		log.SetOutput(os.Stderr)
	})
	answers(t, s)
	return s
}

func answers(t *testing.T, s *server) {
	t.Helper()
	const want = "[[2 2 3] [97] [] [7 11 13] [7 7] [3 5 17 257 641 65537 6700417]]"
	if got, err := answerLine(s, patient, "12 97 1 1001 49 18446744073709551615"); got != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func pids(s *server) (ids [4]int) {
	for rank := 1; rank < len(ids); rank++ {
		for s.workers[rank].Load() == nil { // it can join before its parent has noted it
			time.Sleep(time.Millisecond)
		}
		ids[rank] = s.workers[rank].Load().Pid
	}
	return ids
}

// replaced checks that a rank has a new process, and that the others have kept theirs.
func replaced(t *testing.T, s *server, before [4]int, rank int) {
	t.Helper()
	for limit := time.Now().Add(patient); pids(s)[rank] == before[rank]; time.Sleep(time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("rank %d was not replaced", rank)
		}
	}
	after := pids(s)
	if before[rank] = after[rank]; before != after {
		t.Errorf("the processes are %v, want %v", after, before)
	}
}

func signal(t *testing.T, pid int, sig syscall.Signal) {
	t.Helper()
	err := syscall.Kill(pid, sig)
	if err == nil && sig == syscall.SIGSTOP {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			err = unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WSTOPPED, nil)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryLineGetsALine(t *testing.T) {
	var out strings.Builder
	err := answerLines(started(t, patient), patient, strings.NewReader("6\r\n"+strings.Repeat(" ", 1<<17)+"\n4 x\n0\n3 9 27"), &out)
	const want = `[[2 3]]
[]
error: "x" is not a number from 1 to 2^64-1
error: "0" is not a number from 1 to 2^64-1
[[3] [3 3] [3 3 3]]
`
	if err != nil || out.String() != want {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestADeadlineLeavesTheGroupWhole(t *testing.T) {
	s := started(t, patient)
	var failures strings.Builder
	before := pids(s)
	log.SetOutput(&failures)
	// A hundred times the largest prime below 2^64 would take most of an hour.
	_, err := answerLine(s, 50*time.Millisecond, strings.Repeat("18446744073709551557 ", 100))
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the deadline's error", err)
	}
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() { answers(t, s) })
	}
	callers.Wait()
	log.SetOutput(t.Output())
	if strings.Contains(failures.String(), "weft") || pids(s) != before {
		t.Errorf("the group broke: %s", &failures)
	}
}

func TestAKilledWorkerIsReplaced(t *testing.T) {
	s := started(t, patient)
	before := pids(s)
	signal(t, before[2], syscall.SIGKILL)
	replaced(t, s, before, 2)
	answers(t, s)

	// Stopping it first makes sure that the request is unanswered when it dies.
	before = pids(s)
	signal(t, before[1], syscall.SIGSTOP)
	r := &request{[]uint64{15}, time.Now().Add(patient), make(chan []item, 1)}
	s.requests <- r
	signal(t, before[1], syscall.SIGKILL)
	select {
	case factors := <-r.reply:
		if got := fmt.Sprint(factors); got != "[{0 3} {0 5}]" {
			t.Errorf("15 is %s", got)
		}
	case <-time.After(patient):
		t.Fatal("the request was lost")
	}
	replaced(t, s, before, 1)
}

// Load may get a sound worker replaced too, so this asks only for the answer, which needs every rank.
func TestAFrozenWorkerIsReplaced(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for a timeout")
	}
	s := started(t, 500*time.Millisecond)
	signal(t, pids(s)[3], syscall.SIGSTOP)
	answers(t, s)
}
