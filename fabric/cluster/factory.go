package cluster

import (
	"github.com/weftfabric/weft/fabric/cluster/internal/clusterpb"
)

// readFactory reads a factory system descriptor, which lists every link that should exist.
func readFactory(f *file) (*Cluster, error) {
	d, system := newDescription(f.path, Planned), &clusterpb.FactorySystemDescriptor{}
	lines := d.decode(f.text, system)
	if lines == nil {
		return nil, d.failure()
	}
	if system.EthConnections == nil {
		d.Addf(0, `the file looks cut short: it lacks eth_connections; write "eth_connections {}" for a system without links`)
	}
	for _, host := range system.Hosts {
		d.addHost(lines[host], Place{host.Hostname, host.Hall, host.Aisle, int(host.Rack), int(host.ShelfU)}, host.Motherboard)
	}
	if d.Any() {
		return nil, d.failure()
	}
	hasHost := func(line int, id uint32) bool {
		if int64(id) >= int64(len(d.hosts)) {
			d.Addf(line, "host_id is %d, but hosts has only %d entries, which count from 0", id, len(d.hosts))
			return false
		}
		return true
	}
	for _, b := range system.BoardTypes.GetBoardLocations() {
		if hasHost(lines[b], b.HostId) {
			d.planBoard(lines[b], d.hosts[b.HostId], b.TrayId, b.BoardType)
		}
	}
	if d.Any() {
		return nil, d.failure()
	}
	laneOf := func(end *clusterpb.FactorySystemDescriptor_Endpoint) lane {
		if !hasHost(lines[end], end.HostId) {
			return lane{}
		}
		return d.findLane(lines[end], d.hosts[end.HostId], end.TrayId, end.AsicLocation, end.ChanId)
	}
	for _, link := range system.EthConnections.Connection {
		if link.EndpointA == nil || link.EndpointB == nil {
			d.Addf(lines[link], "a connection needs endpoint_a and endpoint_b")
		} else {
			d.addLink(lines[link], laneOf(link.EndpointA), laneOf(link.EndpointB))
		}
	}
	return d.cluster()
}
