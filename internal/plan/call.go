package plan

import (
	"errors"
	"fmt"

	"github.com/weftfabric/weft/internal/elem"
	"github.com/weftfabric/weft/internal/kernel"
)

// NoRank leaves out one side of an exchange.
const NoRank = -1

// Call is one rank's arguments. Fields that its Kind does not use are zero.
// A Broadcast has its one buffer in both Src and Dst.
type Call struct {
	Kind     Kind
	Type     kernel.Type
	Op       kernel.Op
	Root     int
	To, From int
	Src, Dst Buffer
	Label    *Label // nil unless the caller has more for its peers to check

	// As is set in the first step of a larger call, whose head the step carries in place of its own.
	As *Head
	// Received is set in an [Eager] exchange, whose Dst is the room for whatever comes. Unless the partners' lengths
	// match exactly, the transport stores there how many elements came, or NoRoom if either block did not fit.
	Received *int
}

// NoRoom, as the room in an eager exchange's head or as its result, says that nothing is received.
const NoRoom = -1

// CheckOpAndRoot rejects an element type, operation or root that a kind of call cannot take among size ranks.
func CheckOpAndRoot(kind Kind, layout *elem.Layout, op kernel.Op, root, size int) error {
	if err := layout.Refusal(kind.Reduces(), op); err != nil {
		return err
	}
	if kind == ExclusiveScan && op.Valid() {
		if _, ok := kernel.Identity(layout.Unit, op); !ok {
			return fmt.Errorf("%v has no identity for rank 0 to get: use Scan, or add and divide", op)
		}
	}
	if kind.Reduces() && !kernel.Applies(layout.Unit, op) {
		return kernel.Refusal(layout.Unit, op)
	}
	if kind.Rooted() && uint(root) >= uint(size) {
		return fmt.Errorf("root %d is not one of the %d ranks", root, size)
	}
	return nil
}

// shape is what the lengths of a call come to on one rank. It counts elements.
type shape struct {
	src, dst int  // zero if the rank does not use that buffer
	block    int  // what a sender gives a receiver in a collective
	inPlace  int  // how far into dst src may start
	apart    bool // there is no such place: src and dst must not overlap at all
}

// shape rejects lengths and partners that no peer could make right. It is the one statement of those rules.
func (call *Call) shape(rank, size int) (shape, error) {
	kind, s := call.Kind, shape{src: call.Src.Len, dst: call.Dst.Len, block: call.Src.Len}
	switch scatters, gathers := kind.Scatters(), kind.Gathers(); {
	case call.Received != nil:
		s.apart = true
	case kind.Exchange():
		return call.exchangeShape(rank, size)
	case kind.ToRoot() && rank != call.Root:
		s.dst = 0
	case scatters && kind.FromRoot() && rank != call.Root:
		s.src, s.block = 0, s.dst
	case scatters && !gathers:
		if int64(s.src) != int64(s.dst)*int64(size) {
			return s, fmt.Errorf("src has %d elements, want %d ranks times the %d of dst", s.src, size, s.dst)
		}
		s.block, s.inPlace = s.dst, -rank*s.dst
	case gathers && !scatters:
		if int64(s.dst) != int64(s.src)*int64(size) {
			return s, fmt.Errorf("dst has %d elements, want %d ranks times the %d of src", s.dst, size, s.src)
		}
		s.inPlace = rank * s.src
	case s.src != s.dst:
		return s, unequalLengths(s.src, s.dst)
	case scatters && s.src%size != 0:
		return s, fmt.Errorf("%d elements do not divide among %d ranks", s.src, size)
	case scatters:
		s.block = s.src / size
	}
	return s, nil
}

func (call *Call) exchangeShape(rank, size int) (s shape, err error) {
	s.src, s.dst, s.apart = call.Src.Len, call.Dst.Len, call.Src.Len != call.Dst.Len
	reduces := call.Kind.Reduces() && call.From != NoRank
	switch {
	case call.To < NoRank || call.To >= size:
		return s, fmt.Errorf("cannot send to rank %d: the group has %d ranks", call.To, size)
	case call.From < NoRank || call.From >= size:
		return s, fmt.Errorf("cannot receive from rank %d: the group has %d ranks", call.From, size)
	case (call.To == rank) != (call.From == rank):
		return s, fmt.Errorf("rank %d names itself on one side only (to %d, from %d), which nothing can match", rank, call.To, call.From)
	case reduces && s.src != s.dst:
		return s, unequalLengths(s.src, s.dst)
	}
	if call.To == NoRank && !reduces {
		s.src = 0
	}
	if call.From == NoRank {
		s.dst = 0
	}
	return s, nil
}

// ErrOverlap is the error for buffers that [Plan.Overlaps] rejects.
var ErrOverlap = errors.New("src and dst overlap: they may be the same slice, " +
	"or in a call that gathers or scatters the short one may be this rank's block of the long one")

func unequalLengths(src, dst int) error {
	return fmt.Errorf("src has %d elements and dst has %d: they must be equal", src, dst)
}
