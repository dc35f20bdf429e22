package textproto

import (
	"bytes"
	"fmt"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weftfabric/weft/internal/planner/codes"
	"github.com/weftfabric/weft/internal/planner/spelling"
)

// prototext decodes the values but tells nothing of lines or of the fields it skips.
// So a first pass walks the text beside the schema: it notes where each message
// starts, warns of unknown fields, bounds the nesting and respells older names.
// It gives up quietly on bad syntax, which prototext then reports.

// block is one message in the text.
type block struct {
	field    protoreflect.FieldDescriptor
	line     int
	children []block
}

type scanner struct {
	*Decoder
	text    []byte
	token   string // "" at the end
	start   int    // of the token
	line    int
	modern  []byte // text[:copied] in today's spelling, on the same lines
	copied  int
	fields  int
	unknown int // fields that the schema lacks
}

func (d *Decoder) outline(text []byte, schema protoreflect.MessageDescriptor) (blocks []block, modern []byte) {
	s := &scanner{Decoder: d, text: text, line: 1}
	s.advance()
	blocks = s.message(schema, 0)
	if s.unknown > maxUnknown {
		d.Warn(0, codes.UnknownField, fmt.Sprintf("and %d more unknown fields", s.unknown-maxUnknown))
	}
	return blocks, append(s.modern, text[s.copied:]...)
}

const punctuation = "{}<>[]:,;"

func (s *scanner) advance() {
	i := s.start + len(s.token)
	for ; i < len(s.text); i++ {
		if s.text[i] == '#' {
			for i+1 < len(s.text) && s.text[i+1] != '\n' {
				i++
			}
		} else if s.text[i] == '\n' {
			s.line++
		} else if s.text[i] > ' ' {
			break
		}
	}
	end := min(i+1, len(s.text))
	switch {
	case i == len(s.text) || strings.IndexByte(punctuation, s.text[i]) >= 0:
	case isQuote(s.text[i]):
		for end < len(s.text) && s.text[end] != s.text[i] && s.text[end] != '\n' {
			if s.text[end] == '\\' {
				end++
			}
			end++
		}
		end = min(end+1, len(s.text))
	default:
		for end < len(s.text) && s.text[end] > ' ' && strings.IndexByte(punctuation+`#"'`, s.text[end]) < 0 {
			end++
		}
	}
	s.start, s.token = i, string(s.text[i:end])
}

func isQuote(c byte) bool { return c == '"' || c == '\'' }

func (s *scanner) accept(token string) bool {
	if s.token != token {
		return false
	}
	s.advance()
	return true
}

func (s *scanner) atValue() bool {
	return s.token != "" && strings.IndexByte(punctuation, s.token[0]) < 0
}

func (s *scanner) respell(with string) {
	s.modern = append(append(s.modern, s.text[s.copied:s.start]...), with...)
	s.copied = s.start + len(s.token)
}

func (s *scanner) stop() { s.start, s.token = len(s.text), "" }

func (s *scanner) refuse(format string, limit int) {
	s.Problems.Addf(s.line, format, limit)
	s.stop()
}

// message reads fields up to a closing brace. The schema is nil inside an unknown field.
func (s *scanner) message(schema protoreflect.MessageDescriptor, depth int) (blocks []block) {
	if depth > maxDepth {
		s.refuse("messages nest deeper than the limit of %d", maxDepth)
	}
	for s.atValue() || s.token == "[" {
		line := s.line
		field := s.fieldName(schema)
		s.accept(":")
		if !s.accept("[") {
			blocks = s.value(blocks, field, line, depth)
		} else {
			for s.token != "" && !s.accept("]") {
				blocks = s.value(blocks, field, s.line, depth)
				s.accept(",")
			}
		}
		_ = s.accept(",") || s.accept(";")
	}
	return blocks
}

func (s *scanner) fieldName(schema protoreflect.MessageDescriptor) protoreflect.FieldDescriptor {
	defer s.advance()
	name := s.token
	if name == "[" { // an extension
		name = string(s.text[s.start : s.start+1+max(0, bytes.IndexByte(s.text[s.start:], ']'))])
		s.token = name
	}
	if schema == nil {
		return nil
	}
	key := string(schema.Name()) + "." + name
	if today, ok := s.Renamed[key]; ok {
		s.oldSpelling(name, string(today))
		s.respell(string(today))
		return schema.Fields().ByName(today)
	}
	if today, ok := s.Superseded[key]; ok {
		s.oldSpelling(name, today)
	}
	field := schema.Fields().ByName(protoreflect.Name(name))
	if field == nil {
		s.unknownField(name, schema)
	}
	return field
}

func (s *scanner) oldSpelling(old, today string) {
	s.Warn(s.line, codes.OldSpelling, fmt.Sprintf("%q is read as %s; today's tt-metal does not read this older spelling", old, today))
}

func (s *scanner) unknownField(name string, schema protoreflect.MessageDescriptor) {
	if s.unknown++; s.unknown > maxUnknown {
		return
	}
	var known []string
	for i := range schema.Fields().Len() {
		field := string(schema.Fields().Get(i).Name())
		if _, old := s.Superseded[string(schema.Name())+"."+field]; !old {
			known = append(known, field)
		}
	}
	s.Warn(s.line, codes.UnknownField, fmt.Sprintf("unknown field %.80q in %s is ignored; the nearest known name is %q",
		name, schema.Name(), spelling.Nearest(name, known)))
}

func (s *scanner) value(blocks []block, field protoreflect.FieldDescriptor, line, depth int) []block {
	s.fields++
	if s.fields > s.MaxValues {
		s.refuse("the file has more than the limit of %d values", s.MaxValues)
	}
	var schema protoreflect.MessageDescriptor
	if field != nil {
		schema = field.Message()
	}
	var children []block
	switch {
	case s.accept("{") || s.accept("<"):
		children = s.message(schema, depth+1)
		if !s.accept("}") && !s.accept(">") {
			s.stop()
		}
	case s.atValue():
		s.scalar(field)
	default:
		s.stop()
	}
	if schema == nil {
		return blocks
	}
	return append(blocks, block{field, line, children})
}

func (s *scanner) scalar(field protoreflect.FieldDescriptor) {
	if field != nil && s.Respell != nil {
		if today := s.Respell(field.Name(), s.token); today != s.token {
			s.oldSpelling(s.token, today)
			s.respell(today)
		}
	}
	s.accept("-") // a sign may stand apart from its number
	quoted := s.token != "" && isQuote(s.token[0])
	s.advance()
	for quoted && s.token != "" && isQuote(s.token[0]) { // adjacent strings are one
		s.advance()
	}
}

// locate records the line of every message below m.
func (lines Lines) locate(m protoreflect.Message, blocks []block) {
	seen := map[protoreflect.FieldNumber]int{}
	for _, b := range blocks {
		if !m.Has(b.field) {
			continue
		}
		value := m.Get(b.field)
		if b.field.IsList() {
			i := seen[b.field.Number()]
			if i >= value.List().Len() {
				continue
			}
			seen[b.field.Number()]++
			value = value.List().Get(i)
		}
		lines[value.Message().Interface()] = b.line
		lines.locate(value.Message(), b.children)
	}
}
