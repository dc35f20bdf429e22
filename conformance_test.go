package weft_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/weftfabric/weft/internal/testutil/conformance"
	"github.com/weftfabric/weft/internal/testutil/expect"
	"github.com/weftfabric/weft/internal/testutil/ranktest"
)

func TestConformance(t *testing.T) {
	sizes := []int{1, 2, 3, 4, 7}
	if testing.Short() {
		sizes = []int{1, 2, 3, 5}
	}
	ranktest.InEachSetup(t, func(t *testing.T, setup ranktest.Setup) {
		for _, size := range sizes {
			if setup.OwnCPUs && size != 3 {
				continue // fewer do not meet on the tree, and more have TestConformanceOnTheTree
			}
			config := conformance.Config{Seed: *ranktest.Seed, Rounds: 600 / size, MaxLen: 2000, RankOrder: true}
			if !setup.Tiny {
				config.Rounds, config.MaxLen = 24, 1<<20/(size*size)
			}
			if testing.Short() {
				config.Rounds, config.MaxLen = config.Rounds/2, config.MaxLen/2
			}
			conform(t, setup, size, config)
		}
	})
}

func conform(t *testing.T, setup ranktest.Setup, size int, config conformance.Config) {
	for _, test := range conformance.Cases(config) {
		if size == 1 && test.Breaks {
			continue
		}
		t.Run(fmt.Sprintf("%d/%s", size, test.Name), func(t *testing.T) {
			if err := setup.Run(t, size, ranktest.Watchdog, test.Run); err != nil {
				t.Fatal(err)
			}
		})
	}
}

// treeConfig has lengths on both sides of the most that a barrier can carry.
func treeConfig(size int) conformance.Config {
	config := conformance.Config{Seed: *ranktest.Seed, Rounds: max(400/size, 12), MaxLen: 300, RankOrder: true}
	if *ranktest.TreeRanks != "" {
		config.Rounds *= 2
	} else if testing.Short() {
		config.Rounds /= 2
	}
	return config
}

func TestConformanceOnTheTree(t *testing.T) {
	many := 64
	if testing.Short() {
		many = 24
	}
	// Of 8 ranks none has a parent, and of 9 the last has no children.
	for setup, sizes := range map[ranktest.Setup][]int{
		{OwnCPUs: true}: {8, 9, many},
		{OwnCPUs: true, Joined: true, Tiny: true}: {11},
	} {
		t.Run(setup.String(), func(t *testing.T) {
			for _, size := range ranktest.TreeSizes(t, sizes...) {
				conform(t, setup, size, treeConfig(size))
			}
		})
	}
}

func TestConformanceOnOneThreadWithABusyCollector(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	ctx, stop := context.WithCancel(t.Context())
	var collector sync.WaitGroup
	defer collector.Wait()
	defer stop()
	collector.Go(func() {
		for ctx.Err() == nil {
			runtime.GC()
		}
	})
	ranktest.InEachSetup(t, func(t *testing.T, setup ranktest.Setup) {
		for _, test := range conformance.Cases(conformance.Config{Seed: *ranktest.Seed, Rounds: 12, MaxLen: 1000, RankOrder: true})[:2] {
			expect.NoError(t, setup.Run(t, 3, ranktest.Watchdog, test.Run))
		}
	})
}

func TestStalls(t *testing.T) {
	for _, batch := range conformance.Stalls() {
		var all sync.WaitGroup
		for _, setup := range []ranktest.Setup{ranktest.Goroutines, ranktest.Joined} {
			for _, test := range batch {
				all.Go(func() {
					t.Run(setup.String()+"/"+test.Name, func(t *testing.T) { expect.NoError(t, errors.Join(setup.Errors(t, 8, ranktest.Watchdog, test.Run)...)) })
				})
			}
		}
		all.Wait()
	}
}

func TestStallsUnderSynctest(t *testing.T) {
	for _, test := range slices.Concat(conformance.Stalls()...) {
		t.Run(test.Name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				expect.NoError(t, errors.Join(ranktest.Goroutines.Errors(t, 4, ranktest.Watchdog, test.Run)...))
			})
		})
	}
}

func TestLongExchangesInPlace(t *testing.T) {
	for _, setup := range []ranktest.Setup{ranktest.Goroutines, ranktest.Joined} {
		t.Run(setup.String(), func(t *testing.T) {
			expect.NoError(t, errors.Join(setup.Errors(t, 3, ranktest.Watchdog, conformance.LongInPlace)...))
		})
	}
}
