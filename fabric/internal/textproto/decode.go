// Package textproto decodes protobuf's text format, and keeps the lines that errors and warnings need.
package textproto

import (
	"regexp"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weftfabric/weft/fabric/internal/input"
)

const (
	maxDepth   = 64
	maxUnknown = 50 // unknown fields that get a warning each
)

// Decoder reads one file. It skips an unknown field with a warning.
type Decoder struct {
	Problems  *input.Problems
	Warn      func(line int, code, message string)
	MaxValues int

	// Renamed maps "Message.field" in an older spelling to today's field.
	Renamed map[string]protoreflect.Name
	// Superseded maps the older fields that the schema still holds to today's form.
	Superseded map[string]string
	// Respell, if not nil, returns a field's scalar value in today's spelling.
	Respell func(field protoreflect.Name, value string) string
}

// Lines tells where each message of a file starts.
type Lines map[proto.Message]int

// Decode fills in file. It returns nil if it has added to the problems instead.
func (d *Decoder) Decode(text []byte, file proto.Message) Lines {
	schema := file.ProtoReflect().Descriptor()
	blocks, modern := d.outline(text, schema)
	if d.Problems.Any() {
		return nil
	}
	if err := (prototext.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(modern, file); err != nil {
		d.syntaxError(err, text, schema)
		return nil
	}
	lines := Lines{}
	lines.locate(file.ProtoReflect(), blocks)
	return lines
}

// The library varies the spaces in its messages on purpose.
var syntaxMessage = regexp.MustCompile(`(?s)^proto:[\s\x{a0}]*(?:(syntax error)?[\s\x{a0}]*\(line (\d+):\d+\):[\s\x{a0}]*)?(.*)$`)

func (d *Decoder) syntaxError(err error, text []byte, schema protoreflect.MessageDescriptor) {
	line, message := 1+strings.Count(strings.TrimSpace(string(text)), "\n"), err.Error()
	if parts := syntaxMessage.FindStringSubmatch(message); parts != nil {
		if n, err := strconv.Atoi(parts[2]); err == nil {
			line = n
		}
		message = parts[3]
	}
	if strings.Contains(message, "unexpected EOF") {
		message = "the file ends too early: is a closing brace or quote missing?"
	}
	d.Problems.Addf(line, "syntax error: %.200s", strings.ReplaceAll(message, string(schema.ParentFile().Package())+".", ""))
}
