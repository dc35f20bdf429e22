package shm

import (
	"context"
	"runtime/debug"
	"time"
	"unsafe"

	"github.com/weftfabric/weft/internal/transport/arena"
	"github.com/weftfabric/weft/internal/wait"
)

// Ranks work on each other's buffers one bounded piece at a time, and say which in member.touching. No piece starts once
// the group has failed. So a call that fails waits for the pieces under way, and a process that does not finish
// its piece loses the pages that it would write.

const (
	// confirmWithin is how long a failed call waits for a process to finish its piece. Detaching slows the buffer down for good.
	confirmWithin = 100 * time.Millisecond
	confirmEvery  = 200 * time.Microsecond
)

// grant is the running call's dst, if peers may write it. They work on the same bytes of each block at once.
type grant struct {
	address           uint64
	bytes, blockBytes int
}

// grant names dst for peers to write, or is zero if they cannot.
func (g *group) grant(dst unsafe.Pointer, bytes, blockBytes int) uint64 {
	if g.sameHeap {
		return heapAddress(dst)
	}
	g.granted = grant{g.granter.Grant(dst, bytes), bytes, blockBytes}
	return g.granted.address
}

// revoke follows a call that no peer is working on any more.
func (g *group) revoke() {
	if g.granted.address != 0 {
		g.granter.Revoke(g.granted.address)
		g.granted.address = 0
	}
}

// beginTouch lets this rank use the buffers that peers have offered, for the piece that starts at a byte of each block.
func (g *group) beginTouch(ctx context.Context, at int) error {
	g.me.touching.Store(1 + uint64(at))
	if g.sameHeap { // the owner of a mapped file may expect a panic, and another goroutine would crash
		g.crashesOnFault = !debug.SetPanicOnFault(true)
	}
	if g.header.failed.Load() != 0 || ctx.Err() != nil {
		g.stopTouching()
		return g.stopped(ctx, nil)
	}
	return nil
}

// endTouch confirms that no peer had given up, and so taken its buffers back, meanwhile.
func (g *group) endTouch(ctx context.Context) error {
	g.stopTouching()
	if g.header.failed.Load() != 0 {
		return g.stopped(ctx, nil)
	}
	return nil
}

func (g *group) stopTouching() {
	g.me.touching.Store(0)
	if g.crashesOnFault {
		g.crashesOnFault = false
		debug.SetPanicOnFault(false)
	}
}

// Reclaim is engine.Transport's.
func (e *endpoint) Reclaim() {
	e.stopTouching()
	if e.sameHeap {
		for i := range e.members {
			for e.members[i].touching.Load() != 0 {
				time.Sleep(confirmEvery)
			}
		}
	} else if e.granted.address != 0 {
		e.reclaimGrant()
	}
}

func (e *endpoint) reclaimGrant() {
	var clock wait.Stopwatch
	for tried := false; ; time.Sleep(confirmEvery) {
		parts := e.partsInUse()
		if len(parts) == 0 {
			e.revoke()
			return
		}
		if !tried && clock.Look(confirmWithin) >= confirmWithin {
			address := e.granted.address
			e.granted.address, tried = 0, true
			// If the process is out of mappings, only the peer can make the buffer safe.
			if err := e.granter.Detach(address, e.granted.bytes, parts, e.handle); err == nil {
				return
			}
		}
	}
}

// partsInUse lists what living peers may yet write of the grant.
func (e *endpoint) partsInUse() (parts []arena.Part) {
	dead, granted := e.backend.dead(), &e.granted
	for rank := range e.members {
		at := e.members[rank].touching.Load() - 1
		if at >= uint64(granted.blockBytes) || dead>>e.worldRanks[rank]&1 != 0 {
			continue
		}
		for offset := int(at); offset < granted.bytes; offset += granted.blockBytes {
			parts = append(parts, arena.Part{Offset: offset, Bytes: min(e.tuning.DirectChunk, granted.blockBytes-int(at))})
		}
	}
	return parts
}
