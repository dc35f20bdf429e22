package show

import (
	"fmt"
	"strings"
	"testing"
)

func TestManyHostsAreDrawnByHost(t *testing.T) {
	g := ring(12, 3, 3)
	c := planOf(t, g, nil).Cluster
	for i := range c.Chips {
		c.Chips[i].Host = fmt.Sprintf("aisle_cluster_desc_<u%d>_rank_0", i/9)
	}
	d := drawingOf(t, planOf(t, g, c, "M1D0-M1D2:1", "M2D0-M3D8"), nil)
	// The one mesh with a fault of its own is also drawn in full.
	for class, want := range map[string]int{"host": 12, "mesh": 1, "chip": 12*9 + 9, "link dead": 1, "link short": 1, "link": 11 + 17} {
		if d.count[class] != want {
			t.Errorf("%d of class %q, want %d", d.count[class], class, want)
		}
	}
	if !strings.Contains(d.text, "<u11>") || strings.Contains(d.text, "cluster_desc") {
		t.Errorf("want short host names:\n%s", d.text)
	}
}
