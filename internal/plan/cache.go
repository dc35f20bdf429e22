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
type Cache struct {
	buckets [1 << bucketBits]*entry
	entries []*entry
	oldest  int
	spare   *entry // not in any bucket, so that a call which is refused leaves the cache as it was
	Group   *Group
}

type entry struct {
	key
	element elementType // of a plan from Find; nil for one from FindCall
	next    *entry      // in its bucket
	bucket  uint8
	Plan

	// For FindCall: what the Call pointed to, which its maker may change.
	as      bool
	strides *[2]Strides
}

// key is the arguments that are numbers. A collective has its root in to.
type key struct {
	form                     form
	srcLen, dstLen, to, from int
}

// form is a kind, an operation, and the element's size or type, in one word.
type form uint32

func formOf(kind Kind, op kernel.Op, element uint8) form {
	return form(kind) | form(op)<<8 | form(element)<<16
}

func bucketOf(f form, srcLen, dstLen, to int) uint64 {
	const golden = 0x9E3779B97F4A7C15
	return (uint64(srcLen+dstLen)<<32 + uint64(to)<<24 + uint64(f)) * golden >> (64 - bucketBits)
}

// elementType stands for a Go type, which a type assertion then tells in one comparison.
type elementType interface{ layout() *elem.Layout }

type elementOf[T any] struct{}

func (elementOf[T]) layout() *elem.Layout { return elem.LayoutOf[T]() }

// Find returns the plan of a call on slices of T. A collective has its root, if any, in to.
func Find[T any](c *Cache, kind Kind, op kernel.Op, srcLen, dstLen, to, from int) (*Plan, error) {
	f := formOf(kind, op, uint8(unsafe.Sizeof(*new(T))))
	for e := c.buckets[bucketOf(f, srcLen, dstLen, to)]; e != nil; e = e.next {
		if _, same := e.element.(elementOf[T]); same && e.form == f && e.srcLen == srcLen && e.dstLen == dstLen && e.to == to && e.from == from {
			return &e.Plan, nil
		}
	}
	return c.addSlices(f, srcLen, dstLen, to, from, elementOf[T]{})
}

func (c *Cache) addSlices(f form, srcLen, dstLen, to, from int, element elementType) (*Plan, error) {
	layout := element.layout()
	call := Call{Kind: Kind(f), Op: kernel.Op(f >> 8), Src: Buffer{Len: srcLen}, Dst: Buffer{Len: dstLen}, Label: (*Label)(layout.Label)}
	if call.Kind.Exchange() {
		call.To, call.From = to, from
	} else {
		call.Root = to
	}
	e := c.vacant()
	e.key, e.element = key{f, srcLen, dstLen, to, from}, element
	return c.add(e, &call, layout)
}

// FindCall returns the plan of a call whose lengths count elements of its Type.
func (c *Cache) FindCall(call *Call) (*Plan, error) {
	k := key{formOf(call.Kind, call.Op, uint8(call.Type)), call.Src.Len, call.Dst.Len, call.To + call.Root, call.From}
	for e := c.buckets[bucketOf(k.form, k.srcLen, k.dstLen, k.to)]; e != nil; e = e.next {
		if e.element == nil && e.key == k && e.Received == call.Received && same(e.Labelled, &e.Label, call.Label) && same(e.as, &e.Head, call.As) &&
			same(e.SrcStrides != nil, e.SrcStrides, call.Src.Strides) && same(e.DstStrides != nil, e.DstStrides, call.Dst.Strides) {
			return &e.Plan, nil
		}
	}
	e := c.vacant()
	e.key, e.element, e.as = k, nil, call.As != nil
	own := Call{
		Kind: call.Kind, Op: call.Op, Root: call.Root, To: call.To, From: call.From, Label: call.Label, As: call.As, Received: call.Received,
		Src: Buffer{Len: call.Src.Len, Strides: e.keep(0, call.Src.Strides)}, Dst: Buffer{Len: call.Dst.Len, Strides: e.keep(1, call.Dst.Strides)},
	}
	return c.add(e, &own, elem.Number(call.Type))
}

// same compares what an entry has kept, if anything, with what a call points to.
func same[T comparable](kept bool, value, given *T) bool {
	return kept == (given != nil) && (!kept || *value == *given)
}

// keep returns the entry's own copy of some strides.
func (e *entry) keep(i int, strides *Strides) *Strides {
	if strides == nil {
		return nil
	}
	if e.strides == nil {
		e.strides = new([2]Strides)
	}
	e.strides[i] = *strides
	return &e.strides[i]
}

func (c *Cache) vacant() *entry {
	if c.spare == nil {
		c.spare = new(entry)
	}
	return c.spare
}

// add plans a call in the vacant entry, and keeps that.
func (c *Cache) add(e *entry, call *Call, layout *elem.Layout) (*Plan, error) {
	if err := c.Group.plan(&e.Plan, call, layout); err != nil {
		return nil, err
	}
	if len(c.entries) < CacheSize {
		c.entries, c.spare = append(c.entries, e), nil
	} else {
		c.spare, c.entries[c.oldest] = c.entries[c.oldest], e
		c.oldest = (c.oldest + 1) % CacheSize
		link := &c.buckets[c.spare.bucket]
		for *link != c.spare {
			link = &(*link).next
		}
		*link = c.spare.next
	}
	e.bucket = uint8(bucketOf(e.form, e.srcLen, e.dstLen, e.to))
	e.next, c.buckets[e.bucket] = c.buckets[e.bucket], e
	return &e.Plan, nil
}

// Clear forgets every plan. It follows a change to the Group.
func (c *Cache) Clear() { *c = Cache{Group: c.Group} }
