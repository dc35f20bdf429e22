package startup

import (
	"cmp"
	"slices"

	"github.com/weftfabric/weft/fabric/mgd"
)

// MostLinks returns a number that a connection's resolved links do not pass, however its meshes are turned.
// The connection has so many links in bundles that fit a port, and perhaps some wider bundles.
func (j *Job) MostLinks(connection, narrow int, wide bool) int {
	if !wide {
		return narrow
	}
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

// MayServe reports whether every connection could get the links that it needs, at least one, on a cluster
// that has so many links in bundles that fit a port, and no bundle under a narrowest width.
func (j *Job) MayServe(narrow, narrowest int, need func(connection int) int) bool {
	type sharing struct{ bundles, least int }
	byChip := map[*chip]sharing{}
	mixed := slices.ContainsFunc(j.Borders, func(b Border) bool { return b.Count > 0 })
	seen := map[[2][2]int]bool{}
	for i, border := range j.BorderOf {
		if border == NoBorder {
			continue
		}
		if j.MostLinks(i, narrow, true) < need(i) && narrow < need(i) {
			return false
		}
		if meshes, chips := j.ends(i); !mixed && !seen[[2][2]int{meshes, chips}] {
			seen[[2][2]int{meshes, chips}] = true
			c := j.chip(meshes[0], chips[0])
			byChip[c] = sharing{byChip[c].bundles + 1, min(cmp.Or(byChip[c].least, need(i)), need(i))}
		}
	}
	// Each bundle of a named chip takes all that it can of their one allowance.
	for c, s := range byChip {
		if min(narrowest, c.allowance) > j.Lanes || c.allowance-(s.bundles-1)*narrowest < s.least {
			return false
		}
	}
	return true
}

// FewestPorts returns how many ports some links take at each end.
func (j *Job) FewestPorts(links int) int { return (links + j.Lanes - 1) / j.Lanes }
