package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weftfabric/weft/fabric/internal/input"
)

// addFolder adds the captures in a folder. Failing those, it adds the captures
// of its only mapping file and, failing that, its descriptors of a cluster.
func (l *loader) addFolder(dir string) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		l.failed(input.PathError(dir, err))
		return
	}
	var mappings []*file
	var names []string
	descriptors := len(l.descriptors)
	yamls := l.listFiles(dir, entries, ".yaml", ".yml")
	for _, path := range yamls {
		if f := l.read(path); f != nil && f.kind == input.Mapping {
			mappings, names = append(mappings, f), append(names, filepath.Base(path))
		} else if f != nil {
			l.add(f)
		}
	}
	switch descriptors = len(l.descriptors) - descriptors; {
	case len(yamls) > len(mappings)+descriptors:
	case len(mappings) == 1:
		l.add(mappings[0])
	case len(mappings) > 1:
		l.failed(fmt.Errorf("%s: the folder holds no captures and %d mapping files; name one of them: %s", dir, len(mappings), strings.Join(names, ", ")))
	default:
		plans := l.listFiles(dir, entries, ".textproto", ".txtpb", ".pbtxt")
		found := descriptors + len(plans)
		for _, path := range plans {
			if f := l.read(path); f != nil && f.kind == input.MeshGraph { // jobs may be kept beside their cluster
				found--
				delete(l.seen, realPath(path))
			} else if f != nil {
				l.add(f)
			}
		}
		if found == 0 {
			l.failed(fmt.Errorf("%s: the folder holds no .yaml files, and no .textproto file that describes a cluster", dir))
		}
	}
}

// listFiles returns the paths of the entries that have one of some extensions.
func (l *loader) listFiles(dir string, entries []os.DirEntry, extensions ...string) (paths []string) {
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || name[0] == '.' || !slices.Contains(extensions, strings.ToLower(filepath.Ext(name))) {
			continue
		}
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
			// Nobody named it, so nobody may ever write to it.
			l.failed(fmt.Errorf("%s: is a pipe or a device, and only plain files are read from a folder", path))
			l.seen[realPath(path)] = true
		}
		paths = append(paths, path)
	}
	return paths
}
