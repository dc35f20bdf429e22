package baseline

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"
)

// decodeText reads UTF-8, UTF-16 with or without a byte-order mark, or else Windows-1252, and ends lines with \n.
func decodeText(data []byte) (string, error) {
	from := encoding.Nop
	switch nul := bytes.IndexByte(data[:min(len(data), 64)], 0); {
	case bytes.HasPrefix(data, []byte("\xFF\xFE")), bytes.HasPrefix(data, []byte("\xFE\xFF")), nul%2 == 1:
		from = utf.UTF16(utf.LittleEndian, utf.UseBOM)
	case nul%2 == 0:
		from = utf.UTF16(utf.BigEndian, utf.UseBOM)
	case !utf8.Valid(data):
		from = charmap.Windows1252
	}
	decoded, err := from.NewDecoder().Bytes(data)
	if err != nil || bytes.IndexByte(decoded, 0) >= 0 {
		return "", errors.New("this is not text in UTF-8, UTF-16 or Windows-1252: save it as CSV")
	}
	// \x1A is the end-of-file mark of old Windows tools.
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\uFEFF", "", "\u200B", "", "\x1A", "").Replace(string(decoded)), nil
}

// row is a line of a table, without its last empty cells.
type row struct {
	line  int
	cells []string
}

func (r row) cell(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

// splitRows leaves out empty rows.
func splitRows(text string, delimiter rune) ([]row, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes, reader.TrimLeadingSpace = delimiter, -1, true, delimiter != '\t'
	var rows []row
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		for i := range cells {
			cells[i] = cleanCell(cells[i])
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		// A rule under a header has dashes only.
		if slices.ContainsFunc(cells, func(cell string) bool { return strings.Trim(cell, "-:=") != "" }) {
			line, _ := reader.FieldPos(0)
			rows = append(rows, row{line, cells})
		}
	}
}

// cleanCell drops the quoting by which spreadsheets mark text, '512 and ="512", and makes all spaces, digits and micro signs alike.
func cleanCell(cell string) string {
	cell = strings.TrimFunc(norm.NFKC.String(cell), func(r rune) bool { return unicode.IsSpace(r) || r == '"' || r == '\'' })
	return strings.Join(strings.Fields(strings.TrimPrefix(cell, `="`)), " ")
}
