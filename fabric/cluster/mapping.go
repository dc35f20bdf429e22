package cluster

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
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
		if path, ok := findCapture(entry.Value, d.File); !ok {
			d.Addf(entry.Line, "rank %d: cannot find %q from the mapping file's folder, the folders above it, TT_METAL_HOME or the current folder", rank, entry.Value)
		} else if l.addFile(path) != nil {
			d.Addf(entry.Line, "rank %d: %s is itself a mapping file, not the capture of a host", rank, path)
		}
	}
	l.warnings = append(l.warnings, d.warnings...)
	l.failed(d.Err())
}

// findCapture resolves a path in a mapping file. Real ones are relative to a
// tt-metal checkout, so leading folders are dropped until the rest is found.
func findCapture(listed, mappingFile string) (string, bool) {
	if rest, ok := strings.CutPrefix(listed, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			listed = filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(listed) {
		return listed, isFile(listed)
	}
	beside := filepath.Dir(mappingFile)
	near := []string{beside}
	for dir := realPath(beside); filepath.Dir(dir) != dir; {
		dir = filepath.Dir(dir)
		near = append(near, dir)
	}
	if real := filepath.Dir(realPath(mappingFile)); real != realPath(beside) { // the mapping file is a symbolic link
		for ; filepath.Dir(real) != real; real = filepath.Dir(real) {
			near = append(near, real)
		}
	}
	roots := slices.Clone(near)
	if home := os.Getenv("TT_METAL_HOME"); home != "" {
		roots = append(roots, home)
	}
	roots = append(roots, ".")

	for rest, more := listed, true; more; _, rest, more = strings.Cut(rest, "/") {
		if rest != listed && !strings.Contains(rest, "/") {
			roots = near[:1] // a bare file name is too weak a match anywhere else
		}
		for _, root := range roots {
			if path := filepath.Join(root, filepath.FromSlash(rest)); isFile(path) {
				return path, true
			}
		}
		roots = roots[:min(len(roots), len(near))]
	}
	return "", false
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
