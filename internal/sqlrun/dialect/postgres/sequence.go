package postgres

import (
	"fmt"
	"slices"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

func (s *session) AdvanceSequences(table *dialect.Table) {
	if !slices.ContainsFunc(s.advance, func(t *dialect.Table) bool { return t.FullName == table.FullName }) {
		s.advance = append(s.advance, table)
	}
}

// noteExplicitIDs has the sequences advanced past the IDs that an insert gives: at the
// commit, and also at once if other rows of it are about to draw from them.
func (s *session) noteExplicitIDs(set *dialect.Set) {
	for column, c := range set.Columns {
		if !c.Serial || set.Restore || s.opts.DryRun {
			continue
		}
		s.AdvanceSequences(set.Table)
		if slices.ContainsFunc(set.Rows, func(row []dialect.Value) bool { return row[column].Kind == dialect.Omitted }) {
			highest := 0
			for _, row := range set.Rows {
				highest = max(highest, row[column].Number())
			}
			s.advanceSequence(set.Table, c, highest)
		}
	}
}

func (s *session) advanceSequences(table *dialect.Table) {
	for _, c := range table.Columns {
		if c.Serial && c.Family == dialect.IntegerFamily {
			s.advanceSequence(table, c, 0)
		}
	}
}

// advanceSequence moves a sequence to the column's highest value, or to atLeast, unless it is
// past that. Only nextval tells where a sequence stands that has not been used since it was set.
func (s *session) advanceSequence(table *dialect.Table, c *dialect.Column, atLeast int) {
	s.takeTurns("sequence " + c.Sequence)
	s.command(fmt.Sprintf(`SELECT setval($1, highest) FROM (SELECT greatest(max(%s), %d) AS highest FROM %s) stored
		WHERE CASE WHEN highest > 0 THEN highest > coalesce(pg_sequence_last_value($1), nextval($1)) END`,
		c.SQL, atLeast, table.SQL), c.Sequence)
}
