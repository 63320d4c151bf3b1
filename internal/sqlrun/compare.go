package sqlrun

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// bucket is the same for values whose texts differ only in the spelling of a number, or in padding.
func bucket(values []dialect.Value) string {
	var text []byte
	for _, v := range values {
		value := strings.TrimSpace(v.Text)
		if number, err := strconv.ParseFloat(value, 64); err == nil {
			value = strconv.FormatFloat(number, 'g', -1, 64)
		}
		text = append(append(text, value...), 0)
	}
	return string(text)
}

// looseText is the same for texts that differ only in letter case or spacing.
func looseText(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		text = cases.Fold().String(norm.NFC.String(text))
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
}

// identicalRows compares the first n columns of two sets of rows, text for text.
func identicalRows(a, b [][]dialect.Value, n int) bool {
	if len(a) != len(b) {
		return false
	}
	leftA, _ := unpaired(a, b, n)
	return len(leftA) == 0
}

// unpaired returns the rows of each set that have no identical one in the other.
func unpaired(a, b [][]dialect.Value, n int) (leftA, leftB [][]dialect.Value) {
	counts := make(map[string]int, len(b))
	for _, row := range b {
		counts[dialect.Fingerprint(row[:n])]++
	}
	for _, row := range a {
		if id := dialect.Fingerprint(row[:n]); counts[id] > 0 {
			counts[id]--
		} else {
			leftA = append(leftA, row)
		}
	}
	for _, row := range b {
		if id := dialect.Fingerprint(row[:n]); counts[id] > 0 {
			counts[id]--
			leftB = append(leftB, row)
		}
	}
	return leftA, leftB
}

// stillHold reports whether the stored rows are, in their first n columns, the rows of an
// image, which may spell a value as it was written rather than as it is read.
func stillHold(stored, image [][]dialect.Value, n int) bool {
	if len(stored) != len(image) {
		return false
	}
	if len(stored) > 1 {
		stored, image = unpaired(stored, image, n)
	} else {
		image = slices.Clone(image)
	}
	for _, row := range stored {
		at := slices.IndexFunc(image, func(was []dialect.Value) bool { return slices.EqualFunc(row[:n], was[:n], holds) })
		if at < 0 {
			return false
		}
		image[at] = image[0]
		image = image[1:]
	}
	return true
}

// holds reports whether a stored value is still that of an image.
func holds(stored, was dialect.Value) bool {
	return dialect.IsNull(stored) == dialect.IsNull(was) && stored.Holds(was)
}
