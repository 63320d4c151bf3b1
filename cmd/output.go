package cmd

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow"
)

var (
	sheetFormats  = []string{string(workflow.XLSX), string(workflow.CSV)}
	resultFormats = []string{string(workflow.XLSX), string(workflow.CSV), string(workflow.JSONL)}
)

// output is a file that a command writes, whole or not at all.
type output struct {
	path    string // "-" is standard output
	format  string
	formats []string // those that the command can write
	app     *app
}

// outputFlags adds the required -o, and --format.
func (a *app) outputFlags(c *cobra.Command, formats []string) *output {
	out := &output{app: a, formats: formats}
	c.Flags().StringVarP(&out.path, "output", "o", "", "write to the file `OUT`, or to standard output for -")
	c.Flags().StringVar(&out.format, "format", "",
		"write `FORMAT`, one of "+strings.Join(formats, ", ")+" (default by OUT's ending; csv for -)")
	cobra.CheckErr(c.MarkFlagRequired("output"))
	offer(c, "format", formats...)
	return out
}

// check finds out, before any work is done, whether the output can be written.
// It settles the format.
func (out *output) check(sheet *input) error {
	if err := out.settleFormat(); err != nil {
		return err
	}
	if out.path == "-" {
		if out.format == string(workflow.XLSX) && out.app.stdout.IsTerminal() {
			return usagef("a workbook is not text; write it to a file or a pipe")
		}
		return nil
	}
	if info, err := os.Stat(out.path); err == nil {
		switch {
		case sheet != nil && os.SameFile(info, sheet.info):
			return usagef("%s is the file being read; choose another name for the results", out.path)
		case !info.Mode().IsRegular():
			return out.failed(errors.New("it is not an ordinary file"))
		}
	}
	draft, err := createDraft(out.target())
	if err != nil {
		return out.failed(err)
	}
	return errors.Join(draft.Close(), os.Remove(draft.Name()))
}

func (out *output) settleFormat() error {
	if out.format != "" && !slices.Contains(out.formats, out.format) {
		return usagef("--format %q is not one of %s", out.format, strings.Join(out.formats, ", "))
	}
	ending := strings.TrimPrefix(strings.ToLower(filepath.Ext(out.path)), ".")
	if out.path == "-" {
		ending = string(workflow.CSV)
	}
	out.format = cmp.Or(out.format, ending)
	if !slices.Contains(out.formats, out.format) {
		return usagef("the name %q must end in one of .%s", out.path, strings.Join(out.formats, ", ."))
	}
	return nil
}

// write has fill write a draft beside the file, which then takes its place.
func (out *output) write(fill func(io.Writer, workflow.Format) error) error {
	if out.format == string(workflow.XLSX) {
		out.app.temporary.captureLibraries()
	}
	if out.path == "-" {
		return fill(out.app.stdout, workflow.Format(out.format))
	}
	target := out.target()
	draft, err := createDraft(target)
	if err != nil {
		return out.failed(err)
	}
	out.app.temporary.add(draft.Name())
	defer os.Remove(draft.Name())
	if err := fill(draft, workflow.Format(out.format)); err != nil {
		_ = draft.Close()
		return err
	}
	if err := draft.Close(); err != nil {
		return out.failed(err)
	}
	if err := os.Rename(draft.Name(), target); err != nil {
		return out.failed(err)
	}
	return nil
}

// target is the file behind the path, so that a symbolic link stays one.
func (out *output) target() string {
	target, _ := filepath.EvalSymlinks(out.path)
	return cmp.Or(target, out.path)
}

func (out *output) failed(err error) error {
	return fmt.Errorf("cannot write %s: %w", out.path, withoutPath(err))
}

// createDraft is as private as the file that it will replace.
func createDraft(target string) (*os.File, error) {
	mode := fs.FileMode(0o666)
	if info, err := os.Stat(target); err == nil {
		mode = info.Mode().Perm()
	}
	name := filepath.Join(filepath.Dir(target), ".rowstep-"+rand.Text())
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
}

// resultsFile is the optional --results of run and check.
type resultsFile struct {
	output
	failedOnly bool
}

func (a *app) resultsFlags(c *cobra.Command) *resultsFile {
	r := &resultsFile{output: output{app: a, formats: resultFormats}}
	c.Flags().StringVar(&r.path, "results", "",
		"write the sheet with each row's outcome to `OUT`: .xlsx, .csv or .jsonl")
	failedFlag(c, &r.failedOnly)
	return r
}

func failedFlag(c *cobra.Command, failedOnly *bool) {
	c.Flags().BoolVar(failedOnly, "failed", false, "keep only the rows that did not succeed in the results")
}

func (r *resultsFile) check(sheet *input) error {
	switch {
	case r.path == "" && r.failedOnly:
		return usagef("--failed needs --results OUT")
	case r.path == "-":
		return usagef("--results needs a file name, since the summary goes to standard output")
	case r.path == "":
		return nil
	}
	return r.output.check(sheet)
}

// isSheet reports whether the file was asked for, in a format that people can correct.
func (r *resultsFile) isSheet() bool { return r.path != "" && r.format != string(workflow.JSONL) }

// canBeImported reports whether it is safe to import the file once it is corrected.
func (r *resultsFile) canBeImported(p *plan.Plan) bool {
	return r.isSheet() && (!r.failedOnly || !needsEveryRow(p))
}

func (r *resultsFile) write(fill func(io.Writer, workflow.ResultsOptions) error) error {
	if r.path == "" {
		return nil
	}
	return r.output.write(func(w io.Writer, format workflow.Format) error {
		return fill(w, workflow.ResultsOptions{Format: format, Failed: r.failedOnly, SpellOption: console.Flag})
	})
}
