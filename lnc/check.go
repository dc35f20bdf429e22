package lnc

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/kernel"
)

// checker is what a core keeps for [Options.Check]. Its methods take views by value, so that the
// tiles of an unchecked core stay off the heap.
type checker struct {
	core  *Core
	pair  *pair // nil at degree 1
	lines lines
	// patience is how long to wait for the other core to show that a read of what nothing wrote is a race.
	patience time.Duration

	mu       sync.Mutex // guards the rest, the pair's own fields, and the shadows of the core's tiles
	replicas []*replica
	race     error // the first that this core found
}

// argument is a view with the name that an instruction gives it.
type argument struct {
	name string
	view view
}

// element words the position of the argument's i-th element.
func (a *argument) element(i int) string {
	v := &a.view
	index := make([]int, v.axes)
	for axis := len(index) - 1; axis >= 0; axis-- {
		index[axis], i = i%v.shape[axis], i/v.shape[axis]
	}
	return fmt.Sprintf("element %v of %s (%v in %v)", index, a.name, v.String(), v.memory.space)
}

// startChecking gives the core its checker, if its options ask for one.
func (core *Core) startChecking(patience time.Duration) (err error) {
	if !core.opts.Check {
		return nil
	}
	core.check, core.labelFlags = &checker{core: core, patience: patience}, checkedFlag
	if core.NumPrograms() == 2 {
		core.check.pair, err = joinPair(core)
	}
	return err
}

// named says which function an error is from, and under Check which line of the kernel called it.
func (core *Core) named(function string, err error) error {
	switch {
	case err == nil:
		return nil
	case core == nil || core.check == nil:
		return named(function, err)
	}
	line := core.check.lines.calling(function)
	if errors.Is(err, errRace) || strings.HasPrefix(err.Error(), "lnc: "+line+":") { // a check on the way has named it
		return err
	}
	return named(line, err)
}

// inNKI refuses the types that NKI lacks.
func inNKI(what string, t kernel.Type) error {
	if t.Size() > widestElement {
		return fmt.Errorf("%s is of %v, and NKI has no 64-bit type", what, t)
	}
	return nil
}

const widestElement = 4

// admitNew checks a tile before it is made.
func admitNew(v *view) error {
	if v.len > math.MaxInt/4/bytesInCommon {
		return fmt.Errorf("a %v tile is too large to check", v.String())
	}
	return inNKI("the tile", v.typ)
}

// admit checks that an instruction may be given a tile at all.
func (c *checker) admit(a *argument) error {
	m := a.view.memory
	switch {
	case m.core != nil && m.core != c.core:
		return fmt.Errorf("%s is from another core's NewTile: each core makes its own handle on a tile in shared HBM", a.name)
	case m.space == SharedHBM && c.pair != nil && c.core.comm.Err() != nil:
		return c.core.comm.Err() // the memory in common may be gone
	}
	return inNKI(a.name, a.view.typ)
}

// startsWell checks the partition at which an operand of a compute instruction starts.
func (a *argument) startsWell() error {
	s := a.view.memory.shadow
	start, count := s.offset(a.view.ptr)/s.whole.step[0], a.view.shape[0]
	multiple, rule := maxPartitions, "more than 64 partitions start at 0"
	switch {
	case count <= 32:
		multiple, rule = 32, "up to 32 partitions start at 0, 32, 64 or 96"
	case count <= 64:
		multiple, rule = 64, "33 to 64 partitions start at 0 or 64"
	}
	if start%multiple != 0 {
		return fmt.Errorf("%s is partitions %d:%d, and in a compute instruction %s; DMACopy may start anywhere", a.name, start, start+count, rule)
	}
	return nil
}

// unit is the part of a core that runs a local instruction.
type unit uint8

const (
	dmaEngine unit = iota
	computeEngine
)

// local checks a local instruction that meets the rules of an unchecked core, and records it as done.
// op counts only if there are two sources.
func (c *checker) local(function string, on unit, op kernel.Op, dst argument, sources ...argument) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, a := range append([]argument{dst}, sources...) {
		err := c.admit(&a)
		if err == nil && on == computeEngine {
			err = a.startsWell()
		}
		if err != nil {
			return err
		}
	}
	for _, a := range sources {
		if err := c.access(function, reads, &a); err != nil {
			return err
		}
		if err := a.written(); err != nil {
			return c.awaitRace(function, &a, err)
		}
	}
	if err := sameIntegers(op, &dst, sources); err != nil {
		return err
	}
	if err := c.access(function, writes, &dst); err != nil {
		return err
	}
	dst.view.markWritten()
	return nil
}

// exchange checks and runs an exchange that meets the rules of an unchecked core, so its tiles are not in shared HBM.
func (c *checker) exchange(ctx context.Context, function string, call engine.Call, in instruction, pipe int, src, dst view) error {
	if err := c.locked((&argument{"src", src}).written); err != nil {
		return c.core.reject(function, err)
	}
	if err := c.meeting(function, func() error { return c.core.exchange(ctx, &call, in, pipe, &src, &dst) }); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	dst.markWritten()
	return nil
}

func (c *checker) locked(step func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return step()
}
