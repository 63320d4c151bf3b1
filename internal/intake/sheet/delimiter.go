package sheet

import (
	"regexp"
	"slices"
	"strings"
)

// Delimiters are the separators that are found without being named. Of two that
// fit a file equally well, the earlier wins.
const Delimiters = "\t;,|"

// sepLine is the first line by which a file tells Excel its delimiter.
var sepLine = regexp.MustCompile(`^(?i)"?sep=([^"\r\n])"?[ \t;,|]*(?:\r\n|\r|\n|$)`)

// A delimiterCount says how often each of Delimiters occurs in a row, outside quotes.
type delimiterCount struct {
	all [len(Delimiters)]int
	// inValues counts the commas that look like part of a value: "Hinge, small" or 12,50.
	inValues int
}

// findDelimiter picks the separator of the text that a file starts with.
//
// The true one splits the header and the rows below it. Another may well occur
// in a title, or in every data row as a decimal comma or inside a list, but
// then the header interrupts its run. So the longest run of rows wins.
func findDelimiter(sample string, d dialect) string {
	rows := countDelimiters(sample, d)
	best, bestFit := ",", []int{0, 1, 0, 0}
	for i := range len(Delimiters) {
		if f := fit(rows, i); slices.Compare(f, bestFit) > 0 {
			best = Delimiters[i : i+1]
			bestFit = f
		}
	}
	return best
}

// fit rates a delimiter. By falling weight, it returns: its longest run of rows;
// 0 if it mostly looks like part of a value, and else 1; how many rows share its
// commonest count; and that count.
func fit(rows []delimiterCount, delimiter int) []int {
	var longest, run, agreeing, count, total, inValues int
	seen := map[int]int{}
	for _, row := range rows {
		n := row.all[delimiter]
		if n == 0 {
			run = 0
			continue
		}
		run++
		longest = max(longest, run)
		total += n
		inValues += row.inValues
		seen[n]++
		if seen[n] > agreeing {
			agreeing = seen[n]
			count = n
		}
	}
	separates := 1
	if Delimiters[delimiter] == ',' && 2*inValues > total {
		separates = 0
	}
	return []int{longest, separates, agreeing, count}
}

// countDelimiters leaves out rows without any delimiter, which speak for none.
func countDelimiters(sample string, d dialect) []delimiterCount {
	const enough = 200
	var (
		rows     []delimiterCount
		row      delimiterCount
		quoted   bool
		mayQuote = true // at the start of a field, or just after a closing quote
	)
	for i := 0; i < len(sample) && len(rows) < enough; i++ {
		switch c, delimiter := sample[i], strings.IndexByte(Delimiters, sample[i]); {
		case c == '\\' && d.backslash:
			i++
		case quoted:
			quoted = c != d.quote
		case c == d.quote && c != noQuote:
			quoted = mayQuote
		case delimiter >= 0:
			row.all[delimiter]++
			if c == ',' && isCommaInValue(sample, i) {
				row.inValues++
			}
			mayQuote = true
		case c == '\r' || c == '\n':
			if row != (delimiterCount{}) {
				rows = append(rows, row)
			}
			row = delimiterCount{}
			mayQuote = true
		case c != ' ':
			mayQuote = false
		}
	}
	if row != (delimiterCount{}) {
		rows = append(rows, row)
	}
	return rows
}

// isCommaInValue reports whether the comma at i has a space after it, or is the only one in a number.
func isCommaInValue(text string, i int) bool {
	const digits = "0123456789"
	before, after := strings.TrimRight(text[:i], digits), strings.TrimLeft(text[i+1:], digits)
	inNumber := len(before) < i && len(after) < len(text)-i-1
	alone := !strings.HasSuffix(before, ",") && !strings.HasPrefix(after, ",")
	return strings.HasPrefix(text[i+1:], " ") || inNumber && alone
}
