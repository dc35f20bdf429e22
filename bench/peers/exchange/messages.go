//go:build linux && amd64 && cgo

package main

import (
	"context"

	"github.com/weftfabric/weft"
	"github.com/weftfabric/weft/bench/peers/exchange/rival"
)

// byMessage has the ranks of each pair take the two ends of a message.
func byMessage(c *call) {
	c.weft = func(ctx context.Context, comm *weft.Comm, b *buffers, at *place) error {
		if c.sends(at.rank, at.rank^1, at.size, at.step) {
			return weft.Send(ctx, comm, b.src, at.rank^1, 0)
		}
		_, _, err := weft.Recv(ctx, comm, b.dst, at.rank^1, 0)
		return err
	}
}

var (
	messagePingPong = pingPong.variant("MessagePingPong", byMessage)
	messageStream   = call{mpi: rival.Stream, sends: func(from, to, _, _ int) bool { return from == 0 && to == 1 }}.variant("MessageStream", byMessage)
)

// byValue is the message that is also timed between goroutines.
type byValue [8]float32

// overChannels is the ping-pong of two goroutines, with a Go channel to each.
func overChannels() *call {
	channels := [2]chan byValue{make(chan byValue, 1), make(chan byValue, 1)}
	return pingPong.variant(channel, func(v *call) {
		v.weft = func(_ context.Context, _ *weft.Comm, b *buffers, at *place) error {
			if at.rank == at.step&1 {
				channels[at.rank^1] <- byValue(b.src)
			} else {
				*(*byValue)(b.dst) = <-channels[at.rank]
			}
			return nil
		}
	})
}

func (r results) messages() []group {
	name := messagePingPong.name
	return []group{
		{title: againstMPI, columns: []column{r.worst("Ping-pong", name, weftSlices), r.worst("One-way stream", messageStream.name, weftSlices)}},
		{title: "between goroutines, times as fast as a Go channel", columns: []column{r.pooled("Ping-pong", name, ratio(timeOf(channel), timeOf(goroutines)))}},
	}
}
