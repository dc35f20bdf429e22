package weft

import (
	"context"
	"unsafe"

	"github.com/weftfabric/weft/internal/elem"
	"github.com/weftfabric/weft/internal/engine"
	"github.com/weftfabric/weft/internal/message"
)

// AnyRank and AnyTag make a [Recv] match every sender, and every tag.
const AnyRank, AnyTag = message.AnyRank, message.AnyTag

// Envelope says who sent a message, and under which tag.
type Envelope struct{ From, Tag int }

// Send sends src, of any length, to rank to under a tag from 0 to 2^31-1, and returns once src may be reused.
// After a nil error the message is delivered whole, even if this rank then closes or, on one host, is killed.
//
// It does not wait for the receiver while this rank's undelivered messages on c, this one included, are within 32 MiB.
// Each counts its length and 64 bytes. Beyond that it waits until there is room, or a Recv takes this message.
//
// Messages are apart from the collectives and [SendRecv]. Any number of goroutines may send and receive at once, beside any other call.
// If the receiver is lost, the error matches [ErrPeerLost] and c stays usable. Any other error breaks c.
func Send[T any](ctx context.Context, c *Comm, src []T, to, tag int) error {
	var call message.Call
	call.Set(elem.LayoutOf[T](), unsafe.Sizeof(src[0]), unsafe.Pointer(unsafe.SliceData(src)), len(src), to, tag)
	return c.engine().Message(ctx, engine.Send, &call)
}

// Recv waits for a message from rank from with that tag, either of which may be a wildcard: [AnyRank], [AnyTag].
// It returns the elements in dst[:n] if dst has the capacity, and otherwise in a new slice.
// The messages of one sender that match arrive in order, and with AnyRank senders take turns.
//
// A Recv that fails takes no message, returns dst[:0], and leaves c usable unless its own arguments were wrong:
//   - If ctx ends, the error matches ctx.Err(). A message that has come is taken even so, which is how to poll.
//   - If the message has another element type, the error matches [ErrMismatch], and the Envelope is that message's.
//   - If rank from has closed, failed or died, and has no message left that matches, the error matches [ErrPeerLost].
//     With AnyRank each such rank is reported once, in a [RankError] and as the Envelope's From.
func Recv[T any](ctx context.Context, c *Comm, dst []T, from, tag int) ([]T, Envelope, error) {
	var call message.Call
	call.Set(elem.LayoutOf[T](), unsafe.Sizeof(dst[0]), unsafe.Pointer(unsafe.SliceData(dst)), cap(dst), from, tag)
	err := c.engine().Message(ctx, engine.Recv, &call)
	switch {
	case err != nil:
		dst = dst[:0]
	case call.Len <= cap(dst):
		dst = dst[:call.Len]
	default:
		dst = unsafe.Slice((*T)(call.Ptr), call.Len)
	}
	return dst, Envelope{call.Rank, call.Tag}, err
}
