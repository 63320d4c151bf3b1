package starter

import (
	"fmt"
	"strings"
)

const findAction = `      - upsert:  # only finds the row, and fails if there is none
          table: %s
          key: [%s]
          columns: {%[2]s: %s}
          create: false
          update: false
          returning: {%s: %s}
        when: %[3]s != nil
`

// writeInsert writes the step for a table in which the sheet's rows cannot be found again.
func (f *tableFit) writeInsert(b *strings.Builder) {
	b.WriteString("    do:\n")
	var targets, values []string
	for _, p := range f.pairings {
		value := p.source.name
		if l := p.lookup; l != nil {
			value = "found_" + p.source.name
			fmt.Fprintf(b, findAction, scalar(l.table.Name), scalar(l.by.Name), p.source.name, value, scalar(l.gives().Name))
		}
		targets = append(targets, p.target.SQL)
		values = append(values, ":"+value)
	}
	fmt.Fprintf(b, "      - sql: |\n          INSERT INTO %s (%s)\n          VALUES (%s)\n",
		printable(f.table.SQL), printable(strings.Join(targets, ", ")), strings.Join(values, ", "))
	primary := f.table.Primary
	if len(primary) != 1 || !f.table.Returns {
		b.WriteString("        # The new rows cannot be told from others, so there is no undo.\n")
		return
	}
	id := printable(primary[0].SQL)
	fmt.Fprintf(b, "          RETURNING %s AS new_row_id\n", id)
	fmt.Fprintf(b, "        undo: |\n          DELETE FROM %s WHERE %s = :new_row_id\n", printable(f.table.SQL), id)
}
