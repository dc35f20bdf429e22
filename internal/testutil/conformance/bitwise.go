package conformance

import (
	"context"
	"fmt"
	"slices"

	"github.com/weftfabric/weft"
)

// bitwise holds the calls that reduce to Go's own operators, on a named type.
func bitwise(ctx context.Context, c *weft.Comm) error {
	type bitmap int32
	const n = 37
	rank, size := c.Rank(), c.Size()
	to, from, root := (rank+1)%size, (rank+size-1)%size, size-1
	for _, test := range []struct {
		op    weft.Op
		apply func(x, y bitmap) bitmap
		flip  bitmap
	}{
		{weft.And, func(x, y bitmap) bitmap { return x & y }, -1},
		{weft.Or, func(x, y bitmap) bitmap { return x | y }, 0},
		{weft.Xor, func(x, y bitmap) bitmap { return x ^ y }, 0},
	} {
		// A rank has two bits in each element, and shares one of them with each neighbour.
		input := func(rank, i int) bitmap { return 3<<((rank+i)%31) ^ test.flip }
		src, want, wantPair := make([]bitmap, n*size), make([]bitmap, n*size), make([]bitmap, n*size)
		for i := range src {
			src[i], want[i], wantPair[i] = input(rank, i), input(0, i), test.apply(input(rank, i), input(from, i))
			for other := 1; other < size; other++ {
				want[i] = test.apply(want[i], input(other, i))
			}
		}
		wantBlock, wantRooted := want[rank*n:][:n], want
		if rank != root {
			wantRooted = nil
		}
		for _, call := range []struct {
			name string
			want []bitmap
			run  func(dst []bitmap) error
		}{
			{"AllReduce", want, func(dst []bitmap) error { return weft.AllReduce(ctx, c, src, dst, test.op) }},
			{"Reduce", wantRooted, func(dst []bitmap) error { return weft.Reduce(ctx, c, src, dst, root, test.op) }},
			{"ReduceScatter", wantBlock, func(dst []bitmap) error { return weft.ReduceScatter(ctx, c, src, dst, test.op) }},
			{"ReduceScatterV", wantBlock, func(dst []bitmap) error { return weft.ReduceScatterV(ctx, c, src, dst, test.op) }},
			{"SendRecvReduce", wantPair, func(dst []bitmap) error { return weft.SendRecvReduce(ctx, c, src, dst, to, from, test.op) }},
		} {
			got := make([]bitmap, len(call.want))
			if err := call.run(got); err != nil {
				return err
			}
			if !slices.Equal(got, call.want) {
				return fmt.Errorf("%s with %v gave rank %d %x, want %x", call.name, test.op, rank, got, call.want)
			}
		}
	}
	return nil
}
