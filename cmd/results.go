package cmd

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/workflow"
)

func (a *app) resultsCommand() *cobra.Command {
	var out *output
	var failedOnly bool
	c := a.command(&cobra.Command{
		Use:   "results ID -o OUT",
		Short: "Write an import's sheet with each row's outcome",
		Long: `Write the uploaded sheet with each row's state, message and record ID, as .xlsx,
.csv or .jsonl. Once corrected, an .xlsx or .csv can be imported as it is.`,
		Example: `  rowstep results 01KD5Q --failed -o failed.xlsx
  rowstep results 01KD5Q -o - --format jsonl`,
		RunE: a.storeAction(func(ctx context.Context, s *store, args []string) error {
			if err := out.check(nil); err != nil {
				return err
			}
			status, err := s.Status(ctx, args[0])
			if err != nil {
				return err
			}
			if !status.Finished() {
				a.warn("the import is %s, so some rows may be pending", stateLabel(status))
			}
			return out.write(func(w io.Writer, format workflow.Format) error {
				options := workflow.ResultsOptions{Format: format, Failed: failedOnly, SpellOption: console.Flag}
				return s.WriteResults(ctx, status.ID, w, options)
			})
		}),
	})
	out = a.outputFlags(c, resultFormats)
	failedFlag(c, &failedOnly)
	return c
}
