package cmd

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/workflow"
)

func (a *app) deadCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "dead",
		Short: "List, show, requeue or drop dead letters",
		Long: `A dead letter is a row that ran out of attempts, kept killing its worker, or
outlived its importer's expiry. It is kept as long as its import.`,
		Example: `  rowstep dead list
  rowstep dead requeue 01KD5Q`,
		// Without these, cobra answers a mistyped subcommand with help and success.
		Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error { return c.Help() },
	}
	c.AddCommand(a.deadListCommand(), a.deadShowCommand(),
		a.controlWork(&cobra.Command{
			Use:     "requeue ID [ROW...]",
			Short:   "Run an import's dead letters again, all or some",
			Example: `  rowstep dead requeue 01KD5Q 14 31 --wait`,
		}, onRows((*store).RequeueDead)),
		a.control(&cobra.Command{
			Use:     "drop ID [ROW...]",
			Short:   "Give up on a finished import's dead letters, all or some",
			Example: `  rowstep dead drop 01KD5Q 14`,
		}, onRows((*store).DropDead)))
	return c
}

func onRows(do func(*store, context.Context, string, ...int) (*workflow.Status, error)) change {
	return func(ctx context.Context, s *store, args []string) (*workflow.Status, error) {
		rows, err := rowNumbers(args[1:])
		if err != nil {
			return nil, err
		}
		return do(s, ctx, args[0], rows...)
	}
}

func (a *app) deadListCommand() *cobra.Command {
	var o workflow.DeadLetterOptions
	var asJSON bool
	limit := defaultLimit
	c := a.command(&cobra.Command{
		Use:     "list [ID]",
		Short:   "List the dead letters of one import, or of all",
		Example: `  rowstep dead list --importer products`,
		RunE: a.storeAction(func(ctx context.Context, s *store, args []string) error {
			if len(args) > 0 {
				o.Import = args[0]
			}
			return showFirst(a, s.DeadLetters(ctx, o), limit, asJSON, a.printDeadLetters)
		}),
	})
	filterFlags(c, &o.Importer, &o.Tenant)
	c.Flags().Var(positive{&limit}, "limit", fmt.Sprintf("at most `N` dead letters (default %d)", defaultLimit))
	jsonFlag(c, &asJSON)
	return c
}

func (a *app) printDeadLetters(letters []workflow.DeadLetter) {
	table := console.Table{{"IMPORT", "IMPORTER", "ROW", "STEP", "ATTEMPTS", "LAST ERROR"}}
	for _, letter := range letters {
		var last string
		if n := len(letter.Errors); n > 0 {
			last = wording.FirstLine(letter.Errors[n-1])
		}
		table.Add(letter.Import, letter.Importer, strconv.Itoa(letter.Row), letter.Step,
			strconv.Itoa(letter.Attempts), last)
	}
	table.Print(a.stdout)
}

func (a *app) deadShowCommand() *cobra.Command {
	var asJSON bool
	c := a.command(&cobra.Command{
		Use:     "show ID ROW",
		Short:   "Show a dead letter with its values, errors and metadata",
		Example: `  rowstep dead show 01KD5Q 14`,
		RunE: a.storeAction(func(ctx context.Context, s *store, args []string) error {
			rows, err := rowNumbers(args[1:])
			if err != nil {
				return err
			}
			for letter, err := range s.DeadLetters(ctx, workflow.DeadLetterOptions{Import: args[0], Row: rows[0]}) {
				return show(a, letter, err, asJSON, a.printDeadLetter)
			}
			return fmt.Errorf("row %d is not a dead letter; see what became of it with: %s",
				rows[0], a.storeCommand("status", args[0], "--row", args[1]))
		}),
	})
	jsonFlag(c, &asJSON)
	return c
}

func (a *app) printDeadLetter(letter workflow.DeadLetter) {
	var facts console.Table
	facts.Add("import", letter.Import)
	facts.Add("importer", letter.Importer)
	facts.Add("file", letter.File)
	facts.Add("row", strconv.Itoa(letter.Row))
	facts.Add("step", letter.Step)
	facts.Add("attempts", strconv.Itoa(letter.Attempts))
	facts.AddIf("died", timeIfKnown(letter.At))
	facts.AddIf("values", joinPairs(letter.Values))
	facts.AddIf("meta", joinPairs(letter.Meta))
	for i, text := range letter.Errors {
		facts.AddLines("error "+strconv.Itoa(i+1), text)
	}
	facts.Print(a.stdout)
}
