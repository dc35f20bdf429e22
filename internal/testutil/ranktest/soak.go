package ranktest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/weftfabric/weft"
)

// Soak makes exchanges whose data, sizes, kinds and timing keep changing, and checks every element.
func Soak(ctx context.Context, c *weft.Comm, exchanges int) error {
	const most = 1 << 19
	rank, peer := c.Rank(), 1-c.Rank()
	shared, own := rand.New(rand.NewPCG(1, 2)), rand.New(rand.NewPCG(3, uint64(rank)))
	memory, err := weft.Alloc[uint32](c, 2*most)
	if err != nil {
		return err
	}
	value := func(step, rank, i int) uint32 { return (uint32(step)*2654435761 + uint32(i)*40503) * uint32(3+2*rank) }
	for step := range exchanges {
		choice := shared.Uint64()
		n := int(choice>>8) & 15
		switch {
		case choice>>32&0x7FFF == 0:
			n = int(choice>>8) & (most - 1)
		case choice>>32&0x3F == 0:
			n = int(choice>>8) & 511
		}
		src, dst := memory[:n], memory[most:most+n]
		if choice&4 != 0 {
			dst = src
		}
		for i := range src {
			src[i] = value(step, rank, i)
		}
		// Delays that end a peer's spinning, and then its yielding.
		switch delay := own.Uint32(); {
		case delay&0xFFFF == 0:
			time.Sleep(time.Duration(delay>>16) * 40)
		case delay&0x3FF == 0:
			for start := time.Now(); time.Since(start) < time.Duration(delay>>18); {
			}
		}
		ownShare := uint32(1)
		switch choice & 3 {
		case 0:
			ownShare, err = 0, weft.SendRecv(ctx, c, src, dst, peer, peer)
		case 1:
			err = weft.AllReduce(ctx, c, src, dst, weft.Add)
		default:
			err = weft.SendRecvReduce(ctx, c, src, dst, peer, peer, weft.Add)
		}
		if err != nil {
			return err
		}
		for i, got := range dst {
			if want := ownShare*value(step, rank, i) + value(step, peer, i); got != want {
				return fmt.Errorf("exchange %d: element %d of %d is %d, want %d", step, i, n, got, want)
			}
		}
	}
	return nil
}

// Floats returns an ordinary slice or one from Alloc.
func Floats(c *weft.Comm, n int, alloc bool) ([]float32, error) {
	if alloc {
		return weft.Alloc[float32](c, n)
	}
	return make([]float32, n), nil
}
