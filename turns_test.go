package weft_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

// message goes from one rank to another. Its elements depend on its number.
type message struct{ number, from, to, length int }

func (m message) data() []int32 {
	data := make([]int32, m.length)
	for i := range data {
		data[i] = int32(m.number<<12 + i)
	}
	return data
}

// Ranks in step skip the wait for acknowledgements when they change direction. Here they fall in and out of step:
// runs of messages go back and forth, each rank joins a send to its next receive or not, and other ranks cut in.
func TestExchangesInAnyOrderOfTurns(t *testing.T) {
	inEachPlace(t, func(t *testing.T, p place) {
		for _, size := range []int{2, 3} {
			random, messages := rand.New(rand.NewPCG(*seed, uint64(size))), []message(nil)
			for len(messages) < 1500 {
				from := random.IntN(size)
				to, most := (from+1+random.IntN(size-1))%size, 1<<random.IntN(13)
				for range 1 + random.IntN(12) {
					messages = append(messages, message{len(messages), from, to, random.IntN(most + 1)})
					if random.IntN(4) > 0 {
						from, to = to, from
					}
				}
			}
			expect.NoError(t, p.run(t, size, watchdog, func(ctx context.Context, c *weft.Comm) error {
				own := slices.DeleteFunc(slices.Clone(messages), func(m message) bool { return m.from != c.Rank() && m.to != c.Rank() })
				return takeTurns(ctx, c, own, rand.New(rand.NewPCG(*seed, uint64(c.Rank()))))
			}))
		}
	})
}

func takeTurns(ctx context.Context, c *weft.Comm, own []message, random *rand.Rand) error {
	for len(own) > 0 {
		out, in := message{to: weft.NoRank}, message{from: weft.NoRank}
		for more := true; more && len(own) > 0; more = random.IntN(4) == 0 {
			if m := own[0]; m.from == c.Rank() && out.to == weft.NoRank {
				out, own = m, own[1:]
			} else if m.to == c.Rank() && in.from == weft.NoRank {
				in, own = m, own[1:]
			}
		}
		got := make([]int32, in.length)
		if err := weft.SendRecv(ctx, c, out.data(), got, out.to, in.from); err != nil || !slices.Equal(got, in.data()) {
			return cmp.Or(err, fmt.Errorf("message %+v is wrong", in))
		}
	}
	return nil
}
