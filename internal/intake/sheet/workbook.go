package sheet

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
)

// A workbook is what the worksheets of an xlsx file share.
type workbook struct {
	archive  archive
	strings  sharedStrings
	formats  []*numberFormat // by a cell's style index; nil for a plain number
	date1904 bool
	// zeroMeansUncalculated is set for a file from XlsxWriter, which stores 0
	// as the result of every formula and asks to be calculated when opened.
	zeroMeansUncalculated bool
}

type workbookPart struct {
	XMLName    xml.Name
	Properties struct {
		Date1904 string `xml:"date1904,attr"`
	} `xml:"workbookPr"`
	Sheets []struct {
		Name     string `xml:"name,attr"`
		State    string `xml:"state,attr"`
		Relation string `xml:"id,attr"`
	} `xml:"sheets>sheet"`
	Calculation struct {
		Engine string `xml:"calcId,attr"`
		OnLoad string `xml:"fullCalcOnLoad,attr"`
	} `xml:"calcPr"`
}

func openWorkbook(r io.ReaderAt, size int64) (*File, error) {
	a, err := openArchive(r, size)
	if err != nil {
		return nil, err
	}
	root, err := a.relations("")
	if err != nil {
		return nil, damaged(err)
	}
	name := target(root, "officeDocument", "xl/workbook.xml")
	if !a.has(name) || name == "xl/workbook.bin" {
		return nil, refuseArchive(a)
	}
	part, err := decodePart[workbookPart](a, name)
	if err != nil {
		return nil, damaged(err)
	}
	if part.XMLName.Local != "workbook" {
		return nil, refuseArchive(a)
	}
	relations, err := a.relations(name)
	if err != nil {
		return nil, damaged(err)
	}
	w := &workbook{
		archive:               a,
		date1904:              isTrue(part.Properties.Date1904),
		zeroMeansUncalculated: part.Calculation.Engine == "124519" && isTrue(part.Calculation.OnLoad),
	}
	if err := w.load(relations); err != nil {
		return nil, damaged(err)
	}
	return w.list(part, relations)
}

func isTrue(attribute string) bool { return attribute == "1" || attribute == "true" }

// load reads the styles and the shared strings. A workbook may lack either.
func (w *workbook) load(relations []relation) error {
	if name := target(relations, "styles", "xl/styles.xml"); w.archive.has(name) {
		styles, err := decodePart[stylesPart](w.archive, name)
		if err != nil {
			return err
		}
		w.formats = styles.formats()
	}
	if name := target(relations, "sharedStrings", "xl/sharedStrings.xml"); w.archive.has(name) {
		return walkPart(w.archive, name, MaxStringsBytes, w.strings.read)
	}
	return nil
}

func (w *workbook) list(part workbookPart, relations []relation) (*File, error) {
	byID := make(map[string]relation, len(relations))
	for _, r := range relations {
		byID[r.ID] = r
	}
	var file File
	for _, entry := range part.Sheets {
		r, ok := byID[entry.Relation]
		hidden := entry.State == "hidden" || entry.State == "veryHidden"
		if !ok && !hidden { // Excel lists old macro modules as hidden sheets with no part
			return nil, damaged(fmt.Errorf("sheet %q is missing", entry.Name))
		}
		if r.Type != "worksheet" {
			continue
		}
		s := &Sheet{Name: entry.Name, Hidden: hidden}
		s.scan = func(yield func(Row) bool) error { return damaged(w.scan(s, r.Target, yield)) }
		file.Sheets = append(file.Sheets, s)
	}
	if len(file.Sheets) == 0 {
		return nil, errors.New("the workbook has no worksheet")
	}
	return &file, nil
}
