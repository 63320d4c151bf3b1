package starter

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/record"
)

var sqlTypes = map[record.Type]string{
	record.Text: "TEXT", record.Integer: "INTEGER", record.Decimal: "NUMERIC",
	record.Boolean: "BOOLEAN", record.Date: "TEXT", record.Datetime: "TEXT",
}

func (s *summary) yaml(fileName string) string {
	var b strings.Builder
	name := importerName(fileName)
	fmt.Fprintf(&b, "# Types and key are inferred from the sheet: look them over, then run\n#   rowstep run %s.yaml %s\n", name, s.arguments(fileName))
	if s.doubtful > 0 {
		fmt.Fprintf(&b, "# Row %d is taken as the header. If it is data, run init again with --no-header.\n", s.doubtful)
	}
	fmt.Fprintf(&b, "name: %s\ndatabase: sqlite:%s.db  # or postgres://…, or ${DATABASE_URL}\n", scalar(name), name)
	var key *column
	if i := slices.IndexFunc(s.columns, func(c *column) bool { return c.seen != nil }); i >= 0 {
		key = s.columns[i]
		fmt.Fprintf(&b, "key: %s  # names a row; a row that repeats one fails\n", scalar(key.name))
	}
	b.WriteString("\ncolumns:\n")
	var definitions []string
	for _, c := range s.columns {
		definitions = append(definitions, c.write(&b, key))
	}
	if key == nil {
		definitions = append(definitions, "import_id TEXT NOT NULL", "sheet_row INTEGER NOT NULL", "PRIMARY KEY (import_id, sheet_row)")
	}
	fmt.Fprintf(&b, "\nsetup: |\n  CREATE TABLE IF NOT EXISTS %q (\n    %s\n  )\n", name, strings.Join(definitions, ",\n    "))
	b.WriteString("\nworkflow:\n  - name: build\n")
	if key != nil {
		fmt.Fprintf(&b, upsertStep, scalar(name), scalar(key.name), s.names(8, scalar))
	} else {
		fmt.Fprintf(&b, insertStep, name, s.names(8, sqlName), s.names(8, func(name string) string { return ":" + name }))
	}
	return b.String()
}

const upsertStep = `    upsert:  # creates a row, or updates the one with its key
      table: %s
      key: [%s]
      columns: [%s]
`

const insertStep = `    # No column names a row, so each import adds its rows again. With a key, use upsert.
    sql: |
      INSERT INTO %q (import_id, sheet_row, %s)
      VALUES (:import.id, :row, %s)
    undo: DELETE FROM %[1]q WHERE import_id = :import.id AND sheet_row = :row
`

// write declares the column, and returns its definition in SQL.
func (c *column) write(b *strings.Builder, key *column) (definition string) {
	typ, comment := c.conclude()
	if key == nil && c.notKey != "" {
		comment = c.notKey + "; if it should be, correct the sheet and run init again"
	}
	b.WriteString("  - {name: " + scalar(c.name))
	if c.title != c.name {
		// Headers match whatever their spacing, and ${ would be taken for a variable.
		b.WriteString(", title: " + scalar(strings.ReplaceAll(strings.Join(strings.Fields(c.title), " "), "${", "$ {")))
	}
	if typ != record.Text {
		b.WriteString(", type: " + string(typ))
	}
	if c.merged > 0 && c.merged == c.blanks {
		b.WriteString(", fill_down: true")
	} else if c.merged > 0 {
		comment = cmp.Or(comment, "has merged cells; fill_down: true would fill them, and its other blanks too")
	}
	sqlType := sqlTypes[typ]
	if typ == record.Decimal && c.long {
		sqlType = "TEXT" // NUMERIC would round
	}
	if c == key {
		b.WriteString(", required: true")
		sqlType += " NOT NULL PRIMARY KEY"
	}
	if b.WriteString("}"); comment != "" {
		b.WriteString("  # " + comment)
	}
	b.WriteString("\n")
	return sqlName(c.name) + " " + sqlType
}

// names lists the columns' names, on lines of moderate length.
func (s *summary) names(indent int, spell func(string) string) string {
	var b strings.Builder
	line := 0
	for i, c := range s.columns {
		name := spell(c.name)
		if line += len(name) + 2; i > 0 && line > 72 {
			b.WriteString(",\n" + strings.Repeat(" ", indent))
			line = len(name)
		} else if i > 0 {
			b.WriteString(", ")
		}
		b.WriteString(name)
	}
	return b.String()
}

// arguments spells the file and the options that reading it takes.
func (s *summary) arguments(fileName string) string {
	o, all := s.opts, []string{shellWord(fileName)}
	for _, flag := range [][2]string{
		{"--sheet", o.Sheet},
		{"--delimiter", o.Delimiter},
		{"--encoding", o.Encoding},
		{"--decimal", o.Decimal},
		{"--date-order", o.DateOrder},
		{"--timezone", o.Timezone},
	} {
		if flag[1] != "" {
			all = append(all, flag[0], shellWord(flag[1]))
		}
	}
	if o.HeaderRow > 0 {
		all = append(all, "--header-row", strconv.Itoa(o.HeaderRow))
	}
	if o.NoHeader {
		all = append(all, "--no-header")
	}
	return strings.Join(all, " ")
}

var (
	plainWord   = regexp.MustCompile(`^[\pL\pN_./,+-]+$`)
	plainScalar = regexp.MustCompile(`^[\pL_]([\pL\pN_ ]*[\pL\pN_])?$`)
	yamlWords   = strings.Fields("true false null yes no on off y n")
)

func shellWord(text string) string {
	if text == "\t" {
		return "tab"
	}
	if plainWord.MatchString(text) {
		return text
	}
	printable := strings.Map(func(r rune) rune {
		if !strconv.IsPrint(r) {
			return '?'
		}
		return r
	}, text)
	return "'" + strings.ReplaceAll(printable, "'", `'\''`) + "'"
}

func scalar(text string) string {
	if plainScalar.MatchString(text) && !slices.Contains(yamlWords, strings.ToLower(text)) {
		return text
	}
	return strconv.Quote(text) // YAML has all of Go's escapes
}

// sqlName quotes a name, which has only letters, digits and "_", but may be a keyword.
func sqlName(name string) string { return `"` + name + `"` }
