package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/elem"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/reduce"
)

// round is one random call. Its choices come from a generator that all ranks seed alike.
type round struct {
	Config
	ctx     context.Context
	c       *weft.Comm
	number  int
	shared  *rand.Rand
	op      weft.Op
	release []func() error
}

// typed is a round's work for each element type.
type typed struct{ collective, exchange func(*round) error }

func forType[T weft.Element]() typed { return typed{collective[T], exchange[T]} }

var types = []typed{
	forType[float64](), forType[float32](), forType[reduce.Float16](), forType[reduce.BFloat16](),
	forType[reduce.Float8E4M3](), forType[reduce.Float8E4M3FN](), forType[reduce.Float8E5M2](),
	forType[int8](), forType[int16](), forType[int32](), forType[int64](), forType[int](),
	forType[uint8](), forType[uint16](), forType[uint32](), forType[uint64](), forType[uint](),
}

func (config Config) eachRound(ctx context.Context, c *weft.Comm, work func(*round) error) error {
	shared := rand.New(rand.NewPCG(config.Seed, uint64(c.Size())))
	for number := range config.Rounds {
		r := round{Config: config, ctx: ctx, c: c, number: number, shared: shared}
		r.op = []weft.Op{weft.Add, weft.Add, weft.Max, weft.Min}[shared.IntN(4)]
		err := work(&r)
		for _, release := range r.release {
			if err == nil {
				err = release()
			}
		}
		if err != nil {
			return fmt.Errorf("seed %d, round %d, rank %d of %d: %w", config.Seed, number, c.Rank(), c.Size(), err)
		}
	}
	return nil
}

// length favours each order of magnitude equally, zero included.
func (r *round) length() int {
	return r.shared.IntN(r.MaxLen>>r.shared.IntN(8)>>(r.shared.IntN(8)/7*6) + 1)
}

// coin is true on all ranks, on none, or on some.
func (r *round) coin() bool {
	mode, some := r.shared.IntN(3), r.shared.Uint64()
	return mode == 0 || mode == 1 && some>>(r.c.Rank()%64)&1 != 0
}

func bytesOf[T weft.Element](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(*new(T))))
}

const (
	canary      = 0xA5
	canaryWidth = 3 // elements; odd, so that buffers are misaligned
)

// buffer returns n elements between canaries that are checked when the round ends.
func buffer[T weft.Element](r *round, n int, alloc bool) ([]T, error) {
	whole := make([]T, n+2*canaryWidth)
	if alloc {
		var err error
		if whole, err = weft.Alloc[T](r.c, len(whole)); err != nil {
			return nil, err
		}
		if raw := bytesOf(whole); bytes.Count(raw, []byte{0}) != len(raw) {
			return nil, errors.New("memory from Alloc is not zeroed")
		}
	}
	for i, raw := 0, bytesOf(whole); i < len(raw); i++ {
		raw[i] = canary
	}
	r.release = append(r.release, func() error {
		for _, edge := range [][]byte{bytesOf(whole[:canaryWidth]), bytesOf(whole[canaryWidth+n:])} {
			if bytes.Count(edge, []byte{canary}) != len(edge) {
				return fmt.Errorf("memory beside a buffer of %d elements was written", n)
			}
		}
		if alloc {
			return weft.Free(r.c, whole)
		}
		return nil
	})
	return whole[canaryWidth : canaryWidth+n], nil
}

// input is what a rank contributes to the round. Any rank can work out any other's.
func input[T weft.Element](r *round, rank, n int) []T {
	t, s := elem.TypeOf[T](), make([]T, n)
	random := rand.NewPCG(r.Seed+uint64(r.number)<<20, uint64(rank))
	if !t.Float() || r.RankOrder && r.number%4 == 0 {
		for i, raw := 0, bytesOf(s); i < len(raw); i++ {
			raw[i] = byte(random.Uint64())
		}
		return s
	}
	values := make([]float32, n)
	for i := range values {
		if values[i] = float32(int(random.Uint64()%17) - 8); r.RankOrder {
			values[i] += float32(random.Uint64()%1000) / 999
		}
	}
	switch p := unsafe.Pointer(unsafe.SliceData(s)); t {
	case kernel.Float64:
		for i, v := range values {
			unsafe.Slice((*float64)(p), n)[i] = float64(v)
		}
	case kernel.Float32:
		copy(unsafe.Slice((*float32)(p), n), values)
	default:
		kernel.Narrow(t, p, unsafe.Pointer(unsafe.SliceData(values)), n)
	}
	return s
}

// fold is the sequential reference.
func fold[T weft.Element](op weft.Op, operands ...[]T) []T {
	result := make([]T, len(operands[0]))
	var srcs []unsafe.Pointer
	for _, operand := range operands {
		srcs = append(srcs, unsafe.Pointer(unsafe.SliceData(operand)))
	}
	kernel.Reference(elem.TypeOf[T](), kernel.Op(op), unsafe.Pointer(unsafe.SliceData(result)), srcs, len(result))
	return result
}

// compare demands equal bits, but for the payload of a NaN.
func compare[T weft.Element](what string, got, want []T) error {
	if bytes.Equal(bytesOf(got), bytesOf(want)) {
		return nil
	}
	for i := range want {
		if !bytes.Equal(bytesOf(got[i:i+1]), bytesOf(want[i:i+1])) && (!isNaN(&got[i]) || !isNaN(&want[i])) {
			return fmt.Errorf("%s of %d %v: element %d is %v, want %v", what, len(want), elem.TypeOf[T](), i, got[i], want[i])
		}
	}
	return nil
}

func isNaN[T weft.Element](p *T) bool {
	t := elem.TypeOf[T]()
	if !t.Narrow() {
		again := *p
		return *p != again
	}
	var wide float32
	kernel.Widen(t, unsafe.Pointer(&wide), unsafe.Pointer(p), 1)
	return math.IsNaN(float64(wide))
}
