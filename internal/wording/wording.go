// Package wording spells counts, sizes, lengths of time and users' text the same
// way in every message, and gives a message what a program needs to reword it.
package wording

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// Number gives "9,500".
func Number(n int) string { return humanize.Comma(int64(n)) }

// Count gives "1 row" or "9,500 rows".
func Count(n int, noun string) string { return Number(n) + " " + Plural(n, noun, noun+"s") }

// Plural returns the word that goes with n.
func Plural(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

// Bytes gives "250 MiB" or "1.5 GiB".
func Bytes(n int64) string {
	return strings.Replace(humanize.IBytes(uint64(max(n, 0))), ".0 ", " ", 1)
}

// FirstLine returns a message without what follows it, such as a panic's stack.
func FirstLine(message string) string {
	line, _, _ := strings.Cut(message, "\n")
	return line
}

// Quote returns a user's text in quotes, cut short and safe to print.
func Quote(text string) string { return strconv.Quote(Shorten(text)) }

// Shorten cuts a user's text to a length that fits in a message.
func Shorten(text string) string {
	const longest = 80
	if len(text) <= longest || utf8.RuneCountInString(text) <= longest {
		return text
	}
	return fmt.Sprintf("%.*s…", longest-1, text)
}

// List joins the first few items with commas, and counts the others.
func List(items []string, few int) string {
	if len(items) > few {
		return fmt.Sprintf("%s and %s more", strings.Join(items[:few], ", "), Number(len(items)-few))
	}
	return strings.Join(items, ", ")
}
