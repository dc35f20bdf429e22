package lnc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"unsafe"

	"github.com/weftfabric/weft/internal/engine"
)

// replica is a checked core's own copy of a tile that both cores made with NewTile. Whatever changes in it is this
// core's doing, which is how writes through Row are seen. Barriers carry the changes across.
type replica struct {
	*shadow
	twin    []byte // data as it was at the last barrier
	touched span   // covers all that was marked or lent since then
	turns   uint64

	// These are in the memory that the cores have in common.
	posted *[2]postedSpan
	marks  []mark
	cells  []cell
}

// postedSpan is what a core touched before the last barrier. It and the cells change only inside a barrier.
type postedSpan struct{ lo, hi int64 }

// cell carries an element from one replica to the other.
type cell struct {
	value    [widestElement]byte
	hasValue bool
	known    [2]bool
}

const (
	postedBytes   = int(unsafe.Sizeof([2]postedSpan{}))
	bytesInCommon = int(unsafe.Sizeof(mark{}) + unsafe.Sizeof(cell{})) // for each element
)

// replicate makes a replica of a tile whose address is still that of the memory in common.
func (s *shadow) replicate() error {
	v := &s.whole
	own, err := newSlice[byte](v.memory.bytes)
	if err != nil {
		return err
	}
	twin, err := newSlice[byte](v.memory.bytes)
	if err != nil {
		return err
	}
	marks := unsafe.Add(v.ptr, postedBytes)
	s.replica = &replica{
		shadow: s, twin: twin, posted: (*[2]postedSpan)(v.ptr),
		marks: unsafe.Slice((*mark)(marks), v.len),
		cells: unsafe.Slice((*cell)(unsafe.Add(marks, v.len*int(unsafe.Sizeof(mark{})))), v.len),
	}
	v.ptr = unsafe.Pointer(&own[0])
	return nil
}

func (r *replica) touch(s span) {
	if r.touched != (span{}) {
		s = span{min(s.lo, r.touched.lo), max(s.hi, r.touched.hi)}
	}
	r.touched = s
}

func (r *replica) changed(s span) bool { return !bytes.Equal(r.bytes(r.data, s), r.bytes(r.twin, s)) }

func (r *replica) marksOf(v *view) iter.Seq2[int, []mark] {
	return func(yield func(int, []mark) bool) {
		for run := range v.runs() {
			if !yield(run.first, r.marks[r.offset(run.ptr):][:run.len]) {
				return
			}
		}
	}
}

// lend keeps, as a loan's line, that of the last call before the row changed.
func (r *replica) lend(l *loan, line string) {
	r.touch(l.span)
	if l.line == "" || l.line == line || !r.changed(l.span) {
		r.turns++
		l.line, l.turn = line, r.turns
	}
}

// claimRows marks as written the lent elements that have changed without an instruction.
func (r *replica) claimRows() error {
	var changed []*loan
	for _, l := range r.loans {
		if r.changed(l.span) {
			changed = append(changed, l)
		}
	}
	slices.SortFunc(changed, func(a, b *loan) int { return cmp.Compare(b.turn, a.turn) })
	for _, l := range changed {
		r.touch(l.span)
		err := r.checker.claim(l.line, writes, &argument{"the tile", r.whole}, func(yield func(int, []mark) bool) {
			for i := l.lo; i < l.hi; i++ {
				if r.changed(span{i, i + 1}) && !yield(i, r.marks[i:i+1]) {
					return
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) claimRows() error {
	for _, r := range c.replicas {
		if err := r.claimRows(); err != nil {
			return err
		}
	}
	return nil
}

// post leaves this core's writes for the other, and wipes its marks.
func (r *replica) post() {
	me := r.checker.pair.me
	for i := r.touched.lo; i < r.touched.hi; i++ {
		cell := &r.cells[i]
		if r.marks[i][me][writes] != noSite {
			copy(cell.value[:], r.bytes(r.data, span{i, i + 1}))
			cell.hasValue = true
		}
		cell.known[me], r.marks[i][me] = r.known[i], [2]site{}
	}
	copy(r.bytes(r.twin, r.touched), r.bytes(r.data, r.touched))
	r.posted[me], r.touched = postedSpan{int64(r.touched.lo), int64(r.touched.hi)}, span{}
}

// absorb takes in what has been posted.
func (r *replica) absorb(s span) {
	peer := r.checker.pair.peer
	for i := s.lo; i < s.hi; i++ {
		cell := &r.cells[i]
		if cell.hasValue {
			copy(r.bytes(r.data, span{i, i + 1}), cell.value[:])
		}
		r.known[i] = r.known[i] || cell.known[peer]
	}
	copy(r.bytes(r.twin, s), r.bytes(r.data, s))
}

// barrier meets the other core twice: once both have stopped marking, and once both have posted.
func (c *checker) barrier(ctx context.Context, data view) error {
	if err := c.admit(&argument{"data", data}); err != nil {
		return c.core.reject("CoreBarrier", err)
	}
	return c.meeting("CoreBarrier", func() error {
		if err := c.locked(c.claimRows); err != nil {
			return err
		}
		if err := c.core.meet(ctx, coreBarrier, &data); err != nil {
			return err
		}
		if err := c.locked(c.post); err != nil {
			return c.core.comm.Reject(err)
		}
		if err := c.core.meet(ctx, coreBarrier, &data); err != nil {
			return err
		}
		return c.locked(c.absorb)
	})
}

func (c *checker) post() (err error) {
	if c.pair.sharesCallers() {
		c.pair.callers.wipe()
	}
	c.replicas = slices.DeleteFunc(c.replicas, func(r *replica) bool {
		r.post()
		freed := r.whole.memory.freed.Load()
		if freed {
			err = errors.Join(err, c.core.comm.FreeCommon(unsafe.Pointer(r.posted)))
		}
		return freed
	})
	return err
}

func (c *checker) absorb() error {
	for _, r := range c.replicas {
		theirs, n := r.posted[c.pair.peer], int64(len(r.cells))
		if theirs.lo < 0 || theirs.lo > theirs.hi || theirs.hi > n {
			return c.core.comm.Reject(engine.ErrCorrupt)
		}
		r.absorb(span{int(theirs.lo), int(theirs.hi)})
	}
	return nil
}

// free keeps the memory in common until the next barrier, since the other core may yet read what this one wrote.
func (r *replica) free() error {
	c := r.checker
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.core.comm.Err() != nil { // no barrier will come
		c.replicas = slices.DeleteFunc(c.replicas, func(other *replica) bool { return other == r })
		return c.core.comm.FreeCommon(unsafe.Pointer(r.posted))
	}
	defer clear(r.loans)
	return r.claimRows()
}
