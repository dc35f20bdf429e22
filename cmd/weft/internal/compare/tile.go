package compare

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/weftfabric/weft/cmd/weft/internal/npy"
	"github.com/weftfabric/weft/internal/calls"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/kernel/abi"
)

// tile is a file's array.
type tile struct {
	*npy.Array
	path string
}

func (t tile) pointer() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(t.Data)) }

var float32DType = npy.DType{Kind: npy.Float, Size: 4}

// dtypeOf returns what numpy.save writes for t. It writes the narrow floats of ml_dtypes as raw bytes, except float8_e5m2.
func dtypeOf(t kernel.Type) npy.DType {
	var kind npy.Kind
	switch t.Class() {
	case abi.Float:
		kind = npy.Float
		if t.Narrow() && t != kernel.Float16 && t != kernel.Float8E5M2 {
			kind = npy.Raw
		}
	case abi.Signed:
		kind = npy.Signed
	case abi.Unsigned:
		kind = npy.Unsigned
	}
	return npy.DType{Kind: kind, Size: t.Size()}
}

// ownType returns the type that the file itself states, if it does.
func (t tile) ownType() (kernel.Type, bool) {
	i := slices.IndexFunc(kernel.Types(), func(k kernel.Type) bool { return dtypeOf(k) == t.DType })
	return kernel.Type(i), i >= 0 && t.DType.Kind != npy.Raw
}

func (t tile) describe() string {
	if own, ok := t.ownType(); ok {
		return fmt.Sprintf("%s holds %v", t.path, own)
	}
	return fmt.Sprintf("%s holds raw %d-byte values (%v)", t.path, t.DType.Size, t.DType)
}

var candidates = map[int]string{1: "float8_e4m3, float8_e4m3fn or float8_e5m2", 2: "bfloat16 or float16", 4: "float32", 8: "float64"}

// commonType returns the type that all the files state.
func commonType(tiles []tile) (kernel.Type, error) {
	for _, t := range tiles {
		if _, ok := t.ownType(); !ok {
			return 0, fmt.Errorf("%s, which do not say their type: pass --dtype, such as %s", t.describe(), candidates[t.DType.Size])
		}
		if t.DType != tiles[0].DType {
			return 0, fmt.Errorf("types differ: %s and %s; if both stand for one type, name it with --dtype", tiles[0].describe(), t.describe())
		}
	}
	own, _ := tiles[0].ownType()
	return own, nil
}

// as returns the tile as bit patterns of type want. Integers and raw values of its size are those already.
func (t tile) as(want kernel.Type) (tile, error) {
	switch {
	case t.DType == dtypeOf(want), t.DType.Kind != npy.Float && t.DType.Size == want.Size():
		return t, nil
	case t.DType == float32DType && want.Narrow():
		return t.narrowed(want)
	}
	return t, fmt.Errorf("%s, which cannot be read as %v: want that type, or integers or raw values of %d bytes", t.describe(), want, want.Size())
}

// narrowed undoes the conversion to float32 by which narrow floats often leave PyTorch.
// It refuses to round, since that would hide an error of the device.
func (t tile) narrowed(want kernel.Type) (tile, error) {
	array, err := npy.New(dtypeOf(want), t.Shape)
	if err != nil {
		return t, err
	}
	narrow := tile{array, t.path}
	kernel.Narrow(want, narrow.pointer(), t.pointer(), t.Len())
	for i, had := range calls.As[float32](t.Data) {
		if had != want.Decode32(calls.Bits(want, narrow.Data, i)) && !math.IsNaN(float64(had)) {
			return t, fmt.Errorf("%s, and element %s, %v, is no %v value: convert the array first, or leave out --dtype",
				t.describe(), position(t.Shape.Index(i)), had, want)
		}
	}
	return narrow, nil
}

// storedAs returns elements of type t in the form that another file had, so that one script loads both.
func (t tile) storedAs(dtype npy.DType, elements kernel.Type) (*npy.Array, error) {
	if dtype.Size != elements.Size() {
		wide, err := npy.New(dtype, t.Shape)
		if err == nil {
			kernel.Widen(elements, tile{Array: wide}.pointer(), t.pointer(), t.Len())
		}
		return wide, err
	}
	if dtype == dtypeOf(kernel.Float8E5M2) {
		dtype.Kind = npy.Raw // numpy.load cannot read the f1 that numpy.save writes.
	}
	return &npy.Array{DType: dtype, Shape: t.Shape, Data: t.Data}, nil
}
