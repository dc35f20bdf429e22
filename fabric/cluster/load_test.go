package cluster

import (
	"strings"
	"testing"

	"github.com/weftfabric/weft/internal/testutil/expect"
)

func clusterFiles(t *testing.T) func(names string) []string {
	at := writeTree(t, map[string]string{
		"capture": host(1), "factory": factory, "global": global, "cabling": twoBoxes, "hosts": threeHosts, "lone": oneNode("P150_LB"),
		"both/a.yaml": host(1), "both/plan.textproto": factory, "ranks": "rank_bindings:\n  - rank: 0", "map": mappingKey + ": {0: global}",
	})
	return func(names string) (paths []string) {
		for name := range strings.FieldsSeq(names) {
			paths = append(paths, at(name))
		}
		return paths
	}
}

func TestFilesThatMakeNoCluster(t *testing.T) {
	paths := clusterFiles(t)
	for names, want := range map[string]string{
		"cabling":            "give its deployment descriptor too",
		"hosts":              "give its cabling descriptor too",
		"factory hosts":      "a cluster is one system descriptor",
		"factory global":     "a cluster is one system descriptor",
		"hosts cabling lone": "a cluster is one system descriptor",
		"capture factory":    "cannot be joined with captures",
		"ranks":              "is a rank bindings file of tt-run, not a cluster file",
		"map":                "is a global system descriptor, not the capture of a host",
	} {
		_, err := Load(paths(names)...)
		expect.Error(t, err, nil, want)
	}
	equal(t, load(t, paths("both")...).Hosts(), []string{"a"})
}

func TestLoadPair(t *testing.T) {
	paths := clusterFiles(t)
	for names, want := range map[string]string{
		"capture capture":             "capture capture",
		"cabling hosts capture":       "west capture",
		"hosts cabling lone":          "west lone",
		"global hosts cabling":        "a west",
		"hosts cabling cabling hosts": "west west",
		"cabling hosts lone":          "",
		"capture factory global":      "",
		"cabling cabling hosts hosts": "",
	} {
		first, second, err := LoadPair(paths(names)...)
		if want == "" {
			expect.Error(t, err, nil, "cannot tell two clusters")
			continue
		}
		expect.NoError(t, err)
		equal(t, first.Chips[0].Host+" "+second.Chips[0].Host, want)
	}
}
