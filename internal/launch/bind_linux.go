package launch

import (
	"fmt"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// binder starts ranks on their own CPUs. A child inherits those of the thread that starts it, which must be locked,
// so the program sees them from its first instruction: Go's runtime counts them only then.
type binder struct {
	allowed unix.CPUSet
	ranks   [][]int // nil if they are not bound
}

func newBinder(job *Job) (*binder, error) {
	b := &binder{}
	if !job.Bind {
		return b, nil
	}
	if err := unix.SchedGetaffinity(0, &b.allowed); err != nil {
		return nil, fmt.Errorf("finding the CPUs to bind ranks to: %w", err)
	}
	var numbers []int
	for number, count := 0, b.allowed.Count(); len(numbers) < count; number++ {
		if b.allowed.IsSet(number) {
			numbers = append(numbers, number)
		}
	}
	ranks, warning, err := bindings(os.DirFS("/sys/devices/system/cpu"), numbers, job.Ranks)
	if warning != "" && job.Stderr != nil {
		fmt.Fprintln(job.Stderr, "weft:", warning)
	}
	b.ranks = ranks
	return b, err
}

func (b *binder) start(cmd *exec.Cmd, rank int) error {
	if b.ranks == nil {
		return cmd.Start()
	}
	var own unix.CPUSet
	for _, number := range b.ranks[rank] {
		own.Set(number)
	}
	if err := unix.SchedSetaffinity(0, &own); err != nil {
		return fmt.Errorf("binding it to CPUs %v: %w", b.ranks[rank], err)
	}
	defer unix.SchedSetaffinity(0, &b.allowed) //nolint:errcheck // it includes the set that was just accepted
	return cmd.Start()
}
