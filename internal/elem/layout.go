package elem

import (
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/reduce"
)

// Layout is what the calls know of an element type. Names are no part of it, whether of types or of fields:
// ranks may be different programs, and a type defined from a number is that number.
type Layout struct {
	// To transports and kernels an element is so many Units: itself if it is a real number,
	// two floats if it is a complex one, and otherwise its bytes, which may be none.
	Unit  kernel.Type
	Units int
	// Label tells the type from its Unit and from other layouts. It is nil for a real number.
	Label *Label
	// Err says why no call takes the type.
	Err error
	// ReduceErr says why no call that reduces takes it.
	ReduceErr error
}

// Size returns the bytes in an element.
func (l *Layout) Size() int { return l.Units * l.Unit.Size() }

// Refusal says why a call cannot take the type, or is nil. The kernels judge the operations of a real number.
func (l *Layout) Refusal(reduces bool, op kernel.Op) error {
	if reduces && l.ReduceErr != nil {
		return l.ReduceErr
	}
	if l.Err != nil || !reduces || l.Label == nil || !op.Valid() || op == kernel.Add || op == kernel.Avg {
		return l.Err
	}
	return fmt.Errorf("%v has no %v: complex numbers take Add and Avg", l.Label, op)
}

// LayoutOf returns the layout of T. Only the first call for a type allocates or reflects.
func LayoutOf[T any]() *Layout {
	if t := TypeOf[T](); t != Other {
		return &numbers[t]
	}
	return cached((*T)(nil))
}

// LayoutFor is LayoutOf for a type that is known only at run time.
func LayoutFor(t reflect.Type) *Layout { return cached(reflect.Zero(reflect.PointerTo(t)).Interface()) }

// Number returns the layout of a real number.
func Number(t kernel.Type) *Layout { return &numbers[t] }

var numbers = func() (numbers []Layout) {
	for _, t := range kernel.Types() {
		numbers = append(numbers, Layout{Unit: t, Units: 1})
	}
	return numbers
}()

var layouts sync.Map // from a nil *T to its *Layout

func cached(pointer any) *Layout {
	l, ok := layouts.Load(pointer)
	if !ok {
		l, _ = layouts.LoadOrStore(pointer, newLayout(reflect.TypeOf(pointer).Elem()))
	}
	return l.(*Layout)
}

func newLayout(t reflect.Type) *Layout {
	if number := numberOf(t); number != Other {
		return &Layout{Unit: number, Units: 1, ReduceErr: refuseForeignFloat(t, number)}
	}
	var s spelling
	if pointer := s.add(t); pointer != nil {
		return &Layout{Err: fmt.Errorf("the element type %v has pointers (%v), which mean nothing on another rank", t, pointer)}
	}
	l := &Layout{Unit: kernel.Uint8, Units: int(t.Size()), Label: newLabel(s.text.String(), s.offsets, t.Size())}
	if t.Kind() == reflect.Complex64 {
		l.Unit, l.Units = kernel.Float32, 2
	} else if t.Kind() == reflect.Complex128 {
		l.Unit, l.Units = kernel.Float64, 2
	} else {
		l.ReduceErr = fmt.Errorf("%v is no number: it can be moved or folded, but not reduced with an operation", l.Label)
	}
	return l
}

// refuseForeignFloat returns an error if t is an integer with a Float32 method, which is how other packages define narrow floats.
func refuseForeignFloat(t reflect.Type, number kernel.Type) error {
	// The name is a constant, so that the linker can still drop the program's other unused methods.
	if _, ok := reflect.PointerTo(t).MethodByName("Float32"); !ok || number.Float() {
		return nil
	}
	return fmt.Errorf("the element type %v has a Float32 method, but would be reduced as %v: if it is a narrow float, "+
		"view the slice with reduce.AsFloat16, AsBFloat16, AsFloat8E4M3, AsFloat8E4M3FN or AsFloat8E5M2; if it is an integer, pass a []%v",
		t, number, t.Kind())
}

// narrow has the floats that are structs. Only a type defined from one of them converts to it, since its field is not exported.
var narrow = map[reflect.Type]kernel.Type{
	reflect.TypeFor[reduce.Float16]():      kernel.Float16,
	reflect.TypeFor[reduce.BFloat16]():     kernel.BFloat16,
	reflect.TypeFor[reduce.Float8E4M3]():   kernel.Float8E4M3,
	reflect.TypeFor[reduce.Float8E4M3FN](): kernel.Float8E4M3FN,
	reflect.TypeFor[reduce.Float8E5M2]():   kernel.Float8E5M2,
}

// numberOf returns the real number that t is defined from, or Other.
func numberOf(t reflect.Type) kernel.Type {
	var name string
	switch {
	case t.Kind() == reflect.Struct:
		for float, number := range narrow {
			if t.ConvertibleTo(float) {
				return number
			}
		}
	case t.Kind() >= reflect.Int && t.Kind() <= reflect.Int64:
		name = "int"
	case t.Kind() >= reflect.Uint && t.Kind() <= reflect.Uintptr:
		name = "uint"
	case t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64:
		name = "float"
	}
	number, err := kernel.ParseType(fmt.Sprint(name, 8*t.Size()))
	if err != nil {
		return Other
	}
	return number
}

// spelling is a type as Go writes it, without names, and where its fields lie.
type spelling struct {
	text    strings.Builder
	offsets []uint64
}

// add spells t, unless it has a part that is or hides a pointer, which it returns.
func (s *spelling) add(t reflect.Type) (pointer reflect.Type) {
	number, kind := numberOf(t), t.Kind()
	switch {
	case number != Other:
		s.text.WriteString(number.String())
	case kind == reflect.Bool || kind == reflect.Complex64 || kind == reflect.Complex128:
		s.text.WriteString(kind.String())
	case kind == reflect.Array && t.Len() == 0: // holds no pointer, whatever it is an array of
		s.text.WriteString("[0]")
	case kind == reflect.Array:
		fmt.Fprintf(&s.text, "[%d]", t.Len())
		return s.add(t.Elem())
	case kind == reflect.Struct:
		s.text.WriteString("struct{")
		for i := 0; i < t.NumField() && pointer == nil; i++ {
			if i > 0 {
				s.text.WriteString("; ")
			}
			s.offsets = append(s.offsets, uint64(t.Field(i).Offset), uint64(t.Field(i).Type.Size()))
			pointer = s.add(t.Field(i).Type)
		}
		s.text.WriteString("}")
	default:
		return t
	}
	return pointer
}
