// Package suggest finds the name that someone probably meant.
package suggest

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Closest returns the candidate nearest to word, ignoring case, or "" if none
// is near enough to be a slip of the keyboard.
func Closest(word string, candidates []string) string {
	word = strings.ToLower(word)
	length := utf8.RuneCountInString(word)
	best, bound := "", min(length, max(2, length/3)+1)
	for _, c := range candidates {
		if gap := utf8.RuneCountInString(c) - length; max(gap, -gap) >= bound {
			continue
		}
		if d := levenshtein.ComputeDistance(word, strings.ToLower(c)); d < bound {
			best, bound = c, d
		}
	}
	return best
}

// Hint returns `; did you mean "x"?` for the end of a message, or "".
func Hint(word string, candidates []string) string {
	if c := Closest(word, candidates); c != "" {
		return fmt.Sprintf("; did you mean %q?", c)
	}
	return ""
}
