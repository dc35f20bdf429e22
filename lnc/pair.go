package lnc

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/engine"
)

// pair is one checked core's side of what the two have in common.
type pair struct {
	me, peer int
	board    *board
	sites    map[string]site
	used     int // bytes of this core's lines on the board
	callers  *callerMarks
}

// board is memory that both cores reach, also as processes. It starts as zeros, and holds no pointer.
type board struct {
	id      atomic.Uint64
	process [2]atomic.Uint64
	turns   atomic.Uint32    // see fence
	waiting [2]atomic.Uint32 // the site of the exchange or barrier that each core is in
	lines   [2][1 << 16]byte // texts that end in a zero byte
}

// site is where a line of the kernel starts in its core's part of the board.
type site uint16

const (
	noSite site = iota
	unrecorded
	firstSite
)

// joinPair does not wait for the other core.
func joinPair(core *Core) (*pair, error) {
	what := engine.Signature{Head: engine.Head{Labelled: true}}
	what.Label[codeWord] = uint64(attach) | checkedFlag
	if core.opts.FillNaN {
		what.Label[codeWord] |= fillNaNFlag
	}
	memory, err := core.comm.AllocCommon(int(unsafe.Sizeof(board{})), what)
	if errors.Is(err, weft.ErrMismatch) {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("Options.Check needs memory that both cores reach: %w", err)
	}
	me := core.ProgramID()
	p := &pair{me: me, peer: 1 - me, board: (*board)(memory), sites: map[string]site{}, used: int(firstSite)}
	p.board.id.CompareAndSwap(0, rand.Uint64()|1)

	unclaimed.Lock()
	defer unclaimed.Unlock()
	p.board.process[me].Store(thisProcess)
	switch id := p.board.id.Load(); p.board.process[p.peer].Load() {
	case 0:
		p.callers = new(callerMarks)
		unclaimed.marks[id] = p.callers
	case thisProcess:
		p.callers = unclaimed.marks[id]
		delete(unclaimed.marks, id)
	}
	return p, nil
}

// unclaimed holds the marks that a pair's first core made, until the second takes them or is seen in another process.
var unclaimed = struct {
	sync.Mutex
	marks map[uint64]*callerMarks
}{marks: map[uint64]*callerMarks{}}

// sharesCallers reports whether a tile from Shared may be the other core's memory too.
func (p *pair) sharesCallers() bool {
	if other := p.board.process[p.peer].Load(); p.callers != nil && other != 0 && other != thisProcess {
		unclaimed.Lock()
		defer unclaimed.Unlock()
		delete(unclaimed.marks, p.board.id.Load())
		p.callers = nil
	}
	return p.callers != nil
}

// fence orders the two cores: whichever comes second sees all that the other stored before its own fence.
// A lock would not do, since a process may be killed while it holds one.
func (p *pair) fence() { p.board.turns.Add(1) }

// siteOf puts a line where the other core can read it.
func (p *pair) siteOf(line string) site {
	if at, ok := p.sites[line]; ok {
		return at
	}
	free := p.board.lines[p.me][p.used:]
	if len(line) >= len(free) {
		return unrecorded
	}
	p.sites[line] = site(p.used)
	p.used += copy(free, line) + 1
	p.fence()
	return p.sites[line]
}

// peersLine is safe on any bytes, since the other core wrote them.
func (p *pair) peersLine(at site) string {
	if at == unrecorded {
		return "a line that there was no room to record"
	}
	p.fence()
	text := p.board.lines[p.peer][at:]
	return string(text[:max(bytes.IndexByte(text, 0), 0)])
}

// meeting runs an exchange or barrier, and gives its error this core's line, and in a mismatch the other's.
func (c *checker) meeting(function string, meet func() error) error {
	p := c.pair
	if err := c.core.comm.Err(); err != nil {
		return c.core.named(function, err)
	}
	c.mu.Lock()
	p.board.waiting[p.me].Store(uint32(p.siteOf(c.lines.calling(function))))
	c.mu.Unlock()
	err := meet()
	if err == nil {
		p.board.waiting[p.me].Store(uint32(noSite))
	}
	if errors.Is(err, weft.ErrMismatch) {
		if at := site(p.board.waiting[p.peer].Load()); at != noSite {
			err = fmt.Errorf("%w; core %d is in %s", err, p.peer, p.peersLine(at))
		}
	}
	return c.core.named(function, err)
}
