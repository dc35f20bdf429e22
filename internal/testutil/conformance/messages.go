package conformance

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weftfabric/weft"
)

// Each of these ends with a Barrier, since a Recv from AnyRank would hear of a rank that had returned.
func (config Config) messageCases() []Case {
	return []Case{
		{Name: "messages-in-any-order", Run: config.messagesInAnyOrder},
		{Name: "messages-at-once", Run: config.messagesAtOnce},
		{Name: "messages-of-any-type", Run: messagesOfAnyType},
		{Name: "senders-take-turns", Run: sendersTakeTurns},
		{Name: "named-receives-take-no-turn", Run: namedReceivesTakeNoTurn},
		{Name: "polls-keep-the-order", Run: config.pollsKeepTheOrder},
		{Name: "polling-loses-nothing", Run: config.polling},
	}
}

// letter is a message that both ends can work out.
type letter struct{ from, to, tag, number int }

// contents has lengths of every order of magnitude up to most, and none.
func (l letter) contents(seed uint64, most int) []uint16 {
	random := rand.New(rand.NewPCG(seed, uint64(l.from)<<48^uint64(l.to)<<36^uint64(l.tag)<<24^uint64(l.number)))
	return numbered(int(math.Pow(float64(most+1), random.Float64()))-1, uint16(random.Uint32()))
}

// numbered has no period that a chunk's length is a multiple of.
func numbered(n int, first uint16) []uint16 {
	s := make([]uint16, n)
	for i := range s {
		s[i] = first + uint16(i) + uint16(i>>16)
	}
	return s
}

func (config Config) post(ctx context.Context, c *weft.Comm, l letter) error {
	src := l.contents(config.Seed, config.MaxLen)
	defer clear(src) // Send has returned, so the message must not depend on it
	return weft.Send(ctx, c, src, l.to, l.tag)
}

func (config Config) checkLetter(l letter, got []uint16, envelope weft.Envelope) error {
	if want := l.contents(config.Seed, config.MaxLen); envelope != (weft.Envelope{From: l.from, Tag: l.tag}) || !slices.Equal(got, want) {
		return fmt.Errorf("%+v: got %d elements in %+v, want %d others", l, len(got), envelope, len(want))
	}
	return nil
}

// neighbours keeps the work of a large group in proportion to its size.
func neighbours(c *weft.Comm, direction int) (ranks []int) {
	for i := range min(c.Size(), 4) {
		ranks = append(ranks, (c.Rank()+direction*i+c.Size())%c.Size())
	}
	return ranks
}

// messagesInAnyOrder sends everything first, and then receives it by named ranks and tags, and wildcards, at random.
func (config Config) messagesInAnyOrder(ctx context.Context, c *weft.Comm) error {
	config.MaxLen = min(config.MaxLen, 1<<16)
	tags, count := []int{0, 1, 7, math.MaxInt32}, min(config.Rounds, 40)
	tagOf := func(from, number int) int { return tags[(number*number/3+from)%len(tags)] }
	for number := range count {
		for _, to := range neighbours(c, 1) {
			if err := config.post(ctx, c, letter{c.Rank(), to, tagOf(c.Rank(), number), number}); err != nil {
				return err
			}
		}
	}
	var unread []letter
	for _, from := range neighbours(c, -1) {
		for number := range count {
			unread = append(unread, letter{from, c.Rank(), tagOf(from, number), number})
		}
	}
	var buffer []uint16
	for random := rand.New(rand.NewPCG(config.Seed, uint64(c.Rank()))); len(unread) > 0; {
		some := unread[random.IntN(len(unread))]
		from, tag := [...]int{some.from, weft.AnyRank}[random.IntN(2)], [...]int{some.tag, some.tag, weft.AnyTag}[random.IntN(3)]
		got, envelope, err := weft.Recv(ctx, c, buffer, from, tag)
		if err != nil {
			return err
		}
		oldest := slices.IndexFunc(unread, func(l letter) bool { return l.from == envelope.From && (tag == weft.AnyTag || l.tag == tag) })
		if oldest < 0 || from != weft.AnyRank && from != envelope.From {
			return fmt.Errorf("a Recv from %d with tag %d got %+v", from, tag, envelope)
		}
		if err := config.checkLetter(unread[oldest], got, envelope); err != nil {
			return err
		}
		unread, buffer = slices.Delete(unread, oldest, oldest+1), got[:0:random.IntN(len(got)+1)]
	}
	return c.Barrier(ctx)
}

