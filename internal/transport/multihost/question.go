package multihost

import (
	"encoding/json"
	"slices"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/wait"
)

// Notices carry the questions and answers of the wait-for graph. A process that does not answer is frozen or cut off.
// A process's number is its rank in the world.

// question is the part of a notice that asks, or that answers.
type question struct {
	Asked   fault.Time    // by the asker's clock
	Process int           // the sender
	ReplyTo int           // the asker's inbox
	Answer  *fault.Answer `json:",omitempty"`
}

// noInbox is the inbox of a question to a process outside the asker's group.
const noInbox = -1

// Ask is [fault.Link]'s.
func (g *group) Ask(asked fault.Time) {
	g.inbox.mu.Lock()
	asked = max(asked, g.inbox.asked) // both sides of an exchange may be asking
	g.inbox.asked, g.inbox.answers = asked, map[int]fault.Answer{}
	g.inbox.mu.Unlock()
	inboxes := slices.Repeat([]int{noInbox}, g.node.size)
	for _, m := range g.members {
		inboxes[m.process] = m.inbox
	}
	for process, inbox := range inboxes {
		if process != g.me.process {
			g.node.notify(process, notice{Inbox: inbox, Question: &question{Asked: asked, Process: g.me.process, ReplyTo: g.me.inbox}})
		}
	}
}

// Answer is [fault.Link]'s.
func (g *group) Answer(asked fault.Time, process int) fault.Answer {
	g.inbox.mu.Lock()
	defer g.inbox.mu.Unlock()
	if answer, ok := g.inbox.answers[process]; ok && g.inbox.asked >= asked {
		return answer
	}
	return fault.Answer{Idle: fault.Never}
}

// deliverQuestion takes a question or an answer. The inbox is nil unless it is open.
func (n *Node) deliverQuestion(box *inbox, q *question) {
	switch {
	case q.Answer == nil:
		go n.answer(box, q) // the network may deliver under a lock that sending needs
	case box != nil:
		box.mu.Lock()
		defer box.mu.Unlock()
		if box.answers != nil && q.Asked == box.asked {
			box.answers[q.Process] = *q.Answer
		}
	}
}

func (n *Node) answer(box *inbox, q *question) {
	var member *fault.Member
	if box != nil {
		member = &box.member
	}
	asked := fault.Now()
	n.waits.Ask(asked)
	answer := n.waits.Answer(asked, member)
	for clock := new(wait.Stopwatch); !answer.Complete && clock.AwaitAnswer(); {
		answer = n.waits.Answer(asked, member)
	}
	if box != nil {
		answer.Idle = box.moved.Idle()
	}
	n.answering.Lock()
	defer n.answering.Unlock()
	if n.answers && uint(q.Process) < uint(n.size) {
		n.notify(q.Process, notice{Inbox: q.ReplyTo, Question: &question{Asked: q.Asked, Process: n.process, Answer: &answer}})
	}
}

// setAnswering starts the answers, or stops them before the network closes.
func (n *Node) setAnswering(on bool) {
	n.answering.Lock()
	defer n.answering.Unlock()
	n.answers = on
}

func (n *Node) notify(process int, news notice) {
	encoded, _ := json.Marshal(news) // numbers and a string cannot fail
	n.network.Notify(process, encoded)
}
