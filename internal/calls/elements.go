package calls

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/elem"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/names"
	"github.com/weftfabric/weft/lnc"
	"github.com/weftfabric/weft/reduce"
)

// Element is the generic API, instantiated for one Go type.
type Element struct {
	Name string
	// An element is Size bytes, and is checked as values of Type: a complex number as two floats, and a struct as bytes.
	Type  kernel.Type
	Size  int
	class class

	// Bind is for the calls on slices.
	Bind Binder
	// Alloc is [weft.Alloc] of n elements.
	Alloc func(c *weft.Comm, n int) ([]byte, error)
	// NewTiles makes tiles of n elements, a multiple of [Partitions].
	NewTiles func(core *lnc.Core, n int) (*Tiles, error)
}

// class says which calls take a type.
type class uint8

const (
	plain class = iota
	namedNumber
	complexNumber
	opaque
)

// token is a struct with padding, whose size is no power of two.
type token struct {
	ID    int32
	Score float32
	Last  bool
}

type (
	celsius  float32
	gradient reduce.BFloat16
)

// Named has the types that a user can ask for by name. The first are those of [kernel.Types], in order.
var Named = []*Element{
	element[float64](), element[float32](), element[reduce.Float16](), element[reduce.BFloat16](),
	element[reduce.Float8E4M3](), element[reduce.Float8E4M3FN](), element[reduce.Float8E5M2](),
	element[int8](), element[int16](), element[int32](), element[int64](),
	element[uint8](), element[uint16](), element[uint32](), element[uint64](),
	newElement("complex64", kernel.Float32, complexNumber, invokeOnNumbers[complex64]),
	newElement("complex128", kernel.Float64, complexNumber, invokeOnNumbers[complex128]),
	newElement("struct", kernel.Uint8, opaque, invokeOnAny[token]),
}

// Elements has a Go type of every sort that the calls take.
var Elements = append(slices.Clone(Named),
	element[int](), element[uint](),
	newElement("celsius", kernel.Float32, namedNumber, invokeOnNumbers[celsius]),
	newElement("duration", kernel.Int64, namedNumber, invokeOnNumbers[time.Duration]),
	newElement("gradient", kernel.Uint16, opaque, invokeOnAny[gradient]),
	newElement("bool", kernel.Uint8, opaque, invokeOnAny[bool]),
	newElement("array", kernel.Uint8, opaque, invokeOnAny[[3]byte]),
)

// ElementOf returns the element that is one value of type t.
func ElementOf(t kernel.Type) *Element { return Named[t] }

// FindElement reads the name of one of Named.
func FindElement(name string) (*Element, error) {
	others := Named[len(kernel.Types()):]
	var choices []string
	for _, e := range others {
		if strings.EqualFold(strings.TrimSpace(name), e.Name) {
			return e, nil
		}
		choices = append(choices, e.Name)
	}
	t, err := names.Type(name)
	if err != nil {
		return nil, fmt.Errorf("%w, %s", err, strings.Join(choices, ", "))
	}
	return ElementOf(t), nil
}

func element[T weft.Element]() *Element {
	e := newElement(elem.TypeOf[T]().String(), elem.TypeOf[T](), plain, invokeOnElements[T])
	e.NewTiles = newTiles[T]
	return e
}

func newElement[T any](name string, t kernel.Type, c class, invoke invoker[T]) *Element {
	alloc := func(c *weft.Comm, n int) ([]byte, error) {
		s, err := weft.Alloc[T](c, n)
		return As[byte](s), err
	}
	return &Element{Name: name, Type: t, Size: int(unsafe.Sizeof(*new(T))), class: c, Bind: invoke.bind, Alloc: alloc}
}

func (e *Element) String() string { return e.Name }

// CheckOp says why the call cannot apply op to any elements, if it cannot.
func (c *Call) CheckOp(op kernel.Op) error {
	switch {
	case op == kernel.Avg && c.Folds:
		return fmt.Errorf("%s has no avg, which is not associative", c.Name)
	case op == kernel.Avg && c.Senders == BeforeSelf:
		return fmt.Errorf("%s has no avg, which lacks an identity", c.Name)
	}
	return nil
}

// Check says why the call cannot take elements e and apply op to them, if it cannot. A call that does not reduce ignores op.
func (c *Call) Check(e *Element, op kernel.Op) error {
	if err := c.CheckOp(op); err != nil {
		return err
	}
	switch {
	case c.BenchOnly && e.class != plain:
		return fmt.Errorf("%s takes real numbers", c.Name)
	case !c.Reduces:
	case c.Folds && e.class != plain && op != kernel.Add:
		return errors.New("a fold of any operation but add needs a real type")
	case c.Folds && e.class != plain:
	case e.class == opaque:
		return errors.New("the calls that reduce take numbers")
	case c.Tiles && op != kernel.Add && op != kernel.Max && op != kernel.Min:
		return errors.New("the lnc calls take add, max and min")
	case op.Bitwise() && e.Type.Float():
		return fmt.Errorf("bitwise %v needs an integer type", op)
	case e.class == complexNumber && op != kernel.Add && op != kernel.Avg:
		return errors.New("max, min and prod need a real type")
	case op == kernel.Avg && !e.Type.Float():
		return errors.New("avg needs a floating-point type")
	}
	return nil
}
