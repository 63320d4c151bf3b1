package workbook

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/xuri/excelize/v2"
)

// An archive takes the parts of a workbook from excelize, and makes two changes
// that excelize has no way to make: it restores the escapes of [protect], and adds
// each worksheet's column formats, which excelize sets in time quadratic in their number.
type archive struct {
	*zip.Writer
	ctx        context.Context
	columnsXML map[string][]byte // by the name of the worksheet's part
}

func newArchive(ctx context.Context, w io.Writer, worksheets []*worksheet) excelize.ZipWriter {
	a := archive{zip.NewWriter(w), ctx, map[string][]byte{}}
	a.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		return flate.NewWriter(w, flate.DefaultCompression)
	})
	for _, ws := range worksheets {
		a.columnsXML[fmt.Sprintf("xl/worksheets/sheet%d.xml", ws.stream.SheetID)] = ws.columnsXML()
	}
	return a
}

func (a archive) Create(name string) (io.Writer, error) {
	w, err := a.Writer.Create(name)
	return &partWriter{ctx: a.ctx, w: w, columnsXML: a.columnsXML[name]}, err
}

type partWriter struct {
	ctx        context.Context
	w          io.Writer
	columnsXML []byte // until it has been written
	held       []byte // the part's start, while the place for columnsXML is not yet found
}

func (p *partWriter) Write(data []byte) (int, error) {
	if p.ctx.Err() != nil {
		return 0, context.Cause(p.ctx)
	}
	out := bytes.ReplaceAll(data, []byte(underscoreStandIn), []byte("_"))
	if p.columnsXML != nil {
		p.held = append(p.held, out...)
		at := bytes.Index(p.held, []byte("<sheetData>"))
		if at < 0 {
			return len(data), nil
		}
		out = bytes.Join([][]byte{p.held[:at], p.columnsXML, p.held[at:]}, nil)
		p.columnsXML = nil
		p.held = nil
	}
	if _, err := p.w.Write(out); err != nil {
		return 0, err
	}
	return len(data), nil
}

const underscoreStandIn = "\x7f"

var unsafeText = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\x{fffe}\x{ffff}]|_x[[:xdigit:]]{4}`)

// protect spells what XML cannot hold as a workbook does: _x001D_. excelize
// neither does that nor lets such an escape through, so its underscores are
// replaced until the text reaches the archive.
func protect(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '_' || r == 0x7f || r >= 0xfffe }) {
		return text
	}
	return unsafeText.ReplaceAllStringFunc(text, func(match string) string {
		runes := []rune(match)
		return fmt.Sprintf("%sx%04X%[1]s%[3]s", underscoreStandIn, runes[0], string(runes[1:]))
	})
}
