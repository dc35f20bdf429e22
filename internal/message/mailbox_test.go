package message

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"github.com/weftfabric/weft/internal/elem"
	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/kernel"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

// script is rank 0 of two. The test plays rank 1, frame by frame, which shows what a frozen or corrupt sender would.
type script struct {
	Arrivals
	*Mailbox
	gone    error
	dropped atomic.Bool
	buffers int // that the mailbox holds
}

type scriptWire struct {
	*Arrivals
	s *script
}

func (scriptWire) Settings() Settings {
	return Settings{Chunk: 64, Stream: 100, Budget: Budget, Timeout: time.Minute}
}
func (scriptWire) Prepare(int)                                    {}
func (scriptWire) CheckRoute(int) error                           { return nil }
func (scriptWire) Buffer(_, bytes int) (Buffer, error)            { return HeapBuffer(bytes), nil }
func (scriptWire) Put(int, *Frame, Buffer) error                  { return nil }
func (w scriptWire) Release(int, Buffer)                          { w.s.buffers-- }
func (w scriptWire) Gone(int) error                               { return w.s.gone }
func (scriptWire) Alerts() uint64                                 { return 0 }
func (scriptWire) Listen(bool)                                    {}
func (scriptWire) Mute(bool)                                      {}
func (scriptWire) Wake()                                          {}
func (scriptWire) Sleep(_ context.Context, _, most time.Duration) { time.Sleep(most) }
func (scriptWire) Failed() error                                  { return nil }
func (scriptWire) Abort(error)                                    {}
func (scriptWire) Ask(fault.Time)                                 {}
func (scriptWire) Answer(fault.Time, int) fault.Answer            { return fault.Answer{Idle: fault.Never} }

func inScript(t *testing.T, test func(t *testing.T, s *script)) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{}
		wire := scriptWire{&s.Arrivals, s}
		member := &fault.Member{World: []int{0, 1}, WorldSize: 2, Waits: &fault.Waits{}, Link: wire, Moved: &fault.Stamp{}}
		s.Mailbox = New(Config{
			Size: 2, Wire: wire, Member: member, Calls: func() uint64 { return 0 },
			Timeout: func(d time.Duration) time.Duration { return d }, Aside: func() bool { return false }, Drop: func() { s.dropped.Store(true) },
		})
		s.put(Frame{Kind: Define, Type: uint32(kernel.Uint8)}, nil)
		test(t, s)
	})
}

func (s *script) put(f Frame, payload []byte) {
	var b Buffer
	if f.Bytes = uint32(len(payload)); f.Buffered() {
		b = HeapBuffer(len(payload))
		s.buffers++
	}
	copy(unsafe.Slice((*byte)(f.Payload(b)), len(payload)), payload)
	s.Add(1, &f, b)
}

// poll is a Recv whose context has ended.
func (s *script) poll(t *testing.T, dst []byte) ([]byte, error) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	c := Call{Layout: elem.LayoutOf[byte](), Size: 1, Ptr: unsafe.Pointer(unsafe.SliceData(dst)), Len: len(dst), Rank: 1, Tag: AnyTag}
	if err := s.Recv(ctx, &c); err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(c.Ptr), c.Len), nil
}

var text = []byte("A message that is long enough for three frames: two in buffers of their own, and one more that is so short that it goes inline, and is sent last.")

