package kernel

import "unsafe"

// Other stands for any Go type that has no kernels.
const Other = ^Type(0)

// TypeOf maps the Go type T to its element type, or to [Other]. int and uint count as the sized integer of their width.
// The other parameters are the narrow floats of package reduce, which imports this one.
func TypeOf[T, F16, BF16, E4M3, E4M3FN, E5M2 any]() Type {
	p := any((*T)(nil))
	// The size is a constant in each instance, which therefore has only a few types to try.
	switch unsafe.Sizeof(*new(T)) {
	case 1:
		switch p.(type) {
		case *E4M3:
			return Float8E4M3
		case *E4M3FN:
			return Float8E4M3FN
		case *E5M2:
			return Float8E5M2
		case *int8:
			return Int8
		case *uint8:
			return Uint8
		}
	case 2:
		switch p.(type) {
		case *BF16:
			return BFloat16
		case *F16:
			return Float16
		case *int16:
			return Int16
		case *uint16:
			return Uint16
		}
	case 4:
		if _, ok := p.(*float32); ok { // the commonest, and a switch would search
			return Float32
		}
		switch p.(type) {
		case *int32, *int:
			return Int32
		case *uint32, *uint:
			return Uint32
		}
	case 8:
		if _, ok := p.(*float64); ok {
			return Float64
		}
		switch p.(type) {
		case *int64, *int:
			return Int64
		case *uint64, *uint:
			return Uint64
		}
	}
	return Other
}
