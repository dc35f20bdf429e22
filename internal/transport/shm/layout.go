// Package shm is the transport for ranks on one host, whether goroutines or processes.
// A rank's endpoint is a group (the shared block, and how it fails), a waiter, an exchanger with its ring, and a collective.
//
// # Layout
//
// A group's memory is one block, zero at the start:
//
//	header | member × n | tree | result | outboxes | common table (two ranks only) | (two staging buffers, ring, probe, bounce buffers) × n
//
// Goroutines have only a small ring there, and make the full one with what follows it, the outboxes and the common table when they first need them.
// Each rank owns one member and one ring, so memory grows with ranks, not with pairs.
// The comment on each field below says who writes it. Words with different writers are
// 128 bytes apart, since processors fetch cache lines in pairs.
//
// # Ordering
//
// Every word that two ranks race on is a sync/atomic value, and so sequentially consistent on
// every architecture (STLR and LDAR on arm64). Plain data is written before the atomic that
// publishes it, and read after loading that atomic:
//
//	post.sequence    publishes the post, and the first ring chunk if it says so
//	member.head      publishes the ring up to that position
//	member.tail      frees the ring up to that position
//	member.acks      frees a post; after a direct transfer, publishes the peer's writes to dst
//	note.word        publishes a report or an outcome of the tree; counter.go has the counter's words
//	header.failed    publishes that rank's fault
//	member.failed    likewise, and with member.left all its messages; wire.go has their words
//
// A post's sequence, and the head in the middle of a message, need only be releases (see engine.StoreRelease):
// an atomic operation and another look at sleeping follow before their writer waits or returns.
// Streaming stores are fenced by the kernel that makes them. Two handshakes rely on a store
// being ordered before a later load, which sequential consistency gives:
//
//   - A waiter sets sleeping and then looks again; a publisher publishes and then looks at sleeping.
//   - A rank sets touching, then looks at failed, before it touches a peer's buffers, and clears
//     touching, then looks at failed, before it trusts what it read. A rank that gives up sets
//     failed, and then looks at every touching (touch.go).
//
// Nothing a peer writes is trusted as an index: ring positions are masked, lengths come from the
// rank's own arguments once the signatures agree, and addresses go through backend.resolve.
package shm

import (
	"sync/atomic"
	"unsafe"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/plan"
)

// protocolVersion changes with the layout or its meaning. Ranks of different versions do not join.
const protocolVersion = 6

const (
	lineBytes   = 64
	apartBytes  = 2 * lineBytes
	pageBytes   = 4096
	inlineBytes = 32
	postCount   = 2
	postBytes   = 2 * apartBytes
	commonSlots = 4096
)

type header struct {
	failed     atomic.Uint32 // by the first rank to fail: its rank + 1
	departures atomic.Uint32 // by each rank that closes
	alerts     atomic.Uint64 // one more by each rank that has closed or failed, or asks whom the others wait for
	_          [apartBytes - 16]byte

	counter
}

type member struct {
	posts [postCount]post // by the owner, in turn: its last two exchanges

	head atomic.Uint64 // by the owner: the ring position written up to
	_    [apartBytes - 8]byte

	tail  atomic.Uint64 // by the owner's receiver: the ring position read up to
	acks  atomic.Uint64 // by its partners: sums of ackSent and ackReceived
	beats atomic.Uint64 // by its partners, in long work on its buffers
	_     [apartBytes - 24]byte

	sleeping atomic.Uint32 // set by the owner, cleared by whoever wakes it; the futex word
	left     atomic.Uint32 // by the owner, on Close
	made     made
	failed   atomic.Uint32 // by the owner, once it has given up and sends no more messages
	_        [apartBytes - 12 - unsafe.Sizeof(made{})]byte

	touching atomic.Uint64 // by the owner, while it touches peers' buffers: 1 + the byte of each block that it starts at
	moved    fault.Stamp   // by the owner
	_        [apartBytes - 16]byte

	entry entry // by the owner, before it arrives at a collective

	status
	port
}

