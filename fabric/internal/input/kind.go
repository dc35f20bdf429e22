package input

import (
	"regexp"
	"slices"
)

// Kind is a kind of Tenstorrent file, in the words that follow "is".
type Kind string

// The kinds that Weft reads.
const (
	Unknown    Kind = ""
	MeshGraph  Kind = "a mesh graph descriptor"
	Capture    Kind = "a capture of a host"
	Mapping    Kind = "a mapping file"
	Factory    Kind = "a factory system descriptor"
	Cabling    Kind = "a cabling descriptor"
	Deployment Kind = "a deployment descriptor"
	Global     Kind = "a global system descriptor"
)

const (
	node     Kind = "a node descriptor, which belongs under node_descriptors in a cabling descriptor"
	rankfile Kind = "an MPI rankfile"
	links    Kind = "a link report of run_cluster_validation"
)

// IsCluster reports whether such a file describes a cluster, or a part of one.
func (k Kind) IsCluster() bool {
	return slices.Contains([]Kind{Capture, Mapping, Factory, Cabling, Deployment, Global}, k)
}

// kindByKey has the keys that only one kind of file has: at the top level, or in the braces of a top-level key.
var kindByKey = map[string]Kind{
	"mesh_descriptors": MeshGraph, "switch_descriptors": MeshGraph, "graph_descriptors": MeshGraph, "top_level_instance": MeshGraph,
	"arch": Capture, "ethernet_connections": Capture, "chips_with_mmio": Capture, "chip_unique_ids": Capture,
	"rank_to_cluster_mock_cluster_desc": Mapping,

	"hosts.hostname": Factory, "board_types": Factory, "eth_connections": Factory,
	"graph_templates": Cabling, "root_instance": Cabling, "node_descriptors": Cabling,
	"hosts.host": Deployment, "rack_capacity": Deployment,
	"compute_node_specs": Global, "local_eth_connections": Global, "global_eth_connections": Global,

	"boards.board": node, "port_type_connections": node,
	"system_graph":                           "a physical system descriptor",
	"groupings":                              "a physical grouping descriptor",
	"ChipSpec":                               "a mesh graph descriptor in the YAML of version 1.0",
	"rank_bindings":                          "a rank bindings file of tt-run",
	"subcontext_id_to_rank_bindings":         "tt-run's list of rank bindings files",
	"subcontext_id_to_mesh_graph_descriptor": "tt-run's list of mesh graph descriptors",
}

// mark matches a comment, a string, a brace, a key, a line of a rankfile or the header of a link report.
var mark = regexp.MustCompile(`#.*|"[^"\n]*"|'[^'\n]*'|[{}<>]|(\w+)\s*[:{<\[]|(rank[ \t]+\d+[ \t]*=)|(Host[,;\t]Tray[,;\t]ASIC[,;\t]Channel)`)

// KindOf tells a file by its first key that only one kind has, be it YAML or protobuf text.
func KindOf(text []byte) Kind {
	text = text[:min(len(text), 256<<10)]
	depth, top := 0, ""
	for {
		at := mark.FindSubmatchIndex(text)
		switch {
		case at == nil:
			return Unknown
		case at[2] >= 0:
			key := string(text[at[2]:at[3]])
			kind := kindByKey[key]
			if depth == 0 {
				top = key[:min(len(key), 64)]
			} else {
				kind = kindByKey[top+"."+key]
			}
			if kind != Unknown {
				return kind
			}
			at[1] = at[3] // a brace may follow
		case at[4] >= 0:
			return rankfile
		case at[6] >= 0:
			return links
		case text[at[0]] == '{' || text[at[0]] == '<':
			depth++
		case text[at[0]] == '}' || text[at[0]] == '>':
			depth--
		}
		text = text[at[1]:]
	}
}
