package message

import (
	"slices"
	"unsafe"

	"github.com/weftfabric/weft/internal/elem"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/kernel"
)

// A label is too long for a First frame, so a sender defines each type once for each receiver, and then gives its index.

// elementType is a type that a sender has defined. A real number has no label.
type elementType struct {
	unit  kernel.Type
	label elem.Label
}

const labelBytes = int(unsafe.Sizeof(elem.Label{}))

func typeOf(l *elem.Layout) *elementType {
	t := &elementType{unit: l.Unit}
	if l.Label != nil {
		t.label = *l.Label
	}
	return t
}

func (t *elementType) is(l *elem.Layout) bool {
	if l.Label == nil {
		return t.unit == l.Unit && !t.label.Marked()
	}
	return t.unit == l.Unit && t.label == *l.Label
}

func (t *elementType) String() string {
	if t.label.Marked() {
		return t.label.String()
	}
	return t.unit.String()
}

// typeIndex defines a type for a receiver, unless that has been done.
func (m *Mailbox) typeIndex(p *peer, l *elem.Layout) (uint32, error) {
	if i := slices.Index(p.defined, l); i >= 0 {
		return uint32(i), nil
	}
	f := Frame{Kind: Define, Type: uint32(l.Unit)}
	if l.Label != nil {
		f.Bytes = uint32(labelBytes)
	}
	m.out = f
	if err := m.putOut(p, unsafe.Pointer(l.Label)); err != nil {
		return 0, err
	}
	p.defined = append(p.defined, l)
	return uint32(len(p.defined) - 1), nil
}

// define takes in a Define frame.
func (m *Mailbox) define(p *peer, f *Frame, b Buffer) error {
	t := &elementType{unit: kernel.Type(f.Type)}
	switch int(f.Bytes) {
	case 0:
	case labelBytes:
		t.label = *(*elem.Label)(b.Ptr)
		m.Wire.Release(p.rank, b)
	default:
		return fault.ErrCorrupt
	}
	p.types = append(p.types, t)
	return nil
}
