package plan

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/weftfabric/weft/internal/elem"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/tile"
)

// Signature is what ranks must agree on. It holds no pointer, so it can cross processes as bytes.
type Signature struct {
	Head
	Label Label
}

// Head is the part of a Signature that every call has.
type Head struct {
	Kind     Kind
	Type     kernel.Type
	Op       kernel.Op
	Labelled bool
	Root     int32
	// Send and Recv count elements, or with the label of a layout its units, if it has any. A collective has len(src)
	// in both, or in a Scatter len(dst). An uneven one that does not reduce has zero.
	// An eager one has the length of its Src, and its room.
	Send, Recv int64
}

// Label is the rest of a Signature: an [elem.Label] or a [tile.Label]. It fills one cache line.
type Label [8]uint64

// Feeds reports whether what a call with head h sends is what one with head receiver expects.
func (h *Head) Feeds(receiver *Head) bool {
	return h.Kind == receiver.Kind && h.Type == receiver.Type && h.Op == receiver.Op &&
		h.Labelled == receiver.Labelled && h.Root == receiver.Root && h.Send == receiver.Recv
}

// Mirrors reports whether each of two heads feeds the other.
func (h *Head) Mirrors(other *Head) bool {
	// The fields before the lengths fill one word.
	return *(*uint64)(unsafe.Pointer(h)) == *(*uint64)(unsafe.Pointer(other)) && h.Send == other.Recv && h.Recv == other.Send
}

var _ [0]byte = [unsafe.Offsetof(Head{}.Send) - 8]byte{}

// Feeds is [Head.Feeds] with the labels compared too.
func (s *Signature) Feeds(receiver *Signature) bool {
	return s.Head.Feeds(&receiver.Head) && s.Label == receiver.Label
}

// String is safe on any bytes, since a peer may have written them.
func (s Signature) String() string {
	name, args := s.Kind.String(), []string(nil)
	layout, element := (*elem.Label)(&s.Label), s.Type.String()
	send, recv := s.Send, s.Recv
	if s.Labelled && layout.Marked() {
		units := max(layout.Size()/int64(max(s.Type.Size(), 1)), 1)
		element, send, recv = layout.String(), send/units, recv/units
	}
	switch {
	case s.Labelled && !layout.Marked():
		name, args = (*tile.Label)(&s.Label).Describe(element)
	case s.Kind.has(implicit):
		return name
	case s.Kind.Uneven() && !s.Kind.Reduces():
		args = append(args, element)
	case send != recv && s.Kind.Exchange():
		args = append(args, fmt.Sprintf("sends %d %s, receives %d", send, element, recv))
	default:
		args = append(args, fmt.Sprintf("%d %s", send, element))
	}
	if s.Kind.Reduces() {
		args = append(args, s.Op.String())
	}
	if s.Kind.Rooted() {
		args = append(args, fmt.Sprintf("root %d", s.Root))
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}
