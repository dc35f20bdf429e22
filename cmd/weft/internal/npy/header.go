package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

const (
	// maxHeader is far more than any array of plain numbers needs.
	maxHeader = 1 << 16
	// maxAxes is NumPy's limit.
	maxAxes = 64
)

type header struct {
	dtype              DType
	bigEndian, fortran bool
	shape              Shape
	length             int // of everything before the data
}

var errShortHeader = errors.New("truncated: the file ends inside its header")

func readHeader(r io.Reader) (header, error) {
	var start [len(magic) + 2]byte
	if n, err := io.ReadFull(r, start[:]); err != nil && !endOfFile(err) {
		return header{}, err
	} else if err := checkMagic(string(start[:n])); err != nil {
		return header{}, err
	} else if n < len(start) {
		return header{}, errShortHeader
	}
	major, minor := start[len(magic)], start[len(magic)+1]
	if major < 1 || major > 3 || minor != 0 {
		return header{}, fmt.Errorf(".npy version %d.%d is unknown: want 1.0, 2.0 or 3.0", major, minor)
	}
	var field [4]byte
	width := 2 * min(int(major), 2)
	if _, err := io.ReadFull(r, field[:width]); err != nil {
		return header{}, shortHeader(err)
	}
	length := binary.LittleEndian.Uint32(field[:])
	if length > maxHeader {
		return header{}, fmt.Errorf("the header claims to be %d bytes long; the limit is %d", length, maxHeader)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(r, text); err != nil {
		return header{}, shortHeader(err)
	}
	h, err := parseHeader(string(text))
	h.length = len(start) + width + len(text)
	return h, err
}

func endOfFile(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

func shortHeader(err error) error {
	if endOfFile(err) {
		return errShortHeader
	}
	return err
}

var errNoMagic = errors.New(`not a .npy file: it does not start with \x93NUMPY`)

// checkMagic accepts the start of a .npy file. Otherwise its error says what the file seems to be.
func checkMagic(start string) error {
	switch {
	case start == "":
		return errors.New("the file is empty")
	case strings.HasPrefix(start, magic) || strings.HasPrefix(magic, start):
		return nil
	case isZip(start):
		return errors.New("this is a zip archive, which cannot be read from a pipe or from another archive: unzip it first")
	case strings.HasPrefix(start, "\x1f\x8b\x08"):
		return errors.New("this is compressed with gzip, not a .npy file: gunzip it first")
	case strings.HasPrefix(start, "version "):
		return errors.New("this looks like a Git LFS pointer, not a .npy file: run git lfs pull")
	case strings.Contains(start, "NUMP"):
		return errors.New("this .npy file was damaged by being saved or copied as text")
	}
	return errNoMagic
}

var (
	// A header is a Python dictionary, whose values here are a string, a truth value and a tuple.
	entryPattern = regexp.MustCompile(`^\s*['"](\w+)['"]\s*:\s*(?:u?['"]([^'"]*)['"]|(True|False)|(\([^()]*\))|(\[))\s*(,|$)?`)
	descrPattern = regexp.MustCompile(`^([<>|=]?)([fiuV])([1248])$`)
	// numpy.load takes a type's name too, and those of ml_dtypes once that is imported.
	namePattern  = regexp.MustCompile(`^([<>|=]?)(?:(f)loat(16|32|64)|([iu])i?nt(8|16|32|64)|(bfloat16|float8_(?:e4m3|e4m3fn|e5m2)))$`)
	otherPattern = regexp.MustCompile(`^[<>|=]?(\w)(?:\d|$)`)
)

func parseHeader(text string) (header, error) {
	var h header
	malformed := fmt.Errorf("malformed header %.100q: want a dictionary of descr, fortran_order and shape", strings.TrimSpace(text))
	rest, opens := strings.CutPrefix(strings.TrimSpace(text), "{")
	rest, closes := strings.CutSuffix(rest, "}")
	if !opens || !closes {
		return h, malformed
	}
	seen := map[string]bool{}
	for strings.TrimSpace(rest) != "" {
		m := entryPattern.FindStringSubmatch(rest)
		if m == nil || seen[m[1]] {
			return h, malformed
		}
		key, word, truth, tuple, list := m[1], m[2], m[3], m[4], m[5]
		var err error
		switch {
		case key == "descr" && list != "":
			err = errors.New("the elements are records, not numbers: save one field")
		case key == "descr" && word != "":
			h.dtype, h.bigEndian, err = parseDescr(word)
		case key == "fortran_order" && truth != "":
			h.fortran = truth == "True"
		case key == "shape" && tuple != "":
			h.shape, err = parseShape(tuple)
		default:
			err = malformed
		}
		if err != nil {
			return h, err
		}
		seen[key], rest = true, rest[len(m[0]):]
	}
	if len(seen) != 3 {
		return h, malformed
	}
	return h, nil
}

var otherKinds = map[string]string{
	"b": "booleans", "c": "complex numbers", "O": "pickled Python objects", "S": "strings", "U": "strings", "M": "dates", "m": "durations",
}

func parseDescr(descr string) (dtype DType, bigEndian bool, err error) {
	if m := descrPattern.FindStringSubmatch(descr); m != nil {
		return DType{Kind: Kind(m[2][0]), Size: int(m[3][0] - '0')}, m[1] == ">", nil
	}
	if m := namePattern.FindStringSubmatch(descr); m != nil {
		switch name := m[6]; name {
		case "":
			bits, _ := strconv.Atoi(m[3] + m[5])
			dtype = DType{Kind: Kind((m[2] + m[4])[0]), Size: bits / 8}
		case "bfloat16":
			dtype = DType{Raw, 2, name}
		default:
			dtype = DType{Raw, 1, name}
		}
		return dtype, m[1] == ">", nil
	}
	what := fmt.Sprintf("of type %.20q", descr)
	if m := otherPattern.FindStringSubmatch(descr); m != nil && otherKinds[m[1]] != "" {
		what = fmt.Sprintf("%s (%.20q)", otherKinds[m[1]], descr)
	}
	return DType{}, false, fmt.Errorf("the elements are %s: want floats, integers or raw values of 1, 2, 4 or 8 bytes", what)
}

func parseShape(tuple string) (Shape, error) {
	axes := strings.Split(strings.Trim(tuple, "()"), ",")
	if last := len(axes) - 1; strings.TrimSpace(axes[last]) == "" {
		axes = axes[:last]
	}
	if len(axes) > maxAxes {
		return nil, fmt.Errorf("the shape has %d axes; the limit is %d", len(axes), maxAxes)
	}
	shape := make(Shape, len(axes))
	for i, axis := range axes {
		// Python 2 wrote long integers with an L.
		n, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(axis), "L"))
		if err != nil || n < 0 {
			return nil, fmt.Errorf("the shape %.100q has an impossible length, %.30q", tuple, strings.TrimSpace(axis))
		}
		shape[i] = n
	}
	return shape, shape.check()
}

// dataBytes returns the length of the data that the header promises.
func (h *header) dataBytes() int64 { return int64(h.shape.Len()) * int64(h.dtype.Size) }