// together runs functions at once.
func together(functions ...func() error) (err error) {
	results := make(chan error)
	for _, f := range functions {
		go func() { results <- f() }()
	}
	for range functions {
		err = errors.Join(err, <-results)
	}
	return err
}

// stream sends letters in order. inbox receives that many from each of some ranks, with the given function.
func (config Config) stream(ctx context.Context, c *weft.Comm, to, tag int) (err error) {
	for number := 0; number < config.Rounds && err == nil; number++ {
		err = config.post(ctx, c, letter{c.Rank(), to, tag, number})
	}
	return err
}

func (config Config) inbox(c *weft.Comm, senders, tag int, recv func(dst []uint16) ([]uint16, weft.Envelope, error)) error {
	numbers, buffer := map[int]int{}, make([]uint16, config.MaxLen/2)
	for range senders * config.Rounds {
		got, envelope, err := recv(buffer)
		if err == nil {
			err = config.checkLetter(letter{envelope.From, c.Rank(), tag, numbers[envelope.From]}, got, envelope)
		}
		if err != nil {
			return err
		}
		numbers[envelope.From]++
	}
	return nil
}

// messagesAtOnce has a goroutine for each stream of messages, at each end, beside collectives and exchanges.
func (config Config) messagesAtOnce(ctx context.Context, c *weft.Comm) error {
	config.Rounds = config.Rounds/4 + 1
	receiver := func(senders, from, tag int) func() error {
		return func() error {
			return config.inbox(c, senders, tag, func(dst []uint16) ([]uint16, weft.Envelope, error) { return weft.Recv(ctx, c, dst, from, tag) })
		}
	}
	all := []func() error{
		func() error { return errors.Join(config.collectives(ctx, c), config.exchanges(ctx, c)) },
		receiver(len(neighbours(c, -1)), weft.AnyRank, 0),
	}
	for i, to := range neighbours(c, 1) {
		all = append(all, receiver(1, neighbours(c, -1)[i], 1),
			func() error { return config.stream(ctx, c, to, 0) }, func() error { return config.stream(ctx, c, to, 1) })
	}
	return errors.Join(together(all...), c.Barrier(ctx))
}

type (
	gradient struct{ G, H float64 }
	renamed  struct{ A, B float64 }
	celsius  float32
)

// expectMessage receives into a new slice.
func expectMessage[T comparable](ctx context.Context, c *weft.Comm, from, tag int, want ...T) error {
	got, envelope, err := weft.Recv[T](ctx, c, nil, from, tag)
	if err == nil && !slices.Equal(got, want) {
		err = fmt.Errorf("got %d elements in %+v, want %d others", len(got), envelope, len(want))
	}
	return err
}

// wrongType checks that a Recv of T does not take the message.
func wrongType[T comparable](ctx context.Context, c *weft.Comm, from int, shown ...string) error {
	got, envelope, err := weft.Recv(ctx, c, make([]T, 9), from, weft.AnyTag)
	if len(got) != 0 || envelope != (weft.Envelope{From: from, Tag: 5}) || c.Err() != nil ||
		slices.ContainsFunc(shown, func(words string) bool { return !strings.Contains(fmt.Sprint(err), words) }) {
		return fmt.Errorf("got %d elements, %+v and %q, and Err %q; want %q", len(got), envelope, fmt.Sprint(err), fmt.Sprint(c.Err()), shown)
	}
	return blames(err, weft.ErrMismatch, slices.Compact([]int{min(from, c.Rank()), max(from, c.Rank())}), nil)
}

