package starter

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/plan"
)

// words splits a header into lower-case words: "unitPrice (EUR)" has three.
func words(header string) []string {
	var text strings.Builder
	var before rune
	for _, r := range norm.NFKC.String(header) {
		if unicode.IsUpper(r) && unicode.IsLower(before) {
			text.WriteByte(' ')
		}
		if before = r; !unicode.IsMark(r) {
			text.WriteRune(unicode.ToLower(r))
		}
	}
	return strings.FieldsFunc(text.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
}

// The words by which a header says what its column holds.
var (
	keyWords    = strings.Fields("id sku key uuid email")
	serialWords = strings.Fields("code no nr number ref reference ean upc gtin isbn barcode mail artikelnummer")
	codeWords   = strings.Fields("zip zipcode postcode plz phone telephone tel mobile fax iban account version serial")
	amountWords = strings.Fields("price cost amount total weight rate fee balance discount")
)

func lastIn(words []string, sets ...[]string) bool {
	return len(words) > 0 && slices.Contains(slices.Concat(sets...), words[len(words)-1])
}

func namesCode(words []string) bool { return lastIn(words, keyWords, serialWords, codeWords) }

func namesAmount(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(amountWords, word) })
}

// namesKey holds for a header that could name the row itself. Further right,
// "Customer ID" more likely names something else, however distinct its values.
func namesKey(words []string, cell int) bool {
	if slices.Contains(words, "postal") || slices.ContainsFunc(words, func(word string) bool { return slices.Contains(codeWords, word) }) {
		return false
	}
	return slices.Contains(keyWords, strings.Join(words, "")) || cell == 0 && lastIn(words, keyWords, serialWords)
}

// reserved names mean something else in a step, or in a table without a key.
var reserved = strings.Fields("true false null nil row rows item index record_id import params import_id sheet_row")

// nameColumns gives each column a title that matches its header alone, and a
// name that matches no other.
func nameColumns(columns []*column) error {
	owners, repeats := map[string]*column{}, map[string]int{}
	for _, c := range columns {
		folded := plan.FoldHeader(c.title)
		if repeats[folded]++; folded == "" {
			c.title = intake.UnnamedTitle(c.cell)
		} else if repeats[folded] > 1 {
			c.title = intake.RepeatedTitle(c.title, repeats[folded])
		}
		folded = plan.FoldHeader(c.title)
		if other := owners[folded]; other != nil {
			return fmt.Errorf("columns %s and %s would both be %q; rename one", sheet.ColumnName(other.cell), sheet.ColumnName(c.cell), c.title)
		}
		owners[folded] = c
	}
	for _, c := range columns {
		base := identifier(words(c.title), "column_"+strings.ToLower(sheet.ColumnName(c.cell)))
		if slices.Contains(reserved, base) {
			base += "_value"
		}
		c.name = base
		for n := 2; owners[plan.FoldHeader(c.name)] != nil && owners[plan.FoldHeader(c.name)] != c; n++ {
			c.name = base + "_" + strconv.Itoa(n)
		}
		owners[plan.FoldHeader(c.name)] = c
	}
	return nil
}

func identifier(words []string, otherwise string) string {
	name := []rune(strings.Join(words, "_"))
	switch name = name[:min(len(name), 50)]; {
	case len(name) == 0:
		return otherwise
	case !unicode.IsLetter(name[0]):
		return "_" + string(name)
	}
	return string(name)
}

// importerName names the importer, its table and its database after the file.
func importerName(fileName string) string {
	stem := strings.TrimSuffix(filepath.Base(fileName), filepath.Ext(fileName))
	ascii := words(strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return -1
		}
		return r
	}, norm.NFKD.String(stem)))
	// SQLite and the ledger have tables of their own under these prefixes.
	if len(ascii) == 0 || ascii[0] == "sqlite" || ascii[0] == "rowstep" || !unicode.IsLetter(rune(ascii[0][0])) {
		ascii = slices.Insert(ascii, 0, "sheet")
	}
	return identifier(ascii, "")
}
