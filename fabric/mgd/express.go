package mgd

import (
	"fmt"

	"github.com/weftfabric/weft/fabric/mgd/internal/mgdpb"
)

// expressSet adds to Mesh.Express the pairs that are not linked already.
type expressSet struct {
	mesh *Mesh
	seen map[Pair]bool
	ends map[int]int // by row: how many of the patterns' links end in each of its chips
}

func (e *expressSet) add(a, b int) {
	if p := (Pair{min(a, b), max(a, b)}); !e.seen[p] && !e.mesh.onGrid(p) {
		e.seen[p] = true
		e.mesh.Express = append(e.mesh.Express, p)
	}
}

func (r *reader) readExpressLinks(express *expressSet, d *mgdpb.MeshDescriptor, owner string) {
	links := d.ExpressLinks
	for _, old := range d.SkipLinks {
		link := &mgdpb.ExpressLink{DimIdx: int32(old.Axis), Pattern: old.Pattern, Wrap: old.Wrap}
		r.lines[link] = r.lines[old]
		links = append(links, link)
	}
	for i, link := range links {
		if i == 2 || link.DimIdx != links[0].DimIdx {
			r.beyond(link, "more than two express patterns, or patterns on both dimensions")
		}
		if link.DimIdx == 1 {
			r.beyond(link, "express links on dimension 1")
		}
		r.readExpressLink(express, link, d.DeviceTopology.DimTypes, owner)
	}
}

func (r *reader) readExpressLink(express *expressSet, link *mgdpb.ExpressLink, types []mgdpb.TorusTopology_Type, owner string) {
	m, dim := express.mesh, int(link.DimIdx)
	if dim != 0 && dim != 1 {
		r.errorf(link, "%s: express_links has dim_idx %d; it must be 0 or 1", owner, dim)
		return
	}
	length, stride, lanes, laneStride := m.Rows, m.Cols, m.Cols, 1
	if dim == 1 {
		length, stride, lanes, laneStride = m.Cols, 1, m.Rows, m.Cols
	}
	wrap := link.Wrap
	if wrap == mgdpb.TorusTopology_INVALID_TYPE && dim < len(types) {
		wrap = types[dim]
	}
	start, step := int(link.Pattern.GetStart()), int(link.Pattern.GetStep())
	switch {
	case link.Wrap < 0 || link.Wrap > mgdpb.TorusTopology_RING:
		r.errorf(link, "%s: express_links has wrap %v; it must be LINE or RING", owner, link.Wrap)
	case step < 2 || length%step != 0:
		r.errorf(link, "%s: express_links has step %d; it must be at least 2 and divide the dimension's size, %d", owner, step, length)
	case start < 0:
		r.errorf(link, "%s: express_links has start %d; it must not be negative", owner, start)
	case wrap != mgdpb.TorusTopology_RING && start > length-step:
		r.errorf(link, "%s: express_links with start %d and step %d joins no chips in %d positions that do not wrap", owner, start, step, length)
	case r.afford(link, 4*m.Chips()/step):
		warned := false
		for a := start % length; a < start%length+length; a += step {
			b := a + step - 1
			if b >= length && wrap != mgdpb.TorusTopology_RING {
				break
			}
			before := len(m.Express)
			for lane := range lanes {
				express.add(a%length*stride+lane*laneStride, b%length*stride+lane*laneStride)
			}
			if dim != 0 || len(m.Express) == before {
				continue
			}
			for _, row := range []int{a % length, b % length} {
				express.ends[row]++
				if express.ends[row] > 1 && !warned {
					warned = true
					r.beyond(link, fmt.Sprintf("a row that ends two express links, as row %d does", row))
				}
			}
		}
	}
}
