package elem

import (
	"slices"
	"strconv"
	"testing"

	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/reduce"
)

func TestTypeOf(t *testing.T) {
	got := []kernel.Type{
		TypeOf[float64](), TypeOf[float32](), TypeOf[reduce.Float16](), TypeOf[reduce.BFloat16](),
		TypeOf[reduce.Float8E4M3](), TypeOf[reduce.Float8E4M3FN](), TypeOf[reduce.Float8E5M2](),
		TypeOf[int8](), TypeOf[int16](), TypeOf[int32](), TypeOf[int64](),
		TypeOf[uint8](), TypeOf[uint16](), TypeOf[uint32](), TypeOf[uint64](),
	}
	if !slices.Equal(got, kernel.Types()) {
		t.Errorf("got %v, want %v", got, kernel.Types())
	}
	width := strconv.Itoa(strconv.IntSize)
	if signed, unsigned := TypeOf[int](), TypeOf[uint](); signed.String() != "int"+width || unsigned.String() != "uint"+width {
		t.Errorf("int and uint are %v and %v", signed, unsigned)
	}
}
