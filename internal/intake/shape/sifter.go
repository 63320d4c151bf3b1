package shape

import (
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
)

// Kind is what a row under a table's header is.
type Kind int

// The kinds.
const (
	Data Kind = iota
	Total
	Note // also a heading, a count of rows, or a line drawn with characters
	OtherTable
)

// A Verdict says what a row is. If it is not Proven, the row only looks so.
type Verdict struct {
	Kind   Kind
	Proven bool
}

// The most that a Sifter holds back while it waits to see whether the table goes on.
const (
	maxHeldRows  = 2000
	maxHeldCells = 100_000
	maxHeldBytes = 4 << 20
)

// A Sifter judges the rows under a header, and passes them on in order.
type Sifter struct {
	profile *Profile
	emit    func(sheet.Row, Verdict) bool
	adder   adder

	last int // the number of the row before
	// held are the rows since a blank row, while none of them is like the table's.
	held                 []sheet.Row
	heldCells, heldBytes int
	inOtherTable         bool // too long to hold
}

// NewSifter returns a sifter for the rows under the header in that row. When emit returns false, so does the sifter.
func NewSifter(p *Profile, headerRow int, emit func(sheet.Row, Verdict) bool) *Sifter {
	return &Sifter{profile: p, emit: emit, adder: adder{profile: p}, last: headerRow}
}

// Skip takes note of a row that is not blank but needs no verdict, such as a repeated header.
func (s *Sifter) Skip(number int) bool {
	s.last = number
	s.inOtherTable = false
	ok := s.release(false)
	s.adder.marks[fromGap] = s.adder.now
	return ok
}

// Add takes the next row that is not blank.
func (s *Sifter) Add(row sheet.Row) bool {
	afterGap := row.Number > s.last+1
	s.last = row.Number
	if !afterGap && s.held == nil && !s.inOtherTable {
		return s.emit(row, s.judge(row))
	}
	if afterGap {
		s.inOtherTable = false
	}
	switch {
	case s.inOtherTable:
		return s.emit(row, Verdict{Kind: OtherTable})
	case s.adder.now.rows > 0 && (s.isOdd(row) || !afterGap && s.holdsHeader()):
		return s.hold(row)
	case !s.release(false):
		return false
	}
	verdict := s.judge(row)
	if afterGap && verdict.Kind == Data {
		s.startSection()
	}
	return s.emit(row, verdict)
}

// End passes on the rows that are still held.
func (s *Sifter) End() bool { return s.release(true) }

// startSection lets a total count from the row that was added last.
func (s *Sifter) startSection() {
	a := &s.adder
	start := a.now
	start.rows--
	for i := range a.profile.amounts {
		if a.has[i] {
			start.sums[i] = start.sums[i].minus(a.current[i].readings)
		}
	}
	a.marks[fromGap] = start
}

// judge gives the verdict on a row that nothing sets off from the table.
func (s *Sifter) judge(row sheet.Row) Verdict {
	p := s.profile
	agrees := s.adder.read(row.Cells)
	label := textAt(row.Cells, p.label)
	incomplete := lacks(row.Cells, p.always) || p.sparse || p.rows == 0
	if incomplete || label == "" || !isDigit(label[0]) && label[0]|0x20-'a' > 'z'-'a' {
		if verdict := s.judgeAsNote(row); verdict.Kind != Data {
			s.adder.marks[fromGap] = s.adder.now
			return verdict
		}
	}
	if p.rows > 0 && (agrees || incomplete && !p.hasCode(row) || len(p.texts) < 2 && mayStartTotal(label)) {
		if verdict := s.adder.judge(row); verdict.Kind != Data {
			return verdict
		}
	}
	s.adder.add()
	return Verdict{}
}

func (s *Sifter) judgeAsNote(row sheet.Row) Verdict {
	p, text := s.profile, firstText(row.Cells)
	switch lone := Filled(row.Cells) == 1; {
	case isRule(row.Cells), lone && isRowCount(text, s.adder.now.rows):
		return Verdict{Kind: Note, Proven: true}
	case !lone || p.rows == 0 || isTotalLabel(text):
	case isMarkedAsNote(text) && !p.sparse && isProse(text):
		return Verdict{Kind: Note, Proven: true}
	case isMarkedAsNote(text) && isProse(text), p.sparse && p.mostWordsInLabels == 1 && isProse(text):
		return Verdict{Kind: Note}
	case !p.sparse && len(p.always) > 1 && (p.hasOddLabel(row) || spansTable(row, p.width)):
		return Verdict{Kind: Note}
	}
	return Verdict{}
}

func isProse(text string) bool { return len(wordsOf(text)) > 2 && strings.Count(text, " ") > 1 }

func spansTable(row sheet.Row, width int) bool {
	return slices.ContainsFunc(row.Cells, func(c sheet.Cell) bool { return c.Across > 0 && 2*int(c.Across) >= width })
}

// isOdd reports whether a row that a blank row sets off is unlike the table's.
func (s *Sifter) isOdd(row sheet.Row) bool {
	p, label := s.profile, firstText(row.Cells)
	switch {
	case p.rows == 0 || p.hasCode(row):
		return false
	case p.sparse:
		return p.hasOddLabel(row) && strings.Contains(label, " ")
	case p.Fits(row):
		return isNoteWord(label) || isMarkedAsNote(label) || p.labelsHaveDigits && s.isHeader(row)
	}
	return p.hasOddLabel(row) || s.isHeader(row) || isNoteWord(label) || Filled(row.Cells) == 1 && isProse(label)
}