func messagesOfAnyType(ctx context.Context, c *weft.Comm) error {
	to, from, before := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size(), c.Stats()
	err := errors.Join(
		weft.Send(ctx, c, []float32{1, 2}, to, 5), weft.Send(ctx, c, []gradient{{1, 2}}, to, 5), weft.Send[int64](ctx, c, nil, to, 5),
		weft.Send(ctx, c, make([]struct{}, 1000), to, 5), weft.Send(ctx, c, []byte("abc"), to, 5), weft.Send(ctx, c, []byte("defg"), to, 5),
		wrongType[int32](ctx, c, from, "sent 2 float32 with tag 5", "receives int32"), expectMessage[celsius](ctx, c, from, 5, 1, 2),
		wrongType[complex128](ctx, c, from, "struct{float64; float64}", "complex128"), wrongType[byte](ctx, c, from), expectMessage(ctx, c, from, 5, renamed{1, 2}),
		wrongType[uint64](ctx, c, from, "sent 0 int64"), expectMessage[int64](ctx, c, from, 5),
		expectMessage(ctx, c, from, 5, make([]struct{}, 1000)...))
	if err != nil {
		return err
	}
	dst := []byte("....")
	short, _, err1 := weft.Recv(ctx, c, dst[:0], from, 5)
	long, _, err2 := weft.Recv(ctx, c, dst[:1:3], from, 5)
	if string(dst) != "abc." || string(short) != "abc" || &short[0] != &dst[0] || string(long) != "defg" {
		return errors.Join(err1, err2, fmt.Errorf("got %q and %q, and dst is %q", short, long, dst))
	}
	if after := c.Stats(); after.Calls-before.Calls != 16 || after.Bytes-before.Bytes != 2*(8+16+3+4) {
		return fmt.Errorf("the Stats went from %+v to %+v", before, after)
	}
	return c.Barrier(ctx)
}

// sendersTakeTurns lets all messages come, and then receives under two tags in turn.
func sendersTakeTurns(ctx context.Context, c *weft.Comm) error {
	const rounds, marker = 5, 2
	for i := range 2*rounds + 1 {
		if err := weft.Send[byte](ctx, c, nil, 0, i%2+i/(2*rounds)*marker); err != nil {
			return err
		}
	}
	for from := 0; from < c.Size() && c.Rank() == 0; from++ {
		if err := expectMessage[byte](ctx, c, from, marker); err != nil {
			return err
		}
	}
	served := map[weft.Envelope]int{}
	for i := 0; i < 2*rounds*c.Size() && c.Rank() == 0; i++ {
		_, envelope, err := weft.Recv[byte](ctx, c, nil, weft.AnyRank, i%2)
		if served[envelope]++; err != nil || served[envelope] != i/2/c.Size()+1 {
			return errors.Join(err, fmt.Errorf("receive %d is from rank %d, after %v", i, envelope.From, served))
		}
	}
	return c.Barrier(ctx)
}

// namedReceivesTakeNoTurn has rank 0 take one of the last rank's messages by name before each from AnyRank.
func namedReceivesTakeNoTurn(ctx context.Context, c *weft.Comm) (err error) {
	last := c.Size() - 1
	if c.Rank() == 0 || c.Rank() == last {
		for _, tag := range []int{0, 0, 0, 0, 0, 0, 1} {
			err = errors.Join(err, weft.Send[byte](ctx, c, nil, 0, tag))
		}
	}
	if c.Rank() != 0 {
		return errors.Join(err, c.Barrier(ctx))
	}
	left := map[int]int{0: 6, last: 6}
	for from := range left {
		err = errors.Join(err, expectMessage[byte](ctx, c, from, 1))
	}
	for _, from := range []int{last, weft.AnyRank, last, weft.AnyRank} {
		_, envelope, recvErr := weft.Recv[byte](ctx, c, nil, from, weft.AnyTag)
		err, left[envelope.From] = errors.Join(err, recvErr), left[envelope.From]-1
	}
	if last > 0 && left[0] != 5 {
		return errors.Join(err, fmt.Errorf("the messages that are left are %v", left))
	}
	for from, n := range left {
		for range n {
			err = errors.Join(err, expectMessage[byte](ctx, c, from, 0))
		}
	}
	return errors.Join(err, c.Barrier(ctx))
}

