package engine

import (
	"fmt"
	"strings"

	"github.com/weftfabric/weft/internal/elem"
	"github.com/weftfabric/weft/internal/kernel"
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
	// Send and Recv count elements. A collective has len(src) in both, or in a Scatter len(dst); an uneven one that
	// does not reduce has zero. With the label of a layout they count its units, if it has any.
	Send, Recv int64
}

// Label is what the maker of a call adds to its signature, in a form of its own. It fills one cache line.
type Label [8]uint64

// DescribeLabel words a call whose label is not a layout's. The package that makes such labels sets it when it is loaded.
var DescribeLabel = func(s *Signature) (name string, args []string) {
	return "a labelled " + s.Kind.String(), []string{fmt.Sprintf("%d %v", s.Send, s.Type)}
}

// Head returns what every peer checks of the call.
func (call *Call) Head() Head {
	if call.agreesOn != nil {
		call = call.agreesOn
	}
	send, recv := call.Src.Len, call.Src.Len
	if call.Kind.Exchange() {
		recv = call.Dst.Len
	} else if call.Kind == Scatter {
		send, recv = call.Dst.Len, call.Dst.Len
	}
	return Head{call.Kind, call.Type, call.Op, call.Label != nil, int32(call.Root), int64(send), int64(recv)}
}

// Signature returns the call's Head and Label. Those of a collective are equal on all ranks.
func (call *Call) Signature() Signature {
	s := Signature{Head: call.Head()}
	if call.Label != nil {
		s.Label = *call.Label
	}
	return s
}

// Feeds reports whether what a call with head h sends is what one with head receiver expects.
func (h *Head) Feeds(receiver *Head) bool {
	return h.Kind == receiver.Kind && h.Type == receiver.Type && h.Op == receiver.Op &&
		h.Labelled == receiver.Labelled && h.Root == receiver.Root && h.Send == receiver.Recv
}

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
		name, args = DescribeLabel(&s)
	case s.Kind.has(implicit):
		return name
	case s.Kind.Uneven() && !s.Kind.Reduces():
		args = append(args, element)
	case send != recv:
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
