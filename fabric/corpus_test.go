package fabric

import (
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/weftfabric/weft/fabric/cluster"
	"github.com/weftfabric/weft/fabric/mgd"
	"github.com/weftfabric/weft/internal/testutil/sharedtest"
)

func TestEveryCorpusFileLoadsAndEveryDescriptorFitsItsIdeal(t *testing.T) {
	loaded := 0
	err := filepath.WalkDir(sharedtest.Path(t, "corpus"), func(path string, _ fs.DirEntry, err error) error {
		switch filepath.Ext(path) {
		case ".textproto":
			var g *mgd.Graph
			g, err = mgd.Load(path)
			if err == nil {
				if status, findings := mapVerdict(t, g, shuffledIdeal(t, g, 1)); status != Healthy {
					t.Errorf("%s on its perfect cluster: %s: %v", path, status, findings)
				}
			}
		case ".yaml":
			_, err = cluster.Load(path)
		default:
			return err
		}
		loaded++
		if err != nil {
			t.Error(err)
		}
		return nil
	})
	if err != nil || loaded < 100 {
		t.Fatalf("loaded %d files: %v", loaded, err)
	}
}

func TestCorpusVerdicts(t *testing.T) {
	for _, c := range corpusCases(t) {
		t.Run(filepath.Base(c.descriptor)+"+"+filepath.Base(c.cluster), func(t *testing.T) {
			g, capture := corpusDescriptor(t, c.descriptor), corpusCapture(t, c.cluster)
			if c.expected == string(Failed) {
				_ = mustNotFit(t, g, capture)
				return
			}
			p := mustMap(t, g, capture)
			if status := statusOf(p.Findings()); !c.accepts(status) || misplacedRanks(t, p, p.Findings()) != nil {
				t.Errorf("got %s, want %s and launchable: %v", status, c.expected, p.Findings())
			}
		})
	}
}
