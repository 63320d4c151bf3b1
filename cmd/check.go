package cmd

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/workflow"
)

type checkOptions struct {
	workflow.CheckOptions
	results          *resultsFile
	database, asJSON bool
}

// findings is what check prints with --json.
type findings struct {
	*workflow.Report          // nil without a FILE
	DatabaseProblems []string `json:"database_problems,omitzero"` // nil without --database
}

func (a *app) checkCommand() *cobra.Command {
	var o checkOptions
	c := a.command(&cobra.Command{
		Use:   "check IMPORTER [FILE]",
		Short: "Validate a sheet without importing it",
		Long: `Read and validate a whole sheet. No step runs, and neither a store nor a database is needed.

With --database, check also holds the importer against its database, and names every
table, column, index and right that it would miss. FILE may then be left out.`,
		Example: `  rowstep check products.yaml products.xlsx
  rowstep check products.yaml products.xlsx --results problems.xlsx
  rowstep check products.yaml --database`,
		PreRunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 && (!o.database || o.results.path != "") {
				return errors.New("FILE is missing; only --database can do without one")
			}
			return nil
		},
		RunE: a.action(func(ctx context.Context, args []string) error { return a.check(ctx, args, o) }),
	})
	o.results = a.resultsFlags(c)
	c.Flags().BoolVar(&o.database, "database", false, "hold the importer against its database, without changing that")
	maxErrorsFlag(c, &o.MaxErrors)
	scopeFlags(c, &o.Tenant, &o.Params)
	readFlags(c, &o.Read)
	jsonFlag(c, &o.asJSON)
	return c
}

func (a *app) check(ctx context.Context, args []string, o checkOptions) error {
	imp, err := a.loadImporter(args[0])
	if err != nil {
		return err
	}
	var found findings
	if o.database {
		found.DatabaseProblems, err = workflow.CheckDatabase(ctx, imp)
		if err != nil {
			return err
		}
		printDatabaseProblems(a.summaryTo(o.asJSON).to, found.DatabaseProblems)
	}
	if len(args) > 1 {
		found.Report, err = a.checkFile(ctx, imp, args[1], o)
		if err != nil {
			return a.refused(err, o.asJSON)
		}
		defer found.Close()
	}
	switch {
	case o.asJSON:
		err = console.JSON(a.stdout, found)
	case found.Report != nil:
		options := workflow.SubmitOptions{Read: o.Read, Tenant: o.Tenant, Params: o.Params}
		err = a.printReport(found.Report, invocation{verb: "check", importer: args[0], options: options, results: *o.results})
	}
	if err != nil {
		return err
	}
	return found.verdict()
}

func (f findings) verdict() exitStatus {
	switch {
	case len(f.DatabaseProblems) > 0 || f.Report != nil && f.Reason != "":
		return exitFailed
	case f.Report != nil && f.Valid < f.Rows:
		return exitSomeRows
	}
	return exitOK
}

func (a *app) checkFile(
	ctx context.Context, imp *importer.Importer, path string, o checkOptions,
) (*workflow.Report, error) {
	in, err := a.openInput(ctx, path)
	if err != nil {
		return nil, err
	}
	defer in.content.Close()
	if err := o.results.check(in); err != nil {
		return nil, err
	}
	o.File = in.name
	report, err := workflow.Check(ctx, imp, in.content, o.CheckOptions)
	if err != nil {
		return nil, notStarted(ctx, err)
	}
	err = o.results.write(func(w io.Writer, options workflow.ResultsOptions) error {
		return report.WriteResultsContext(ctx, w, options)
	})
	if err != nil {
		return nil, errors.Join(err, report.Close())
	}
	return report, nil
}

func printDatabaseProblems(w io.Writer, problems []string) {
	if len(problems) == 0 {
		console.Line(w, "database: it has all that the importer needs")
		return
	}
	console.Line(w, "database: %s", wording.Count(len(problems), "problem"))
	for _, problem := range problems {
		console.Line(w, "  %s", console.OneLine(problem))
	}
}

func (a *app) printReport(report *workflow.Report, in invocation) error {
	failures, err := report.Failures()
	if err != nil {
		return err
	}
	file := report.File
	if details := console.Join(labeled("sheet", report.Sheet), labeled("source", report.Source)); details != "" {
		file += " (" + details + ")"
	}
	counts := console.Join(wording.Count(report.Rows, "row"), wording.Number(report.Valid)+" valid",
		console.Some(report.Failed, "failed"), console.Some(report.Blocked, "blocked"))
	console.Line(a.stdout, "%s: %s", file, withExcluded(counts, report.Excluded))
	if report.Reason != "" {
		console.Line(a.stdout, "the import would fail: %s", report.Reason)
	}
	printReferences(a.stdout, report)
	printWarnings(a.stdout, report.Warnings)
	printFailures(a.stdout, failures)
	a.trialAdvice(in, report.Valid < report.Rows).print(a.stdout)
	return nil
}

// labeled gives "sheet Prices", or "" without a value.
func labeled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + value
}

func printReferences(w io.Writer, report *workflow.Report) {
	if report.References == 0 && report.OutsideReferences == 0 {
		return
	}
	console.Line(w, "references: %s", console.Join(wording.Number(report.References)+" found in the file",
		console.Some(report.OutsideReferences, "not in it and left to the steps")))
}