// made is the blocks that a rank has made for others, who may fail before they take their hold.
type made struct {
	child     atomic.Uint64 // by the owner, in a Split: the handle of its new group
	childSize atomic.Uint32
	unopened  atomic.Int32  // one less by each rank that opens it
	commons   atomic.Uint64 // by the owner: how many times it has been first in AllocCommon
}

// post announces one exchange. All that a small one needs is in the first cache line.
type post struct {
	sequence atomic.Uint64
	head     plan.Head
	locator  locator                      // or the data itself, if it is at most inlineBytes
	_        [apartBytes - lineBytes]byte // or each write above would take the label out of the partner's cache too

	serial uint64 // of the plan that has this label
	label  plan.Label
	_      [postBytes - apartBytes - 8 - unsafe.Sizeof(plan.Label{})]byte
}

// post takes an offset of 0 or postBytes.
func (m *member) post(offset uintptr) *post { return (*post)(unsafe.Add(unsafe.Pointer(m), offset)) }

func (p *post) inline() unsafe.Pointer { return unsafe.Pointer(&p.locator) }

// locator says where the data of a larger exchange is.
type locator struct {
	start    uint64 // ring position of the first chunk
	src, dst uint64 // addresses for backend.resolve, if offered
	flags    uint64
}

// Bits of locator.flags. With none, the whole message is in the ring.
const (
	bounced      = 1 << iota // it is in the bounce buffer whose ID is src instead
	chunked                  // more chunks follow, or may
	unwritten                // not even the first is in the ring yet
	fineChunks               // the chunks are of Tuning.FineBytes
	probed                   // the receiver is to read the sender's probe buffer just before it acknowledges
	offersBounce             // the receiver gets the empty bounce buffer src; if it offers one too, the chunks go through the two
	offersPull               // the receiver is to read src
	offersHalves             // if the partner offers the same, each reduces half into both results
	lends                    // a partner that has yet to post may do both sides' work, on src and dst
	served                   // it has done so
)

// What a partner adds to member.acks when it is done with a side of a post.
const (
	ackSent     = plan.SendSide
	ackReceived = plan.RecvSide
)

// Each fails to compile if the size is not exactly the one that keeps writers apart.
var (
	_ [0]byte = [unsafe.Sizeof(post{}) - postBytes]byte{}
	_ [0]byte = [unsafe.Sizeof(locator{}) - inlineBytes]byte{}
	_ [0]byte = [unsafe.Offsetof(member{}.posts)]byte{}
	_ [0]byte = [unsafe.Sizeof(entry{}) - 2*apartBytes]byte{}
	_ [0]byte = [unsafe.Sizeof(member{}) % apartBytes]byte{}
)

// layout is where the parts of a group's block start, in bytes.
type layout struct {
	members, tree, result, outboxes, commons, channels int
	channelBytes, bytes                                int
}

func layOut(size int, t *Tuning) layout {
	var l layout
	l.members = int(unsafe.Sizeof(header{}))
	l.tree = l.members + size*int(unsafe.Sizeof(member{}))
	l.result = l.tree + treeBytes(size, t)
	l.outboxes = l.result + t.ResultBytes
	l.commons, l.channels, l.channelBytes = l.outboxes, l.outboxes, 2*t.StagingBytes+t.SmallRingBytes
	if t.SmallRingBytes == 0 {
		l.commons += 2 * size * t.OutboxBytes
		l.channels, l.channelBytes = l.commons, l.channelBytes+t.fullBytes()
		if size == 2 {
			l.channels += commonSlots * 8
		}
	}
	l.channels = roundUp(l.channels, min(pageBytes, max(l.channelBytes&-l.channelBytes, apartBytes)))
	l.bytes = l.channels + size*l.channelBytes
	return l
}

// roundUp rounds to a multiple of a power of two.
func roundUp[T int | int64 | uint64](n, multiple T) T { return (n + multiple - 1) &^ (multiple - 1) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }
