package calls

import (
	"context"
	"errors"
	"slices"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/elem"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/lnc"
	"github.com/weftfabric/weft/reduce"
)

// Args are one rank's arguments. A call ignores those that it does not take.
type Args struct {
	Position
	Comm     *weft.Comm
	Op       kernel.Op
	Src, Dst []byte
}

// args are Args with their types.
type args[T weft.Element] struct {
	Args
	binder[T]
	ctx      context.Context
	op       weft.Op
	src, dst []T
}

// Binder returns a function that makes a call, as often as it is itself called.
type Binder func(ctx context.Context, call *Call, a Args) func() error

// Element is the generic API, instantiated for one Go type.
type Element struct {
	Type kernel.Type
	// Bind is for the calls on slices.
	Bind Binder
	// Alloc is [weft.Alloc] of n elements.
	Alloc func(c *weft.Comm, n int) ([]byte, error)
	// NewTiles makes tiles of n elements, a multiple of [Partitions].
	NewTiles func(core *lnc.Core, n int) (*Tiles, error)
}

// Elements has every Go type that the calls take.
var Elements = []Element{
	element[float64](), element[float32](), element[reduce.Float16](), element[reduce.BFloat16](),
	element[reduce.Float8E4M3](), element[reduce.Float8E4M3FN](), element[reduce.Float8E5M2](),
	element[int8](), element[int16](), element[int32](), element[int64](), element[int](),
	element[uint8](), element[uint16](), element[uint32](), element[uint64](), element[uint](),
}

// ElementOf returns the first of Elements that has type t.
func ElementOf(t kernel.Type) Element {
	return Elements[slices.IndexFunc(Elements, func(e Element) bool { return e.Type == t })]
}

func element[T weft.Element]() Element {
	alloc := func(c *weft.Comm, n int) ([]byte, error) {
		s, err := weft.Alloc[T](c, n)
		return As[byte](s), err
	}
	b := binder[T]{rows: table[T]()}
	return Element{Type: elem.TypeOf[T](), Bind: b.bind, Alloc: alloc, NewTiles: b.newTiles}
}

type binder[T weft.Element] struct {
	rows             []row[T]
	core             *lnc.Core
	srcTile, dstTile lnc.Tile[T]
}

func (b binder[T]) bind(ctx context.Context, call *Call, a Args) func() error {
	return b.rows[slices.Index(All, call)].bind(&args[T]{a, b, ctx, weft.Op(a.Op), As[T](a.Src), As[T](a.Dst)})
}

// Partitions is the length of a tile's first axis.
const Partitions = 128

// Tiles are a source and a destination in SBUF.
type Tiles struct {
	Src, Dst []byte
	// Bind is for the calls on tiles.
	Bind Binder
	Free func() error
}

func (b binder[T]) newTiles(core *lnc.Core, n int) (*Tiles, error) {
	src, srcErr := lnc.NewTile[T](core, lnc.SBUF, Partitions, n/Partitions)
	dst, dstErr := lnc.NewTile[T](core, lnc.SBUF, Partitions, n/Partitions)
	if err := errors.Join(srcErr, dstErr); err != nil {
		return nil, err
	}
	// The rows of a new tile follow each other in memory.
	memory := func(t lnc.Tile[T]) []byte { return As[byte](unsafe.Slice(&t.Row(0)[0], n)) }
	free := func() error { return errors.Join(lnc.Free(core, src), lnc.Free(core, dst)) }
	return &Tiles{Src: memory(src), Dst: memory(dst), Bind: binder[T]{b.rows, core, src, dst}.bind, Free: free}, nil
}

// As views a slice as elements of another type.
func As[To, From weft.Element](s []From) []To {
	return unsafe.Slice((*To)(pointer(s)), len(s)*int(unsafe.Sizeof(s[0]))/int(unsafe.Sizeof(*new(To))))
}

func pointer[T weft.Element](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

// Buffer returns memory that is aligned for any element type.
func Buffer(bytes int) []byte { return make([]byte, bytes, max(bytes, 16)) }
