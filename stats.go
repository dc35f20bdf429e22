package weft

import "github.com/weftfabric/weft/internal/engine"

// Stats is what a rank has done on one Comm.
//
//	type Stats struct {
//		Calls   uint64        // that have returned, Send and Recv included
//		Bytes   uint64        // of the longer of src and dst, over the calls that succeeded
//		Waiting time.Duration // for other ranks, without the first few microseconds of each wait
//	}
//
// The rank that has waited least is the one that holds the others up.
type Stats = engine.Stats

// Stats may be called from any goroutine, also after Close, and counts a wait that is going on. While
// [runtime/trace] is tracing, each such wait is also a region, named like "weft: waiting in AllReduce".
func (c *Comm) Stats() Stats { return c.engine().Stats() }