func TestAPollPutsBackAMessageWhoseSenderIsFrozen(t *testing.T) {
	for _, room := range []int{0, len(text)} {
		inScript(t, func(t *testing.T, s *script) {
			s.put(Frame{Kind: First, ID: 1, Count: int64(len(text))}, text[len(text)-64:])
			s.put(Frame{Kind: First, Flags: last, Count: 4}, []byte("next"))
			for _, more := range []func(){
				func() { s.put(Frame{Kind: More, ID: 1}, text[len(text)-128:][:64]) },
				func() { s.put(Frame{Kind: More, Flags: last, ID: 1}, text[:len(text)-128]) },
			} {
				dst := make([]byte, room)
				_, err := s.poll(t, dst)
				expect.Error(t, err, context.Canceled, "rank 1")
				clear(dst)
				more()
			}
			for _, want := range []string{string(text), "next"} {
				if got, err := s.poll(t, make([]byte, room)); err != nil || string(got) != want {
					t.Fatalf("got %q and %v, want %q", got, err, want)
				}
			}
			if owed, want := s.peers[1].owed, int64(len(text)+4+2*Overhead); owed != want || s.buffers != 0 {
				t.Errorf("%d bytes are to be credited, want %d; %d buffers are held", owed, want, s.buffers)
			}
		})
	}
}

func TestHalfAMessageIsDropped(t *testing.T) {
	inScript(t, func(t *testing.T, s *script) {
		s.put(Frame{Kind: First, ID: 1, Count: int64(len(text))}, text[len(text)-64:])
		s.put(Frame{Kind: First, ID: 2, Count: int64(len(text))}, text[len(text)-64:])
		s.put(Frame{Kind: First, Flags: last, Count: 5}, []byte("whole"))
		s.gone = fault.Left(1)
		if got, err := s.poll(t, make([]byte, len(text))); err != nil || string(got) != "whole" || s.buffers != 0 {
			t.Fatalf("got %q and %v, and %d buffers are held", got, err, s.buffers)
		}
		_, err := s.poll(t, nil)
		expect.Error(t, err, nil, "rank 1 has returned")
	})
}

func TestCorruptFramesAreAnError(t *testing.T) {
	for name, f := range map[string]Frame{
		"no kind":             {Kind: 99},
		"an undefined type":   {Kind: First, Flags: last, Type: 1, Count: 8},
		"a negative tag":      {Kind: First, Flags: last, Tag: -1, Count: 8},
		"a negative length":   {Kind: First, Flags: last, Count: -8},
		"too much":            {Kind: First, Flags: last, Count: 7},
		"too little":          {Kind: First, Flags: last, Count: 9},
		"more of nothing":     {Kind: More, ID: 5},
		"a short label":       {Kind: Define},
		"credit for no debts": {Kind: Credit, Count: 1},
	} {
		inScript(t, func(t *testing.T, s *script) {
			s.put(f, text[:8])
			dst := make([]byte, 16)
			_, err := s.poll(t, dst[:7])
			if lost, _ := errors.AsType[*Lost](err); lost == nil || !errors.Is(lost.Cause, fault.ErrCorrupt) || slices.Max(dst[7:]) != 0 {
				t.Errorf("%s: got %v, and dst is %q", name, err, dst)
			}
		})
	}
}

// Close may come between a call's first try and its request, and the Wire's memory then goes.
func TestNoRequestUsesAClosedWire(t *testing.T) {
	inScript(t, func(t *testing.T, s *script) {
		s.Stop(os.ErrClosed)
		s.Mailbox.Close()
		s.Wire = nil
		for _, sending := range []bool{true, false} {
			expect.Error(t, s.run(t.Context(), &Call{Layout: elem.LayoutOf[byte](), Size: 1, Len: 2 * Budget, Rank: 1}, sending), os.ErrClosed)
		}
	})
}

// A running call may be reading a buffer without the lock.
func TestBuffersAreDroppedAfterTheLastCall(t *testing.T) {
	inScript(t, func(t *testing.T, s *script) {
		ended := make(chan error)
		go func() { ended <- s.Recv(t.Context(), &Call{Layout: elem.LayoutOf[byte](), Size: 1, Rank: 1}) }()
		synctest.Wait()
		s.Stop(os.ErrClosed)
		early := s.dropped.Load()
		if expect.Error(t, <-ended, os.ErrClosed); early || !s.dropped.Load() {
			t.Errorf("dropped during the call: %t; after it: %t", early, s.dropped.Load())
		}
	})
}
