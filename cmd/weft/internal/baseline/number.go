package baseline

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	// A cell is digits with marks and spaces, an exponent, and a unit.
	cellPattern = regexp.MustCompile(`^\+?([\d.,](?:[\d.,'’_ ]*[\d.,])?)([eE][-+]?\d+)? ?(\pL*)$`)

	// numberPatterns are the numbers of each decimal mark. India groups by twos above the thousands.
	numberPatterns = map[byte]*regexp.Regexp{
		'.': regexp.MustCompile(`^(\d*|[1-9]\d{0,2}(?:[,'’_ ]\d{2,3})*[,'’_ ]\d{3})(?:\.(\d*))?$`),
		',': regexp.MustCompile(`^(\d*|[1-9]\d{0,2}(?:[.'’_ ]\d{2,3})*[.'’_ ]\d{3})(?:,(\d*))?$`),
	}
)

// number is a cell as each decimal mark would have it.
type number struct {
	point, comma     float64
	asPoint, asComma bool // whether it is a number with that mark
	unit             string
}

func parseNumber(cell string) (n number) {
	m := cellPattern.FindStringSubmatch(cell)
	if m == nil {
		return n
	}
	read := func(mark byte) (float64, bool) {
		parts := numberPatterns[mark].FindStringSubmatch(m[1])
		if parts == nil {
			return 0, false
		}
		whole := strings.Join(strings.FieldsFunc(parts[1], func(r rune) bool { return r < '0' || r > '9' }), "")
		value, err := strconv.ParseFloat(whole+"."+parts[2]+m[2], 64)
		// The mark before an exponent never groups thousands.
		return value, err == nil && (m[2] == "" || whole == parts[1])
	}
	n.point, n.asPoint = read('.')
	n.comma, n.asComma = read(',')
	n.unit = m[3]
	return n
}

// ambiguous is true of 1,845 and 1.845.
func (n number) ambiguous() bool { return n.asPoint && n.asComma && n.point != n.comma }

// only returns the one decimal mark with which the cell is a number, or 0.
func (n number) only() byte {
	switch {
	case n.asPoint && !n.asComma:
		return '.'
	case n.asComma && !n.asPoint:
		return ','
	}
	return 0
}

// grouping returns the decimal mark under which an ambiguous cell's mark groups thousands.
func (n number) grouping() byte {
	if n.point > n.comma {
		return '.'
	}
	return ','
}

var markNames = map[byte]string{'.': "point", ',': "comma"}

func (n number) value(decimal byte) (float64, error) {
	switch {
	case !n.asPoint && !n.asComma:
		return 0, errors.New("is not a number")
	case decimal == 0 && n.ambiguous():
		return 0, fmt.Errorf("could be %v or %v, and nothing else in the file says which: pass --decimal point or --decimal comma", n.point, n.comma)
	case decimal != 0 && n.only() != 0 && n.only() != decimal:
		return 0, fmt.Errorf("is not a number in a file with a decimal %s", markNames[decimal])
	case decimal == ',' || !n.asPoint:
		return n.comma, nil
	}
	return n.point, nil
}
