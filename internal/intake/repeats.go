package intake

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// A numberer gives each row its occurrence among the rows with an equal key.
//
// A results file keeps the numbers, because it may hold only some of the rows.
// A row whose key was invalid has no number yet. Its receipt lists the keys of
// the original file that it could be corrected to, with how often each occurred.
type numberer struct {
	ctx    context.Context
	reader *recordReader
	field  *field
	key    []*field // without the occurrence

	highest counter // by key: the highest number so far

	// The rest comes from a pass over the whole file, which is made when first needed.
	surveyed bool
	all      counter // by key: its rows
	whole    bool    // the file has all rows of its import, and not just the failed ones
	// candidates has, for each set of invalid key columns, the keys that agree in the others.
	candidates map[uint64]map[string][]int32
}

// A counter keeps a number for each key.
type counter struct {
	index  keyIndex
	counts []int32
}

func (c *counter) of(key string) (*int32, error) {
	n, added, err := c.index.number(key)
	if err != nil {
		return nil, err
	}
	if added {
		c.counts = append(roomFor(c.counts, 1), 0)
	}
	return &c.counts[n], nil
}

func newNumberer(ctx context.Context, r *recordReader, f *field) *numberer {
	n := &numberer{ctx: ctx, reader: r, field: f, candidates: map[uint64]map[string][]int32{}}
	for _, column := range r.imp.Plan.Key {
		if column != f.column {
			n.key = append(n.key, r.parser.byColumn[column])
		}
	}
	return n
}

// keyOf returns the parts of a row's key, and has a bit set in invalid for each that cannot be used.
func (n *numberer) keyOf(row *record.Row) (parts []string, invalid uint64) {
	for i, f := range n.key {
		parts = append(parts, compactKey(identity(f.Column, row.Values[f.column])))
		if problemAt(row, f.cell) >= 0 || f.Derived() && parts[i] == "" && len(row.Problems) > 0 {
			invalid |= 1 << min(i, 63)
		}
	}
	return parts, invalid
}

func joinKey(parts []string) string { return strings.Join(parts, "\x00") }

// without returns a key with blanks for the parts whose bits are set.
func without(parts []string, bits uint64) string {
	parts = slices.Clone(parts)
	for i := range parts {
		if bits>>min(i, 63)&1 == 1 {
			parts[i] = ""
		}
	}
	return joinKey(parts)
}

// given returns the number that the file gives a row, or 0. That of a row whose key has been edited is void.
func (n *numberer) given(row *record.Row) int32 {
	number, _ := strconv.ParseInt(row.Values[n.field.column], 10, 32)
	if number <= 0 || record.KeyWasEdited(n.reader.table.layout, row, typedText(row, n.reader.table.results.receipt)) {
		return 0
	}
	return int32(number)
}

func (n *numberer) number(row *record.Row) error {
	if isUnparsed(row) || problemAt(row, n.field.cell) >= 0 {
		return nil
	}
	parts, invalid := n.keyOf(row)
	if invalid == 0 && n.given(row) > 0 {
		return nil
	}
	row.Values[n.field.column] = ""
	if invalid != 0 || n.field.cell >= 0 {
		if err := n.survey(); err != nil {
			return err
		}
	}
	if n.field.cell >= 0 {
		row.Cells[n.field.cell] = ""
	}
	if invalid != 0 {
		n.noteCandidates(row, parts, invalid)
		return nil
	}
	highest, err := n.highest.of(joinKey(parts))
	if err != nil {
		return err
	}
	if n.field.cell >= 0 && !n.whole {
		earlier, known := earlierOccurrences(typedText(row, n.reader.table.results.receipt), parts)
		if !known {
			row.Problems = append(row.Problems, n.unknown())
			return nil
		}
		*highest = max(*highest, earlier)
	}
	*highest++
	row.Values[n.field.column] = strconv.Itoa(int(*highest))
	return nil
}

func (n *numberer) unknown() record.Problem {
	return n.field.describe(fmt.Sprintf("the file lacks the rows that would show whether this one repeats another; "+
		"correct the original file and import that, or enter the number (1 if no other row has this key) and clear %s",
		wording.Quote(sheet.ReceiptHeader)), "the occurrence is unknown", CodeUnknownOccurrence.With())
}

// survey counts the keys of the whole file, and reserves the numbers that it gives.
func (n *numberer) survey() error {
	if n.surveyed {
		return nil
	}
	n.surveyed = true
	t := n.reader.table
	n.whole = t.results.state < 0
	p := newParser(n.ctx, t)
	defer p.close()
	c, err := newChecker(n.reader.imp, p)
	if err != nil {
		return err
	}
	above := newFiller(p, func(int) bool { return true })
	var row record.Row
	for from, err := range t.lines(&rowList{}) {
		if err == nil {
			err = p.parse(&from, &row)
		}
		if err != nil {
			return err
		}
		above.fill(&row)
		if err := c.check(&row); err != nil {
			return err
		}
		if err := n.count(&row); err != nil {
			return err
		}
	}
	return nil
}

func (n *numberer) count(row *record.Row) error {
	state := typedText(row, n.reader.table.results.state)
	n.whole = n.whole || slices.Contains([]string{"succeeded", "valid", "excluded", "reverted"}, state)
	parts, invalid := n.keyOf(row)
	if invalid != 0 || isExcluded(row) || isUnparsed(row) {
		return nil
	}
	rows, err := n.all.of(joinKey(parts))
	if err != nil {
		return err
	}
	*rows++
	if given := n.given(row); given > 0 {
		highest, err := n.highest.of(joinKey(parts))
		if err != nil {
			return err
		}
		*highest = max(*highest, given)
	}
	return nil
}

// noteCandidates leaves for a row's receipt: INVALID.REST{.KEYCOUNT}, of which REST and KEY are digests.
func (n *numberer) noteCandidates(row *record.Row, parts []string, invalid uint64) {
	const mostCandidates, mostSets = 20, 8
	if !n.whole || n.candidates[invalid] == nil && len(n.candidates) == mostSets {
		return
	}
	if n.candidates[invalid] == nil {
		byRest := map[string][]int32{}
		for i := range int32(len(n.all.counts)) {
			rest := record.KeyDigest(without(strings.Split(string(n.all.index.key(i)), "\x00"), invalid))
			byRest[rest] = append(byRest[rest], i)
		}
		n.candidates[invalid] = byRest
	}
	rest := record.KeyDigest(without(parts, invalid))
	keys := n.candidates[invalid][rest]
	if len(keys) > mostCandidates {
		return
	}
	note := strconv.FormatUint(invalid, 16) + "." + rest
	for _, i := range keys {
		note += "." + record.KeyDigest(string(n.all.index.key(i))) + strconv.Itoa(int(n.all.counts[i]))
	}
	row.Problems[0].Facts = withValue(row.Problems[0].Facts, record.CandidatesValue, note)
}

// earlierOccurrences reads from a receipt how often a row's corrected key occurred in the original file.
func earlierOccurrences(receipt string, parts []string) (count int32, known bool) {
	fields := strings.Split(record.Candidates(receipt), ".")
	invalid, err := strconv.ParseUint(fields[0], 16, 64)
	if err != nil || len(fields) < 2 || fields[1] != record.KeyDigest(without(parts, invalid)) {
		return 0, false
	}
	for _, candidate := range fields[2:] {
		if digits, found := strings.CutPrefix(candidate, record.KeyDigest(joinKey(parts))); found {
			number, err := strconv.ParseInt(digits, 10, 32)
			return int32(number), err == nil && number > 0
		}
	}
	return 0, true
}
