package sheet_test

import (
	"bytes"
	"context"
	"testing"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/plan"
)

func init() {
	sheet.Check = func(b *testing.B, columns []importer.Column, data []byte) int {
		imp, err := importer.New(importer.Config[struct{}]{
			Name: "catalogue", Columns: columns, Key: []string{columns[0].Name},
			Run: func(context.Context, *importer.Row[struct{}]) error { return nil },
		})
		if err != nil {
			b.Fatal(err)
		}
		s, err := intake.Read(b.Context(), &plan.Import{Plan: plan.Of(imp)}, bytes.NewReader(data), intake.Options{})
		if err != nil {
			b.Fatal(err)
		}
		defer s.Close()
		return s.Rows - len(s.Invalid)
	}
}
