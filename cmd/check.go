package cmd

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/workflow"
)

type checkOptions struct {
	workflow.CheckOptions
	results *resultsFile
	asJSON  bool
}

func (a *app) checkCommand() *cobra.Command {
	var o checkOptions
	c := a.command(&cobra.Command{
		Use:   "check IMPORTER FILE",
		Short: "Validate a sheet without importing it",
		Long:  `Read and validate a whole sheet. No step runs, and neither Redis nor a database is needed.`,
		Example: `  rowstep check products.yaml products.xlsx
  rowstep check products.yaml products.xlsx --results problems.xlsx`,
		RunE: a.action(func(ctx context.Context, args []string) error { return a.check(ctx, args[0], args[1], o) }),
	})
	o.results = a.resultsFlags(c)
	scopeFlags(c, &o.Tenant, &o.Params)
	readFlags(c, &o.Read)
	jsonFlag(c, &o.asJSON)
	return c
}

func (a *app) check(ctx context.Context, importerArg, path string, o checkOptions) error {
	imp, err := a.loadImporter(importerArg)
	if err != nil {
		return err
	}
	in, err := a.openInput(ctx, path)
	if err != nil {
		return err
	}
	defer in.content.Close()
	if err := o.results.check(in); err != nil {
		return err
	}
	o.File = in.name
	report, err := workflow.Check(ctx, imp, in.content, o.CheckOptions)
	if err != nil {
		return notStarted(ctx, err)
	}
	defer report.Close()
	if err := o.results.write(report.WriteResults); err != nil {
		return err
	}
	if o.asJSON {
		err = console.JSON(a.stdout, report)
	} else {
		options := workflow.SubmitOptions{Read: o.Read, Tenant: o.Tenant, Params: o.Params}
		err = a.printReport(report, origin{verb: "check", importer: importerArg, options: options, results: *o.results})
	}
	if err == nil && report.Failed > 0 {
		return exitSomeRows
	}
	return err
}

func (a *app) printReport(report *workflow.Report, from origin) error {
	failures, err := report.Failures()
	if err != nil {
		return err
	}
	file := report.File
	if report.Sheet != "" {
		file += " (sheet " + report.Sheet + ")"
	}
	console.Line(a.stdout, "%s: %s", file, console.Join(wording.Count(report.Rows, "row"),
		wording.Number(report.Valid)+" valid", console.Some(report.Failed, "failed")))
	printReferences(a.stdout, report)
	printWarnings(a.stdout, report.Warnings)
	printFailures(a.stdout, failures)
	a.localAdvice(from, report.Failed > 0).print(a.stdout)
	return nil
}

func printReferences(w io.Writer, report *workflow.Report) {
	if report.References == 0 && report.OutsideReferences == 0 {
		return
	}
	console.Line(w, "references: %s", console.Join(wording.Number(report.References)+" found in the file",
		console.Some(report.OutsideReferences, "not in it and left to the steps")))
}
