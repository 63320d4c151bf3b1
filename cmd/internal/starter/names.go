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
		before = r
		if !unicode.IsMark(r) {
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
	amountWords = strings.Fields("price cost amount total weight rate fee balance discount preis betrag prix")
)

func lastIn(words []string, sets ...[]string) bool {
	return len(words) > 0 && slices.Contains(slices.Concat(sets...), words[len(words)-1])
}

func namesCode(words []string) bool { return lastIn(words, keyWords, serialWords, codeWords) }

func namesAmount(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(amountWords, word) })
}

// singulars returns English words as they are in the singular, near enough to compare them.
func singulars(words []string) []string {
	all := make([]string, len(words))
	for i, word := range words {
		switch {
		case strings.HasSuffix(word, "ies"):
			word = strings.TrimSuffix(word, "ies") + "y"
		case strings.HasSuffix(word, "sses"), strings.HasSuffix(word, "xes"), strings.HasSuffix(word, "ches"):
			word = strings.TrimSuffix(word, "es")
		case !strings.HasSuffix(word, "ss"):
			word = strings.TrimSuffix(word, "s")
		}
		all[i] = word
	}
	return all
}

// reserved names mean something else in a step, or in a table without a key.
var reserved = strings.Fields("true false null nil row rows item index " +
	"record_id import params occurrence import_id sheet_row")

// nameColumns gives each column a title that matches its header alone, and a
// name that matches no other.
func nameColumns(columns []*column) error {
	owners, repeats := map[string]*column{}, map[string]int{}
	for _, c := range columns {
		folded := plan.FoldHeader(c.title)
		repeats[folded]++
		if folded == "" {
			c.title = intake.UnnamedTitle(c.cell)
		} else if repeats[folded] > 1 {
			c.title = intake.RepeatedTitle(c.title, repeats[folded])
		}
		folded = plan.FoldHeader(c.title)
		if other := owners[folded]; other != nil {
			return fmt.Errorf("columns %s and %s would both be %q; rename one",
				sheet.ColumnName(other.cell), sheet.ColumnName(c.cell), c.title)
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
	name = name[:min(len(name), 50)]
	switch {
	case len(name) == 0:
		return otherwise
	case !unicode.IsLetter(name[0]):
		return "_" + string(name)
	}
	return string(name)
}

// stem returns a file's name without its folder and its extensions.
func stem(fileName string) string {
	name := strings.TrimSuffix(filepath.Base(fileName), ".gz")
	return strings.TrimSuffix(name, filepath.Ext(name))
}

// importerName makes of a text a name for an importer, which also suits a table and a file.
func importerName(text string) string {
	ascii := words(strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return -1
		}
		return r
	}, norm.NFKD.String(text)))
	// SQLite and the ledger have tables of their own under these prefixes.
	if len(ascii) == 0 || ascii[0] == "sqlite" || ascii[0] == "rowstep" || !unicode.IsLetter(rune(ascii[0][0])) {
		ascii = slices.Insert(ascii, 0, "sheet")
	}
	return identifier(ascii, "")
}
