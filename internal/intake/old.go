package intake

import (
	"context"
	"io"

	"github.com/rowstep/rowstep/internal/intake/shape"
	"github.com/rowstep/rowstep/internal/intake/sheet"
)

// Source gives way to Survey.
type Source struct{ f *openFile }

// Open gives way to Survey.
func Open(ctx context.Context, file io.Reader, opts Options) (*Source, error) {
	f, err := open(ctx, file)
	if err != nil {
		return nil, err
	}
	return &Source{f}, f.parse(ctx, opts)
}

func (s *Source) Close()                                { s.f.close() }
func (s *Source) Sheets(string) ([]*sheet.Sheet, error) { return s.f.candidates() }

// Top gives way to Survey.
type Top struct {
	Sheet *sheet.Sheet
	Rows  []sheet.Row
	Err   error
}

func ReadTop(s *sheet.Sheet, from int) *Top { o := readOpening(s, from); return &Top{s, o.rows, o.err} }
func (t *Top) GuessHeader() int             { return shape.GuessHeader(t.Rows) }
func (t *Top) IsOurs() bool                 { return (&opening{t.Sheet, t.Rows, nil}).isGuide() }
func HeaderTexts(row sheet.Row) []string    { return shape.HeaderTexts(row) }
