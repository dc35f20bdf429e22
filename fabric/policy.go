package fabric

import "github.com/weftfabric/weft/fabric/mgd"

// Status is the verdict on a fabric, or on one part of it.
type Status string

// The verdicts, as they appear in a [Report].
const (
	Healthy   Status = "healthy"   // every link that the descriptor asks for is there
	Degraded  Status = "degraded"  // links are missing, and the policy allows that
	Failed    Status = "failed"    // the descriptor cannot be met
	Undecided Status = "undecided" // the search gave up
)

// stage is which of Map and Configure is asking.
type stage int

const (
	mapping stage = iota
	configuring
)

// judge is the one policy: are these links enough? Configuring never asks for
// more than mapping, so whatever maps on a cluster also configures on it.
func judge(want mgd.Channels, have int, at stage) Status {
	switch {
	case have >= want.Count:
		return Healthy
	case want.Policy == mgd.Relaxed && (have > 0 || at == configuring):
		return Degraded
	}
	return Failed
}
