package starter

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/record"
)

// A wrong key is worse than none: next month's file would overwrite this month's
// rows. So distinct values are not enough; the header must say that the column
// names the row itself, rather than a thing that the row refers to.

var (
	// productWords name what a sheet lists, unless its rows are events.
	productWords = strings.Fields("item article artikel product part")
	// ownWords say nothing of what is named.
	ownWords = strings.Fields("e our own unique internal external record primary transaction")
	// eventWords name rows that happen, again and again, to the same customers and products.
	eventWords = strings.Fields("payment order sale transaction invoice booking statement shipment delivery movement " +
		"purchase refund visit event log")
	// movedWords name what an event moves.
	movedWords = strings.Fields("amount total paid debit credit quantity qty betrag")
)

// identified returns the words that say what a header identifies, if it is that
// of an identifier: "customer" for "Customer ID", and none for "SKU".
func identified(words []string, cell int) (thing []string, ok bool) {
	isOtherCode := func(word string) bool { return word == "postal" || slices.Contains(codeWords, word) }
	switch {
	case slices.ContainsFunc(words, isOtherCode):
		return nil, false
	case slices.Contains(keyWords, strings.Join(words, "")):
		return nil, true
	case lastIn(words, keyWords, serialWords):
		thing = words[:len(words)-1]
		return thing, cell == 0 || len(thing) > 0
	}
	return nil, false
}

// keyValues finds out whether a column's values could be a key.
type keyValues struct {
	hashes  map[uint64]struct{} // nil once they cannot
	fault   string
	counted bool // they are 1, 2, 3, …
}

var seed = maphash.MakeSeed()

func newKeyValues() *keyValues { return &keyValues{hashes: map[uint64]struct{}{}, counted: true} }

func (k *keyValues) see(text string, row int) {
	if k.hashes == nil {
		return
	}
	before := len(k.hashes)
	k.hashes[maphash.String(seed, text)] = struct{}{}
	k.counted = k.counted && text == strconv.Itoa(before+1)
	switch {
	case text == "":
		k.fault = fmt.Sprintf("it is blank in row %d", row)
	case len(k.hashes) == before:
		k.fault = fmt.Sprintf("row %d repeats a value", row)
	}
	if k.fault != "" {
		k.hashes = nil
	}
}

// chooseKey returns the index of the column that names the rows, or -1. It then
// comments on the first column that a reader would have expected.
func (p *profile) chooseKey(all []declaration) int {
	subjects := singulars(slices.Concat(words(stem(p.fileName)), words(p.sheetName)))
	events := containsAny(subjects, eventWords) || listsEvents(all)
	remarked, remark := -1, ""
	for i, d := range all {
		if d.keyValues == nil {
			continue
		}
		var why string
		switch own := namesOwnRow(d.column, subjects, events); {
		case own && d.keyValues.fault == "":
			return i
		case own:
			why = d.keyValues.fault + "; if it should be, correct the sheet and run init again"
		case d.keyValues.fault == "":
			why = "its values differ here, but may come again in another file"
		}
		if remark == "" && why != "" {
			remarked = i
			remark = "not the key: " + why
		}
	}
	if remarked >= 0 {
		all[remarked].comment = remark
	}
	return -1
}

// namesOwnRow judges an identifier's header. subjects are the words in the names of the file and the sheet.
func namesOwnRow(c *column, subjects []string, events bool) bool {
	thing, _ := identified(c.words, c.cell)
	thing = slices.DeleteFunc(singulars(thing), func(word string) bool { return slices.Contains(ownWords, word) })
	kind := c.words[len(c.words)-1]
	switch {
	case len(thing) > 0 && events:
		// In customer_payments.csv, "Payment ID" names the row and "Customer ID" does not.
		last := thing[len(thing)-1]
		return slices.Contains(eventWords, last) && last == lastOf(subjects, eventWords)
	case len(thing) > 0:
		last := thing[len(thing)-1]
		return c.cell == 0 && (slices.Contains(productWords, last) || isMainSubject(last, subjects))
	case kind == "id" || kind == "uuid" || kind == "key" || c.words[0] == "transaction":
		return true
	case kind == "no" || kind == "nr" || kind == "number":
		return !events && !c.keyValues.counted // or else it only counts the rows of this file
	}
	return !events
}

// isMainSubject holds for "customer" in customers_2026.csv or new_customers.csv, but not in customer_notes.csv.
func isMainSubject(word string, subjects []string) bool {
	at := slices.Index(subjects, word)
	return at >= 0 && (at == len(subjects)-1 || !isNoun(subjects[at+1]))
}

// fillerWords are in files' names without saying what the rows are.
var fillerWords = strings.Fields("list export import data master all new final copy sheet table dump " +
	"jan feb mar apr may jun jul aug sep oct nov dec january february march april june july august " +
	"september october november december")

func isNoun(word string) bool {
	return !slices.Contains(fillerWords, word) && !strings.ContainsAny(word, "0123456789")
}

// listsEvents reports whether the columns are those of things that happened: they have the
// ID of an order or the like, or a date and something that was moved.
func listsEvents(all []declaration) bool {
	var dated, moved bool
	for _, d := range all {
		if thing, ok := identified(d.words, d.cell); ok && containsAny(singulars(thing), eventWords) {
			return true
		}
		t := d.likeliestType()
		dated = dated || t != nil && (t.typ == record.Date || t.typ == record.Datetime)
		moved = moved || containsAny(d.words, movedWords)
	}
	return dated && moved
}

func containsAny(words, wanted []string) bool { return lastOf(words, wanted) != "" }

// lastOf returns the last of the words that is wanted, or "".
func lastOf(words, wanted []string) string {
	for _, word := range slices.Backward(words) {
		if slices.Contains(wanted, word) {
			return word
		}
	}
	return ""
}
