package elem

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"strconv"
	"strings"
)

// Label is a layout in the words of a signature's label: a mark and the size, a digest of the whole, and the start of its spelling.
type Label [8]uint64

const (
	sizeWord, digestWord, textWords = 0, 1, 2
	textBytes                       = 8 * (len(Label{}) - textWords)

	// mark is the low byte of the first word. Other makers of labels do not use it.
	mark = 0xFF
)

func newLabel(text string, offsets []uint64, size uintptr) *Label {
	digest := fnv.New64a()
	fmt.Fprint(digest, text, offsets)
	label := &Label{sizeWord: uint64(size)<<8 | mark, digestWord: digest.Sum64()}
	var start [textBytes]byte
	copy(start[:], text)
	for i := range textBytes / 8 {
		label[textWords+i] = binary.LittleEndian.Uint64(start[8*i:])
	}
	return label
}

// Marked reports whether these words are the label of a layout.
func (l *Label) Marked() bool { return uint8(l[sizeWord]) == mark }

// Size returns the bytes in an element.
func (l *Label) Size() int64 { return int64(l[sizeWord] >> 8) }

// String is safe on any bytes, since a peer may have written them.
// Two layouts never read alike: where the spelling leaves something out, the size and digest follow it.
func (l *Label) String() string {
	var start []byte
	for _, word := range l[textWords:] {
		start = binary.LittleEndian.AppendUint64(start, word)
	}
	start = bytes.TrimRight(start, "\x00")
	text := strings.Trim(strconv.QuoteToASCII(string(start)), `"`)
	if len(start) == textBytes {
		text += "..."
	} else if !strings.Contains(text, "struct") {
		return text
	}
	return fmt.Sprintf("%s of %d bytes, layout %08x", text, l.Size(), uint32(l[digestWord]>>32^l[digestWord]))
}
