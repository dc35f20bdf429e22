package lnc

import (
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"
	"unsafe"

	"github.com/weftfabric/weft"
)

// Races are found without regard to timing. A core marks the elements that it is about to use, passes a fence, and
// looks at the other core's marks, so the later of two accesses always sees the earlier. Each barrier wipes the marks.

type use uint8

const (
	reads use = iota
	writes
)

func (u use) String() string { return [...]string{"reads", "writes"}[u] }

// mark has, for each core and use, the site that first used an element so since the last barrier.
type mark [2][2]site

var errRace = errors.New("race")

// access marks an operand, and fails if that makes a race.
func (c *checker) access(function string, u use, a *argument) error {
	m := a.view.memory
	switch {
	case m.space != SharedHBM || c.pair == nil:
		return nil
	case m.core != nil:
		r := m.shadow.replica
		r.touch(r.spanOf(a.view.ptr, a.view.span()))
		return c.claim(c.lines.calling(function), u, a, r.marksOf(&a.view))
	case c.pair.sharesCallers():
		return c.claim(c.lines.calling(function), u, a, c.pair.callers.marksOf(&a.view))
	}
	return nil
}

// claim sets marks, which come in runs with the index in a of each run's first. A race ends the pair's exchanges.
func (c *checker) claim(line string, u use, a *argument, marks iter.Seq2[int, []mark]) error {
	p := c.pair
	at := p.siteOf(line)
	for _, run := range marks {
		for i := range run {
			if own := &run[i][p.me][u]; *own == noSite {
				*own = at
			}
		}
	}
	p.fence()
	for first, run := range marks {
		i, theirs, where := firstConflict(run, p.peer, u)
		if where == noSite {
			continue
		}
		err := named(line, fmt.Errorf("%w: core %d %v %s, and core %d %v it in %s, with no CoreBarrier between",
			errRace, p.me, u, a.element(first+i), p.peer, theirs, p.peersLine(where)))
		if c.race == nil {
			c.race = err
		}
		_ = c.core.comm.Reject(err) // if the Comm is broken already, the race is still the error to show
		return err
	}
	return nil
}

// attachedPatience delays only a call that fails either way. Run needs none, since it sees both kernels to their end.
const attachedPatience = 2 * time.Second

// awaitRace returns the error for a read of what nothing wrote. If the other core is about to write
// there, the fault is a missing barrier, and the better error is the race, which has that core's line.
func (c *checker) awaitRace(function string, a *argument, unwritten error) error {
	const pause = 5 * time.Millisecond
	for left := c.patience; left > 0 && a.view.memory.shadow.replica != nil; left -= pause {
		time.Sleep(pause)
		if c.core.comm.Err() != nil {
			break
		}
		if err := c.access(function, reads, a); err != nil {
			return err
		}
	}
	return unwritten
}

// firstConflict may run while the other core stores marks. One that it misses, that core finds after its own fence.
//
//go:norace
func firstConflict(run []mark, peer int, mine use) (index int, theirs use, at site) {
	for i := range run {
		if at := run[i][peer][writes]; at != noSite {
			return i, writes, at
		}
		if at := run[i][peer][reads]; at != noSite && mine == writes {
			return i, reads, at
		}
	}
	return 0, reads, noSite
}

// callerMarks are the marks of tiles from Shared. They go by address, since several tiles may wrap one slice.
type callerMarks struct {
	mu    sync.Mutex
	pages map[pageKey]*[pageLen]mark
	held  map[unsafe.Pointer]bool // keeps marked memory from being collected and handed out again
}

const pageLen = 1024

type pageKey struct{ width, number uintptr }

func (m *callerMarks) marksOf(v *view) iter.Seq2[int, []mark] {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pages == nil {
		m.pages, m.held = map[pageKey]*[pageLen]mark{}, map[unsafe.Pointer]bool{}
	}
	m.held[v.ptr] = true
	width := uintptr(v.typ.Size())
	return func(yield func(int, []mark) bool) {
		for run := range v.runs() {
			for done := 0; done < run.len; {
				element := uintptr(run.ptr)/width + uintptr(done)
				marks := m.page(pageKey{width, element / pageLen})[element%pageLen:]
				marks = marks[:min(len(marks), run.len-done)]
				if !yield(run.first+done, marks) {
					return
				}
				done += len(marks)
			}
		}
	}
}

func (m *callerMarks) page(key pageKey) *[pageLen]mark {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pages[key] == nil {
		m.pages[key] = new([pageLen]mark)
	}
	return m.pages[key]
}

func (m *callerMarks) wipe() {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.pages)
	clear(m.held)
}

// finish looks for what the kernel wrote through Row after its last barrier, and returns the core's first race.
func (c *checker) finish() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.claimRows() // it is kept in c.race
	return c.race
}

// withRace is the result of a Run that met a race. Which core met it, and what the other then made of
// the missing data or peer, depends on timing, so those errors give way to it.
func withRace(race, err error) error {
	switch {
	case race == nil:
		return err
	case errors.Is(err, errRace), errors.Is(err, errUnwritten), errors.Is(err, weft.ErrPeerLost):
		return race
	}
	return errors.Join(race, err)
}
