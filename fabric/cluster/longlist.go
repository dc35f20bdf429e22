package cluster

import (
	"bytes"
	"iter"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// The YAML parser needs some 40 bytes of memory for each byte of a list of links.
// So a long list in block style is cut out of the file, and parsed a piece at a time.

// pieceBytes is about the length of a piece; a shorter file is parsed whole.
const pieceBytes = 256 << 10

// longList is the text of the items under a top-level key.
type longList struct {
	text []byte
	line int    // of the key
	dash []byte // what starts an item: a line break, the indentation and a dash
}

var listStart = regexp.MustCompile(`^:[ \t]*(\n *-)[ \n]`)

// cutLongList returns the list under key, and the text with blank lines in its place.
// If cutting could change what the file means, the list is nil and the text is unchanged.
func cutLongList(text []byte, key string) (*longList, []byte) {
	before, after, found := bytes.Cut(text, []byte("\n"+key+":"))
	if !found || len(after) < pieceBytes {
		return nil, text
	}
	after = text[len(before)+1+len(key):]
	match := listStart.FindSubmatchIndex(after[:256])
	if match == nil {
		return nil, text
	}
	list := &longList{line: 2 + bytes.Count(before, []byte("\n")), dash: after[match[2]:match[3]]}
	start := len(text) - len(after) + match[2]
	end, lines := start+1, 0
	for line := range bytes.Lines(text[end:]) {
		indented := bytes.HasPrefix(line, list.dash[1:len(list.dash)-1]) && line[0] == ' '
		if trimmed := bytes.TrimSpace(line); !indented && !list.startsItem(text[end-1:]) && len(trimmed) > 0 && trimmed[0] != '#' {
			break
		}
		end, lines = end+len(line), lines+1
	}
	// Anchors, aliases and quoted text may reach from piece to piece.
	list.text = text[start:end]
	if bytes.ContainsAny(list.text, `&*"'`) || end < len(text) && text[end] == ' ' {
		return nil, text
	}
	return list, bytes.Join([][]byte{text[:start+1], bytes.Repeat([]byte("\n"), lines), text[end:]}, nil)
}

func (l *longList) startsItem(text []byte) bool {
	rest, ok := bytes.CutPrefix(text, l.dash)
	return ok && (len(rest) == 0 || rest[0] == ' ' || rest[0] == '\n')
}

// firstPiece returns a run of whole items from the start of text.
func (l *longList) firstPiece(text []byte) []byte {
	end := min(pieceBytes, len(text))
	for end < len(text) && (text[end] != '\n' || !l.startsItem(text[end:])) {
		end++
	}
	return text[:end]
}

// listItems yields the items under a top-level key, whether or not they were cut out.
func (d *document) listItems(key string) iter.Seq[*yaml.Node] {
	list := d.longLists[key]
	if list == nil {
		return slices.Values(d.items(d.keys[key], key))
	}
	return func(yield func(*yaml.Node) bool) {
		for rest, line := list.text, list.line; len(rest) > 0; {
			piece := list.firstPiece(rest)
			var root yaml.Node
			if err := yaml.Unmarshal(piece, &root); err != nil {
				at, message := syntaxProblem(err, piece)
				d.Addf(line-1+max(at, 1), "%s", message)
				return
			}
			shiftLines(&root, line-1)
			for _, item := range d.items(root.Content[0], key) {
				if !yield(item) {
					return
				}
			}
			rest, line = rest[len(piece):], line+bytes.Count(piece, []byte("\n"))
		}
	}
}

func shiftLines(n *yaml.Node, by int) {
	n.Line += by
	for _, child := range n.Content {
		shiftLines(child, by)
	}
}
