package fabric

import (
	"fmt"

	"github.com/weftfabric/weft/internal/planner/codes"
	"github.com/weftfabric/weft/internal/planner/devices"
)

// unknownDevices names, for each host, the first rank whose TT_VISIBLE_DEVICES does not follow from the host's file.
// A host that a program built, as [Ideal] does, has no file to lack anything.
func (s *survey) unknownDevices() (findings []Finding) {
	if len(s.cluster.Files) == 0 {
		return nil
	}
	table, named := devices.New(s.cluster), map[string]bool{}
	for _, rank := range s.hostRanks() {
		ids, first := s.idsOnOneHost(rank.chips), rank.chips[0]
		if ids == nil {
			continue
		}
		host := s.cluster.Chips[first].Host
		if _, err := table.Of(host, ids); err != nil && !named[host] && s.cluster.Files[host] != "" {
			named[host] = true
			end := s.chipEnd(s.owner[first], nil)
			findings = append(findings, Finding{Severity: SeverityWarning, Code: codes.DevicesUnknown, Between: []End{end},
				Message: fmt.Sprintf("mesh %d host rank %d, on %s, cannot be given its TT_VISIBLE_DEVICES: %v", end.Mesh, rank.rank, end.Hostname, err)})
		}
	}
	return findings
}

// idsOnOneHost returns the unique ids of a rank's chips. It returns none
// if a chip is gone or the chips are on several hosts, which other findings tell.
func (s *survey) idsOnOneHost(chips []int) (ids []uint64) {
	for _, i := range chips {
		if i == gone || s.cluster.Chips[i].Host != s.cluster.Chips[chips[0]].Host {
			return nil
		}
		ids = append(ids, s.cluster.Chips[i].UniqueID)
	}
	return ids
}
