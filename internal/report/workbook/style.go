package workbook

import (
	"github.com/xuri/excelize/v2"

	"github.com/rowstep/rowstep/internal/record"
)

// A tint is the part that a cell plays, which gives it its font and colours.
type tint uint8

const (
	plain tint = iota
	good
	bad
	waiting
	muted
	title
	banner
	strongHeader
	header
	addedHeader
)

var tints = [...]struct {
	fill string
	font excelize.Font
}{
	plain:        {},
	good:         {"DFF2E1", excelize.Font{Color: "1B5E20"}},
	bad:          {"FFC7CE", excelize.Font{Color: "9C0006"}},
	waiting:      {"FFF0C2", excelize.Font{Color: "7A5200"}},
	muted:        {"", excelize.Font{Color: "5F6B7A"}},
	title:        {"", excelize.Font{Color: "1F3A5F", Bold: true, Size: 16}},
	banner:       {"F3F6FA", excelize.Font{Color: "1F3A5F"}},
	strongHeader: {"1F3A5F", excelize.Font{Color: "FFFFFF", Bold: true}},
	header:       {"D9E3F0", excelize.Font{Color: "1F3A5F", Bold: true}},
	addedHeader:  {"5F6B7A", excelize.Font{Color: "FFFFFF", Bold: true}},
}

// A look is all that decides a cell's style.
type look struct {
	tint  tint
	typ   record.Type
	wraps bool
	ruled bool // it has a line below
	right bool // it is aligned to the right
}

func (l look) style() *excelize.Style {
	t := tints[l.tint]
	if t.font.Family = "Calibri"; t.font.Size == 0 {
		t.font.Size = 11
	}
	s := &excelize.Style{Font: &t.font, Alignment: &excelize.Alignment{Vertical: "top", WrapText: l.wraps}}
	if l.tint >= title {
		s.Alignment.Vertical = "center"
	}
	if t.fill != "" {
		s.Fill = excelize.Fill{Type: "pattern", Pattern: 1, Color: []string{t.fill}}
	}
	if l.right {
		s.Alignment.Horizontal, s.Alignment.Indent = "right", 2 // clear of a filter's button
	}
	if l.ruled {
		s.Border = []excelize.Border{{Type: "bottom", Color: "D0D7E0", Style: 1}}
	}
	switch l.typ {
	case record.Text, record.List:
		s.NumFmt = 49 // @, under which 00123 and =x stay as typed
	case record.Integer:
		s.NumFmt = 1 // 0, where General would show 8.71E+12
	case record.Date:
		s.CustomNumFmt, s.Alignment.Horizontal = new("yyyy-mm-dd"), "left"
	case record.Datetime:
		s.CustomNumFmt, s.Alignment.Horizontal = new("yyyy-mm-dd hh:mm:ss"), "left"
	case record.Decimal, record.Boolean:
	}
	return s
}
