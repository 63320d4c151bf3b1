package workflow

import (
	"context"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/engine/tracker"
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

// CheckImporter returns an [ErrConflict] unless imp can go on with an earlier import: it must
// have that import's steps, and its database must be the one that was written to, not a new
// one of the same name or an older backup. Call it before Resume, Retry or Revert where
// that may have changed.
func (c *Client) CheckImporter(ctx context.Context, imp *importer.Importer, id string) error {
	s, err := c.snapshot(ctx, id)
	if err != nil {
		return err
	}
	p := plan.Of(imp)
	var then, now []string
	for _, step := range s.Spec.Steps {
		then = append(then, step.Name)
	}
	for _, step := range p.Steps {
		now = append(now, step.Name)
	}
	if !slices.Equal(then, now) {
		return errorf(ErrConflict, "the steps of %s have changed since import %s: they were %s, and are now %s",
			p.Name, s.Spec.ID, strings.Join(then, ", "), strings.Join(now, ", "))
	}
	if err := s.Spec.CheckTargets(p.Targets()); err != nil {
		return kindError{err, ErrConflict}
	}
	return checkLedger(ctx, s, p)
}

// checkLedger refuses databases that lack what an import has written.
func checkLedger(ctx context.Context, s *tracker.Snapshot, p *plan.Plan) error {
	if len(p.Databases) == 0 || !hasLedgerEntries(s) {
		return nil
	}
	for _, db := range p.Databases {
		recorded, err := db.Recorded(ctx, &plan.Import{Plan: p, ID: s.Spec.ID, Identity: s.Spec.Identity})
		if err != nil {
			return errorf(ErrConflict,
				"cannot tell whether the database is the one that import %s wrote to: %w", s.Spec.ID, err)
		}
		if recorded {
			return nil
		}
	}
	return errorf(ErrConflict, "the database has no record of import %s: it is not the one that was written to, "+
		"or its ledger has been pruned", s.Spec.ID)
}

// hasLedgerEntries reports whether the counts prove that a step with a ledger has written something.
func hasLedgerEntries(s *tracker.Snapshot) bool {
	withLedger := 0
	for _, step := range s.Spec.Steps {
		if step.Ledger {
			withLedger++
		}
	}
	n := &s.Counts
	wrote := n.Created+n.Updated > 0 || withLedger == len(s.Spec.Steps) && n.Unchanged == 0
	return withLedger > 0 && n.Applied > 0 && wrote
}
