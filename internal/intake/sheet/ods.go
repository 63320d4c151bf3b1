package sheet

import (
	"bufio"
	"io"
)

// An odsFile is an OpenDocument spreadsheet. All its sheets are in one part, so
// that is parsed once, and the cells are kept in scratch storage in a compact form.
type odsFile struct {
	styles   *odsStyles
	date1904 bool

	scratch Scratch
	store   *bufio.Writer // to scratch
	stored  int64

	sheets []*Sheet
}

func isOpenDocument(a archive) bool { return a.has("mimetype") || a.has(odsManifest) }

const odsManifest = "META-INF/manifest.xml"

func openODS(a archive, scratch Scratch) (*File, error) {
	if err := refuseEncryptedODS(a); err != nil {
		return nil, err
	}
	if !a.has("content.xml") {
		return nil, foreign("office", "a document other than a workbook")
	}
	if scratch == nil {
		scratch = &memoryScratch{}
	}
	f := &odsFile{styles: newODSStyles(), scratch: scratch, store: bufio.NewWriterSize(scratch, blockSize)}
	if a.has("styles.xml") {
		if err := walkIndex(a, "styles.xml", func(w *walker) { w.each("styles", func() { f.styles.read(w) }) }); err != nil {
			return nil, err
		}
	}
	if err := walkPart(a, "content.xml", MaxInflatedBytes, f.readContent); err != nil {
		return nil, err
	}
	if len(f.sheets) == 0 {
		return nil, foreign("opendocument", "an OpenDocument file with no spreadsheet in it")
	}
	return &File{Sheets: f.sheets}, f.store.Flush()
}

func refuseEncryptedODS(a archive) error {
	if !a.has(odsManifest) {
		return nil
	}
	found := false
	err := walkIndex(a, odsManifest, func(w *walker) {
		w.each("file-entry", func() {
			w.each("encryption-data", func() {
				found = true
				w.skip()
			})
		})
	})
	if found {
		return encrypted()
	}
	return err
}

func (f *odsFile) readContent(w *walker) {
	for w.next() {
		switch string(w.name) {
		case "automatic-styles":
			f.styles.read(w)
		case "body":
			w.each("spreadsheet", func() { f.readSpreadsheet(w) })
		default:
			w.skip()
		}
	}
}

func (f *odsFile) readSpreadsheet(w *walker) {
	for w.next() {
		switch string(w.name) {
		case "calculation-settings":
			w.each("null-date", func() {
				f.date1904 = string(w.find("date-value")) == "1904-01-01"
				w.skip()
			})
		case "table":
			f.readTable(w)
		default:
			w.skip()
		}
	}
}

func (f *odsFile) readTable(w *walker) {
	if len(f.sheets) >= maxSheets {
		w.fail(tooMany("sheets", maxSheets))
	}
	name, hidden := w.findText("name"), f.styles.hiddenTables[w.findText("style-name")]
	if len(name) > maxNameBytes {
		w.fail(tooMany("bytes in a sheet's name", maxNameBytes))
		return
	}
	start := f.stored
	p := &odsParser{walker: w, file: f, row: 1}
	p.readRows()
	w.err = inSheet(w.err, name, p.row)
	length := f.stored - start
	parse := func(out *rowWriter) error {
		return f.replay(io.NewSectionReader(f.scratch, start, length), out)
	}
	f.sheets = append(f.sheets, newWorksheet(name, hidden, parse))
}
