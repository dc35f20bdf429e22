package calls

import (
	"context"
	"errors"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/lnc"
)

// Args are one rank's arguments. A call ignores those that it does not take.
type Args struct {
	Position
	Comm     *weft.Comm
	Op       kernel.Op
	Src, Dst []byte
	// Uneven is nil to give an uneven call equal blocks, and a result that fills Dst.
	Uneven *Uneven
}

// Uneven is what an uneven call has beyond its even one.
type Uneven struct {
	SendCounts, RecvCounts []int
	Result                 []byte // what it returned, if it returns a slice
}

// args are Args with their types.
type args[T any] struct {
	Args
	ctx      context.Context
	op       weft.Op
	src, dst []T
}

// Binder returns a function that makes a call, as often as it is itself called.
type Binder func(ctx context.Context, call *Call, a Args) func() error

// invoker is a Binder for one Go type.
type invoker[T any] func(name string, a *args[T]) func() error

func (invoke invoker[T]) bind(ctx context.Context, call *Call, a Args) func() error {
	return invoke(call.Name, &args[T]{a, ctx, weft.Op(a.Op), As[T](a.Src), As[T](a.Dst)})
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

func newTiles[T weft.Element](core *lnc.Core, n int) (*Tiles, error) {
	src, srcErr := lnc.NewTile[T](core, lnc.SBUF, Partitions, n/Partitions)
	dst, dstErr := lnc.NewTile[T](core, lnc.SBUF, Partitions, n/Partitions)
	if err := errors.Join(srcErr, dstErr); err != nil {
		return nil, err
	}
	// The rows of a new tile follow each other in memory.
	memory := func(t lnc.Tile[T]) []byte { return As[byte](unsafe.Slice(&t.Row(0)[0], n)) }
	free := func() error { return errors.Join(lnc.Free(core, src), lnc.Free(core, dst)) }
	return &Tiles{Src: memory(src), Dst: memory(dst), Bind: invokeOnTiles(core, src, dst).bind, Free: free}, nil
}

// As views a slice as elements of another type, with no spare capacity. Neither type has pointers.
func As[To, From any](s []From) []To {
	return unsafe.Slice((*To)(pointer(s)), len(s)*int(unsafe.Sizeof(s[0]))/int(unsafe.Sizeof(*new(To))))
}

func pointer[T any](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

// Buffer returns memory that is aligned for any element type.
func Buffer(bytes int) []byte { return make([]byte, bytes, max(bytes, 16)) }
