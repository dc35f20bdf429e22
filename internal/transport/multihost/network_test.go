package multihost_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/transport/multihost"
	"github.com/weftfabric/weft/internal/transport/shm"
)

// memoryNetwork is a network in memory that is as unhelpful as MPI may be: a send
// may wait for its receive, completions are seen late, and notices overtake data.
type memoryNetwork struct {
	mu        sync.Mutex
	random    *rand.Rand
	nodes     []*multihost.Node
	sends     map[route][]*transfer
	receives  map[route][]*transfer
	transfers map[multihost.Request]*transfer
	issued    multihost.Request
	bytes     map[[2]int]int // by sender and receiver
	posts     [][]post       // by receiver
	closed    int
	abandoned int // transfers that have yet to settle

	noticeDelays map[int]time.Duration // by receiver
}

type route struct{ from, to, tag int }

type transfer struct {
	data []byte
	done bool
	err  error

	settled func() // set once it is abandoned
}

type post struct {
	from   int
	frames []byte
}

type port struct {
	*memoryNetwork
	process int
}

func (p port) Send(to, tag int, data unsafe.Pointer, bytes int) (multihost.Request, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := &transfer{data: unsafe.Slice((*byte)(data), bytes)}
	t.done = p.random.IntN(2) == 0
	if t.done {
		t.data = slices.Clone(t.data)
	}
	p.bytes[[2]int{p.process, to}] += bytes
	return p.post(p.sends, route{p.process, to, tag}, t), nil
}

func (p port) Receive(from, tag int, data unsafe.Pointer, bytes int) (multihost.Request, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.post(p.receives, route{from, p.process, tag}, &transfer{data: unsafe.Slice((*byte)(data), bytes)}), nil
}

func (s *memoryNetwork) post(queues map[route][]*transfer, r route, t *transfer) multihost.Request {
	queues[r] = append(queues[r], t)
	if len(s.sends[r]) > 0 && len(s.receives[r]) > 0 {
		from, to := s.sends[r][0], s.receives[r][0]
		s.sends[r], s.receives[r] = s.sends[r][1:], s.receives[r][1:]
		if copy(to.data, from.data) < len(from.data) {
			to.err = errors.New("message truncated")
		}
		s.complete(from)
		s.complete(to)
	}
	s.issued++
	s.transfers[s.issued] = t
	return s.issued
}

func (s *memoryNetwork) Done(r multihost.Request) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.transfers[r]
	if !t.done || s.random.IntN(4) == 0 {
		return false, nil
	}
	delete(s.transfers, r)
	return true, t.err
}

func (s *memoryNetwork) complete(t *transfer) {
	t.done = true
	if t.settled != nil {
		s.abandoned--
		t.settled()
		t.settled = nil
	}
}

// Abandon cancels a receive, and cannot cancel a send.
func (s *memoryNetwork) Abandon(r multihost.Request, settled func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.transfers[r]
	delete(s.transfers, r)
	s.abandoned++
	t.settled = settled
	for route, queue := range s.receives {
		if i := slices.Index(queue, t); i >= 0 {
			s.receives[route], t.done = slices.Delete(queue, i, i+1), true
		}
	}
	if t.done {
		s.complete(t)
	}
}

func (p port) Discard(tag int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for from := range p.nodes {
		r := route{from, p.process, tag}
		for _, t := range p.sends[r] {
			p.complete(t)
		}
		delete(p.sends, r)
	}
}

func (p port) Post(to int, head, payload []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bytes[[2]int{p.process, to}] += len(head) + len(payload)
	if all := p.posts[to]; len(all) > 0 && all[len(all)-1].from == p.process && p.random.IntN(4) == 0 {
		all[len(all)-1].frames = append(append(all[len(all)-1].frames, head...), payload...)
	} else {
		p.posts[to] = append(all, post{p.process, slices.Concat(head, payload)})
	}
	return nil
}

// Poll leaves some posts for a later one.
func (p port) Poll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for all := &p.posts[p.process]; len(*all) > 0 && p.random.IntN(16) != 0; *all = (*all)[1:] {
		p.nodes[p.process].DeliverFrames((*all)[0].frames)
		(*all)[0] = post{}
	}
}

func (s *memoryNetwork) Close(bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed++
	return nil
}

func (s *memoryNetwork) MaxTag() int           { return math.MaxInt16 }
func (s *memoryNetwork) Sleep(d time.Duration) { time.Sleep(d) }

func (s *memoryNetwork) Notify(process int, notice []byte) {
	if delay, late := s.noticeDelays[process]; late {
		time.AfterFunc(delay, func() { s.nodes[process].Deliver(notice) })
		return
	}
	s.nodes[process].Deliver(notice)
}

// run starts a rank on each of the given hosts, which are numbered from 0, and returns the traffic between them.
func run(t *testing.T, hostOf []int, opts multihost.Options, body func(context.Context, *weft.Comm) error) map[[2]int]int {
	t.Helper()
	return runWithLateNotices(t, hostOf, opts, nil, body)
}

func runWithLateNotices(t *testing.T, hostOf []int, opts multihost.Options, delays map[int]time.Duration, body func(context.Context, *weft.Comm) error) map[[2]int]int {
	t.Helper()
	if opts.Timeout == 0 {
		opts.Timeout = 30 * time.Second
	}
	s := &memoryNetwork{
		random: rand.New(rand.NewPCG(1, 1)), sends: map[route][]*transfer{}, receives: map[route][]*transfer{},
		transfers: map[multihost.Request]*transfer{}, bytes: map[[2]int]int{}, posts: make([][]post, len(hostOf)), noticeDelays: delays,
	}
	sizes := make([]int, slices.Max(hostOf)+1)
	for process, h := range hostOf {
		sizes[h]++
		s.nodes = append(s.nodes, multihost.NewNode(port{s, process}, opts))
	}
	locals := make([][]*engine.Comm, len(sizes))
	for h, size := range sizes {
		var err error
		if locals[h], err = shm.LocalAmong(size, len(hostOf), shm.Options{Timeout: opts.LocalTimeout()}); err != nil {
			t.Fatal(err)
		}
	}
	var ranks sync.WaitGroup
	for process, h := range hostOf {
		c := s.nodes[process].Start(process, hostOf, locals[h][0], nil)
		locals[h] = locals[h][1:]
		ranks.Go(func() {
			defer c.CloseFamily()
			if err := body(t.Context(), (*weft.Comm)(c)); err != nil {
				t.Errorf("rank %d: %v", process, err)
			}
		})
	}
	ranks.Wait()
	if len(s.transfers) > 0 || s.closed != len(hostOf) {
		t.Errorf("%d requests are left, and %d of %d processes closed the network", len(s.transfers), s.closed, len(hostOf))
	}
	if s.abandoned > 0 {
		t.Errorf("%d abandoned transfers still hold their staging buffers", s.abandoned)
	}
	return s.bytes
}

func name(hostOf []int) string { return fmt.Sprint(hostOf) }
