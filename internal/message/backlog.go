package message

// backlog holds the messages that have come and that no Recv has matched. Each is in two queues: its sender's,
// and that of its sender and tag. The queues of one tag, or of AnyTag, form a ring in which senders take turns.
// So finding a message takes the same time however many there are.
type backlog struct {
	queues  map[Envelope]*queue // of one tag, none of them empty; and with AnyRank, the head of that tag's ring
	senders queue               // the head of the ring of AnyTag
	spare   spares[queue]
}

// queue is messages in the order of their arrival.
type queue struct {
	key         Envelope
	first, last *incoming
	prev, next  *queue // in its ring, while it is not empty
	head        *queue // of that ring
}

// link is a message's place in one queue.
type link struct {
	queue      *queue
	prev, next *incoming
}

// The indexes of incoming.links.
const bySender, byTag = 0, 1

func (b *backlog) init() {
	b.queues = map[Envelope]*queue{}
	b.senders.prev, b.senders.next = &b.senders, &b.senders
}

// from returns a rank's oldest message that has a tag, or nil.
func (b *backlog) from(p *peer, tag int) *incoming {
	if first := p.queue.first; first == nil || tag == AnyTag || first.Tag == tag {
		return first
	}
	if q := b.queues[Envelope{p.rank, tag}]; q != nil {
		return q.first
	}
	return nil
}

// fromAny is from for the rank whose turn it is.
func (b *backlog) fromAny(tag int) *incoming {
	head := &b.senders
	if tag != AnyTag && head.next != head {
		if head = b.queues[Envelope{AnyRank, tag}]; head == nil {
			return nil
		}
	}
	return head.next.first
}

func (b *backlog) add(p *peer, in *incoming) {
	if p.queue.first == nil {
		p.queue.join(&b.senders)
	}
	p.queue.insert(in, bySender)
	q := b.queue(in.Envelope)
	if q.first == nil {
		q.join(b.queue(Envelope{AnyRank, in.Tag}))
	}
	q.insert(in, byTag)
}

// endTurn puts a message's sender last among those of a tag, or of AnyTag.
func (*backlog) endTurn(in *incoming, tag int) {
	q := in.links[byTag].queue
	if tag == AnyTag {
		q = in.links[bySender].queue
	}
	q.leave()
	q.join(q.head)
}

func (b *backlog) remove(p *peer, in *incoming) {
	q := in.links[byTag].queue
	p.queue.remove(in, bySender)
	q.remove(in, byTag)
	if q.first == nil {
		b.forget(q)
	}
	if q.head.next == q.head {
		b.forget(q.head)
	}
}

// queue finds a queue or the head of a ring, or makes an empty one.
func (b *backlog) queue(key Envelope) *queue {
	q := b.queues[key]
	if q != nil {
		return q
	}
	q = b.spare.take()
	q.key, q.prev, q.next = key, q, q
	b.queues[key] = q
	return q
}

func (b *backlog) forget(q *queue) {
	delete(b.queues, q.key)
	b.spare.add(q)
}

// join puts a queue last in a ring.
func (q *queue) join(head *queue) {
	q.head, q.prev, q.next = head, head.prev, head
	q.prev.next, head.prev = q, q
}

func (q *queue) leave() { q.prev.next, q.next.prev = q.next, q.prev }

// insert keeps the order of arrival: a message is the newest, or else one that a Recv has put back, and so among the oldest.
func (q *queue) insert(in *incoming, by int) {
	prev, next := q.last, (*incoming)(nil)
	if prev != nil && prev.serial > in.serial {
		for prev, next = nil, q.first; next.serial < in.serial; {
			prev, next = next, next.links[by].next
		}
	}
	in.links[by].queue = q
	q.connect(prev, in, by)
	q.connect(in, next, by)
}

func (q *queue) remove(in *incoming, by int) {
	q.connect(in.links[by].prev, in.links[by].next, by)
	in.links[by] = link{}
	if q.first == nil {
		q.leave()
	}
}

// connect makes two messages neighbours. Either may be nil, for an end of the queue.
func (q *queue) connect(prev, next *incoming, by int) {
	if prev == nil {
		q.first = next
	} else {
		prev.links[by].next = next
	}
	if next == nil {
		q.last = prev
	} else {
		next.links[by].prev = prev
	}
}
