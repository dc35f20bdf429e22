package cluster

import (
	"slices"

	"github.com/weftfabric/weft/fabric/cluster/internal/clusterpb"
	"github.com/weftfabric/weft/fabric/internal/board"
)

// builtInNodes returns the node types that a cabling descriptor need not define.
// The facts are those of tt-metal's tools/scaleout/node/node.cpp, whose newest revision lacks the suffixed types.
func builtInNodes() map[string]*clusterpb.Node {
	sides, ends := [][2]int{{1, 2}, {3, 4}}, [][2]int{{1, 4}, {2, 3}}
	nodes := map[string]*clusterpb.Node{
		"P150_LB":            newNode("H13DSG-O-CPU", "P150", 8),
		"P150_QB_AE":         newNode("SIENAD8-2L2T", "P150", 4),
		"P150_QB_AE_DEFAULT": newNode("SIENAD8-2L2T", "P150", 4, nodeCables{board.QSFP, []int{1, 2}, sides}, nodeCables{board.QSFP, []int{3, 4}, ends}),
		"P300_QB_GE":         newNode("B850M-C", "P300", 2, nodeCables{board.Warp400, []int{1}, sides[:1]}),
	}
	for name, motherboard := range map[string]string{"N300_LB": "X12DPG-QT6", "N300_QB": "SIENAD8-2L2T"} {
		warp := nodeCables{board.Warp100, []int{1, 2}, sides}
		nodes[name] = newNode(motherboard, "N300", 4, warp)
		nodes[name+"_DEFAULT"] = newNode(motherboard, "N300", 4, warp, nodeCables{board.QSFP, []int{1}, ends[:1]}, nodeCables{board.QSFP, []int{2}, ends[1:]})
	}
	for name, revision := range map[string]string{"WH_GALAXY": revisionWH, anyBlackholeGalaxy: revisionAB, "BH_GALAXY_REV_AB": revisionAB, "BH_GALAXY_REV_C": revisionC} {
		boardType := "UBB_BLACKHOLE"
		if revision == revisionWH {
			boardType = "UBB_WORMHOLE"
		}
		var linking []nodeCables
		for _, connector := range linkingBoards {
			linking = append(linking, nodeCables{connector, []int{1, 2}, linkedTrays(connector, revision)})
		}
		x := nodeCables{board.QSFP, []int{3, 4, 5, 6}, linkedTrays(board.LinkingBoard1, revision)}
		y := nodeCables{board.QSFP, []int{1, 2}, linkedTrays(board.LinkingBoard3, revision)}
		for suffix, torus := range map[string][]nodeCables{"": nil, "_X_TORUS": {x}, "_Y_TORUS": {y}, "_XY_TORUS": {x, y}} {
			nodes[name+suffix] = newNode("S7T-MB", boardType, 4, slices.Concat(linking, torus)...)
		}
	}
	return nodes
}

// anyBlackholeGalaxy has the board revision of the hardware in tt-metal, or without any, rev A/B.
const anyBlackholeGalaxy = "BH_GALAXY"

var linkingBoards = []string{board.LinkingBoard1, board.LinkingBoard2, board.LinkingBoard3}

// linkedTrays returns the pairs of a Galaxy's trays that a linking board joins.
func linkedTrays(connector, revision string) [][2]int {
	if (connector == board.LinkingBoard3) == (revision == revisionAB) {
		return [][2]int{{1, 2}, {3, 4}}
	}
	return [][2]int{{1, 3}, {2, 4}}
}

// nodeCables stands for a cable between the like ports of two trays, for each port and each pair of trays.
type nodeCables struct {
	connector string
	ports     []int
	trays     [][2]int
}

func newNode(motherboard, boardType string, trays uint32, sets ...nodeCables) *clusterpb.Node {
	node := &clusterpb.Node{Motherboard: motherboard, Boards: &clusterpb.Node_Boards{}}
	for i := range trays {
		node.Boards.Board = append(node.Boards.Board, &clusterpb.Node_Board{TrayId: i + 1, BoardType: boardType})
	}
	for _, set := range sets {
		cables := &clusterpb.Cables{}
		for _, pair := range set.trays {
			for _, port := range set.ports {
				cables.Connections = append(cables.Connections, &clusterpb.Cable{
					PortA: &clusterpb.Port{TrayId: uint32(pair[0]), PortId: uint32(port)},
					PortB: &clusterpb.Port{TrayId: uint32(pair[1]), PortId: uint32(port)},
				})
			}
		}
		node.PortTypeConnections = append(node.PortTypeConnections, &clusterpb.ConnectorEntry{Key: set.connector, Value: cables})
	}
	return node
}
