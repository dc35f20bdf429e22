package cluster

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weftfabric/weft/fabric/internal/input"
	"github.com/weftfabric/weft/internal/planner/codes"
	"github.com/weftfabric/weft/internal/planner/spelling"
)

const (
	maxFileBytes = 16 << 20
	maxNodes     = 1 << 21 // values in one file, with aliases expanded
	maxDepth     = 32
	maxChips     = 1 << 18
	maxLinks     = 1 << 22
	maxNumber    = 1<<31 - 1 // a chip id, channel, location or rank
)

// document is one YAML file, with typed access that reports errors by line.
type document struct {
	*input.Problems
	keys     map[string]*yaml.Node // the top level
	warnings []Warning
}

func parseDocument(name string, text []byte) (*document, error) {
	if estimateNodes(text) > maxNodes {
		return nil, fmt.Errorf("%s: the file has more than the limit of %d values", name, maxNodes)
	}
	var root, next yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: the file is empty but for comments", name)
	} else if err != nil {
		return nil, syntaxError(name, err, text)
	}
	for err := decoder.Decode(&next); !errors.Is(err, io.EOF); err = decoder.Decode(&next) {
		if err != nil {
			return nil, syntaxError(name, err, text)
		}
		if !isNull(next.Content[0]) {
			return nil, fmt.Errorf("%s:%d: a second YAML document starts here; give each host a file of its own", name, next.Line)
		}
	}
	if _, err := resolve(root.Content[0], 0, map[*yaml.Node]int{}); err != nil {
		return nil, fmt.Errorf("%s:%w", name, err)
	}
	if root.Content[0].Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s: not a cluster file: expected YAML keys such as arch and ethernet_connections", name)
	}
	d := &document{Problems: &input.Problems{File: name}, keys: map[string]*yaml.Node{}}
	for key, value := range d.entries(root.Content[0], "the file") {
		if d.keys[key.Value] != nil {
			d.Addf(key.Line, "%.80q is given twice", key.Value)
		}
		d.keys[key.Value] = value
		d.checkKey(key)
	}
	return d, nil
}

// estimateNodes counts the marks that start YAML values, since the parser would
// build all of them before anything else could count.
func estimateNodes(text []byte) int {
	count := func(mark string) int { return bytes.Count(text, []byte(mark)) }
	return 2*(count(":")+count("?")) + count("-") + count(",") + count("[") + count("{")
}

var syntaxMessage = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)

// syntaxError words the parser's error on text.
func syntaxError(name string, err error, text []byte) error {
	line, message := 0, err.Error()
	if parts := syntaxMessage.FindStringSubmatch(message); parts != nil {
		line, _ = strconv.Atoi(parts[1])
		message = parts[2]
	}
	if strings.Contains(message, "cannot start any token") { // which does not say what it found
		line = max(line, 1)
		for range line - 1 {
			_, text, _ = bytes.Cut(text, []byte("\n"))
		}
		text, _, _ = bytes.Cut(text, []byte("\n"))
		message += fmt.Sprintf(" in %.40q", text)
		if bytes.Contains(text, []byte("\t")) {
			message += "; indent with spaces, not tabs"
		}
	}
	return errors.New(input.At(name, line, "YAML syntax error: "+message))
}

// resolve puts in place of each alias below n the value that it names, shared and not
// copied, and returns how many values n stands for. Its errors start with the line.
func resolve(n *yaml.Node, depth int, anchored map[*yaml.Node]int) (int, error) {
	if depth > maxDepth {
		return 0, fmt.Errorf("%d: values nest deeper than the limit of %d", n.Line, maxDepth)
	}
	if n.Kind == yaml.AliasNode {
		size, done := anchored[n.Alias]
		if !done {
			return 0, fmt.Errorf("%d: the alias *%s contains itself", n.Line, n.Value)
		}
		return size, nil
	}
	size := 1 + len(n.Value)/64 // each use of a long text costs its length
	for i, child := range n.Content {
		below, err := resolve(child, depth+1, anchored)
		if err != nil {
			return 0, err
		}
		size += below
		if size > maxNodes {
			return 0, fmt.Errorf("%d: with its aliases expanded, the file has more than the limit of %d values", child.Line, maxNodes)
		}
		n.Content[i] = cmp.Or(child.Alias, child)
	}
	if n.Anchor != "" {
		anchored[n] = size
	}
	return size, nil
}

func isNull(n *yaml.Node) bool {
	return n == nil || n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null"
}

// content returns the children of a map or list. An absent or empty value has none, whatever its kind.
func (d *document) content(n *yaml.Node, kind yaml.Kind, what, shape string) []*yaml.Node {
	if isNull(n) {
		return nil
	}
	if n.Kind != kind && (n.Kind == yaml.ScalarNode || len(n.Content) > 0) {
		d.Addf(n.Line, "%s must be %s", what, shape)
		return nil
	}
	return n.Content
}

func (d *document) entries(n *yaml.Node, what string) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		content := d.content(n, yaml.MappingNode, what, "a map")
		for i := 0; i+1 < len(content); i += 2 {
			if !yield(content[i], content[i+1]) {
				return
			}
		}
	}
}

func (d *document) items(n *yaml.Node, what string) []*yaml.Node {
	return d.content(n, yaml.SequenceNode, what, "a list")
}

func (d *document) field(n *yaml.Node, name string) (found *yaml.Node) {
	for key, value := range d.entries(n, "each item here") {
		if key.Value == name {
			if found != nil {
				d.Addf(key.Line, "%s is given twice", name)
			}
			found = value
		}
	}
	return found
}

// number reads a decimal or 0x number, quoted or not.
func (d *document) number(n *yaml.Node, what string, limit uint64) (uint64, bool) {
	digits, base := strings.TrimSpace(n.Value), 10
	if len(digits) > 2 && strings.EqualFold(digits[:2], "0x") {
		digits, base = digits[2:], 16
	}
	value, err := strconv.ParseUint(digits, base, 64)
	if err != nil || value > limit {
		d.Addf(n.Line, "%s is %.40q; it must be a whole number from 0 to %d", what, n.Value, limit)
		return 0, false
	}
	return value, true
}

func (d *document) smallNumber(n *yaml.Node, what string) (int, bool) {
	value, ok := d.number(n, what, maxNumber)
	return int(value), ok
}

const (
	mappingKey = "rank_to_cluster_mock_cluster_desc"
	localKey   = "ethernet_connections"
	remoteKey  = "ethernet_connections_to_remote_devices"
	pcieKey    = "chips_with_mmio"
	busKey     = "chip_to_bus_id"
	addressKey = "chip_pci_bdfs"
)

var knownKeys = []string{
	"arch", "chips", "chip_unique_ids", localKey, remoteKey,
	pcieKey, "harvesting", "boards", "chip_to_boardtype", busKey, "asic_locations",
	addressKey, "io_device_type", "cluster_id", mappingKey, hostsKey, withinKey, betweenKey,
}

func (d *document) checkKey(key *yaml.Node) {
	const maxShown = 20
	if len(d.warnings) >= maxShown {
		return
	}
	if nearest := spelling.Nearest(key.Value, knownKeys); nearest != key.Value {
		d.warnf(key.Line, codes.UnknownField, "unknown key %.80q is ignored; the nearest known name is %q", key.Value, nearest)
	}
}

func (d *document) warnf(line int, code, format string, args ...any) {
	d.warnings = append(d.warnings, Warning{code, d.File, line, fmt.Sprintf(format, args...)})
}
