package mgd

import (
	"cmp"
	"slices"

	"github.com/weftfabric/weft/fabric/mgd/internal/mgdpb"
	"github.com/weftfabric/weft/internal/planner/codes"
)

// build checks every descriptor, used or not, and then expands the root into r.graph.
func (r *reader) build(file *mgdpb.MeshGraphDescriptor) {
	r.templates = map[templateKey]*template{}
	if len(file.MeshDescriptors)+len(file.SwitchDescriptors) == 0 {
		r.problems.Addf(0, "the file has no mesh_descriptors and no switch_descriptors")
	}
	for _, d := range file.MeshDescriptors {
		r.declareGrid(kindMesh, d)
		r.graph.Lanes = cmp.Or(r.graph.Lanes, int(d.GetChannels().GetCount()))
	}
	for _, d := range file.SwitchDescriptors {
		r.declareGrid(kindSwitch, d)
	}
	graphs := make([]*template, len(file.GraphDescriptors))
	for i, d := range file.GraphDescriptors {
		graphs[i] = &template{templateKey: templateKey{kindGraph, d.Name}, graph: d}
		r.declare(d, graphs[i])
	}
	for _, t := range graphs {
		r.readGraph(t, 0)
	}
	if len(graphs) > 1 {
		r.beyond(graphs[1].graph, "nested graphs, and any second graph descriptor")
	} else if len(graphs) == 1 && graphs[0].graph.Type != "FABRIC" {
		r.beyond(graphs[0].graph, `a graph whose type is not "FABRIC"`)
	}

	if root, ok := r.root(file.TopLevelInstance); ok {
		r.expand(root)
	}
	for _, p := range file.Pinnings {
		r.readPinning(p)
	}
}

func (r *reader) root(top *mgdpb.NodeRef) (child, bool) {
	if top == nil {
		r.problems.Addf(0, "top_level_instance is missing")
		return child{}, false
	}
	root, ok := r.instance(top, 0)
	switch {
	case !ok:
	case root.chips > maxChips:
		r.errorf(top, "the system has more than the limit of %d chips", maxChips)
	case root.meshes > maxMeshes:
		r.errorf(top, "the system has more than the limit of %d meshes", maxMeshes)
	case root.connections > maxConnections:
		r.errorf(top, "the system has more than the limit of %d connections", maxConnections)
	default:
		return root, r.problems.Err() == nil
	}
	return child{}, false
}

func (r *reader) expand(root child) {
	var meshes []Mesh
	var links []spanLink
	var walk func(c child)
	walk = func(c child) {
		if c.kind != kindGraph {
			mesh := c.mesh
			mesh.ID = c.id
			meshes = append(meshes, mesh)
			return
		}
		offset := len(meshes)
		for _, below := range c.children {
			walk(below)
		}
		for _, link := range c.links {
			link.a.first += offset
			link.b.first += offset
			links = append(links, link)
		}
	}
	walk(root)
	for i := range meshes {
		if !r.afford(nil, 4*len(meshes[i].Express)) {
			return
		}
	}

	index := r.number(meshes)
	end := func(s span) End { return End{slices.Clip(index[s.first : s.first+s.meshes]), s.chip} }
	r.noteMixedConnections(links)
	for _, link := range r.merge(links) {
		if !r.afford(link.at, link.a.meshes+link.b.meshes) {
			return
		}
		r.graph.Connections = append(r.graph.Connections, Connection{end(link.a), end(link.b), link.channels, link.assignZ})
	}
}

// number stores the meshes by ascending id, and returns where each of them went.
func (r *reader) number(depthFirst []Mesh) (index []int) {
	ids := map[int]bool{}
	for _, m := range depthFirst {
		ids[m.ID] = true
	}
	if len(ids) < len(depthFirst) {
		for i := range depthFirst {
			depthFirst[i].ID = i
		}
	}
	g := r.graph
	g.Meshes = slices.SortedFunc(slices.Values(depthFirst), func(a, b Mesh) int { return cmp.Compare(a.ID, b.ID) })
	if last := len(g.Meshes) - 1; g.Meshes[last].ID != last {
		r.warnf(0, codes.BeyondTTMetal, "tt-metal's runtime needs mesh and switch ids that run from 0 to %d", last)
	}
	index = make([]int, len(depthFirst))
	for i, m := range depthFirst {
		index[i], _ = g.Index(m.ID)
	}
	return index
}
