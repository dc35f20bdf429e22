package startup

import "github.com/weftfabric/weft/fabric/mgd"

// MostLinks returns a number that a connection's resolved links do not pass, however its meshes are turned.
// The connection has so many links in bundles that fit a port, and some wider bundles.
func (j *Job) MostLinks(connection, narrow int) int {
	// A wide bundle gets a port only once the allowance has fallen to a port's lanes, and then takes all of it.
	at, c := &j.Borders[j.BorderOf[connection]], &j.Graph.Connections[connection]
	if len(at.named[0]) > 0 {
		meshes, chips := j.ends(connection)
		if at.Count > 0 || len(at.named[0]) > 1 || j.chip(meshes[0], chips[0]).allowance > c.Channels.Count {
			if c.A.Chip == mgd.AnyChip {
				return c.Channels.Count
			}
			return j.Lanes // other bundles may lower the allowance
		}
	}
	if narrow+j.Lanes < c.Channels.Count {
		return narrow
	}
	return max(narrow, c.Channels.Count)
}

// FewestPorts returns how many ports some links take at each end.
func (j *Job) FewestPorts(links int) int { return (links + j.Lanes - 1) / j.Lanes }
