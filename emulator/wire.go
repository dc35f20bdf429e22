package emulator

import (
	"context"
	"math"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/message"
	"github.com/weftfabric/weft/internal/wait"
)

// port is the part of a member that other ranks' messages reach.
type port struct {
	frames    message.Arrivals
	listening atomic.Bool
	bell      wait.Bell
	gone      fault.Failure // why it sends no more
}

func (p *port) Wake() {
	if p.listening.Load() {
		p.bell.Ring()
	}
}

// goAway tells the ranks that wait for this one's messages that no more will come.
func (m *member) goAway(cause error) {
	if first := m.port.gone.Set(cause); !first {
		return
	}
	m.alerts.Add(1)
	for i := range m.members {
		m.members[i].port.Wake()
	}
}

// wire is a rank's [message.Wire]. The elements of a message go along its route, and the rest of each frame is not counted.
type wire struct {
	*port
	*message.Arrivals
	member *member
	routes map[int]route // by chip
	alarm  wait.Alarm
}

func (m *member) NewWire() message.Wire {
	return &wire{port: &m.port, Arrivals: &m.port.frames, member: m, routes: map[int]route{}}
}

func (m *member) DropMessages() { m.port.frames.Close() }

func (w *wire) Settings() message.Settings {
	return message.Settings{Chunk: maxPacketBytes, Stream: math.MaxInt, Budget: message.Budget, Timeout: w.member.timeout}
}

func (w *wire) route(rank int) (r route, err error) {
	m := w.member
	chip := m.members[rank].core.chip
	if r = w.routes[chip]; r == nil && chip != m.core.chip {
		r, err = m.route(m.core.chip, chip)
		w.routes[chip] = r
	}
	return r, err
}

func (w *wire) CheckRoute(rank int) error {
	_, err := w.route(rank)
	return err
}

func (*wire) Prepare(int)                                 {}
func (*wire) Buffer(_, bytes int) (message.Buffer, error) { return message.HeapBuffer(bytes), nil }
func (*wire) Release(_ int, b message.Buffer)             { message.ReleaseHeapBuffer(b) }

func (w *wire) Put(to int, f *message.Frame, b message.Buffer) error {
	r, err := w.route(to)
	if err != nil {
		return err
	}
	if f.Bytes > 0 && f.Kind != message.Define {
		payload := unsafe.Slice((*byte)(f.Payload(b)), f.Bytes)
		arrived := r.carry(payload)
		copy(payload, arrived.data)
		arrived.free()
	}
	receiver := &w.member.members[to].port
	receiver.frames.Add(w.member.rank, f, b)
	receiver.Wake()
	return nil
}

func (w *wire) Gone(rank int) error { return w.member.members[rank].port.gone.Err() }
func (w *wire) Alerts() uint64      { return w.member.alerts.Load() }
func (w *wire) Listen(on bool)      { w.listening.Store(on) }
func (*wire) Mute(bool)             {} // no request spins here
func (w *wire) Close()              { w.alarm.Stop() }

func (w *wire) Sleep(ctx context.Context, _, most time.Duration) { w.alarm.Sleep(ctx, w.bell, most) }
