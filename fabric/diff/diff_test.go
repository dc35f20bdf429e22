package diff

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/sharedtest"
)

const (
	pod         = "superclusters/blackhole/SC16_32x4_revAB_aisleD/SC4_32x4_revAB_aisleD_mapping.yaml"
	subtorusPod = "superclusters/blackhole/SC20_32x4_revC_subtorus_aisleC/SC4_32x4_revC_subtorus_aisleC_mapping.yaml"
	galaxy      = "wormhole/6u_cluster_desc"
)

func load(tb testing.TB, path string) *cluster.Cluster {
	tb.Helper()
	c, err := cluster.Load(sharedtest.Path(tb, "corpus", "clusters", path))
	expect.NoError(tb, err)
	return c
}

func clone(c *cluster.Cluster) *cluster.Cluster {
	return &cluster.Cluster{Chips: slices.Clone(c.Chips), Links: slices.Clone(c.Links), Loose: slices.Clone(c.Loose)}
}

// qsfp names the QSFP port of a Galaxy's channel, or is "". It is worked out apart from the product's tables.
func qsfp(c *cluster.Cluster, p cluster.Port) string {
	chip, port := c.Chips[p.Chip], 0
	side := p.Channel / 4
	if chip.Arch == "blackhole" {
		side = p.Channel / 2
	}
	switch {
	case side == 0 && chip.Location <= 4:
		port = 2 + chip.Location
	case side == 1:
		port = map[int]int{5: 1, 1: 2}[chip.Location]
	case side == 4:
		port = []int{7, 9, 8, 10}[(chip.Location-1)/2] + 4*(p.Channel-8)
	}
	if port == 0 {
		return ""
	}
	return fmt.Sprintf("%s %d QSFP_DD %d", chip.Host, chip.Tray, port)
}

func endsOf(ends []cluster.CableEnd) string {
	var names []string
	for _, e := range ends {
		names = append(names, fmt.Sprintf("%s %d %s %d", e.Host, e.Tray, e.Connector, e.Port))
	}
	slices.Sort(names)
	return strings.Join(names, " to ")
}

// qsfpCables returns the indexes of the links of each QSFP cable.
func qsfpCables(c *cluster.Cluster) map[string][]int {
	cables := map[string][]int{}
	for i, link := range c.Links {
		if a, b := qsfp(c, link.A), qsfp(c, link.B); a != "" {
			name := min(a, b) + " to " + max(a, b)
			cables[name] = append(cables[name], i)
		}
	}
	return cables
}

func without(c *cluster.Cluster, links ...int) *cluster.Cluster {
	c = clone(c)
	for _, i := range slices.Backward(links) {
		c.Links = slices.Delete(c.Links, i, i+1)
	}
	return c
}

// check wants changes of these kinds, in order.
func check(t *testing.T, before, after *cluster.Cluster, kinds ...Kind) []Change {
	t.Helper()
	changes, err := Changes(before, after)
	expect.NoError(t, err)
	if !slices.EqualFunc(changes, kinds, func(c Change, kind Kind) bool { return c.Kind == kind }) {
		t.Fatalf("want %v, got %+v", kinds, changes)
	}
	return changes
}

func says(t *testing.T, c Change, links int, words string) {
	t.Helper()
	if c.Links != links || !strings.Contains(c.Message, words) {
		t.Errorf("want %d links and %q, got %+v", links, words, c)
	}
}

func TestEveryPulledCableIsNamedOnce(t *testing.T) {
	for capture, count := range map[string]int{pod: 48, subtorusPod: 104, galaxy: 12} {
		c := load(t, capture)
		cables := qsfpCables(c)
		if len(cables) != count {
			t.Fatalf("%s has %d QSFP cables, want %d", capture, len(cables), count)
		}
		for name, links := range cables {
			pulled, frayed := without(c, links...), without(c, links[0])
			for _, x := range []struct {
				before, after *cluster.Cluster
				kind          Kind
				links         int
			}{{c, pulled, CableLost, len(links)}, {pulled, c, CableAdded, len(links)}, {c, frayed, LanesLost, 1}, {frayed, c, LanesAdded, 1}} {
				if got := check(t, x.before, x.after, x.kind)[0]; endsOf(got.Ends) != name || got.Links != x.links {
					t.Fatalf("%s of %s: got %+v", x.kind, name, got)
				}
				if testing.Short() {
					break
				}
			}
		}
	}
}

