package conformance

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/calls"
)

var unevenCalls = calls.Where(func(c *calls.Call) bool { return c.Uneven })

func (config Config) uneven(ctx context.Context, c *weft.Comm) error {
	config.Rounds = max(config.Rounds/2, 2*len(unevenCalls))
	return config.eachRound(ctx, c, (*round).uneven)
}

// blocks returns how many elements one rank gives another in an uneven call, whether or not it is the root.
// They are all equal, or any, or mostly none, or short but for one.
func (r *round) blocks(call *calls.Call, root int) func(from, to int) int {
	most, pattern, seed, long := r.length(), r.shared.IntN(5), r.shared.Uint64(), r.shared.IntN(r.c.Size())
	return func(from, to int) int {
		switch {
		case !call.Scatters && !call.Gathers():
			from, to = root, root
		case !call.Scatters:
			to = from
		case !call.Gathers():
			from = to
		}
		random := rand.New(rand.NewPCG(seed, uint64(from)<<32|uint64(to)))
		switch {
		case pattern == 0, pattern == 1 && from == long:
			return most
		case pattern == 1:
			return random.IntN(4)
		case pattern == 2 && random.IntN(3) > 0:
			return 0
		}
		return random.IntN(most + 1)
	}
}

// uneven checks one call with random counts, and a dst that is too short, exact, too long or part of src.
func (r *round) uneven() error {
	call, rank, size := unevenCalls[r.number%len(unevenCalls)], r.c.Rank(), r.c.Size()
	r.suit(call)
	p := calls.Ring(rank, size, r.shared.IntN(size))
	length := r.blocks(call, p.Root)
	source := func(from, block int) []byte { return r.input(from, block, length(from, block)) }

	var input []byte
	u, wantCounts := calls.Uneven{SendCounts: make([]int, size), RecvCounts: slices.Repeat([]int{-1}, size)}, make([]int, size)
	srcBlocks, _ := call.Blocks(size)
	for block := 0; block < srcBlocks && call.Sends(p); block++ {
		input, u.SendCounts[block] = append(input, source(rank, block)...), length(rank, block)
	}
	for from := 0; from < size && call.Receives(p); from++ {
		wantCounts[from] = length(from, rank)
	}
	want := slices.Concat(slices.Collect(call.Expected(r.element, r.op, p, source))...)

	before := 0 // this rank's block of the longer buffer
	for other := range rank {
		before += length(other, other) * r.element.Size
	}
	src, dst, apart, err := r.unevenBuffers(call, p, len(input), len(want), before)
	if err != nil {
		return err
	}
	copy(src, input)
	if call.Reduces {
		u.Result = dst
	}
	if err := r.element.Bind(r.ctx, call, calls.Args{Position: p, Comm: r.c, Op: r.op, Src: src, Dst: dst, Uneven: &u})(); err != nil {
		return err
	}
	what := fmt.Sprintf("%s of %v (%v, %+v, sending %v, apart %t)", call.Name, r.element, r.op, p, u.SendCounts, apart)
	switch {
	case len(u.Result) != len(want):
		return fmt.Errorf("%s gave %d bytes, want %d", what, len(u.Result), len(want))
	case len(want) > 0 && len(dst) > 0 && (&u.Result[0] == &dst[0]) != (len(want) <= len(dst)):
		return fmt.Errorf("%s: a result of %d bytes is in a dst of %d: %t", what, len(want), len(dst), len(want) > len(dst))
	case call.Gathers() && !slices.Equal(u.RecvCounts, wantCounts):
		return fmt.Errorf("%s gave the counts %v, want %v", what, u.RecvCounts, wantCounts)
	case apart && len(dst) > len(want) && slices.ContainsFunc(dst[len(want):], func(b byte) bool { return b != canary }):
		return fmt.Errorf("%s wrote dst beyond its result", what)
	}
	if err := compare(what, r.element.Type, u.Result, want); err != nil || !apart {
		return err
	}
	return compare("src after "+what, r.element.Type, src, input)
}

// unevenBuffers returns src and dst for an input and a result of so many bytes. Each rank chooses for itself.
func (r *round) unevenBuffers(call *calls.Call, p calls.Position, input, result, before int) (src, dst []byte, apart bool, err error) {
	width, alloc := r.element.Size, r.coin()
	inPlace, together, short, long := r.coin(), r.coin(), r.coin(), r.coin()
	if call.InPlace && call.Sends(p) {
		inPlace = true
	}
	if !inPlace || input == 0 || result == 0 {
		room := result / width
		if short && !call.Reduces {
			room = max(room-1, 0)
		} else if long && !call.Reduces {
			room += 5
		}
		if call.InPlace && call.Sends(p) {
			room = 0
		}
		src, srcErr := r.buffer(input/width, alloc)
		dst, dstErr := r.buffer(room, alloc)
		return src, dst, true, errors.Join(srcErr, dstErr)
	}
	whole, err := r.buffer(max(input, result)/width, alloc)
	switch {
	case err != nil:
		return nil, nil, false, err
	case call.Scatters == call.Gathers(), together && !call.Reduces:
		return whole[:input], whole, false, nil
	case call.Scatters:
		return whole, whole[before:][:result], false, nil
	}
	return whole[before:][:input], whole, false, nil
}
