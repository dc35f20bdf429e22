package fabric

import (
	"fmt"
	"maps"
	"path/filepath"
	"testing"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/internal/testutil/expect"
)

// The targets: each corpus or launchable case, each set of cut pairs and the 64x64 torus in 2 s, the
// first in 256 MiB; the 256x256 torus in a minute and 2 GiB. Reading the files is included,
// but for the capture of the larger torus, which would pass the limit of one file.
// B/op counts all that is allocated, so it bounds the peak of the heap from above.

func BenchmarkCorpus(b *testing.B) {
	for _, c := range corpusCases(b) {
		b.Run("mgd="+filepath.Base(c.descriptor)+"/cluster="+filepath.Base(c.cluster), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if status, _ := mapVerdict(b, corpusDescriptor(b, c.descriptor), corpusCapture(b, c.cluster)); !c.accepts(status) {
					b.Fatalf("got %s, want %s", status, c.expected)
				}
			}
		})
	}
}

func BenchmarkLaunchable(b *testing.B) {
	for _, c := range launchableCases(b) {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				mustMap(b, corpusDescriptor(b, c.descriptor), corpusCapture(b, c.cluster))
			}
		})
	}
}

func BenchmarkCutPairs(b *testing.B) {
	for _, files := range [][2]string{{galaxyTorus, wormholeGalaxy}, {podTorus, onePod}} {
		b.Run("cluster="+filepath.Base(files[1]), func(b *testing.B) {
			b.ReportAllocs()
			for seed := uint64(0); b.Loop(); seed++ {
				c := corpusCapture(b, files[1])
				cut := randomCut(c, 3, seed)
				if got := mustNotFit(b, corpusDescriptor(b, files[0]), withoutPairs(c, cut)); !maps.Equal(shortPairs(got.Findings), cut) {
					b.Fatalf("seed %d: cut %v, got %v", seed, cut, got.Findings)
				}
			}
		})
	}
}

func BenchmarkShuffledTorus(b *testing.B) {
	for _, side := range []int{64, 256} {
		b.Run(fmt.Sprintf("size=%dx%[1]d", side), func(b *testing.B) {
			text := gridText(fmt.Sprint(side, ",", side), "RING, RING", "1, 1", "2") + rootIsM
			c := shuffledIdeal(b, descriptorOf(b, text), 1)
			capture := captureText(c)
			b.ReportAllocs()
			for b.Loop() {
				if side == 64 {
					var err error
					c, err = cluster.Parse("torus.yaml", capture)
					expect.NoError(b, err)
				}
				if findings := mustMap(b, descriptorOf(b, text), c).Findings(); len(findings) > 0 {
					b.Fatal(findings)
				}
			}
		})
	}
}

// captureText writes a cluster of one host as tt-umd would.
func captureText(c *cluster.Cluster) []byte {
	text := []byte("arch:\n")
	for i, chip := range c.Chips {
		text = fmt.Appendf(text, "  %d: %s\n", i, chip.Arch)
	}
	text = append(text, "chip_unique_ids:\n"...)
	for i, chip := range c.Chips {
		text = fmt.Appendf(text, "  %d: %d\n", i, chip.UniqueID)
	}
	text = append(text, "ethernet_connections:\n"...)
	for _, l := range c.Links {
		text = fmt.Appendf(text, "  -\n    - chip: %d\n      chan: %d\n    - chip: %d\n      chan: %d\n", l.A.Chip, l.A.Channel, l.B.Chip, l.B.Channel)
	}
	return text
}
