package launch

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/weftfabric/weft/internal/testutil/expect"
)

// machine describes cores whose second threads are numbered after all first ones. where gives a core's package, node and L3.
func machine(cores int, where func(core int) (socket, node, l3 int)) fstest.MapFS {
	sys := fstest.MapFS{}
	for number := range 2 * cores {
		core := number % cores
		socket, node, l3 := where(core)
		siblings := fmt.Sprintf("%d,%d", core, core+cores)
		for name, text := range map[string]string{
			"topology/physical_package_id": fmt.Sprint(socket), "topology/thread_siblings_list": siblings, fmt.Sprint("node", node): "",
			"cache/index2/level": "2", "cache/index2/shared_cpu_list": siblings,
			"cache/index3/level": "3", "cache/index3/shared_cpu_list": fmt.Sprintf("%d-%d", l3, l3+1),
		} {
			sys[fmt.Sprintf("cpu%d/%s", number, name)] = &fstest.MapFile{Data: []byte(text + "\n")}
		}
	}
	return sys
}

func upTo(n int) (numbers []int) {
	for i := range n {
		numbers = append(numbers, i)
	}
	return numbers
}

func TestRanksGetNeighbouringCores(t *testing.T) {
	alternating := machine(4, func(core int) (int, int, int) { return core % 2, core % 2, core % 2 })
	nodes := machine(4, func(core int) (int, int, int) { return 0, core % 2, 0 })
	chiplets := machine(6, func(core int) (int, int, int) { return 0, 0, core / 3 * 3 })
	for _, test := range []struct {
		name    string
		sys     fstest.MapFS
		allowed []int
		ranks   int
		want    string
		warns   bool
	}{
		{"one rank", alternating, upTo(8), 1, "[[0 4 2 6 1 5 3 7]]", false},
		{"a socket each", alternating, upTo(8), 2, "[[0 4 2 6] [1 5 3 7]]", false},
		{"a node each", nodes, upTo(8), 2, "[[0 4 2 6] [1 5 3 7]]", false},
		{"a core each", alternating, upTo(8), 4, "[[0 4] [2 6] [1 5] [3 7]]", false},
		{"none across two caches", chiplets, upTo(6), 3, "[[0] [1 2] [3 4 5]]", false},
		{"part of the machine", alternating, []int{1, 2, 3, 7}, 3, "[[2] [1] [3 7]]", false},
		{"more ranks than cores", alternating, []int{0, 1, 4, 5}, 3, "[[0] [4] [1 5]]", true},
		{"no topology", nil, upTo(4), 2, "[[0 1] [2 3]]", false},
	} {
		got, warning, err := bindings(test.sys, test.allowed, test.ranks)
		if err != nil || fmt.Sprint(got) != test.want || (warning != "") != test.warns {
			t.Errorf("%s: got %v, %q and %v, want %s", test.name, got, warning, err, test.want)
		}
	}
	_, _, err := bindings(alternating, []int{0, 4}, 3)
	expect.Error(t, err, nil, "cannot bind 3 ranks", "may use 2")
}

func TestEveryRankGetsAllowedCPUsOfItsOwn(t *testing.T) {
	const cores = 8
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		sys := machine(cores, func(int) (int, int, int) { return random.IntN(2), random.IntN(2), random.IntN(3) })
		allowed := random.Perm(2 * cores)[:1+random.IntN(2*cores)]
		ranks := 1 + random.IntN(len(allowed))
		got, warning, err := bindings(sys, allowed, ranks)
		expect.NoError(t, err)
		owners := map[int]int{}
		for rank, share := range got {
			if len(share) == 0 {
				t.Fatalf("rank %d has none of %v: %v", rank, allowed, got)
			}
			for _, number := range share {
				unit := number
				if warning == "" {
					unit %= cores
				}
				if owner, taken := owners[unit]; taken && owner != rank || !slices.Contains(allowed, number) {
					t.Fatalf("rank %d may not have CPU %d of %v: %v", rank, number, allowed, got)
				}
				owners[unit] = rank
			}
		}
	}
}
