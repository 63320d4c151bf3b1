package workbook

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/xuri/excelize/v2"
)

// An xlsxWriter is a workbook being written. It keeps its first error.
type xlsxWriter struct {
	file       *excelize.File
	styles     map[cellFormat]int
	worksheets []*worksheet
	err        error
}

// writeXLSX writes nothing to w unless build succeeds. Until then excelize
// holds long sheets in temporary files.
func writeXLSX(ctx context.Context, w io.Writer, title string, build func(*xlsxWriter) error) (err error) {
	x := &xlsxWriter{file: excelize.NewFile(), styles: map[cellFormat]int{}}
	defer func() { err = errors.Join(err, x.file.Close()) }()
	now := time.Now().UTC().Format(time.RFC3339)
	x.check(x.file.SetDocProps(&excelize.DocProperties{Title: title, Creator: "rowstep", Created: now, Modified: now}))
	x.check(build(x))
	if x.err != nil {
		return x.err
	}
	// Left alone, excelize would gather the whole archive in memory.
	x.file.SetZipWriter(func(io.Writer) excelize.ZipWriter { return newArchive(ctx, w, x.worksheets) })
	return x.file.Write(io.Discard)
}

// check keeps err if it is the first.
func (x *xlsxWriter) check(err error) {
	if x.err == nil {
		x.err = err
	}
}

// style returns the workbook's number for a format.
func (x *xlsxWriter) style(format cellFormat) int {
	id, ok := x.styles[format]
	if !ok {
		var err error
		id, err = x.file.NewStyle(format.style())
		x.check(err)
		x.styles[format] = id
	}
	return id
}
