package workbook

import (
	"cmp"

	"github.com/xuri/excelize/v2"

	"github.com/rowstep/rowstep/internal/record"
)

// A role says what a cell is for, which gives it its font and colours.
type role uint8

const (
	plain role = iota
	good
	bad
	attention
	muted
	title
	banner
	strongHeader
	header
	addedHeader
)

var roleStyles = [...]struct {
	fill string
	font excelize.Font
}{
	plain:        {},
	good:         {"DFF2E1", excelize.Font{Color: "1B5E20"}},
	bad:          {"FFC7CE", excelize.Font{Color: "9C0006"}},
	attention:    {"FFF0C2", excelize.Font{Color: "7A5200"}},
	muted:        {"", excelize.Font{Color: "5F6B7A"}},
	title:        {"", excelize.Font{Color: "1F3A5F", Bold: true, Size: 16}},
	banner:       {"F3F6FA", excelize.Font{Color: "1F3A5F"}},
	strongHeader: {"1F3A5F", excelize.Font{Color: "FFFFFF", Bold: true}},
	header:       {"D9E3F0", excelize.Font{Color: "1F3A5F", Bold: true}},
	addedHeader:  {"5F6B7A", excelize.Font{Color: "FFFFFF", Bold: true}},
}

// A cellFormat is all that decides a cell's style.
type cellFormat struct {
	role  role
	typ   record.Type
	wraps bool
	ruled bool // it has a line below
	right bool // it is aligned to the right
}

func (f cellFormat) style() *excelize.Style {
	byRole := roleStyles[f.role]
	byRole.font.Family = "Calibri"
	byRole.font.Size = cmp.Or(byRole.font.Size, 11)
	s := &excelize.Style{Font: &byRole.font, Alignment: &excelize.Alignment{Vertical: "top", WrapText: f.wraps}}
	if f.role >= title {
		s.Alignment.Vertical = "center"
	}
	if byRole.fill != "" {
		s.Fill = excelize.Fill{Type: "pattern", Pattern: 1, Color: []string{byRole.fill}}
	}
	if f.right {
		s.Alignment.Horizontal = "right"
		s.Alignment.Indent = 2 // clear of a filter's button
	}
	if f.ruled {
		s.Border = []excelize.Border{{Type: "bottom", Color: "D0D7E0", Style: 1}}
	}
	switch f.typ {
	case record.Text, record.List:
		s.NumFmt = 49 // @, under which 00123 and =x stay as typed
	case record.Integer:
		s.NumFmt = 1 // 0, where General would show 8.71E+12
	case record.Date:
		s.CustomNumFmt = new("yyyy-mm-dd")
		s.Alignment.Horizontal = "left"
	case record.Datetime:
		s.CustomNumFmt = new("yyyy-mm-dd hh:mm:ss")
		s.Alignment.Horizontal = "left"
	case record.Decimal, record.Boolean:
	}
	return s
}