// isHeader reports whether a row that is set off may head another table.
func (s *Sifter) isHeader(row sheet.Row) bool {
	p, label := s.profile, firstText(row.Cells)
	if Filled(row.Cells) < 2 || !allWords(row.Cells) || hasDigit(label) || isTotalLabel(label) || isNoteWord(label) {
		return false
	}
	return p.hasWordsForFigures(row) || p.hasOddLabel(row) || lacks(row.Cells, p.always) && len(p.figures) > 0
}

// holdsHeader reports whether the rows held since the last blank row have a header among them.
func (s *Sifter) holdsHeader() bool {
	blocks := splitAtGaps(s.held)
	return len(blocks) > 0 && s.headerIn(blocks[len(blocks)-1]) >= 0
}

// headerIn returns the index of a block's header, which may follow a title, or -1.
func (s *Sifter) headerIn(block []sheet.Row) int {
	return slices.IndexFunc(block[:min(len(block), 3)], s.isHeader)
}

func splitAtGaps(rows []sheet.Row) (blocks [][]sheet.Row) {
	start := 0
	for i := range rows {
		if i+1 == len(rows) || rows[i+1].Number > rows[i].Number+1 {
			blocks = append(blocks, rows[start:i+1])
			start = i + 1
		}
	}
	return blocks
}

func (s *Sifter) hold(row sheet.Row) bool {
	s.held = append(s.held, row.Clone())
	s.heldCells += len(row.Cells)
	for _, c := range row.Cells {
		s.heldBytes += len(c.Text)
	}
	if len(s.held) < maxHeldRows && s.heldCells < maxHeldCells && s.heldBytes < maxHeldBytes {
		return true
	}
	s.inOtherTable = s.holdsHeader()
	return s.release(false)
}

// release judges the rows that are held. Only those below the whole table can be proven notes.
func (s *Sifter) release(below bool) bool {
	blocks := splitAtGaps(s.held)
	s.held, s.heldCells, s.heldBytes = nil, 0, 0
	for _, block := range blocks {
		verdict := s.judgeBlock(block, below)
		for _, row := range block {
			own := verdict
			if verdict.Kind != OtherTable {
				own = s.judgeInBlock(row, verdict)
			}
			if !s.emit(row, own) {
				return false
			}
		}
	}
	return true
}

// judgeInBlock lets a total be one, whatever stands around it.
func (s *Sifter) judgeInBlock(row sheet.Row, ofBlock Verdict) Verdict {
	if ofBlock.Kind == Data {
		return s.judge(row)
	}
	s.adder.read(row.Cells)
	if total := s.adder.judge(row); total.Kind != Data {
		return total
	}
	if note := s.judgeAsNote(row); note.Proven {
		return note
	}
	return ofBlock
}

func (s *Sifter) judgeBlock(block []sheet.Row, below bool) Verdict {
	p := s.profile
	isMarked := func(row sheet.Row) bool {
		label := firstText(row.Cells)
		return isMarkedAsNote(label) || isNoteWord(label) || Filled(row.Cells) == 1 && isProse(label) && p.hasOddLabel(row)
	}
	marked := slices.ContainsFunc(block, isMarked)
	if at := s.headerIn(block); at >= 0 && at+1 < len(block) {
		verdict := s.judgeAsTable(block[at], block[at+1:], marked)
		verdict.Proven = verdict.Proven && below
		return verdict
	}
	if marked || !slices.ContainsFunc(block, p.Fits) && !slices.ContainsFunc(block, hasFigure) {
		return Verdict{Kind: Note, Proven: below && marked && !p.sparse}
	}
	return Verdict{}
}

// judgeAsTable judges a row of words and the rows under it. They are provably another table only if
// its header shows itself as one, and none of its rows has the form of this table's.
func (s *Sifter) judgeAsTable(header sheet.Row, rows []sheet.Row, marked bool) Verdict {
	p := s.profile
	fits, heads := slices.ContainsFunc(rows, p.Fits), headsFigures(header, rows)
	mayBeOurs := slices.ContainsFunc(rows, func(row sheet.Row) bool {
		return p.hasCode(row) || p.Fits(row) && !p.hasOddLabel(row)
	})
	switch {
	case heads, p.hasWordsForFigures(header) && !slices.ContainsFunc(rows, p.IsData):
	case mayBeOurs, fits && len(p.figures) > 0 && !marked:
		return Verdict{}
	}
	return Verdict{Kind: OtherTable, Proven: !mayBeOurs && (marked || heads && !fits)}
}

func hasFigure(row sheet.Row) bool { return slices.ContainsFunc(row.Cells, isFigure) }

// headsFigures reports whether a row of words stands above a column of figures.
func headsFigures(header sheet.Row, rows []sheet.Row) bool {
	for column, c := range header.Cells {
		filled, figures, _ := countColumn(rows, column)
		if !Blank(c) && 2*filled >= len(rows) && 5*figures >= 4*filled {
			return len(rows) > 0
		}
	}
	return false
}
