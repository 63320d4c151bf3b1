package shape

import (
	"math"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
)

var (
	totalWords = []string{
		"total", "totals", "subtotal", "subtotals", "sum", "summe", "gesamt", "gesamtsumme", "gesamtbetrag",
		"gesamtergebnis", "zwischensumme", "insgesamt", "totaux", "somme", "totale", "totales", "subtotale", "totaal",
		"subtotaal", "eindtotaal", "totalt", "summa", "suma", "soma", "razem", "celkem", "yhteensä", "toplam",
		"итого", "всего", "合計", "合计", "小計", "小计", "总计",
	}
	// qualifiers may stand beside such a word in a label that is nothing but a total's.
	qualifiers = slices.Concat(rowWords, []string{
		"grand", "sub", "sous", "général", "general", "geral", "overall", "net", "gross", "amount", "all", "of",
	})
)

func isTotalWord(word string) bool { return slices.Contains(totalWords, word) }

// isTotalLabel recognizes "Total", "Grand total:" and "Total (2 items)", but not "Total Care" or the code "SUM-1".
func isTotalLabel(text string) bool {
	const longest = 60
	label, _, _ := strings.Cut(text, " (")
	if len(label) > longest || hasDigit(label) && !strings.Contains(label, " ") {
		return false
	}
	words := wordsOf(label)
	return slices.ContainsFunc(words, isTotalWord) && !slices.ContainsFunc(words, func(word string) bool {
		return !isTotalWord(word) && !slices.Contains(qualifiers, word)
	})
}

// hintsAtTotal recognizes "North total" and "All supports", which may also be names.
func hintsAtTotal(text string) bool {
	words := wordsOf(text)
	return len(words) > 1 && (isTotalWord(words[0]) || isTotalWord(words[len(words)-1]) || words[0] == "all")
}

// A mark is the running sums at a place from which a total may count.
type mark struct {
	rows int
	sums [maxAmounts]readings
}

// The places from which a total may count.
const (
	fromTotal       = iota // the last total
	fromGap                // the last blank row or heading
	fromHigherTotal        // the last total of totals
	fromStart
)

// An adder keeps the sums of a table's amounts, and recognizes a row that states them.
type adder struct {
	profile *Profile
	now     mark
	marks   [fromStart + 1]mark
	proven  bool // a total has been found

	current  [maxAmounts]amount  // of the row being judged
	previous [maxAmounts]float64 // of the last row added
	has      [maxAmounts]bool
}

// evidence is how well a row's amounts agree with the sums since one mark.
type evidence struct {
	from, rows         int
	matched, unmatched int
	// digits counts the significant digits that agree, which says how unlikely chance is.
	// Columns in proportion to each other count as one.
	digits, independent int
}

// read takes in a row's amounts, and reports whether one equals a sum.
func (a *adder) read(cells []sheet.Cell) (agrees bool) {
	for i, column := range a.profile.amounts {
		a.current[i], a.has[i] = readAmount(textAt(cells, column))
	}
	for from := range a.marks {
		if from != fromStart && a.marks[from].rows == 0 {
			continue
		}
		for i := range a.profile.amounts {
			if a.has[i] && a.equalsSum(i, from) {
				return true
			}
		}
	}
	return false
}

// tolerances go by an amount's decimals. A sum with two may be shown rounded.
var tolerances = [...]float64{1e-6, 1e-6, 0.00501, 1e-6}

func (a *adder) equalsSum(i, from int) bool {
	stated := &a.current[i]
	gap := a.now.sums[i].minus(a.marks[from].sums[i]).minus(stated.readings)
	tolerance := tolerances[min(stated.decimals, 3)] + math.Abs(stated.point)*1e-11
	return (math.Abs(gap.point) < tolerance || math.Abs(gap.comma) < tolerance) && stated.digits != 0
}

// add counts the row that was read last as data.
func (a *adder) add() {
	a.now.rows++
	for i := range a.profile.amounts {
		if a.has[i] {
			a.now.sums[i] = a.now.sums[i].plus(a.current[i].readings)
			a.previous[i] = a.current[i].point
		}
	}
}

func (a *adder) bestEvidence() (best evidence) {
	for from := range a.marks {
		if e := a.evidenceFrom(from); e.matched > best.matched || from == 0 {
			best = e
		}
	}
	return best
}

