package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/rowstep/rowstep/importer"
)

// The test binary is also two programs on the PATH: rowstep, the stock one, and
// depot, which has the importer "parts" built in.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"rowstep": func() { Main() },
		"depot":   func() { Main(partsImporter()) },
	})
}

// part is a row that says what the step "build" does with it.
type part struct {
	SKU   string `sheet:"SKU,required,key"`
	Stock *int   `sheet:"Stock"`
	Does  string `sheet:"Does"`
}

type partStep = func(context.Context, *importer.Row[part]) error

func partsImporter() *importer.Importer {
	succeed := func(context.Context, *importer.Row[part]) error { return nil }
	imp, err := importer.New(importer.Config[part]{
		Name: "parts",
		Workflow: []importer.Step[part]{
			{Name: "build", Run: journaled(buildPart), Undo: succeed, Attempts: 2, Backoff: time.Millisecond},
			{Name: "link", Run: journaled(succeed), Undo: succeed},
			{Name: "publish", Run: journaled(succeed)},
		},
	})
	if err != nil {
		panic(err)
	}
	return imp
}

// crashStatus is what a process exits with on a row that does "crash".
const crashStatus = 97

// buildPart has trouble with some rows until the file "mended" exists.
func buildPart(ctx context.Context, row *importer.Row[part]) error {
	row.SetRecordID("id-" + row.Value.SKU)
	if _, err := os.Stat("mended"); err == nil {
		return nil
	}
	switch row.Value.Does {
	case "reject":
		return importer.Reject("%s is not for sale", row.Value.SKU)
	case "warn":
		row.Warn("%s is nearly sold out", row.Value.SKU)
	case "err":
		return errors.New("the warehouse said no")
	case "panic":
		panic("no shelf")
	case "misconfigured":
		return importer.Misconfigured(errors.New("the table is missing"))
	case "crash":
		os.Exit(crashStatus)
	case "hang":
		if err := os.WriteFile("hanging", nil, 0o600); err != nil {
			return err
		}
		<-ctx.Done()
		return ctx.Err()
	}
	return nil
}

// journaled, if $JOURNAL names a file, makes each call take a moment and notes
// its beginning and end there.
func journaled(run partStep) partStep {
	journal, err := os.OpenFile(os.Getenv("JOURNAL"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return run
	}
	return func(ctx context.Context, row *importer.Row[part]) error {
		fmt.Fprintln(journal, "begin", row.Step(), row.Number(), os.Getpid())
		defer fmt.Fprintln(journal, "end", row.Step(), row.Number(), os.Getpid())
		time.Sleep(5 * time.Millisecond)
		return run(ctx, row)
	}
}
