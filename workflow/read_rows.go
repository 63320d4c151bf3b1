package workflow

import (
	"cmp"
	"io"
	"iter"

	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/plan"
)

// rowsAsFile returns a program's rows as a file, so that they get the checks of
// any other. It sets the options that say how a program writes its values.
func rowsAsFile(p *plan.Plan, rows iter.Seq2[map[string]any, error], opts *ReadOptions) io.ReadCloser {
	opts.Decimal = cmp.Or(opts.Decimal, "point")
	opts.AllRows = true
	return intake.FileOfRows(p, rows)
}
