// Package cgroup finds the folders of the Linux control groups that limit this process.
package cgroup

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// Folders returns the folder of this process's cgroup under a controller such as "cpu", and then those above it
// as far as they are mounted. They are paths in root, which is the whole file system. v1 is the hierarchy's version.
func Folders(root fs.FS, controller string) (folders []string, v1 bool) {
	group, v1 := ownGroup(root, controller)
	if group == "" {
		return nil, false
	}
	mountRoots := mounts(root, controller, v1)
	for _, point := range slices.Sorted(maps.Keys(mountRoots)) {
		if seen := foldersIn(point, mountRoots[point], group); len(seen) > len(folders) {
			folders = seen
		}
	}
	return folders, v1
}

// ownGroup prefers version 1, since a controller that is bound to it is absent from version 2.
func ownGroup(root fs.FS, controller string) (group string, v1 bool) {
	text, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(text)) {
		switch fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3); {
		case len(fields) < 3:
		case fields[1] == "":
			group = fields[2]
		case listed(fields[1], controller):
			return fields[2], true
		}
	}
	return group, false
}

func listed(list, name string) bool { return slices.Contains(strings.Split(list, ","), name) }

var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// mounts maps each mount point of the hierarchy to the cgroup mounted there, which in a container is often not the root.
func mounts(root fs.FS, controller string, v1 bool) map[string]string {
	text, _ := fs.ReadFile(root, "proc/self/mountinfo")
	mountRoots := map[string]string{}
	for line := range strings.Lines(string(text)) {
		before, after, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " - ")
		mount, system := strings.Split(before, " "), strings.Split(after, " ")
		if len(mount) < 5 || len(system) < 3 {
			continue
		}
		mountRoot, point, kind, options := mountEscapes.Replace(mount[3]), mountEscapes.Replace(mount[4]), system[0], system[2]
		if v1 && kind == "cgroup" && listed(options, controller) || !v1 && kind == "cgroup2" {
			mountRoots[point] = mountRoot // a later mount hides an earlier one
		}
	}
	return mountRoots
}

// foldersIn returns what one mount shows of a group and its ancestors. In a cgroup namespace,
// mountRoot and group start with a ".." for each level that they are above its root.
func foldersIn(point, mountRoot, group string) []string {
	point = path.Join(".", point)
	below, inside := strings.CutPrefix(group+"/", strings.TrimSuffix(mountRoot, "/")+"/")
	switch {
	case inside && !strings.HasPrefix(below, "../"):
		folders := []string{point}
		for name := range strings.FieldsFuncSeq(below, func(r rune) bool { return r == '/' }) {
			folders = append(folders, path.Join(folders[len(folders)-1], name))
		}
		slices.Reverse(folders)
		return folders
	case !inside && strings.ReplaceAll(mountRoot, "/..", "") == "":
		return []string{point} // an ancestor, but the namespace hides the names in between
	}
	return nil
}