// pollsKeepTheOrder receives one stream in a goroutine that waits, beside one that polls and one that has the wrong type.
func (config Config) pollsKeepTheOrder(ctx context.Context, c *weft.Comm) error {
	to, from, count := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size(), uint16(min(config.Rounds, 100))
	receiving, allReceived := context.WithCancel(ctx)
	defer allReceived()
	var received atomic.Int32
	receiver := func(within time.Duration) func() error {
		return func() error {
			for next := uint16(0); receiving.Err() == nil; {
				got, _, err := poll[uint16](receiving, c, within, nil, from, 0)
				switch {
				case err != nil && c.Err() == nil:
				case err != nil || got[0] < next:
					allReceived()
					return errors.Join(err, fmt.Errorf("got %v, after all before %d", got, next))
				case received.Add(1) == int32(count):
					allReceived()
				default:
					next = got[0] + 1
				}
			}
			return nil
		}
	}
	err := together(receiver(time.Minute), receiver(30*time.Microsecond), func() error {
		for ; receiving.Err() == nil; time.Sleep(30 * time.Microsecond) {
			if _, _, err := weft.Recv[byte](receiving, c, nil, from, 0); err == nil {
				return errors.New("a message was received as another type")
			}
		}
		return nil
	}, func() (err error) {
		for i := uint16(0); i < count && err == nil; i++ {
			if err = weft.Send(ctx, c, []uint16{i}, to, 0); i%4 == 0 {
				time.Sleep(30 * time.Microsecond)
			}
		}
		return err
	})
	return errors.Join(err, c.Barrier(ctx))
}

// poll is a Recv whose context has ended, or soon will.
func poll[T byte | uint16](ctx context.Context, c *weft.Comm, within time.Duration, dst []T, from, tag int) ([]T, weft.Envelope, error) {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	return weft.Recv(ctx, c, dst, from, tag)
}

// nothingComes checks that a poll finds neither a message nor a lost rank.
func nothingComes(ctx context.Context, c *weft.Comm, from int) error {
	_, _, err := poll[byte](ctx, c, time.Millisecond, nil, from, weft.AnyTag)
	if !errors.Is(err, context.DeadlineExceeded) || errors.Is(err, weft.ErrPeerLost) || errors.As(err, new(*weft.RankError)) != (from != weft.AnyRank) {
		return fmt.Errorf("a poll of rank %d gave %q", from, fmt.Sprint(err))
	}
	return nil
}

func (config Config) polling(ctx context.Context, c *weft.Comm) error {
	config.Rounds = min(config.Rounds, 20)
	to, from := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
	if err := errors.Join(nothingComes(ctx, c, from), nothingComes(ctx, c, weft.AnyRank), c.Err(), c.Barrier(ctx)); err != nil {
		return err
	}
	received := 0
	err := together(func() error { return config.stream(ctx, c, to, 3) }, func() error {
		return config.inbox(c, 1, 3, func(dst []uint16) ([]uint16, weft.Envelope, error) {
			for received++; ; time.Sleep(50 * time.Microsecond) {
				within, from := time.Duration(received%2)*20*time.Microsecond, [...]int{from, weft.AnyRank}[received/2%2]
				if got, envelope, err := poll(ctx, c, within, dst, from, 3); !errors.Is(err, context.DeadlineExceeded) {
					return got, envelope, err
				}
			}
		})
	})
	return errors.Join(err, c.Barrier(ctx))
}
