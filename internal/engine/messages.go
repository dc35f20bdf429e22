package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weftfabric/weft/internal/fault"
	"github.com/weftfabric/weft/internal/message"
)

// Messages do not enter the Comm, so any number run at once. One breaks it if it panics or has bad arguments, or
// if it is a Send that fails for a reason other than a lost receiver. Peers may then be waiting for what will never come.

// messages is a Comm's part in Send and Recv.
type messages struct {
	mailbox atomic.Pointer[message.Mailbox] // nil until needed
	opening sync.Mutex                      // keeps the making of that apart from stopMessages
	failing sync.Mutex                      // keeps Close from overtaking a message that breaks the Comm
}

// Direction is Send or Recv, by name.
type Direction bool

// The directions.
const Send, Recv Direction = true, false

func (d Direction) String() string {
	if d == Send {
		return "Send"
	}
	return "Recv"
}

// Message runs a Send or a Recv. It leaves in call what [message.Mailbox.Recv] does, or the lost rank that it reports.
func (c *Comm) Message(ctx context.Context, d Direction, call *message.Call) (err error) {
	var mailbox *message.Mailbox
	if c != nil {
		mailbox = c.messages.mailbox.Load()
	}
	if mailbox == nil {
		if mailbox, err = c.openMailbox(); err != nil {
			return err
		}
	}
	if d == Send {
		mailbox.Prepare(call)
	}
	if ctx == nil || call.Layout.Err != nil || uint(call.Rank) >= uint(c.size) || uint(call.Tag) > math.MaxInt32 {
		if err := c.checkMessage(ctx, d, call); err != nil {
			return c.failMessage(d, ArgumentError{err})
		}
	}
	if call.Len > 0 && mayBeReclaimed(call.Ptr) {
		defer beginMessage().endMessage()
		if Gone(call.Ptr) {
			return c.failMessage(d, errGone)
		}
	}
	panicking, anyRank := true, call.Rank == message.AnyRank
	defer func() {
		if panicking {
			_ = c.failMessage(d, fault.ErrPanicked)
		}
	}()
	switch {
	case d == Recv:
		err = mailbox.Recv(ctx, call)
	case ctx.Err() != nil:
		err = c.interruptedSend(ctx)
	default:
		err = mailbox.Send(ctx, call)
	}
	if panicking = false; err != nil {
		return c.reportMessage(d, call, anyRank, err)
	}
	return nil
}

func (c *Comm) checkMessage(ctx context.Context, d Direction, call *message.Call) error {
	switch {
	case ctx == nil:
		return errNilContext
	case call.Layout.Err != nil:
		return call.Layout.Err
	case uint(call.Rank) >= uint(c.size) && (d == Send || call.Rank != message.AnyRank):
		return fmt.Errorf("rank %d is not one of the %d ranks", call.Rank, c.size)
	case uint(call.Tag) > math.MaxInt32 && (d == Send || call.Tag != message.AnyTag):
		return fmt.Errorf("tag %d is not from 0 to 2^31-1", call.Tag)
	}
	return nil
}

// interruptedSend is Interrupted, for which the transport must be open.
func (c *Comm) interruptedSend(ctx context.Context) error {
	c.messages.failing.Lock()
	defer c.messages.failing.Unlock()
	if err := c.unusable(); err != nil {
		return err
	}
	return c.Interrupted(ctx)
}

// reportMessage returns the user's error for one of the mailbox's.
func (c *Comm) reportMessage(d Direction, call *message.Call, anyRank bool, cause error) error {
	if err := c.unusable(); err != nil {
		return err
	}
	lost, isLost := cause.(*message.Lost) //nolint:errorlint // a wrapped one may be a context's cause
	switch {
	case isLost && anyRank:
		call.Rank = lost.Rank
		return c.reportOf(d, peerLost(lost, false))
	case isLost:
		cause = peerLost(lost, true)
	case d == Send:
		return c.failMessage(d, cause)
	}
	err := c.reportOf(d, cause)
	if f, ok := errors.AsType[*fault.Fault](cause); ok && (isLost || f.Cause == fault.CauseTimeout) {
		c.noteBlame(err)
	}
	return err
}

// peerLost is the error for a lost rank. Whatever made that rank fail, it matches ErrPeerLost alone: a mismatch or a deadline
// would say that a message is waiting, or may yet come. It names that rank, or with passBlame the ranks that made it fail.
func peerLost(lost *message.Lost, passBlame bool) error {
	if lost.Rank == message.AnyRank {
		return lost.Cause
	}
	text := lost.Cause.Error()
	if !strings.HasPrefix(text, fault.Lost(lost.Rank, "").Error()) {
		text = fault.Lost(lost.Rank, "has gone: "+text).Error()
	}
	f := fault.Matching(fault.ErrPeerLost, text)
	f.Ranks = []int{lost.Rank}
	if cause, ok := errors.AsType[*fault.Fault](lost.Cause); ok && passBlame && !cause.BlamesReporter() {
		if ranks, _ := cause.AtFault(); len(ranks) > 0 {
			f.Ranks, f.World = ranks, cause.World
		}
	}
	return f
}

func (c *Comm) reportOf(d Direction, cause error) error {
	return c.report(fmt.Sprintf("weft: %v: ", d), cause, d.String(), 0)
}

// failMessage is failIn for a message.
func (c *Comm) failMessage(d Direction, cause error) error { return c.Break(d.String(), cause) }

// Break fails the Comm in the name of a call that has not entered it, and so ends any that is running.
// It returns the error to give the user, which is the earlier one if the Comm was broken or closed already.
func (c *Comm) Break(call string, cause error) error {
	c.messages.failing.Lock()
	defer c.messages.failing.Unlock()
	if err := c.unusable(); err != nil {
		return err
	}
	err := c.report("weft: "+call+": ", cause, call, 0)
	c.noteBlame(err)
	return c.fail(err, cause)
}

func (c *Comm) openMailbox() (*message.Mailbox, error) {
	if err := c.unusable(); err != nil {
		return nil, err
	}
	m := &c.messages
	m.opening.Lock()
	defer m.opening.Unlock()
	if m.mailbox.Load() == nil && c.unusable() == nil {
		m.mailbox.Store(message.New(message.Config{
			Rank: c.rank, Size: c.size, Wire: c.transport.NewWire(), Member: c.member, Calls: c.family.calls,
			Timeout: c.timeoutNow, Aside: c.aside, Drop: c.transport.DropMessages,
		}))
	}
	return m.mailbox.Load(), c.unusable()
}

// stopMessages ends the messages of a Comm that is broken or closed.
func (c *Comm) stopMessages() {
	m := &c.messages
	m.opening.Lock()
	defer m.opening.Unlock()
	if mailbox := m.mailbox.Load(); mailbox != nil {
		mailbox.Stop(c.unusable())
	} else if c.outer == nil { // or else the outer Comm's mailbox may still be reading this one's buffers
		c.transport.DropMessages()
	}
}

// closeMessages follows the setting of stateClosed.
func (c *Comm) closeMessages() {
	c.messages.failing.Lock()
	c.stopMessages()
	c.messages.failing.Unlock() // since a running message may call Break
	if mailbox := c.messages.mailbox.Load(); mailbox != nil {
		mailbox.Close()
	}
}

// NewWire is [Transport.NewWire], for a transport that is built on this Comm.
func (c *Comm) NewWire() message.Wire { return c.transport.NewWire() }

// DropMessages is [Transport.DropMessages], likewise.
func (c *Comm) DropMessages() { c.transport.DropMessages() }
