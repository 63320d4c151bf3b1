package starter

import (
	"fmt"
	"strings"

	"github.com/rowstep/rowstep/internal/record"
)

var sqliteTypes = map[record.Type]string{
	record.Text: "TEXT", record.Integer: "INTEGER", record.Decimal: "NUMERIC",
	record.Boolean: "BOOLEAN", record.Date: "TEXT", record.Datetime: "TEXT", record.List: "TEXT",
}

const upsertStep = `    upsert:  # creates a row, or updates the one with its key
      table: %s
      key: [%s]
      columns: [%s]
`

const insertStep = `    # No column names a row, so each import adds its rows. With a key, use upsert.
    sql: |
      INSERT INTO %q (import_id, sheet_row, %s)
      VALUES (:import.id, :row, %s)
    undo: DELETE FROM %[1]q WHERE import_id = :import.id AND sheet_row = :row
`

// forNewTable returns an importer that creates a SQLite table for the sheet.
func (p *profile) forNewTable() *Starter {
	name := importerName(stem(p.fileName))
	var all []declaration
	var names, definitions []string
	for _, c := range p.columns {
		d := c.infer()
		all = append(all, d)
		names = append(names, c.name)
		definitions = append(definitions, sqlName(c.name)+" "+d.sqliteType())
	}
	key := p.chooseKey(all)

	var b strings.Builder
	p.writeHeading(&b, "Types and key are inferred from the sheet", name)
	fmt.Fprintf(&b, "name: %s\ndatabase: sqlite:%s.db  # or postgres://…, mysql://…, or ${DATABASE_URL}\n",
		scalar(name), name)
	if key >= 0 {
		fmt.Fprintf(&b, "key: %s  # names a row; a row that repeats one fails\n", scalar(names[key]))
		all[key].settings = append(all[key].settings, "required: true")
		definitions[key] += " NOT NULL PRIMARY KEY"
	} else {
		definitions = append(definitions,
			"import_id TEXT NOT NULL", "sheet_row INTEGER NOT NULL", "PRIMARY KEY (import_id, sheet_row)")
	}
	writeColumns(&b, all)
	fmt.Fprintf(&b, "\nsetup: |\n  CREATE TABLE IF NOT EXISTS %q (\n    %s\n  )\n",
		name, strings.Join(definitions, ",\n    "))
	b.WriteString("\nworkflow:\n  - name: build\n")
	if key >= 0 {
		fmt.Fprintf(&b, upsertStep, scalar(name), scalar(names[key]), wrapped(names, scalar))
	} else {
		placeholder := func(name string) string { return ":" + name }
		fmt.Fprintf(&b, insertStep, name, wrapped(names, sqlName), wrapped(names, placeholder))
	}
	return &Starter{YAML: b.String(), Notes: p.notes}
}

func (d declaration) sqliteType() string {
	if d.typ == record.Decimal && d.tooLongForFloat {
		return "TEXT" // NUMERIC would round
	}
	return sqliteTypes[d.typ]
}

// sqlName quotes a name, which has only letters, digits and "_", but may be a keyword.
func sqlName(name string) string { return `"` + name + `"` }
