package cluster

import "testing"

func TestHostname(t *testing.T) {
	for host, want := range map[string]string{
		"SC16_32x4_revAB_aisleD_cluster_desc_bh-glx-d03u02_rank_12": "bh-glx-d03u02",
		"closet_box_cluster_desc_metal-wh-09":                       "metal-wh-09",
		"lab_cluster_desc_frank_1":                                  "frank_1",
		"6u_dual_host_cluster_desc_rank_1":                          "6u_dual_host_cluster_desc_rank_1",
		"t3k_cluster_desc":                                          "t3k_cluster_desc",
		"node7.example.org":                                         "node7.example.org",
		"node_rank_3":                                               "node_rank_3",
	} {
		if got := Hostname(host); got != want {
			t.Errorf("Hostname(%q) = %q, want %q", host, got, want)
		}
	}
}

func TestAnOverriddenHostnameOutlivesExclude(t *testing.T) {
	c := &Cluster{Chips: []Chip{{Host: "a"}, {Host: "b"}, {Host: "s_cluster_desc_c"}}, Hostnames: map[string]string{"b": "node"}}
	rest, err := c.Exclude("a")
	if err != nil || rest.Hostname("b") != "node" || rest.Hostname("s_cluster_desc_c") != "c" {
		t.Errorf("got %+v, %v", rest, err)
	}
}
