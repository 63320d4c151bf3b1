package sheet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Delimiters are the separators that are found without being named. Of two that
// fit a file equally well, the earlier wins.
const Delimiters = "\t;,|"

var delimiterNames = map[string]string{"tab": "\t", `\t`: "\t", "semicolon": ";", "comma": ",", "pipe": "|"}

func parseDelimiter(option string) (string, error) {
	if named, ok := delimiterNames[strings.ToLower(option)]; ok {
		return named, nil
	}
	if utf8.RuneCountInString(option) > 1 || !utf8.ValidString(option) || strings.ContainsAny(option, "\"\r\n") {
		return "", fmt.Errorf("--delimiter %q cannot separate fields; give one character, or tab, comma, semicolon or pipe", option)
	}
	return option, nil
}

// sepLine is the first line by which a file tells Excel its delimiter.
var sepLine = regexp.MustCompile(`^(?i)"?sep=([^"\r\n])"?[ \t;,|]*(?:\r\n|\r|\n|$)`)

// A tally says how often each of Delimiters occurs in a row, outside quotes.
type tally [len(Delimiters)]int

// findDelimiter picks the separator of the text that a file starts with.
//
// The true one splits the header and the rows below it. Another may well occur
// in a title, or in every data row as a decimal comma or inside a list, but
// then the header interrupts its run. So the longest run of rows wins.
func findDelimiter(sample string) string {
	rows := tallyRows(sample)
	best, bestFit := ",", []int{0, 0, 0}
	for d := range len(Delimiters) {
		if f := fit(rows, d); slices.Compare(f, bestFit) > 0 {
			best, bestFit = Delimiters[d:d+1], f
		}
	}
	return best
}

// fit returns, by falling weight, a delimiter's longest run of rows, how many
// rows share its commonest count, and that count.
func fit(rows []tally, d int) []int {
	var longest, run, agreeing, count int
	seen := map[int]int{}
	for _, row := range rows {
		n := row[d]
		if n == 0 {
			run = 0
			continue
		}
		run++
		longest = max(longest, run)
		if seen[n]++; seen[n] > agreeing {
			agreeing, count = seen[n], n
		}
	}
	return []int{longest, agreeing, count}
}

// tallyRows leaves out rows without any delimiter, which speak for none.
func tallyRows(sample string) []tally {
	const enough = 200
	var (
		rows     []tally
		row      tally
		quoted   bool
		mayQuote = true // at the start of a field, or just after a closing quote
	)
	for i := 0; i < len(sample) && len(rows) < enough; i++ {
		switch c, d := sample[i], strings.IndexByte(Delimiters, sample[i]); {
		case quoted:
			quoted = c != '"'
		case c == '"':
			quoted = mayQuote
		case d >= 0:
			row[d]++
			mayQuote = true
		case c == '\r' || c == '\n':
			if row != (tally{}) {
				rows = append(rows, row)
			}
			row, mayQuote = tally{}, true
		case c != ' ':
			mayQuote = false
		}
	}
	if row != (tally{}) {
		rows = append(rows, row)
	}
	return rows
}
