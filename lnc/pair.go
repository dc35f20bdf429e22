package lnc

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/plan"
	"github.com/weftfabric/weft/internal/tile"
)

// pair is one rank's side of the checks. All the cores that are attached to its Comm have the same.
type pair struct {
	comm     *engine.Comm
	me, peer int
	busy     atomic.Bool // in an exchange

	mu    sync.Mutex // guards the rest, and the shadows of the rank's tiles
	board *board     // nil if the ranks have no memory in common, or the Comm is closed
	lines
	races
	exchanges uint64
	hasFiller bool // Row has shown a filler to the kernel of either core
}

// board is memory that both cores reach, also as processes. It starts as zeros, and holds no pointer.
type board struct {
	sides [2]side
	id    atomic.Uint64
}

// side is the part of the board that one core writes.
type side struct {
	notices    [2]postedNotice // of the exchanges with even and odd numbers
	_          [64]byte
	process    atomic.Uint64
	mismatched atomic.Uint32 // the site of the exchange or barrier that did not match the other core's
	origins    [originsPerCore]site
	laterSites laterSites
	texts      [textBytes]byte // of lines, each ending in a zero byte
}

func (p *pair) mine() *side   { return &p.board.sides[p.me] }
func (p *pair) theirs() *side { return &p.board.sides[p.peer] }

// newPair does not wait for the other core.
func newPair(comm *engine.Comm) (engine.Attachment, error) {
	p := &pair{comm: comm, me: comm.Rank(), peer: 1 - comm.Rank(), lines: newLines(), races: races{epoch: 1}}
	what := plan.Signature{Head: plan.Head{Labelled: true}, Label: plan.Label(tile.AttachLabel)}
	memory, err := comm.AllocCommon(int(unsafe.Sizeof(board{})), what, nil)
	if errors.Is(err, engine.ErrNoCommon) {
		return p, nil
	}
	if err != nil {
		return nil, err
	}
	p.board = (*board)(memory)
	p.board.id.CompareAndSwap(0, rand.Uint64()|1)
	p.callers = claimCallersMarks(comm, p.board.id.Load())
	p.mine().process.Store(thisProcess)
	return p, nil
}

// Detach gives back the board. The other core keeps it until its own Comm closes.
func (p *pair) Detach() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.board != nil {
		_ = p.comm.FreeCommon(unsafe.Pointer(p.board)) // it says that the Comm is closing, and frees it
	}
	p.board, p.callers, p.operand = nil, nil, nil // a tile that is read after Run keeps the pair
	clear(p.recent[:])
}

// mismatchPatience is how long an error waits for the other core's line, which is looked up only then.
const mismatchPatience = 500 * time.Millisecond

// failed gives the error of an exchange or barrier this core's line, and in a mismatch the other's.
func (c *checker) failed(in tile.Instruction, err error) error {
	if errors.Is(err, weft.ErrMismatch) {
		if line := c.tradeLines(in); line != "" {
			err = fmt.Errorf("%w; core %d is in %s", err, c.peer, line)
		}
	}
	return c.core.named(in.String(), err)
}

// tradeLines returns "" unless this is the pair's first mismatch, and the other core is checked and meets it too.
func (c *checker) tradeLines(in tile.Instruction) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.board == nil || !c.mine().mismatched.CompareAndSwap(uint32(noSite), uint32(c.siteOf(&caller{function: in.String()}))) {
		return ""
	}
	theirs := c.theirs()
	for start := time.Now(); theirs.process.Load() != 0 && time.Since(start) < mismatchPatience; time.Sleep(time.Millisecond) {
		if at := site(theirs.mismatched.Load()); at != noSite {
			return theirs.line(at)
		}
	}
	return ""
}
