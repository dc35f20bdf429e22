package weft_test

import (
	"flag"
	"strconv"
	"strings"
	"testing"

	"github.com/weftfabric/weft/internal/testutil/conformance"
)

var treeRanks = flag.String("tree-ranks", "", "numbers of ranks at which to test the tree at length, such as 5,16,64")

// treeSizes returns the numbers of ranks to test: the flag's, or else the usual.
func treeSizes(t *testing.T, usual ...int) (sizes []int) {
	if *treeRanks == "" {
		return usual
	}
	for word := range strings.SplitSeq(*treeRanks, ",") {
		size, err := strconv.Atoi(word)
		if err != nil || size < 2 {
			t.Fatalf("-tree-ranks: %q is not a number of ranks from 2 up", word)
		}
		sizes = append(sizes, size)
	}
	return sizes
}

// treeConfig has lengths on both sides of what rides in a barrier.
func treeConfig(size int) conformance.Config {
	config := conformance.Config{Seed: *seed, Rounds: max(400/size, 12), MaxLen: 300, RankOrder: true}
	if *treeRanks != "" {
		config.Rounds *= 2
	} else if testing.Short() {
		config.Rounds /= 2
	}
	return config
}

func TestConformanceOnTheTree(t *testing.T) {
	// 8 ranks are all top, and of 9 the last has no children.
	for p, sizes := range map[place][]int{
		{name: "run", ownCPUs: true}:                                 {8, 9, 64},
		{name: "join-tiny", ownCPUs: true, joined: true, tiny: true}: {11},
	} {
		t.Run(p.name, func(t *testing.T) {
			for _, size := range treeSizes(t, sizes...) {
				p.conform(t, size, treeConfig(size))
			}
		})
	}
}
