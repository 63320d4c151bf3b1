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

	"github.com/rowstep/rowstep/internal/wording"
)

// Line prints one line, with control characters spelled out.
func Line(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, Safe(fmt.Sprintf(format, args...)))
}

// Safe makes a text fit for a terminal. It names options as flags, and spells out
// the characters that would move the cursor, start an escape sequence or turn the
// line's direction.
func Safe(text string) string {
	return replaceUnsafe(WithFlags(text), func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// WithFlags puts flags in place of the options that a message names.
func WithFlags(message string) string { return wording.Respell(message, Flag) }

// Flag spells an option as it is typed on the command line: --date-order dmy.
func Flag(name, value string) string {
	flag := "--" + strings.ReplaceAll(name, "_", "-")
	if value == "" || value == "true" {
		return flag
	}
	return Command(flag, value)
}

// OneLine puts single spaces for the line breaks and indents in a message.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// JSON prints value on one line.
func JSON[T any](w io.Writer, value T) error {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// encoding/json leaves the controls above U+001F as they are.
	escape := func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }
	_, err := fmt.Fprintln(w, replaceUnsafe(strings.TrimSpace(buffer.String()), escape))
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

// Fraction gives "75/1,000".
func Fraction(done, total int) string { return wording.Number(done) + "/" + wording.Number(total) }

// Seconds spells a number of seconds as a length of time.
func Seconds(s float64) string { return wording.Duration(time.Duration(s * float64(time.Second))) }

// Time gives t in the local zone.
func Time(t time.Time) string { return t.Local().Format(time.DateTime) }

// Join puts commas between the parts that are not empty.
func Join(parts ...string) string {
	filled := slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" })
	return strings.Join(filled, ", ")
}

// Some gives "12 failed", or "" for none.
func Some(n int, label string) string {
	if n == 0 {
		return ""
	}
	return wording.Number(n) + " " + label
}
