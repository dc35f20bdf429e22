package plan

import (
	"unsafe"

	"github.com/weftfabric/weft/internal/elem"
	"github.com/weftfabric/weft/internal/kernel"
)

// CacheSize is how many plans a Cache keeps. It allocates for each until it is full, and then replaces the oldest.
const CacheSize = 64

const bucketBits = 7

// Cache keeps the plans of a rank's recent calls. A plan is valid until the next lookup.
// A call on slices is looked up by whoever makes it, with Bucket and Add, since a short one has no time for a function call.
type Cache struct {
	Group   *Group
	buckets [1 << bucketBits]*Entry
	entries []*Entry
	oldest  int
	spare   *Entry // not in any bucket, so that a call which is refused leaves the cache as it was
}

// Entry is a plan, and the call that it is for.
type Entry struct {
	Plan
	Key     Key
	Element Element // nil for a plan from FindCall
	Next    *Entry  // in its bucket

	bucket **Entry
	// For FindCall: what the Call pointed to, which its maker may change.
	as      bool
	strides *[2]Strides
}

// Key is the arguments that are numbers. A collective has its root, if any, in To.
type Key struct {
	Form                     Form
	SrcLen, DstLen, To, From int
}

// Form is a kind of call times KindForm, plus its operation.
type Form uint32

// KindForm leaves the low byte of a Form to the operation.
const KindForm Form = 1 << 8

// Kind returns the kind.
func (f Form) Kind() Kind { return Kind(f / KindForm) }

// Element stands for a Go type, which a type assertion then tells in one comparison.
type Element interface {
	layout() *elem.Layout
	size() uintptr
}

// ElementOf is the Element of T.
type ElementOf[T any] struct{}

func (ElementOf[T]) layout() *elem.Layout { return elem.LayoutOf[T]() }
func (ElementOf[T]) size() uintptr        { return unsafe.Sizeof(*new(T)) }

// ElementWith is the Element of a type that is known only at run time.
type ElementWith struct{ Layout *elem.Layout }

func (e ElementWith) layout() *elem.Layout { return e.Layout }
func (e ElementWith) size() uintptr        { return uintptr(e.Layout.Size()) }

// Bucket returns the head of the list that has a call's entry, if any has. lengths is the sum of the two.
func (c *Cache) Bucket(form Form, elementSize uintptr, lengths, to int) **Entry {
	const golden = 0x9E3779B1
	return &c.buckets[(uint32(lengths<<16+to*8)+uint32(form)+uint32(elementSize<<24))*golden>>(32-bucketBits)]
}

// Find returns the plan of a call on slices, for one that has the time.
func (c *Cache) Find(element Element, k Key) (*Plan, error) {
	for e := *c.Bucket(k.Form, element.size(), k.SrcLen+k.DstLen, k.To); e != nil; e = e.Next {
		if e.Key == k && e.Element == element {
			return &e.Plan, nil
		}
	}
	return c.Add(element, k)
}

// Add plans a call on slices, and keeps the plan.
func (c *Cache) Add(element Element, k Key) (*Plan, error) {
	layout := element.layout()
	call := Call{Kind: k.Form.Kind(), Op: kernel.Op(k.Form), Src: Buffer{Len: k.SrcLen}, Dst: Buffer{Len: k.DstLen}, Label: (*Label)(layout.Label)}
	if call.Kind.Exchange() {
		call.To, call.From = k.To, k.From
	} else {
		call.Root = k.To
	}
	e := c.vacant()
	e.Key, e.Element = k, element
	return c.add(e, &call, layout, element.size())
}

// FindCall returns the plan of a call whose lengths count elements of its Type.
func (c *Cache) FindCall(call *Call) (*Plan, error) {
	k := Key{Form(call.Type)<<16 | KindForm*Form(call.Kind) | Form(call.Op), call.Src.Len, call.Dst.Len, call.To + call.Root, call.From}
	for e := *c.Bucket(k.Form, 0, k.SrcLen+k.DstLen, k.To); e != nil; e = e.Next {
		if e.Element == nil && e.Key == k && e.Received == call.Received && same(e.Labelled, &e.Label, call.Label) && same(e.as, &e.Head, call.As) &&
			same(e.SrcStrides != nil, e.SrcStrides, call.Src.Strides) && same(e.DstStrides != nil, e.DstStrides, call.Dst.Strides) {
			return &e.Plan, nil
		}
	}
	e := c.vacant()
	e.Key, e.Element, e.as = k, nil, call.As != nil
	own := Call{
		Kind: call.Kind, Op: call.Op, Root: call.Root, To: call.To, From: call.From, Label: call.Label, As: call.As, Received: call.Received,
		Src: Buffer{Len: call.Src.Len, Strides: e.keep(0, call.Src.Strides)}, Dst: Buffer{Len: call.Dst.Len, Strides: e.keep(1, call.Dst.Strides)},
	}
	return c.add(e, &own, elem.Number(call.Type), 0)
}

// same compares what an entry has kept, if anything, with what a call points to.
func same[T comparable](kept bool, value, given *T) bool {
	return kept == (given != nil) && (!kept || *value == *given)
}

// keep returns the entry's own copy of some strides.
func (e *Entry) keep(i int, strides *Strides) *Strides {
	if strides == nil {
		return nil
	}
	if e.strides == nil {
		e.strides = new([2]Strides)
	}
	e.strides[i] = *strides
	return &e.strides[i]
}

func (c *Cache) vacant() *Entry {
	if c.spare == nil {
		c.spare = new(Entry)
	}
	return c.spare
}

// add plans a call in the vacant entry, and keeps that.
func (c *Cache) add(e *Entry, call *Call, layout *elem.Layout, elementSize uintptr) (*Plan, error) {
	if err := c.Group.plan(&e.Plan, call, layout); err != nil {
		return nil, err
	}
	if len(c.entries) < CacheSize {
		c.entries, c.spare = append(c.entries, e), nil
	} else {
		c.spare, c.entries[c.oldest] = c.entries[c.oldest], e
		c.oldest = (c.oldest + 1) % CacheSize
		link := c.spare.bucket
		for *link != c.spare {
			link = &(*link).Next
		}
		*link = c.spare.Next
	}
	e.bucket = c.Bucket(e.Key.Form, elementSize, e.Key.SrcLen+e.Key.DstLen, e.Key.To)
	e.Next, *e.bucket = *e.bucket, e
	return &e.Plan, nil
}

// Clear forgets every plan. It follows a change to the Group.
func (c *Cache) Clear() { *c = Cache{Group: c.Group} }
