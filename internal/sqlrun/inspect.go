package sqlrun

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/sqlrun/ledger"
)

// inspector holds an importer against a database.
type inspector struct{ binder }

// Inspect names each table, column, index and right that the importer would miss. It runs
// the importer's setup first, and takes that back.
func (db *DB) Inspect(ctx context.Context, imp *plan.Import) ([]string, error) {
	rehearsal := &plan.Import{
		Plan: imp.Plan, ID: imp.ID, Identity: imp.Identity, Tenant: imp.Tenant, Params: imp.Params, DryRun: &plan.DryRun{},
	}
	defer rehearsal.DryRun.End()
	if err := rehearsal.Bind(imp.Plan.Layout()); err != nil {
		return nil, err
	}
	declared := db.declared(imp.Plan)
	in := &inspector{binder: binder{database: db.Target(), imp: rehearsal}}
	// Each part has a nested transaction, which a statement that fails would spoil.
	parts := []func(context.Context) error{in.ledger}
	for i, st := range declared.setup {
		parts = append(parts, func(ctx context.Context) error { return in.setup(ctx, i, st) })
	}
	for _, a := range declared.actions {
		parts = append(parts, in.actionParts(a)...)
	}
	for _, st := range declared.export {
		parts = append(parts, func(ctx context.Context) error { return in.statement(ctx, "export", st) })
	}
	for _, part := range parts {
		err := db.inDryRun(ctx, rehearsal, 0, func(tx *dialect.Tx) error {
			in.tx, in.err = tx, nil
			return part(ctx)
		})
		switch {
		case err == nil:
		case in.tx == nil, isHalt(err), isTransient(dialect.Classify(err).Class), ctx.Err() != nil:
			return nil, asHalt(err)
		default:
			in.problems = append(in.problems, err)
		}
	}
	var problems []string
	for _, problem := range in.problems {
		if !slices.Contains(problems, problem.Error()) {
			problems = append(problems, problem.Error())
		}
	}
	return problems, nil
}

func (in *inspector) ledger(ctx context.Context) error {
	exists, err := ledger.Exists(ctx, in.tx)
	if err != nil {
		return err
	}
	if !exists {
		if err := ledger.TryCreate(ctx, in.tx); errors.Is(err, ledger.ErrCannotCreate) {
			return err
		}
		return nil
	}
	for _, name := range []string{"rowstep_ledger_v1", "rowstep_ledger_v1_entries"} {
		if table := in.table(ctx, name); table != nil {
			in.needRights(table, "SELECT", "INSERT", "DELETE")
		}
	}
	return in.err
}

// setup runs the statements that make tables, and only checks the others.
func (in *inspector) setup(ctx context.Context, index int, st *statement) error {
	where := fmt.Sprintf("setup, statement %d", index+1)
	if !st.ChangesSchema {
		return in.statement(ctx, where, st)
	}
	if err := in.tx.Exec(ctx, st.Stmt); err != nil {
		return fmt.Errorf("%s: %w", where, err)
	}
	return nil
}

func (in *inspector) actionParts(a *action) (parts []func(context.Context) error) {
	if a.kind != sqlAction {
		return append(parts, func(ctx context.Context) error { return in.tableAction(ctx, a) })
	}
	for _, st := range slices.Concat(a.run, a.undo) {
		parts = append(parts, func(ctx context.Context) error { return in.statement(ctx, "step "+a.step.Name, st) })
	}
	return parts
}

func (in *inspector) statement(ctx context.Context, where string, st *statement) error {
	if st.ChangesSchema || !st.ReadOnly && st.Table == "" { // such cannot be checked without running them
		return nil
	}
	if !st.ReadOnly {
		before := len(in.problems)
		if table := in.table(ctx, st.Table); table != nil {
			in.needRights(table, st.Verb)
			for _, p := range st.Params {
				if p.Column != "" {
					in.column(table, p.Column)
				}
			}
		}
		if in.err != nil || len(in.problems) > before {
			return in.err
		}
	}
	if err := in.tx.Prepare(ctx, st.Stmt); err != nil {
		return fmt.Errorf("%s: %w", where, err)
	}
	return nil
}

func (in *inspector) tableAction(ctx context.Context, a *action) error {
	tg := in.target(ctx, a)
	if tg == nil {
		return in.err
	}
	in.needRights(tg.table, a.rights()...)
	for _, f := range tg.finders {
		in.needRights(f.table, "SELECT")
		if f.Create && a.kind != missingAction {
			in.needRights(f.table, "INSERT", "DELETE")
			in.needValues(f.table, f.key.Columns)
		}
		if !f.IgnoreCase {
			in.needIndex(f.table, f.key)
		}
	}
	if a.kind == missingAction {
		return in.missingWhere(ctx, tg)
	}
	in.needIndex(tg.table, tg.key)
	if a.kind == syncAction {
		in.needValues(tg.table, tg.read)
	}
	for _, f := range tg.fields {
		if f.dbColumn.Generated {
			in.problem("the column %s of %s is generated, so it cannot be written", f.dbColumn.Name, tg.table.Name)
		}
	}
	if a.kind == upsertAction && !a.upsert.NoCreate {
		in.needValues(tg.table, tg.read)
	}
	return in.err
}

// rights returns what the action and its revert do to its table.
func (a *action) rights() []string {
	switch {
	case a.kind == missingAction && !a.missing.delete, a.upsert.NoCreate:
		return []string{"SELECT", "UPDATE"}
	case a.kind == missingAction, a.upsert.NoUpdate:
		return []string{"SELECT", "INSERT", "DELETE"}
	default:
		return []string{"SELECT", "INSERT", "UPDATE", "DELETE"}
	}
}

func (in *inspector) missingWhere(ctx context.Context, tg *target) error {
	if len(in.problems) > 0 && slices.ContainsFunc(tg.read, isStandIn) || tg.missing.where == "" {
		return in.err
	}
	st, err := in.tx.Select(tg.table, tg.read, tg.missing.where)
	if err == nil {
		err = in.tx.Prepare(ctx, st)
	}
	if err != nil {
		return fmt.Errorf("step %s, where: %w", tg.step.Name, err)
	}
	return nil
}

// isStandIn reports whether a column is one that [binder.column] made up.
func isStandIn(column *dialect.Column) bool { return column.SQL == "" }

func (in *inspector) needRights(table *dialect.Table, rights ...string) {
	for _, right := range rights {
		if slices.Contains(table.Lacks, right) {
			in.problem("the database user lacks the right to %s on %s", right, table.Name)
		}
		if right != "SELECT" && table.Unsafe != "" {
			in.problem("%s", table.Unsafe)
		}
	}
}

// needValues names the columns without which no row can be created.
func (in *inspector) needValues(table *dialect.Table, filled []*dialect.Column) {
	for _, c := range table.Columns {
		if table.Plain && c.NotNull && !c.HasDefault && !c.Serial && !c.Generated && !slices.Contains(filled, c) {
			in.problem("a new row of %s needs a value for %s, which the importer does not give", table.Name, c.Name)
		}
	}
}

func (in *inspector) needIndex(table *dialect.Table, key dialect.Key) {
	if table.View || table.Indexed(key) || slices.ContainsFunc(key.Columns, isStandIn) {
		return
	}
	names := dialect.Names(key.Columns)
	in.problem("%s has no index on (%s), so each search reads the whole table; "+
		"add one with: CREATE INDEX %s_%s ON %s (%s)",
		table.Name, strings.Join(names, ", "), table.Name, strings.Join(names, "_"), table.Name, strings.Join(names, ", "))
}
