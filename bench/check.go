package bench

import (
	"bytes"
	"context"
	"slices"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/kernel"
)

// period is the length of the pattern that each of the trial's blocks repeats.
func (t *trial) period() int { return min(t.block, period(t.comm.Size())) }

// checkFresh makes one call on inputs that every rank can compute, so that the check relies on no other call.
func (t *trial) checkFresh(round int) error {
	if t.block == 0 {
		return t.invoke()
	}
	rank, n := t.comm.Rank(), t.period()
	for i := range len(t.src) / t.block {
		block := t.src[i*t.block:][:t.block]
		t.data.seeded(block[:n], round, rank, i)
		repeat(block, n)
	}
	t.spoil()
	if err := t.invoke(); err != nil {
		return err
	}
	if t.call.local() {
		t.check(t.ownPeriods())
		return nil
	}
	mine := 0
	if t.call.scatters {
		mine = rank
	}
	inputs := make([]byte, n*t.comm.Size())
	for sender := range t.comm.Size() {
		t.data.seeded(inputs[sender*n:][:n], round, sender, mine)
	}
	t.check(inputs)
	return nil
}

// checkLast checks the call that was timed last, against the inputs that the ranks say they gave it.
func (t *trial) checkLast(ctx context.Context) (err error) {
	if t.block == 0 {
		return nil
	}
	inputs := t.ownPeriods()
	if own := inputs; t.call.scatters {
		err = weft.AllToAll(ctx, t.comm, own, inputs)
	} else if !t.call.local() {
		inputs = make([]byte, len(own)*t.comm.Size())
		err = weft.AllGather(ctx, t.comm, own, inputs)
	}
	if err == nil {
		t.check(inputs)
	}
	return err
}

// ownPeriods returns the first period of each block of the input.
func (t *trial) ownPeriods() []byte {
	periods := make([]byte, 0, len(t.src)/t.block*t.period())
	for block := range slices.Chunk(t.src, t.block) {
		periods = append(periods, block[:t.period()]...)
	}
	return periods
}

// spoil overwrites the result with NaNs, or integers of all ones.
func (t *trial) spoil() {
	if len(t.dst) > 0 {
		t.dst[0] = 0xFF
		repeat(t.dst, 1)
	}
}

// check counts the wrong elements of the result, given one period of what each rank meant for this one.
func (t *trial) check(inputs []byte) {
	n, width := t.period(), t.typ.Size()
	want := make([]byte, n)
	for i := range len(t.dst) / t.block {
		var operands []unsafe.Pointer
		for _, sender := range t.senders(i) {
			operands = append(operands, pointer(inputs[sender*n:]))
		}
		kernel.Reference(t.typ, t.op, pointer(want), operands, n/width)
		for got := range slices.Chunk(t.dst[i*t.block:][:t.block], n) {
			if bytes.Equal(got, want[:len(got)]) {
				continue
			}
			for at := 0; at < len(got); at += width {
				if !bytes.Equal(got[at:at+width], want[at:at+width]) {
					t.result.Wrong++
				}
			}
		}
	}
}

// senders returns whose inputs make up a block of the result, in the order in which they are reduced.
func (t *trial) senders(block int) []int {
	switch t.call.origin {
	case fromEach:
		return []int{block}
	case fromRoot:
		return []int{t.root}
	case fromPrevious:
		return []int{t.previous()}
	case fromOwnAndPrevious:
		return []int{t.comm.Rank(), t.previous()}
	case fromOwnPair:
		return []int{0, 1}
	}
	all := make([]int, t.comm.Size())
	for rank := range all {
		all[rank] = rank
	}
	return all
}
