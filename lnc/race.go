package lnc

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"sync/atomic"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/tile"
)

// Races are found without regard to timing. A core marks the elements that it is about to use, passes a fence, and
// looks at the other core's marks, so the later of two accesses always sees the earlier. An epoch is the time between
// two barriers, and the marks of an earlier one do not count.

// races is a core's part in that.
type races struct {
	epoch   uint64
	fences  atomic.Uint32
	lenders []*shadow // the tiles with loans in this epoch
	callers *callersMarks
	recent  [8]*stretch // of the caller's memory
	operand []*stretch  // those of the operand in hand
	race    error       // the first that this core found
}

// fence keeps this core's later loads from passing its earlier loads and stores.
func (c *checker) fence() { c.fences.Add(1) }

// access marks an operand in shared HBM, and fails if that makes a race.
func (c *checker) access(at *caller, u use, operand string, v *view) error {
	switch {
	case v.memory.space != SharedHBM || c.board == nil:
		return nil
	case c.race != nil:
		return c.race
	}
	start := parts{shadow: v.memory.shadow, cursor: v.cursor()}
	if v.memory.core == nil {
		var err error
		if start.stretches, err = c.stretchesOf(v); len(start.stretches) == 0 {
			return err
		}
	}
	where, marked := c.siteOf(at), false
	for p := start; p.next(); {
		marked = c.markSpan(p.region, p.span, u, where) || marked
	}
	if !marked {
		return nil // whichever core came second to these elements has looked
	}
	c.fence()
	for p := start; p.next(); {
		if element := c.firstConflict(p.region, p.span, u); element >= 0 {
			return c.raced(where, u, v.element(operand, p.first+element-p.lo), p.region, element)
		}
	}
	return nil
}

// parts walks a view in shared HBM by the spans that are consecutive in one region.
type parts struct {
	span
	region *region
	first  int // the view's elements before the span

	shadow    *shadow    // of a tile from NewTile
	stretches []*stretch // those left, of a tile from Shared
	cursor    cursor
}

func (p *parts) next() bool {
	n := p.cursor.left
	if n == 0 {
		return false
	}
	p.first += p.hi - p.lo
	if s := p.shadow; s != nil {
		p.region, p.lo = &s.common.region, s.offset(p.cursor.at())
	} else {
		address := uintptr(p.cursor.at())
		for p.stretches[0].end <= address {
			p.stretches = p.stretches[1:]
		}
		in, shift := p.stretches[0], bits.TrailingZeros(uint(p.cursor.width))
		p.region, p.lo, n = &in.region, int((address-in.start)>>shift), min(n, int((in.end-address)>>shift))
	}
	p.hi = p.lo + n
	p.cursor.take(n)
	return true
}

var errRace = errors.New("race")

// raced words a race on an element of a region, and ends the pair's exchanges.
func (c *checker) raced(at site, u use, what string, r *region, element int) error {
	theirs, line := c.peersUse(r, element)
	c.race = named(c.line(at), fmt.Errorf("%w: core %d %v %s, and core %d %v it in %s, with no CoreBarrier between",
		errRace, c.me, u, what, c.peer, theirs, line))
	_ = c.core.comm.Reject(c.race) // if the Comm is broken already, the race is still the error to show
	return c.race
}

// barrier ends the epoch.
func (c *checker) barrier(ctx context.Context, data *view) error {
	if err := c.checkLoans(); err != nil {
		return err
	}
	if err := c.core.meet(ctx, data); err != nil {
		return c.failed(tile.CoreBarrier, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.epoch++
	for len(c.lenders) > 0 {
		c.lenders[0].endLoans()
	}
	if c.board != nil && c.mine().laterSites.count.Load() != 0 {
		c.mine().laterSites.count.Store(0)
	}
	return nil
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
