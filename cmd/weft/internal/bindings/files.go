package bindings

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weftfabric/weft/cmd/weft/internal/atomicfile"
	"github.com/weftfabric/weft/cmd/weft/internal/plan"
	"github.com/weftfabric/weft/fabric/cluster"
)

// All but mockBindingsFile have the names that tt-metal's own generator gives them.
const (
	bindingsFile     = "rank_bindings.yaml"
	rankFile         = "rankfile"
	mockBindingsFile = "mock_rank_bindings.yaml"
	mockMappingFile  = "phase2_mock_mapping.yaml"
)

// Written tells what [Write] wrote.
type Written struct {
	Ranks int
	// Uncaptured names a host that no capture describes. With one, there are no files for a mock run.
	Uncaptured string
}

// Write puts the launch files in a folder, which it makes if need be. It writes all or none, and never over
// the inputs, which may be folders. Where there can be no mock run, it removes the mock files of an earlier job.
func Write(dir string, p *plan.Plan, inputs []string) (Written, error) {
	processes, err := processesOf(p)
	if err != nil {
		return Written{}, err
	}
	descriptor, err := quotedPath(p.Graph.File)
	if err != nil {
		return Written{}, err
	}
	files := map[string]string{
		bindingsFile: bindingsText(processes, descriptor, func(p *process) []int { return p.devices.Hardware }),
		rankFile:     rankText(processes),
	}
	written := Written{Ranks: len(processes)}
	var stale []string
	if i := slices.IndexFunc(processes, func(r *process) bool { return p.Captured.Sources[r.host] != cluster.Captured }); i >= 0 {
		written.Uncaptured, stale = processes[i].hostname, []string{mockBindingsFile, mockMappingFile}
	} else {
		files[mockBindingsFile] = bindingsText(processes, descriptor, func(p *process) []int { return p.devices.Mock })
		files[mockMappingFile], err = mockText(processes, p.Captured.Files)
		if err != nil {
			return Written{}, err
		}
	}
	return written, atomicfile.WriteFolder(dir, files, stale, slices.AppendSeq(slices.Clone(inputs), maps.Values(p.Captured.Files))...)
}

func bindingsText(processes []*process, quotedDescriptor string, devicesOf func(*process) []int) string {
	var text strings.Builder
	text.WriteString("rank_bindings:\n")
	for rank, p := range processes {
		var devices []string
		for _, number := range devicesOf(p) {
			devices = append(devices, strconv.Itoa(number))
		}
		fmt.Fprintf(&text, "  - rank: %d\n    mesh_id: %d\n    mesh_host_rank: %d\n    env_overrides:\n      TT_VISIBLE_DEVICES: %q\n",
			rank, p.mesh, p.hostRank, strings.Join(devices, ","))
	}
	return text.String() + "mesh_graph_desc_path: " + quotedDescriptor + "\n"
}

// allCores is a slot list that leaves a rank every core of its host. Open MPI binds a rank to its slots, version 4 even
// under --bind-to none, and "*" means core 0. "S*" is every socket. Core 0 comes first because tt-run counts only lines
// whose slots start with a digit when it decides to pass --oversubscribe, which Open MPI 5 needs for two ranks on a host.
const allCores = "0;S*"

func rankText(processes []*process) string {
	var text strings.Builder
	for rank, p := range processes {
		fmt.Fprintf(&text, "rank %d=%s slot=%s\n", rank, p.hostname, allCores)
	}
	return text.String()
}

func mockText(processes []*process, captures map[string]string) (string, error) {
	var text strings.Builder
	text.WriteString("rank_to_cluster_mock_cluster_desc:\n")
	for rank, p := range processes {
		path, err := quotedPath(captures[p.host])
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&text, "  %d: %s\n", rank, path)
	}
	return text.String(), nil
}

// quotedPath returns a file's absolute path as a YAML string. For UTF-8, Go's escapes are also YAML's.
func quotedPath(path string) (string, error) {
	file, err := os.Stat(path)
	if err != nil || !file.Mode().IsRegular() || strings.HasPrefix(path, "/dev/fd/") || path == "/dev/stdin" {
		return "", fmt.Errorf("%q is not a plain file, so tt-run could not read it again", path)
	}
	absolute, err := filepath.Abs(path)
	if same, statErr := os.Stat(absolute); statErr != nil || !os.SameFile(file, same) {
		absolute, err = physicalPath(filepath.Split(path))
	}
	if err != nil {
		return "", err
	}
	if !utf8.ValidString(absolute) {
		return "", fmt.Errorf("the path %q is not UTF-8, so YAML cannot hold it", absolute)
	}
	return strconv.Quote(absolute), nil
}

// physicalPath follows the links in a folder's path, where Abs would drop one that ".." follows.
func physicalPath(dir, name string) (string, error) {
	if !filepath.IsAbs(dir) {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		dir = here + string(filepath.Separator) + dir
	}
	dir, err := filepath.EvalSymlinks(dir)
	return filepath.Join(dir, name), err
}
