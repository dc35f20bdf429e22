// Package show writes plans and routes for people and for programs: as text, JSON and SVG.
package show

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
)

// JSON writes a report, or a struct that embeds one.
func JSON[Document any](w io.Writer, document Document) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

// printable keeps a name from a file from steering a terminal or breaking a line.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

func plural(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case strings.HasSuffix(noun, "sh"):
		return fmt.Sprintf("%d %ses", n, noun)
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// shorten cuts the middle out of a long name, since hosts tend to differ at the end.
func shorten(name string, limit int) string {
	runes := []rune(name)
	if len(runes) <= limit {
		return name
	}
	head := (limit - 3) / 2
	return string(runes[:head]) + "..." + string(runes[len(runes)-(limit-3-head):])
}

// ranges writes ascending numbers as "0-3,7", and ends in "..." where they are many.
func ranges(numbers []int) string {
	const shown = 3
	var parts []string
	for i := 0; i < len(numbers); i++ {
		if len(parts) == shown {
			return strings.Join(parts, ",") + ",..."
		}
		part := strconv.Itoa(numbers[i])
		first := i
		for i+1 < len(numbers) && numbers[i+1] == numbers[i]+1 {
			i++
		}
		if i > first {
			part += "-" + strconv.Itoa(numbers[i])
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ",")
}
