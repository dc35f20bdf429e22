package multihost

import (
	"context"
	"errors"
	"sync"
	"time"
	"unsafe"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/message"
	"github.com/weftfabric/weft/internal/wait"
)

// Messages go straight between the two ranks: on one host by its own wire, and otherwise as posts of the network.
// A rank on another host has gone once its notice has come, and as many frames as that counts.

// postHead precedes a frame's payload, unless that is inline.
type postHead struct {
	inbox, from int64
	frame       message.Frame
}

const postHeadBytes = int(unsafe.Sizeof(postHead{}))

func (h *postHead) bytes() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(h)), postHeadBytes) }

// posted counts the frames that a rank has sent to other hosts.
type posted struct {
	sync.Mutex
	frames map[int]uint64 // by rank
}

func (p *posted) to(rank int) uint64 {
	p.Lock()
	defer p.Unlock()
	return p.frames[rank]
}

// DeliverFrames takes posts from another process. Those for a group that this process has left are dropped.
func (n *Node) DeliverFrames(posts []byte) {
	for len(posts) >= postHeadBytes {
		var head postHead
		var b message.Buffer
		posts = posts[copy(head.bytes(), posts):]
		if f := &head.frame; f.Buffered() {
			if f.Bytes > message.HeapChunk || int(f.Bytes) > len(posts) {
				return
			}
			b = message.HeapBuffer(int(f.Bytes))
			posts = posts[copy(unsafe.Slice((*byte)(b.Ptr), f.Bytes), posts):]
		}
		n.mu.Lock()
		box := n.inboxes[int(head.inbox)]
		n.mu.Unlock()
		if box != nil {
			box.addFrame(int(head.from), &head.frame, b)
		}
	}
}

func (box *inbox) addFrame(from int, f *message.Frame, b message.Buffer) {
	box.frames.Add(from, f, b)
	box.mu.Lock()
	defer box.mu.Unlock()
	if _, noticed := box.gone[from]; noticed {
		box.alerts.Add(1)
	}
}

// wire is a rank's [message.Wire].
type wire struct {
	message.Wire // of this host
	group        *group
	head         postHead
	senders      []int
	near, far    int // how many senders are from each of the two lists
	polledAt     time.Duration
}

// pollEvery keeps a look at many ranks from asking the network once for each.
const pollEvery = time.Microsecond

// NewWire is engine.Transport's.
func (g *group) NewWire() message.Wire { return &wire{Wire: g.local.NewWire(), group: g} }

// DropMessages is engine.Transport's.
func (g *group) DropMessages() {
	g.inbox.frames.Close()
	g.local.DropMessages()
}

// onHost returns a rank's number on this host, if it is there.
func (w *wire) onHost(rank int) (local int, ok bool) {
	m := &w.group.members[rank]
	return m.local, m.host == w.group.me.host
}

func (w *wire) Settings() message.Settings {
	s := w.Wire.Settings()
	if s.Timeout = wait.Timeout(w.group.node.opts.Timeout); len(w.group.hosts) > 1 {
		s.Policy = polling
	}
	return s
}

func (*wire) CheckRoute(int) error { return nil }

func (w *wire) Prepare(to int) {
	if local, ok := w.onHost(to); ok {
		w.Wire.Prepare(local)
	}
}

func (w *wire) Buffer(to, bytes int) (message.Buffer, error) {
	if local, ok := w.onHost(to); ok {
		return w.Wire.Buffer(local, bytes)
	}
	return message.HeapBuffer(bytes), nil
}

func (w *wire) Release(from int, b message.Buffer) {
	if local, ok := w.onHost(from); ok {
		w.Wire.Release(local, b)
	} else {
		message.ReleaseHeapBuffer(b)
	}
}

func (w *wire) Put(to int, f *message.Frame, b message.Buffer) error {
	g := w.group
	if local, ok := w.onHost(to); ok {
		return g.translate(w.Wire.Put(local, f, b))
	}
	var payload []byte
	if f.Buffered() {
		payload = unsafe.Slice((*byte)(b.Ptr), f.Bytes)
		defer message.ReleaseHeapBuffer(b)
	}
	g.posted.Lock()
	defer g.posted.Unlock()
	if err := g.failure.Err(); err != nil {
		return err
	}
	w.head = postHead{int64(g.members[to].inbox), int64(g.rank), *f}
	if err := g.network.Post(g.members[to].process, w.head.bytes(), payload); err != nil {
		return unreachable(to, err)
	}
	if g.posted.frames == nil {
		g.posted.frames = map[int]uint64{}
	}
	g.posted.frames[to]++
	return nil
}

func (w *wire) poll() {
	if len(w.group.hosts) > 1 && wait.Clock()-w.polledAt > pollEvery {
		w.group.network.Poll()
		w.polledAt = wait.Clock()
	}
}

func (w *wire) Peek(from int, f *message.Frame) bool {
	if local, ok := w.onHost(from); ok {
		return w.Wire.Peek(local, f)
	}
	frames := &w.group.inbox.frames
	if frames.Peek(from, f) {
		return true
	}
	w.poll()
	return frames.Peek(from, f)
}

func (w *wire) Take(from int, f *message.Frame) (message.Buffer, error) {
	if local, ok := w.onHost(from); ok {
		return w.Wire.Take(local, f)
	}
	return w.group.inbox.frames.Take(from, f)
}

func (w *wire) Senders() []int {
	g := w.group
	w.poll()
	for near := w.Wire.Senders(); w.near < len(near); w.near++ {
		w.senders = append(w.senders, g.home.ranks[near[w.near]])
	}
	for far := g.inbox.frames.Senders(); w.far < len(far); w.far++ {
		if uint(far[w.far]) < uint(len(g.members)) {
			w.senders = append(w.senders, far[w.far])
		}
	}
	return w.senders
}

func (w *wire) Gone(rank int) error {
	if local, ok := w.onHost(rank); ok {
		err := w.Wire.Gone(local)
		if f, ok := errors.AsType[*fault.Fault](err); ok {
			return f.Renumber(w.group.home.ranks)
		}
		return err
	}
	box := w.group.inbox
	if box.alerts.Load() == 0 {
		return nil
	}
	box.mu.Lock()
	news, noticed := box.gone[rank]
	box.mu.Unlock()
	switch {
	case !noticed || box.frames.Added(rank) < news.Frames:
		return nil
	case news.Fault != nil:
		return news.Fault
	}
	return news.left()
}

func (w *wire) Alerts() uint64 { return w.Wire.Alerts() + w.group.inbox.alerts.Load() }

// Sleep is woken by ranks of this host only.
func (w *wire) Sleep(ctx context.Context, slept, most time.Duration) {
	if len(w.group.hosts) > 1 {
		most = min(betweenPolls(slept), message.LongestPoll, most)
	}
	w.Wire.Sleep(ctx, slept, most)
}
