package cluster

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weftfabric/weft/fabric/internal/input"
)

const maxPathBytes = 4096

// addMapping adds the captures that a mapping file lists, in the order of their ranks.
func (l *loader) addMapping(d *document) {
	byRank := map[int]*yaml.Node{}
	for key, value := range d.entries(d.keys[mappingKey], mappingKey) {
		rank, ok := d.smallNumber(key, "a rank")
		switch {
		case !ok:
		case byRank[rank] != nil:
			d.Addf(key.Line, "rank %d is given twice", rank)
		case isNull(value) || value.Value == "" || len(value.Value) > maxPathBytes:
			d.Addf(key.Line, "rank %d needs the path of a capture", rank)
		default:
			byRank[rank] = value
		}
	}
	if len(byRank) == 0 && d.Err() == nil {
		d.Addf(d.keys[mappingKey].Line, "%s lists no ranks", mappingKey)
	}
	done := map[string]bool{}
	for _, rank := range slices.Sorted(maps.Keys(byRank)) {
		entry := byRank[rank]
		if done[entry.Value] {
			continue
		}
		done[entry.Value] = true
		tried := capturePaths(entry.Value, d.File)
		if i := slices.IndexFunc(tried, isFile); i < 0 {
			d.Addf(entry.Line, "rank %d: cannot find %q; tried %s", rank, entry.Value, strings.Join(tried, ", "))
		} else if f := l.read(tried[i]); f != nil && f.kind != input.Capture {
			d.Addf(entry.Line, "rank %d: %s is %s, not the capture of a host", rank, f.path, f.kind)
		} else if f != nil {
			l.add(f)
		}
	}
	l.warnings = append(l.warnings, d.warnings...)
	l.failed(d.Err())
}

// capturesPrefix is where a tt-metal checkout has the repository of captures. Real mapping files list paths below it.
const capturesPrefix = "tt_metal/third_party/tt-cluster-descriptors/"

// capturePaths returns what a path in a mapping file may stand for, in the order in which to try:
// beside the mapping file, and then as tt-metal resolves it.
func capturePaths(listed, mappingFile string) []string {
	if rest, ok := strings.CutPrefix(listed, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			listed = filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(listed) {
		return []string{listed}
	}
	beside := filepath.Dir(mappingFile)
	real := filepath.Dir(realPath(mappingFile))
	if real != realPath(beside) || strings.HasPrefix(listed, "../") { // symbolic links count as what they lead to
		beside = real
	}
	paths := []string{filepath.Join(beside, listed)}
	if rest, ok := strings.CutPrefix(listed, capturesPrefix); ok {
		paths = append(paths, filepath.Join(capturesRoot(real, rest), rest))
	}
	if home := os.Getenv("TT_METAL_HOME"); home != "" {
		paths = append(paths, filepath.Join(home, listed))
	}
	if listed = filepath.Clean(listed); !slices.Contains(paths, listed) {
		paths = append(paths, listed)
	}
	return paths
}

// capturesRoot returns the root of the copy of the captures' repository that dir is in:
// the nearest folder, from dir upwards, that holds the first folder of path. If none does, it is dir.
func capturesRoot(dir, path string) string {
	first, _, _ := strings.Cut(path, "/")
	for root := dir; ; root = filepath.Dir(root) {
		if isFolder(filepath.Join(root, first)) {
			return root
		}
		if root == filepath.Dir(root) {
			return dir
		}
	}
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
