// Package console prints imports for people: lines, tables and progress bars.
// Nothing that goes through it can send a control sequence to a terminal.
package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
)

// Line prints one line, with control characters spelled out.
func Line(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, Safe(fmt.Sprintf(format, args...)))
}

// Safe spells out the characters that would move the cursor, start an escape
// sequence or turn the line's direction.
func Safe(text string) string {
	return replaceUnsafe(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// OneLine puts single spaces for the line breaks and indents in a message.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// FirstLine is a message without what follows it, such as a panic's stack.
func FirstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// JSON prints value on one line.
func JSON[T any](w io.Writer, value T) error {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// encoding/json leaves the controls above U+001F as they are.
	text := replaceUnsafe(strings.TrimSpace(buffer.String()), func(r rune) string { return fmt.Sprintf(`\u%04x`, r) })
	_, err := fmt.Fprintln(w, text)
	return err
}

func replaceUnsafe(text string, spell func(rune) string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			safe.WriteString(spell(r))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

var plainWord = regexp.MustCompile(`^[\pL\pN_./:,@%+-][\pL\pN_./:,@%+=-]*$`)

// Command joins words into a line that a POSIX shell splits into the same words.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Number gives 9,500.
func Number(n int) string { return humanize.Comma(int64(n)) }

// Count gives "1 row" or "9,500 rows".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Fraction gives "75/1,000".
func Fraction(done, total int) string { return Number(done) + "/" + Number(total) }

// Duration gives d with no more digits than a person wants.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < 10*time.Second:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// Seconds is Duration for a number of seconds.
func Seconds(s float64) string { return Duration(time.Duration(s * float64(time.Second))) }

// Time gives t in the local zone.
func Time(t time.Time) string { return t.Local().Format(time.DateTime) }

// Join puts commas between the parts that are not empty.
func Join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), ", ")
}

// Some gives "12 failed", or "" for none.
func Some(n int, label string) string {
	if n == 0 {
		return ""
	}
	return Number(n) + " " + label
}
