//go:build linux && amd64

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// pair is the process ids of the two ranks, or 0 for one that has ended.
// They run this same executable, so their code is at this process's addresses.
type pair [2]int

func start(j job) (*pair, error) {
	var p pair
	j.Group = fmt.Sprint("instructions-", os.Getpid())
	for j.Rank = range p {
		text, err := json.Marshal(j)
		if err != nil {
			return nil, err
		}
		p[j.Rank], err = syscall.ForkExec("/proc/self/exe", []string{os.Args[0], "-rank", string(text)}, &syscall.ProcAttr{
			Env:   append([]string{"GODEBUG=asyncpreemptoff=1"}, os.Environ()...),
			Files: []uintptr{0, 1, 2},
			Sys:   &syscall.SysProcAttr{Ptrace: true, Pdeathsig: syscall.SIGKILL},
		})
		if err == nil {
			_, err = syscall.Wait4(p[j.Rank], nil, 0, nil) // it stops after exec
		}
		if err != nil {
			p.kill()
			return nil, fmt.Errorf("starting a rank under ptrace: %w", err)
		}
	}
	return &p, nil
}

func (p *pair) kill() {
	for _, pid := range p {
		if pid != 0 && syscall.Kill(pid, syscall.SIGKILL) == nil {
			_, _ = syscall.Wait4(pid, nil, 0, nil)
		}
	}
}

// resume lets both ranks run until each has reached a breakpoint or ended well.
func (p *pair) resume() error {
	for _, pid := range p {
		if err := syscall.PtraceCont(pid, 0); err != nil {
			return err
		}
	}
	for running := len(p); running > 0; {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case err != nil:
			return err
		case !status.Stopped():
			rank := slices.Index(p[:], pid)
			p[rank] = 0
			if status.ExitStatus() != 0 {
				return fmt.Errorf("rank %d failed", rank)
			}
			running--
		case status.StopSignal() == syscall.SIGTRAP:
			running--
		default:
			if err := syscall.PtraceCont(pid, int(status.StopSignal())); err != nil {
				return err
			}
		}
	}
	return nil
}

// finish lets the ranks check their last results and end.
func (p *pair) finish() error { return p.resume() }

// traceCall follows rank 0 through its next call, unless it has to wait.
func (p *pair) traceCall() (t trace, waited bool, err error) {
	if err := p.resume(); err != nil {
		return nil, false, err
	}
	if _, _, err := follow(p[1]); err != nil {
		return nil, false, err
	}
	t, waited, err = follow(p[0])
	return slices.DeleteFunc(t, inHarness), waited, err
}

// mostRepeats is how often an instruction may run in one call before it is taken for part of a spin loop.
const mostRepeats = 48

// follow steps a rank from its breakpoint until invoke returns, or until the rank begins to wait.
func follow(pid int) (t trace, waited bool, err error) {
	var regs syscall.PtraceRegs
	if err := stepTo(pid, reflect.ValueOf(invoke).Pointer(), &regs); err != nil {
		return nil, false, err
	}
	repeats := map[uintptr]int{}
	for {
		pc := uintptr(regs.Rip)
		if f := runtime.FuncForPC(pc); f != nil && strings.HasPrefix(f.Name(), "runtime.morestack") {
			// Stepping is so slow that the scheduler preempts the rank. The function starts again afterwards.
			entry := runtime.FuncForPC(t[len(t)-1]).Entry()
			for t[len(t)-1] != entry {
				t = t[:len(t)-1]
			}
			t = t[:len(t)-1]
			if err := stepTo(pid, entry, &regs); err != nil {
				return nil, false, err
			}
			continue
		}
		var code [2]byte
		if _, err := syscall.PtracePeekText(pid, pc, code[:]); err != nil {
			return nil, false, err
		}
		repeats[pc]++
		if code == pauseCode || code == syscallCode || repeats[pc] > mostRepeats {
			return t, true, nil
		}
		t = append(t, pc)
		if code[0] == returnCode && runtime.FuncForPC(pc) != nil && runtime.FuncForPC(pc).Entry() == t[0] {
			return t, false, nil
		}
		if err := step(pid, &regs); err != nil {
			return nil, false, err
		}
	}
}

// The machine code of PAUSE, SYSCALL and RET.
var pauseCode, syscallCode = [2]byte{0xF3, 0x90}, [2]byte{0x0F, 0x05}

const returnCode = 0xC3

// mostSkipped bounds stepTo, which never arrives if the rank's code is at other addresses than ours.
const mostSkipped = 1_000_000

func stepTo(pid int, pc uintptr, regs *syscall.PtraceRegs) error {
	for range mostSkipped {
		if err := step(pid, regs); err != nil || uintptr(regs.Rip) == pc {
			return err
		}
	}
	return fmt.Errorf("a rank never reached %#x: is this a position-independent executable?", pc)
}

// step runs one instruction. A preemption signal that arrives first is dropped, so that its handler is not counted.
func step(pid int, regs *syscall.PtraceRegs) error {
	for {
		var status syscall.WaitStatus
		if err := syscall.PtraceSingleStep(pid); err != nil {
			return err
		}
		if _, err := syscall.Wait4(pid, &status, 0, nil); err != nil {
			return err
		}
		switch signal := status.StopSignal(); {
		case signal == syscall.SIGTRAP:
			return syscall.PtraceGetRegs(pid, regs)
		case signal != syscall.SIGURG:
			return fmt.Errorf("a rank ended or faulted in a call (wait status %#x)", status)
		}
	}
}