func TestNamesOrderAndChipIDsDoNotMatter(t *testing.T) {
	for _, capture := range []string{pod, "wormhole/t3k_dual_host", "superclusters/wormhole/wh_closetbox"} {
		c := load(t, capture)
		after, last := clone(c), len(c.Chips)-1
		slices.Reverse(after.Chips)
		for i := range after.Chips {
			after.Chips[i].Host, after.Chips[i].ID = "new-"+strings.ToUpper(after.Chips[i].Host), 99-after.Chips[i].ID
		}
		for i, l := range c.Links {
			after.Links[i] = cluster.Link{A: cluster.Port{Chip: last - l.B.Chip, Channel: l.B.Channel}, B: cluster.Port{Chip: last - l.A.Chip, Channel: l.A.Channel}}
		}
		check(t, c, after)
	}
}

// rotated passes the second ends of some cables round.
func rotated(c *cluster.Cluster, cables ...[]int) *cluster.Cluster {
	after := clone(c)
	for i, links := range cables {
		for lane, link := range links {
			after.Links[link].B = c.Links[cables[(i+1)%len(cables)][lane]].B
		}
	}
	return after
}

func TestMovedCables(t *testing.T) {
	c := load(t, pod)
	cables := qsfpCables(c)
	port := func(n int) []int {
		return cables[fmt.Sprintf("%[1]s 1 QSFP_DD %[2]d to %[1]s 3 QSFP_DD %[2]d", c.Chips[0].Host, n)]
	}
	swapped := rotated(c, port(3), port(4))
	for _, change := range check(t, c, swapped, CableMoved, CableMoved) {
		says(t, change, 2, "two cables are swapped")
		if cables[endsOf(change.Before)] == nil || qsfpCables(swapped)[endsOf(change.Ends)] == nil {
			t.Errorf("got %+v", change)
		}
	}
	check(t, c, rotated(c, port(3), port(4), port(5)), CableMoved, CableMoved, CableMoved)
	says(t, check(t, without(c, port(4)...), without(swapped, port(4)...), CableMoved)[0], 2, "port 3 moved from ")
}

func TestOneCauseIsOneChange(t *testing.T) {
	c := load(t, pod)
	host := c.Chips[0].Host
	exclude := func(match func(cluster.Chip) bool) *cluster.Cluster {
		var names []string
		for _, chip := range c.Chips {
			if chip.Host == host && match(chip) {
				names = append(names, fmt.Sprint(host, ":", chip.ID))
			}
		}
		rest, err := c.Exclude(names...)
		expect.NoError(t, err)
		return rest
	}
	for _, x := range []struct {
		after       *cluster.Cluster
		lost, added Kind
		name        string
	}{
		{exclude(func(cluster.Chip) bool { return true }), HostLost, HostAdded, "bh-glx-d03u02 is "},
		{exclude(func(c cluster.Chip) bool { return c.Tray == 2 }), ChipLost, ChipAdded, "bh-glx-d03u02 tray 2 is "},
		{exclude(func(c cluster.Chip) bool { return c.Tray == 2 && c.Location == 1 }), ChipLost, ChipAdded, "bh-glx-d03u02 tray 2 location 1 is "},
	} {
		says(t, check(t, c, x.after, x.lost)[0], len(c.Links)-len(x.after.Links), x.name+"gone")
		says(t, check(t, x.after, c, x.added)[0], len(c.Links)-len(x.after.Links), x.name+"new")
	}
}

// renewed gives some chips other unique ids.
func renewed(c *cluster.Cluster, match func(cluster.Chip) bool) *cluster.Cluster {
	c = clone(c)
	for i, chip := range c.Chips {
		if match(chip) {
			c.Chips[i].UniqueID++
			for k := range c.Loose {
				if c.Loose[k].Chip == chip.UniqueID {
					c.Loose[k].Chip++
				}
			}
		}
	}
	return c
}

