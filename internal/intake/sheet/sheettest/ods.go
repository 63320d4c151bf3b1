package sheettest

import (
	"archive/zip"
	"bufio"
	"cmp"
	"io"
)

// WriteODS writes an .ods file with those automatic styles, whose table elements come from tables.
func WriteODS(w io.Writer, styles string, tables func(io.Writer)) error {
	archive := zip.NewWriter(w)
	mimetype, err := archive.CreateHeader(&zip.FileHeader{Name: "mimetype"})
	if err != nil {
		return err
	}
	if _, err := io.WriteString(mimetype, "application/vnd.oasis.opendocument.spreadsheet"); err != nil {
		return err
	}
	part, err := archive.Create("content.xml")
	if err != nil {
		return err
	}
	content := bufio.NewWriter(part) // it keeps its first error for Flush
	_, _ = content.WriteString(`<?xml version="1.0" encoding="UTF-8"?><office:document-content>` +
		`<office:automatic-styles>` + styles + `</office:automatic-styles><office:body><office:spreadsheet>`)
	tables(content)
	_, _ = content.WriteString(`</office:spreadsheet></office:body></office:document-content>`)
	return cmp.Or(content.Flush(), archive.Close())
}