func (a *adder) evidenceFrom(from int) evidence {
	e := evidence{from: from, rows: a.now.rows - a.marks[from].rows}
	var lastShare float64
	for i := range a.profile.amounts {
		switch {
		case !a.has[i] || a.current[i].digits == 0:
		case !a.equalsSum(i, from):
			e.unmatched++
		default:
			e.matched++
			share := a.previous[i] / a.current[i].point
			if e.independent == 0 || math.Abs(share-lastShare) > 1e-9 {
				e.independent++
				e.digits += significantDigits(a.current[i].digits)
			}
			lastShare = share
		}
	}
	return e
}

func significantDigits(n uint64) (count int) {
	for n%10 == 0 {
		n /= 10
	}
	for ; n > 0; n /= 10 {
		count++
	}
	return count
}

// judge says whether the row that was read last is a total, and starts new sums if so.
func (a *adder) judge(row sheet.Row) Verdict {
	e := a.bestEvidence()
	certainty := a.certainty(row, e)
	if certainty == none {
		return Verdict{}
	}
	a.proven = a.proven || certainty == proven
	a.marks[fromTotal] = a.now
	if e.from >= fromHigherTotal {
		a.marks[fromHigherTotal] = a.now
	}
	return Verdict{Kind: Total, Proven: certainty == proven}
}

type certainty int

const (
	none certainty = iota
	likely
	proven
)

func either(condition bool, ifTrue, ifFalse certainty) certainty {
	if condition {
		return ifTrue
	}
	return ifFalse
}

func (a *adder) certainty(row sheet.Row, e evidence) certainty {
	p := a.profile
	labelled, hinted, others := readLabels(row)
	// A total leaves the table's texts blank, other than for its label.
	bare := lacks(row.Cells, p.texts) || len(p.texts) < 2 && others == 0
	switch {
	case p.hasCode(row) && !isTotalLabel(firstText(row.Cells)):
		// It may be one of the table's, or the subtotal of a day or an order.
		return either(labelled && e.matched > 0 && e.unmatched == 0 && e.digits > 2, likely, none)
	case labelled:
		return a.certaintyWithLabel(row, e, bare)
	case e.matched == 0 || e.unmatched > 0:
		return either(hinted && lacks(row.Cells, p.texts) && p.hasOddLabel(row) && e.unmatched > 0, likely, none)
	case e.rows < 2:
		return either(hinted && lacks(row.Cells, p.texts), either(e.digits > 2, proven, likely), none)
	case hinted && bare:
		return either(e.digits > 2 || lacks(row.Cells, p.texts), proven, either(e.digits > 1, likely, none))
	case others == 0 && !hinted && len(p.texts) > 0 && textAt(row.Cells, p.label) == "":
		return either(e.digits > 1, proven, likely)
	}
	return a.certaintyOfSumsAlone(e, bare)
}

func (a *adder) certaintyWithLabel(row sheet.Row, e evidence, bare bool) certainty {
	switch {
	case Filled(row.Cells) == 1:
		return either(a.profile.sparse, likely, proven)
	case e.matched > 0 && (bare || e.digits > 2 && e.rows > 1):
		return proven
	}
	return either(bare, likely, none)
}

func (a *adder) certaintyOfSumsAlone(e evidence, bare bool) certainty {
	switch {
	case e.independent > 1 && e.digits > 3:
		return either(bare && (a.proven || e.rows > 2 || e.digits > 6), proven, likely)
	case e.digits > 4 && e.rows > 2:
		return likely
	}
	return none
}

// readLabels reports whether a row's first words make it a total or hint at one, and counts its other words.
func readLabels(row sheet.Row) (labelled, hinted bool, others int) {
	const reach = 8
	for i, c := range row.Cells[:min(len(row.Cells), reach)] {
		switch text := textAt(row.Cells, i); {
		case !isWord(c):
		case others < 2 && isTotalLabel(text):
			labelled = true
		case others == 0 && !hinted && hintsAtTotal(text):
			hinted = true
		default:
			others++
		}
	}
	return labelled, hinted, others
}

// mayStartTotal is a quick test that nearly every label of data fails.
func mayStartTotal(text string) bool {
	if len(text) < 3 || text[0] >= 0x80 {
		return text != ""
	}
	start := [3]byte{text[0] | 0x20, text[1] | 0x20, text[2] | 0x20}
	return slices.Contains(totalStarts, start)
}

var totalStarts = func() (starts [][3]byte) {
	for _, word := range slices.Concat(totalWords, []string{"grand", "sous", "overall", "net", "gross"}) {
		if start := [3]byte([]byte(word)); word[0] < 0x80 && !slices.Contains(starts, start) {
			starts = append(starts, start)
		}
	}
	return starts
}()
