package fabric

import (
	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/mgd"
)

// Supply is what a cluster gives one pair of a mesh, or one connection.
type Supply struct {
	Have   int    // live links
	Status Status // as [Configure] judges them
	// Pairs holds a connection's live links by their chips, the one of its end A first.
	Pairs map[[2]Node]int
}

// Supplies counts the live links that c has for the placement, whether or not it would configure there.
// The results follow the order of the descriptor's meshes and their [mgd.Mesh.Pairs], and of its connections.
func (p *Placement) Supplies(c *cluster.Cluster) (pairs [][]Supply, connections []Supply, err error) {
	s, err := p.survey(c)
	if err != nil {
		return nil, nil, err
	}
	supply := func(want mgd.Channels, have int, pairs map[[2]Node]int) Supply {
		return Supply{have, judge(want, have, configuring), pairs}
	}
	pairs = make([][]Supply, len(p.graph.Meshes))
	for mesh, m := range p.graph.Meshes {
		for _, pair := range m.Pairs() {
			pairs[mesh] = append(pairs[mesh], supply(m.Channels, len(s.live(slot{mesh, pair.A}, slot{mesh, pair.B})), nil))
		}
	}
	for _, connection := range p.graph.Connections {
		crossings, links := s.crossings(connection), map[[2]Node]int{}
		for _, x := range crossings {
			links[[2]Node{s.node(x.from), s.node(x.to)}]++
		}
		connections = append(connections, supply(connection.Channels, len(crossings), links))
	}
	return pairs, connections, nil
}
