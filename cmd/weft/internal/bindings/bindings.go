// Package bindings turns a placement into the files that tt-run launches a job from.
package bindings

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weftfabric/weft/cmd/weft/internal/plan"
	"github.com/weftfabric/weft/fabric"
	"github.com/weftfabric/weft/internal/planner/devices"
)

// ErrUnlaunchable is matched by an error that is the placement's fault, and not the command line's.
var ErrUnlaunchable = errors.New("the placement cannot be launched")

// process is one host rank of one mesh. Its MPI rank is its place among all.
type process struct {
	mesh, hostRank int
	host, hostname string
	chips          []uint64 // unique ids
	devices        devices.Visible
}

// processesOf lists the processes by mesh and then by host rank.
func processesOf(p *plan.Plan) ([]*process, error) {
	if !p.Report.Launchable {
		return nil, fmt.Errorf("%w: %s", ErrUnlaunchable, reason(p.Report))
	}
	var all []*process
	for i, mesh := range p.Report.Meshes {
		ranks := make([]*process, p.Graph.Meshes[i].HostRows*p.Graph.Meshes[i].HostCols)
		for _, site := range mesh.Chips {
			if ranks[site.HostRank] == nil {
				ranks[site.HostRank] = &process{mesh: mesh.ID, hostRank: site.HostRank, host: site.Host, hostname: site.Hostname}
			}
			ranks[site.HostRank].chips = append(ranks[site.HostRank].chips, site.UniqueID)
		}
		all = append(all, ranks...)
	}
	table := devices.New(p.Captured)
	for _, rank := range all {
		var err error
		if rank.devices, err = table.Of(rank.host, rank.chips); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrUnlaunchable, err)
		}
	}
	return all, checkHostnames(all)
}

// reason quotes the first finding that stands in the way of a launch.
func reason(r *fabric.Report) string {
	why := r.WhyNotLaunchable()
	switch {
	case r.Status != fabric.Healthy && r.Status != fabric.Degraded || len(why) == 0:
		return fmt.Sprintf("its status is %s", r.Status)
	case len(why) > 1:
		return fmt.Sprintf("%s (and %d more in the report)", why[0].Message, len(why)-1)
	}
	return why[0].Message
}

func checkHostnames(processes []*process) error {
	hosts := map[string]string{}
	for _, p := range processes {
		if err := plan.CheckHostname(p.hostname); err != nil {
			return fmt.Errorf("%w; name the capture's machine with --hostname", err)
		}
		name := strings.ToLower(p.hostname)
		if other, taken := hosts[name]; taken && other != p.host {
			return fmt.Errorf("the captures %q and %q both have the host name %s; tell them apart with --hostname", other, p.host, p.hostname)
		}
		hosts[name] = p.host
	}
	return nil
}
