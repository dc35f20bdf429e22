package cluster

import (
	"strings"
	"testing"
)

func TestHostsAreFoundByTheNamesThatReportsShow(t *testing.T) {
	const one, ten, renamed = "lab_cluster_desc_node1", "lab_cluster_desc_node10_rank_1", "lab_cluster_desc_rank_2"
	c := &Cluster{Chips: []Chip{{Host: one}, {Host: ten}, {Host: renamed}}, Hostnames: map[string]string{renamed: "spare"}}
	for name, want := range map[string]string{"node1": one, "node10": ten, "spare": renamed, "rank_2": renamed, ten: ten} {
		if got, err := c.FindHost(name); got != want {
			t.Errorf("%s: got %q, %v; want %s", name, got, err, want)
		}
		if rest, err := c.Exclude(name); err != nil || len(rest.Chips) != 2 {
			t.Errorf("excluding %s: got %v, %v", name, rest, err)
		}
	}
	for name, want := range map[string]string{"node": "such as node1 and node10", "rank": ten + " and " + renamed, "spore": `the nearest name is "spare"`} {
		if _, err := c.FindHost(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
}
