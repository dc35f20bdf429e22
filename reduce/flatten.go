package reduce

import (
	"fmt"
	"reflect"
	"sync"
	"unsafe"
)

// Flatten views a slice of structs or arrays as the numbers that they are made of, in the order of memory, without a copy.
// The result's length and capacity are those of s, times the numbers in a T. Only the first call for a pair of types allocates.
//
// T may nest, and each number in it must be an N or of a type defined from N. Anything else is an error that names the field,
// even if s is empty: a pointer, padding or another type. So int is not int64, a [Float16] is not a uint16, and a complex
// number is not two floats. An integer with a Float32 method is taken for another package's narrow float, and refused.
// Fields of size zero are ignored, but T must hold at least one N.
func Flatten[N Element, T any](s []T) ([]N, error) {
	if err := flatError[N, T](); err != nil {
		return nil, err
	}
	each := int(unsafe.Sizeof(s[0]) / unsafe.Sizeof(*new(N)))
	return unsafe.Slice((*N)(data(s)), cap(s)*each)[:len(s)*each], nil
}

type flatKey[N Element, T any] struct{}

var flatErrors sync.Map // from a flatKey to its error, which may be nil

// flatError says why a T is not only Ns, or is nil.
func flatError[N Element, T any]() error {
	known, ok := flatErrors.Load(flatKey[N, T]{})
	if !ok {
		known, _ = flatErrors.LoadOrStore(flatKey[N, T]{}, checkFlat(reflect.TypeFor[T](), reflect.TypeFor[N]()))
	}
	err, _ := known.(error)
	return err
}

func checkFlat(t, number reflect.Type) error {
	fault := "its size is zero"
	if t.Size() > 0 {
		fault = findFault(t, number, "")
	}
	if fault == "" {
		return nil
	}
	return fmt.Errorf("reduce: cannot flatten %v to %v: %s", t, number, fault)
}

// findFault describes the first part of t that is not the number, or returns "". path leads to t from the element.
func findFault(t, number reflect.Type, path string) string {
	switch kind := t.Kind(); {
	case t.Size() == 0:
		return ""
	case kind == reflect.Array:
		return findFault(t.Elem(), number, path+"[0]")
	case kind == reflect.Struct && !isNarrow(t):
		return findFieldFault(t, number, path)
	case kind != number.Kind() || !t.ConvertibleTo(number):
		return fmt.Sprintf("%s has type %v", describePath(path), t)
	}
	// The name is a constant, so that the linker can still drop the program's other unused methods.
	if _, ok := reflect.PointerTo(t).MethodByName("Float32"); ok && (reflect.Zero(t).CanInt() || reflect.Zero(t).CanUint()) {
		return fmt.Sprintf("%s has type %v, whose Float32 method marks it as a narrow float", describePath(path), t)
	}
	return ""
}

// findFieldFault looks for other types first, since they are the usual cause of padding.
func findFieldFault(t, number reflect.Type, path string) string {
	for field := range t.Fields() {
		if fault := findFault(field.Type, number, path+"."+field.Name); fault != "" {
			return fault
		}
	}
	for i := range t.NumField() {
		field, next := t.Field(i), t.Size()
		if i+1 < t.NumField() {
			next = t.Field(i + 1).Offset
		}
		if field.Offset+field.Type.Size() != next {
			return fmt.Sprintf("there is padding after %s", describePath(path+"."+field.Name))
		}
	}
	return ""
}

// isNarrow reports whether the struct t is a narrow float, or defined from one. This package exports no other struct.
func isNarrow(t reflect.Type) bool {
	return t.NumField() == 1 && t.Field(0).PkgPath == reflect.TypeFor[Float16]().PkgPath()
}

func describePath(path string) string {
	switch {
	case path == "":
		return "the element"
	case path[0] == '.':
		return "field " + path[1:]
	}
	return "element " + path
}
