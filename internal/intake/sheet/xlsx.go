package sheet

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
)

// An xlsxFile is what the worksheets of an xlsx file share.
type xlsxFile struct {
	archive  archive
	strings  sharedStrings
	styles   []style
	date1904 bool
	// zeroMeansUncalculated is set for a file from XlsxWriter, which stores 0
	// as the result of every formula and asks to be calculated when opened.
	zeroMeansUncalculated bool
}

// A sheetEntry is a sheet as the workbook part lists it.
type sheetEntry struct {
	name, relation string
	hidden         bool
}

func openXLSX(a archive, scratch Scratch) (*File, error) {
	root, err := a.relations("")
	if err != nil {
		return nil, err
	}
	name := root.target("officeDocument", "xl/workbook.xml")
	if !a.has(name) || name == "xl/workbook.bin" {
		return nil, refuseArchive(a)
	}
	x := &xlsxFile{archive: a, strings: sharedStrings{scratch: scratch}}
	var entries []sheetEntry
	if err := walkIndex(a, name, func(w *walker) { entries = x.readWorkbook(w) }); err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, refuseArchive(a)
	}
	related, err := a.relations(name)
	if err != nil {
		return nil, err
	}
	worksheets, err := x.worksheets(entries, related)
	if err != nil {
		return nil, err
	}

	// The sheet that is likeliest to be read is prepared while the texts are loaded.
	var preparing sync.WaitGroup
	defer preparing.Wait()
	if i := slices.IndexFunc(worksheets, func(s *xlsxSheet) bool { return !s.hidden }); i >= 0 {
		preparing.Go(func() { _, _ = worksheets[i].trailer() })
	}
	if err := x.load(related); err != nil {
		return nil, err
	}
	var file File
	for _, s := range worksheets {
		file.Sheets = append(file.Sheets, newWorksheet(s.name, s.hidden, s.parse))
	}
	return &file, nil
}

func newWorksheet(name string, hidden bool, parse func(*rowWriter) error) *Sheet {
	scan := func(yield func(Row) bool) error { return scanWorksheet(parse, yield) }
	return &Sheet{Name: name, Hidden: hidden, scan: scan}
}

func noWorksheet() error { return CodeEmptyFile.With().Errorf("the workbook has no worksheet") }

func (x *xlsxFile) readWorkbook(w *walker) (entries []sheetEntry) {
	for w.next() {
		switch string(w.name) {
		case "workbookPr":
			x.date1904 = isTrue(w.find("date1904"))
		case "calcPr":
			x.zeroMeansUncalculated = string(w.find("calcId")) == "124519" && isTrue(w.find("fullCalcOnLoad"))
		case "sheets":
			w.each("sheet", func() {
				state := w.findText("state")
				hidden := state == "hidden" || state == "veryHidden"
				entries = append(entries, sheetEntry{name: w.findText("name"), relation: w.findText("id"), hidden: hidden})
				if len(entries) > maxSheets {
					w.fail(tooMany("sheets", maxSheets))
				}
				w.skip()
			})
			continue
		}
		w.skip()
	}
	return entries
}

func (x *xlsxFile) worksheets(entries []sheetEntry, related relations) ([]*xlsxSheet, error) {
	var worksheets []*xlsxSheet
	byID := related.byID()
	for _, entry := range entries {
		r, ok := byID[entry.relation]
		if !ok && !entry.hidden { // Excel lists old macro modules as hidden sheets with no part
			return nil, fmt.Errorf("sheet %q is missing", entry.name)
		}
		if r.kind == "worksheet" {
			if slices.ContainsFunc(worksheets, func(s *xlsxSheet) bool { return s.part == r.target }) {
				return nil, fmt.Errorf("sheet %q has the part of another sheet", entry.name)
			}
			s := &xlsxSheet{sheetEntry: entry, file: x, part: r.target}
			s.trailer = sync.OnceValues(s.readTrailer)
			worksheets = append(worksheets, s)
		}
	}
	if len(worksheets) == 0 {
		return nil, noWorksheet()
	}
	return worksheets, nil
}

// load reads the styles and the shared strings. A workbook may lack either.
func (x *xlsxFile) load(related relations) error {
	if name := related.target("styles", "xl/styles.xml"); x.archive.has(name) {
		if err := walkIndex(x.archive, name, x.readStyles); err != nil {
			return err
		}
	}
	if name := related.target("sharedStrings", "xl/sharedStrings.xml"); x.archive.has(name) {
		return walkPart(x.archive, name, MaxStringsBytes, x.strings.readSharedStrings)
	}
	return nil
}

func (x *xlsxFile) readStyles(w *walker) {
	var references []styleReference
	var struckFonts []bool
	formats := newFormatTable()
	for w.next() {
		switch string(w.name) {
		case "numFmts":
			w.each("numFmt", func() {
				w.fail(formats.define(parseIndex(w.find("numFmtId")), w.findText("formatCode")))
				w.skip()
			})
		case "fonts":
			for w.next() {
				struckFonts = append(struckFonts, w.fontIsStruck())
			}
		case "cellXfs":
			w.each("xf", func() {
				format, font := parseIndex(w.find("numFmtId")), parseIndex(w.find("fontId"))
				references = append(references, styleReference{format: format, font: font})
				if len(references) > maxStyles {
					w.fail(tooMany("styles", maxStyles))
				}
				w.skip()
			})
		default:
			w.skip()
		}
	}
	styles, err := formats.styles(references, struckFonts)
	w.fail(err)
	x.styles = styles
}

// A relation leads from one part to another, or to the target of a hyperlink.
type relation struct {
	id     string
	kind   string // the last word of its type, which Strict and Transitional OOXML have in common
	target string
}

type relations []relation

// relations returns those of a part, or of the package for "".
func (a archive) relations(part string) (relations, error) {
	dir, file := path.Split(part)
	name := dir + "_rels/" + file + ".rels"
	if !a.has(name) {
		return nil, nil
	}
	var list relations
	err := walkIndex(a, name, func(w *walker) {
		w.each("Relationship", func() {
			r := relation{id: w.findText("Id"), kind: path.Base(w.findText("Type")), target: w.findText("Target")}
			switch {
			case r.kind == "hyperlink":
			case strings.HasPrefix(r.target, "/"):
				r.target = partKey(r.target)
			default:
				r.target = partKey(dir + r.target)
			}
			list = append(list, r)
			if len(list) > maxAreas/2 {
				w.fail(tooMany("hyperlinks", maxAreas/2))
			}
			w.skip()
		})
	})
	return list, err
}

// target returns the part that the first relation of a kind leads to, or else usual.
func (list relations) target(kind, usual string) string {
	for _, r := range list {
		if strings.EqualFold(r.kind, kind) {
			return r.target
		}
	}
	return usual
}

func (list relations) byID() map[string]relation {
	byID := make(map[string]relation, len(list))
	for _, r := range list {
		byID[r.id] = r
	}
	return byID
}
