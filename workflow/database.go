package workflow

import (
	"context"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan"
)

// CheckDatabase holds an importer against the databases that it writes to, without
// changing them. It returns a line for each table, column, index and right that a
// file with all of the importer's columns would miss.
func CheckDatabase(ctx context.Context, imp *importer.Importer) (problems []string, err error) {
	p := plan.Of(imp)
	if len(p.Databases) == 0 {
		return nil, errorf(ErrInvalidOption, "%s has no SQL step, so there is no database to check", p.Name)
	}
	whole := &plan.Import{Plan: p}
	if err := whole.Bind(p.Layout()); err != nil {
		return nil, err
	}
	problems = []string{}
	for _, db := range p.Databases {
		found, err := db.Inspect(ctx, whole)
		if err != nil {
			return nil, err
		}
		problems = append(problems, found...)
	}
	return problems, nil
}
