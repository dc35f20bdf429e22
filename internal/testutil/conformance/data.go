package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/calls"
	"github.com/weftfabric/weft/internal/kernel"
)

// round is one random call. Its choices come from a generator that all ranks seed alike.
type round struct {
	Config
	ctx     context.Context
	c       *weft.Comm
	number  int
	shared  *rand.Rand
	op      kernel.Op
	element *calls.Element
	anyBits bool // floats, if their order is known, may be NaNs, infinities and subnormals
	release []func() error
}

func (config Config) eachRound(ctx context.Context, c *weft.Comm, work func(*round) error) error {
	shared := rand.New(rand.NewPCG(config.Seed, uint64(c.Size())))
	ops := append(kernel.Ops(), kernel.Add, kernel.Add) // three times as often, since it has the most paths
	for number := range config.Rounds {
		r := round{Config: config, ctx: ctx, c: c, number: number, shared: shared}
		r.op, r.element, r.anyBits = pick(shared, ops), pick(shared, calls.Elements), shared.IntN(4) == 0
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

// suit changes the round's element, if need be, for one that the call takes, and likewise an operation that it takes with none.
func (r *round) suit(call *calls.Call) {
	if call.CheckOp(r.op) != nil {
		r.op = kernel.Add
	}
	for call.Check(r.element, r.op) != nil {
		r.element = pick(r.shared, calls.Elements)
	}
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// length favours each order of magnitude equally, zero included.
func (r *round) length() int {
	return r.shared.IntN(r.MaxLen>>r.shared.IntN(8)>>(r.shared.IntN(8)/7*6) + 1)
}

// coin is true on all ranks, on none, or on some.
func (r *round) coin() bool {
	mode, some := r.shared.IntN(3), r.shared.Uint64()
	return mode == 0 || mode == 1 && some>>(r.c.Rank()%64)&1 != 0
}

const (
	canary      = 0xA5
	canaryWidth = 3 // elements; odd, so that buffers are misaligned
)

// buffer returns n elements between canaries that are checked when the round ends.
func (r *round) buffer(n int, alloc bool) ([]byte, error) {
	edge := canaryWidth * r.element.Size
	whole := calls.Buffer(n*r.element.Size + 2*edge)
	if alloc {
		var err error
		whole, err = r.element.Alloc(r.c, n+2*canaryWidth)
		if err != nil {
			return nil, err
		}
		if bytes.Count(whole, []byte{0}) != len(whole) {
			return nil, errors.New("memory from Alloc is not zeroed")
		}
	}
	for i := range whole {
		whole[i] = canary
	}
	r.release = append(r.release, func() error {
		if bytes.Count(slices.Concat(whole[:edge], whole[len(whole)-edge:]), []byte{canary}) != 2*edge {
			return fmt.Errorf("memory beside a buffer of %d elements was written", n)
		}
		if alloc {
			return weft.Free(r.c, whole)
		}
		return nil
	})
	return whole[edge : len(whole)-edge], nil
}

// buffers returns src and dst, of so many elements. In place, the shorter is this rank's block of the longer.
func (r *round) buffers(srcLen, dstLen int, inPlace bool) (src, dst []byte, err error) {
	allocSrc := r.coin()
	allocDst := allocSrc != (r.shared.IntN(8) == 0)
	if !inPlace {
		src, srcErr := r.buffer(srcLen, allocSrc)
		dst, dstErr := r.buffer(dstLen, allocDst)
		return src, dst, errors.Join(srcErr, dstErr)
	}
	whole, err := r.buffer(max(srcLen, dstLen), allocSrc)
	block := min(srcLen, dstLen) * r.element.Size
	switch {
	case err != nil || srcLen == dstLen:
		return whole, whole, err
	case srcLen < dstLen:
		return whole[r.c.Rank()*block:][:block], whole, nil
	}
	return whole, whole[r.c.Rank()*block:][:block], nil
}

// input is the n elements of one block of a rank's src. Any rank can work out any other's.
func (r *round) input(rank, block, n int) []byte {
	t, seed, stream := r.element.Type, r.Seed+uint64(r.number)<<20, uint64(block)<<32|uint64(rank)
	data := calls.Buffer(n * r.element.Size)
	switch {
	case !t.Float() && r.op != kernel.Prod && r.op != kernel.And && r.op != kernel.Or, r.RankOrder && r.anyBits:
		calls.AnyBits.Fill(data, seed, stream)
	case r.RankOrder && t.Float() && r.op == kernel.Prod:
		calls.Factors(t).Fill(data, seed, stream)
	case r.RankOrder && t.Float():
		calls.Bounded(t).Fill(data, seed, stream)
	default:
		calls.NewExact(t).Fill(data, seed, stream, r.op, rank, r.c.Size())
	}
	return data
}

// compare demands equal bits, NaNs included.
func compare(what string, t kernel.Type, got, want []byte) error {
	wrong, i := calls.Wrong(t, got, want)
	if wrong == 0 {
		return nil
	}
	return fmt.Errorf("%s of %d %v: %d are wrong; element %d has the bytes %x, want %x",
		what, len(got)/t.Size(), t, wrong, i, got[i*t.Size():][:t.Size()], want[i*t.Size():][:t.Size()])
}