func TestReplacedBoards(t *testing.T) {
	c := load(t, pod)
	host := c.Chips[0].Host
	tray := check(t, c, renewed(c, func(c cluster.Chip) bool { return c.Host == host && c.Tray == 3 }), BoardReplaced)[0]
	says(t, tray, 0, "bh-glx-d03u02 tray 3 was replaced, and has 8 new chips")
	if endsOf(tray.Ends) != host+" 3  0" {
		t.Errorf("got %+v", tray)
	}
	check(t, c, renewed(c, func(c cluster.Chip) bool { return c.Host == host }), BoardReplaced, BoardReplaced, BoardReplaced, BoardReplaced)

	c = load(t, "wormhole/t3k_cluster_desc")
	card := func(chip cluster.Chip) bool { return chip.BoardID == c.Chips[1].BoardID }
	says(t, check(t, c, renewed(c, card), BoardReplaced)[0], 0, "(PCIe chip 1) was replaced, and has 2 new chips")
}

func TestTracesAndLinkingBoards(t *testing.T) {
	c, count := load(t, galaxy), map[string]int{}
	for i, link := range c.Links {
		if qsfp(c, link.A) == "" {
			change := check(t, c, without(c, i), LanesLost)[0]
			count[change.Ends[0].Connector]++
			if onTray := c.Chips[link.A.Chip].Tray == c.Chips[link.B.Chip].Tray; onTray != strings.Contains(change.Message, "nobody can reseat") {
				t.Errorf("got %+v", change)
			}
		}
	}
	if got := fmt.Sprint(count); got != "map[LINKING_BOARD_1:16 LINKING_BOARD_2:16 LINKING_BOARD_3:16 TRACE:160]" {
		t.Error(got)
	}
}

func TestCablesThatLeaveTheCaptures(t *testing.T) {
	c := load(t, "wormhole/6u_dual_host")
	c, err := c.Exclude(c.Hosts()[1])
	expect.NoError(t, err)
	portOf := func(l cluster.LooseLink) string {
		return qsfp(c, cluster.Port{Chip: slices.IndexFunc(c.Chips, func(c cluster.Chip) bool { return c.UniqueID == l.Chip }), Channel: l.Channel})
	}
	port, pulled, moved := portOf(c.Loose[0]), clone(c), clone(c)
	pulled.Loose = slices.DeleteFunc(pulled.Loose, func(l cluster.LooseLink) bool { return portOf(l) == port })
	for i, l := range moved.Loose {
		if portOf(l) == port {
			moved.Loose[i].FarChip++
		}
	}
	for kind, after := range map[Kind]*cluster.Cluster{CableLost: pulled, CableMoved: moved} {
		if got := check(t, c, after, kind)[0]; endsOf(got.Ends) != port || got.Links != 4 {
			t.Errorf("got %+v", got)
		}
	}
}

func TestWronglyBuiltClusters(t *testing.T) {
	_, err := Changes(&cluster.Cluster{}, nil)
	expect.Error(t, err, nil, "after: the cluster is nil")
	_, err = Changes(&cluster.Cluster{Links: []cluster.Link{{}}}, &cluster.Cluster{})
	expect.Error(t, err, nil, "before: link 0")
}

// BenchmarkThirtySixHosts includes reading both captures.
func BenchmarkThirtySixHosts(b *testing.B) {
	const capture = "superclusters/blackhole/SC36_32x4_revC_subtorus_aisleD"
	for b.Loop() {
		changes, err := Changes(load(b, capture), without(load(b, capture), 0))
		if err != nil || len(changes) != 1 {
			b.Fatal(changes, err)
		}
	}
}

func TestACaptureWithoutTraysIsNoChange(t *testing.T) {
	whole := load(t, galaxy)
	bare := clone(whole)
	for i := range bare.Chips {
		bare.Chips[i].Tray, bare.Chips[i].Location = 0, 0
	}
	check(t, whole, bare)
	check(t, bare, whole)
	check(t, bare, without(whole, 0), LanesLost)
}
