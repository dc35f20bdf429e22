// Package spelling suggests a name for one that is mistyped.
package spelling

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known word that the fewest edits make of word, or "" if none is known.
func Nearest(word string, known []string) string {
	best, fewest := "", 0
	for _, candidate := range known {
		if edits := levenshtein.ComputeDistance(fold(word), fold(candidate)); best == "" || edits < fewest {
			best, fewest = candidate, edits
		}
	}
	return best
}

// fold also cuts the word short, because comparing is quadratic.
func fold(word string) string { return strings.ToLower(word[:min(len(word), 128)]) }
