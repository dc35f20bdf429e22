package input

import (
	"strings"
	"testing"
)

func TestKindOf(t *testing.T) {
	for text, want := range map[string]string{
		"# rank_bindings: none\nmesh_descriptors { arch: BLACKHOLE }": "mesh graph descriptor",
		"mesh_descriptor { arch: BLACKHOLE }":                         "",
		`name: "arch: x" top_level_instance: <>`:                      "mesh graph descriptor",
		"chips: {}\narch:\n  0: blackhole":                            "capture",
		`hosts: [{ hall: "}" hostname: "a" }]`:                        "factory",
		"hosts\n{ rack: 1 host: 'a' }":                                "deployment",
		"boards { board { tray_id: 1 } }":                             "node descriptor",
		"boards:\n  - board_id: 1":                                    "",
		"global_env: {A: b}\nrank_bindings:\n  - rank: 0":             "rank bindings",
		"subcontext_id_to_rank_bindings:\n  0: a.yaml":                "list of rank bindings",
		"subcontext_id_to_mesh_graph_descriptor:\n  0: a":             "list of mesh graph",
		"# hosts\nrank 0=a slot=0:0":                                  "rankfile",
		"Host,Tray,ASIC,Channel,Unique_ID\na,1,1,0,5":                 "link report",
		"target_device_type: 0\nsystem_graph { }":                     "physical system",
		"groupings { name: \"trays\" }":                               "physical grouping",
	} {
		if got := KindOf([]byte(text)); !strings.Contains(string(got), want) || want == "" && got != Unknown {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}
