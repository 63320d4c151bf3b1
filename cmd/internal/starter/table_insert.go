package starter

import (
	"fmt"
	"strings"
)

const findAction = `      - sql: |  # fails the row unless it finds exactly one
          SELECT %s AS %s FROM %s WHERE %s = :%s
        when: %[5]s != nil
`

// writeInsert writes the step for a table in which the sheet's rows cannot be found again.
func (f *tableFit) writeInsert(b *strings.Builder) {
	b.WriteString("    do:\n")
	var targets, values []string
	for _, p := range f.pairings {
		value := p.source.name
		if l := p.lookup; l != nil {
			value = "found_" + p.source.name
			fmt.Fprintf(b, findAction,
				printable(l.gives().SQL), value, printable(l.table.SQL), printable(l.by.SQL), p.source.name)
		}
		targets = append(targets, p.target.SQL)
		values = append(values, ":"+value)
	}
	fmt.Fprintf(b, "      - sql: |\n          INSERT INTO %s (%s)\n          VALUES (%s)\n",
		printable(f.table.SQL), printable(strings.Join(targets, ", ")), strings.Join(values, ", "))
	primary := f.table.Primary
	if len(primary) != 1 || !primary[0].Serial && !f.table.Returns {
		b.WriteString("        # The new rows cannot be told from others, so there is no undo.\n")
		return
	}
	id := printable(primary[0].SQL)
	fmt.Fprintf(b, "          RETURNING %s AS new_row_id\n", id)
	fmt.Fprintf(b, "        undo: |\n          DELETE FROM %s WHERE %s = :new_row_id\n", printable(f.table.SQL), id)
}
