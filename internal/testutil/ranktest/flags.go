package ranktest

import (
	"flag"
	"strconv"
	"strings"
	"testing"
)

// Flags of the test binaries that import this package.
var (
	Seed          = flag.Uint64("seed", 1, "seed of the random calls")
	SoakExchanges = flag.Int("soak", 200_000, "exchanges in each soak test")
	TreeRanks     = flag.String("tree-ranks", "", "numbers of ranks at which to test the tree at length, such as 5,16,64")
)

// TreeSizes returns the numbers of ranks to test: the flag's, or else the usual.
func TreeSizes(t *testing.T, usual ...int) (sizes []int) {
	if *TreeRanks == "" {
		return usual
	}
	for word := range strings.SplitSeq(*TreeRanks, ",") {
		size, err := strconv.Atoi(word)
		if err != nil || size < 2 {
			t.Fatalf("-tree-ranks: %q is not a number of ranks from 2 up", word)
		}
		sizes = append(sizes, size)
	}
	return sizes
}
