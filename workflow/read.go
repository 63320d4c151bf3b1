package workflow

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/plan"
)

// ReadOptions settle what a file leaves open. The zero value suits most files;
// where it does not, the error names the option.
type ReadOptions = importer.ReadOptions

// read validates a file, and gives a failure its kind.
func read(ctx context.Context, imp *plan.Import, file io.Reader, opts ReadOptions) (*intake.Sheet, error) {
	s, err := intake.Read(ctx, imp, file, intake.Options(opts))
	_, badOption := errors.AsType[*intake.OptionError](err)
	_, halted := errors.AsType[*plan.Halt](err)
	switch {
	case halted:
		return nil, kindError{err, ErrUnavailable}
	case err == nil || ctx.Err() != nil || intake.IsNoFaultOfFile(err):
		return s, err
	case badOption:
		return nil, kindError{err, ErrInvalidOption}
	case errors.Is(err, sheet.ErrTooLarge):
		return nil, tooLarge(err)
	}
	return nil, kindError{err, ErrInvalidFile}
}

// tooLarge gives its kind to an error about a limit of a file, read or written.
func tooLarge(err error) error {
	if errors.Is(err, sheet.ErrTooLarge) {
		return kindError{err, ErrTooLarge}
	}
	return err
}

// rowsAsFile returns a program's rows as a file, so that they get the checks of
// any other. It sets the options that say how a program writes its values.
func rowsAsFile(p *plan.Plan, rows iter.Seq2[map[string]any, error], opts *ReadOptions) io.ReadCloser {
	opts.Decimal = cmp.Or(opts.Decimal, "point")
	opts.AllRows = true
	return intake.FileOfRows(p, rows)
}
