package mgd

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/weftfabric/weft/fabric/internal/input"
	"github.com/weftfabric/weft/fabric/internal/textproto"
	"github.com/weftfabric/weft/fabric/mgd/internal/mgdpb"
	"github.com/weftfabric/weft/internal/planner/codes"
)

// Each limit is checked before the memory that it guards is allocated.
const (
	maxFileBytes   = 8 << 20
	maxFields      = 1 << 19
	maxGraphDepth  = 16
	maxChips       = 1 << 18
	maxMeshes      = 1 << 16
	maxConnections = 1 << 18
	maxCount       = 1 << 16 // links of one pair or connection
	maxExpansion   = 1 << 23 // items made or tried while expanding patterns and references
	maxWarnings    = 100
)

const swappedHint = "the arguments may be swapped: the mesh graph descriptor (.textproto) comes first, then the cluster"

// Load reads the descriptor in a file. See [Parse].
func Load(path string) (*Graph, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s: is a folder, not a mesh graph descriptor; %s", path, swappedHint)
	}
	data, err := input.ReadFile(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse reads a descriptor from memory; name stands for the file in messages.
// The error lists what is wrong, one "file:line: message" to a line: the first
// syntax error, or else every broken rule, up to 50.
//
// A descriptor may have 8 MiB, 524,288 values, and nest 64 messages or 16 graphs. It may ask for 65,536 meshes,
// 262,144 chips, as many connections, and a count of 65,536. Its patterns and references may expand to
// 8,388,608 items, among which a regular expression counts by its compiled size for each id.
func Parse(name string, data []byte) (*Graph, error) {
	text, err := input.Text(name, data, maxFileBytes)
	if err != nil {
		return nil, err
	}
	switch kind := input.KindOf(text); {
	case kind.IsCluster():
		return nil, fmt.Errorf("%s: is %s, not a mesh graph descriptor; %s", name, kind, swappedHint)
	case kind != input.MeshGraph && kind != input.Unknown:
		return nil, fmt.Errorf("%s: is %s, not a mesh graph descriptor", name, kind)
	}
	r := &reader{
		graph:    &Graph{File: name},
		problems: input.Problems{File: name},
	}
	if file := r.decode(text); file != nil {
		r.build(file)
	}
	if err := r.problems.Err(); err != nil {
		return nil, r.withUnknownFields(err)
	}
	slices.SortStableFunc(r.graph.Warnings, func(a, b Warning) int { return cmp.Compare(a.Line, b.Line) })
	if r.unshown > 0 {
		r.graph.Warnings = append(r.graph.Warnings, Warning{codes.DescriptorNote, name, 0, fmt.Sprintf("and %d more warnings", r.unshown)})
	}
	return r.graph, nil
}

// reader holds the state of one Parse.
type reader struct {
	graph     *Graph
	problems  input.Problems
	lines     textproto.Lines
	templates map[templateKey]*template
	unshown   int // warnings past maxWarnings
	expanded  int // counts towards maxExpansion
}

func (r *reader) decode(text []byte) *mgdpb.MeshGraphDescriptor {
	file := &mgdpb.MeshGraphDescriptor{}
	d := textproto.Decoder{
		Problems: &r.problems, MaxValues: maxFields, Renamed: renamed, Superseded: superseded, Respell: respell,
		Warn: func(line int, code, message string) { r.warnf(line, code, "%s", message) },
	}
	if r.lines = d.Decode(text, file); r.lines == nil {
		return nil
	}
	return file
}

// withUnknownFields adds the misspellings to an error, since they are often its cause.
func (r *reader) withUnknownFields(err error) error {
	var notes strings.Builder
	for _, w := range r.graph.Warnings {
		if w.Code == codes.UnknownField {
			notes.WriteString("\n" + input.At(w.File, w.Line, "warning: "+w.Message))
		}
	}
	if notes.Len() == 0 || len(r.lines) == 0 {
		return err
	}
	return fmt.Errorf("%w%s", err, notes.String())
}

func (r *reader) errorf(at proto.Message, format string, args ...any) {
	r.problems.Addf(r.lines[at], format, args...)
}

func (r *reader) warnf(line int, code, format string, args ...any) {
	w := Warning{code, r.graph.File, line, fmt.Sprintf(format, args...)}
	switch {
	case slices.Contains(r.graph.Warnings, w):
	// One warning that tt-metal would refuse the file is always kept, since a launch depends on it.
	case len(r.graph.Warnings) >= maxWarnings && (code != codes.BeyondTTMetal || len(r.graph.Warnings) > maxWarnings):
		r.unshown++
	default:
		r.graph.Warnings = append(r.graph.Warnings, w)
	}
}

// beyond warns of a well-formed descriptor that tt-metal would not run.
func (r *reader) beyond(at proto.Message, feature string) {
	r.warnf(r.lines[at], codes.BeyondTTMetal, "tt-metal's runtime refuses %s", feature)
}

// afford reports whether n more items may be expanded.
func (r *reader) afford(at proto.Message, n int) bool {
	if r.expanded > maxExpansion {
		return false
	}
	r.expanded += min(n, maxExpansion+1)
	if r.expanded > maxExpansion {
		r.errorf(at, "patterns and references expand to more than the limit of %d items", maxExpansion)
		return false
	}
	return true
}

// affordEach is afford for n times weight, which may not fit in an int.
func (r *reader) affordEach(at proto.Message, n, weight int) bool {
	return r.afford(at, int(min(int64(n)*int64(weight), maxExpansion+1)))
}
