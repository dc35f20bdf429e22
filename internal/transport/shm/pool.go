package shm

import (
	"fmt"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/message"
)

// Messages travel in buffers that a sender cuts from segments of its own, which it makes as it needs them. They last until
// the group's last live rank has closed, so a message outlives its sender. As with bounce buffers, a receiver keeps the last few
// that it has read for its own sends. It returns the others to their owners.
// So one rank's buffers may come to hold the messages of all.

// A class is a size of buffer: a power of two from a cache line up, or else a page of frames.
const (
	pageClass    = 0
	poolClasses  = 16
	poolSegments = 48 // enough for the budgets of the largest group
)

func classOf(bytes int) int { return bits.Len(uint(bytes-1)/lineBytes) + 1 }

// segmentBytes doubles with every other segment, so that little of what a rank has taken is unused.
func segmentBytes(segment int) int { return 16 * kib << (segment / 2) }

// poolPort is the part of a member that its pool uses.
type poolPort struct {
	returned [poolClasses]atomic.Uint64  // pushed on by any rank, emptied by the owner: free buffers, each holding the ID of the next
	segments [poolSegments]atomic.Uint64 // by the owner, before it uses them: their handles
}

// bufferID is a buffer's owner + 1, segment, class and offset. No two buffers start within apartBytes.
type bufferID uint64

func newBufferID(owner, segment, class, offset int) bufferID {
	return bufferID(owner+1)<<48 | bufferID(segment)<<40 | bufferID(class)<<32 | bufferID(offset/apartBytes)
}

func (id bufferID) owner() uint   { return uint(id>>48) - 1 }
func (id bufferID) segment() int  { return int(uint8(id >> 40)) }
func (id bufferID) class() int    { return int(id>>32) % poolClasses }
func (id bufferID) offset() int64 { return int64(uint32(id)) * apartBytes }

// pool is a rank's buffers, and its way to the others'.
type pool struct {
	*group
	mapped  []*[poolSegments]unsafe.Pointer // by rank
	classes [poolClasses]class
	segment int // that buffers are being cut from
	offset  int
}

type class struct {
	bytes int // zero if there is no such class
	free  bufferID

	made      []message.Buffer // all of this rank's
	reclaimAt int              // how many of them there may be before it looks for those of lost ranks

	kept          []message.Buffer // a ring, of which the newest is taken first
	oldest, count int
}

func (p *pool) init(g *group) {
	p.group, p.mapped = g, make([]*[poolSegments]unsafe.Pointer, g.size)
	p.classes[pageClass].bytes = g.tuning.Messages.Page
	for i := classOf(lineBytes); i <= classOf(g.tuning.Messages.Chunk); i++ {
		p.classes[i].bytes = lineBytes << (i - 1)
	}
}

// find checks an ID that may have come from a peer, and maps its segment.
func (p *pool) find(id bufferID, class int) (message.Buffer, error) {
	segment, offset := id.segment(), id.offset()
	if bytes := p.classes[id.class()].bytes; id.owner() >= uint(p.size) || id.class() != class || bytes == 0 ||
		segment >= poolSegments || offset+int64(bytes) > int64(segmentBytes(segment)) {
		return message.Buffer{}, fault.ErrCorrupt
	}
	mapped := p.mapped[id.owner()]
	if mapped == nil {
		mapped = new([poolSegments]unsafe.Pointer)
		p.mapped[id.owner()] = mapped
	}
	if mapped[segment] == nil {
		b, err := p.backend.openBlock(p.members[id.owner()].segments[segment].Load(), blockBytes(segment))
		if err != nil {
			return message.Buffer{}, err
		}
		mapped[segment] = b.memory
	}
	return message.Buffer{Ptr: unsafe.Add(mapped[segment], offset), ID: uint64(id)}, nil
}

// linkOf is where a free buffer names the next.
func linkOf(b message.Buffer) *bufferID { return (*bufferID)(b.Ptr) }

func (p *pool) take(class int) (message.Buffer, error) {
	c := &p.classes[class]
	if c.count > 0 {
		c.count--
		return c.kept[(c.oldest+c.count)&(len(c.kept)-1)], nil
	}
	returned := &p.me.returned[class]
	if c.free == 0 && returned.Load() == 0 && len(c.made) > c.reclaimAt && !p.reclaim(c.made) {
		c.reclaimAt = len(c.made) + len(c.made)/8
	}
	if c.free == 0 && returned.Load() != 0 {
		c.free = bufferID(returned.Swap(0))
	}
	if c.free == 0 {
		return p.cut(class)
	}
	b, err := p.find(c.free, class)
	if err == nil {
		c.free = *linkOf(b)
	}
	return b, err
}

// cut makes a new buffer.
func (p *pool) cut(class int) (message.Buffer, error) {
	c := &p.classes[class]
	offset := roundUp(p.offset, min(max(c.bytes, apartBytes), pageBytes))
	for ; p.segment < poolSegments && offset+c.bytes > segmentBytes(p.segment); p.segment++ {
		p.offset, offset = 0, 0
	}
	if p.segment == poolSegments {
		return message.Buffer{}, fmt.Errorf("this rank's messages have filled all %d segments of its memory", poolSegments)
	}
	if made := &p.me.segments[p.segment]; made.Load() == 0 {
		handle, err := p.backend.newBlock(blockBytes(p.segment), 1)
		if err != nil {
			return message.Buffer{}, fmt.Errorf("making room for messages: %w", err)
		}
		made.Store(handle)
	}
	b, err := p.find(newBufferID(p.rank, p.segment, class, offset), class)
	if err == nil {
		p.offset, c.made = offset+c.bytes, append(c.made, b)
	}
	return b, err
}

func (p *pool) release(b message.Buffer) {
	c := &p.classes[bufferID(b.ID).class()]
	if c.kept == nil {
		c.kept = make([]message.Buffer, max(p.tuning.Messages.Kept/max(c.bytes, p.tuning.Messages.Chunk), 1))
	}
	if c.count == len(c.kept) {
		p.giveBack(c.kept[c.oldest])
		c.oldest, c.count = (c.oldest+1)&(len(c.kept)-1), c.count-1
	}
	c.kept[(c.oldest+c.count)&(len(c.kept)-1)] = b
	c.count++
}

// giveBack returns a buffer to its owner.
func (p *pool) giveBack(b message.Buffer) {
	id := bufferID(b.ID)
	p.setHolders(id, 0)
	for returned := &p.members[id.owner()].returned[id.class()]; ; {
		next := returned.Load()
		if *linkOf(b) = bufferID(next); returned.CompareAndSwap(next, b.ID) {
			return
		}
	}
}

// dropSegments frees those of all ranks. Every rank has left or died.
func (g *group) dropSegments() {
	for rank := range g.members {
		for segment := range poolSegments {
			handle := g.members[rank].segments[segment].Load()
			if handle == 0 {
				continue
			}
			if _, err := g.backend.openBlock(handle, blockBytes(segment)); err == nil {
				g.backend.dropBlock(handle, blockBytes(segment))
			}
		}
	}
}
