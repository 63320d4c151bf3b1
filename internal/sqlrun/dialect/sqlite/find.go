package sqlite

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// keyTable spells a table of the keys, from a JSON array that is bound to it. Its columns
// are rowstep_n, from 0, and those that keyColumn names.
func keyTable(width int) string {
	columns := "key AS rowstep_n"
	for i := range width {
		value := "value"
		if width > 1 {
			value = "value ->> " + strconv.Itoa(i)
		}
		columns += ", " + value + " AS rowstep_k" + strconv.Itoa(i)
	}
	return "(SELECT " + columns + " FROM json_each(?))"
}

// keyColumn has a + so that the stored column's affinity applies to it.
func keyColumn(i int) string { return "+rowstep_k" + strconv.Itoa(i) }

// keysAsJSON reports false if a value would not come out of JSON as it went in.
func keysAsJSON(keys [][]dialect.Value) (string, bool) {
	text := append(make([]byte, 0, 16*len(keys)), '[')
	for n, key := range keys {
		if n > 0 {
			text = append(text, ',')
		}
		if len(key) != 1 {
			text = append(text, '[')
		}
		for i, v := range key {
			if i > 0 {
				text = append(text, ',')
			}
			switch value := toDriver(v).(type) {
			case nil:
				text = append(text, "null"...)
			case int64:
				text = strconv.AppendInt(text, value, 10)
			case bool:
				text = strconv.AppendBool(text, value)
			case string:
				text = dialect.AppendJSONText(text, value)
			default:
				return "", false
			}
		}
		if len(key) != 1 {
			text = append(text, ']')
		}
	}
	return string(append(text, ']')), true
}

func (s *session) Find(ctx context.Context, set *dialect.Set) error {
	if err := s.find(context.WithoutCancel(ctx), set); err != nil {
		return set.Blame(s.db.explain(err), dialect.Unplaced)
	}
	return nil
}

func (s *session) find(ctx context.Context, set *dialect.Set) error {
	keys, ok := keysAsJSON(set.Keys)
	indexed := set.Table.Indexed(set.Key)
	if !ok || set.Any && indexed || set.Len() == 1 {
		return s.findEach(ctx, set)
	}
	if !indexed && !slices.ContainsFunc(set.Keys[0], dialect.IsNull) && len(set.Key.Columns) > 0 {
		if done, err := s.findByScan(ctx, set, keys); done || err != nil {
			return err
		}
	}
	return s.forKeys(ctx, set, keys, dialect.ReadList(set.Returning),
		" CROSS JOIN "+set.Table.SQL+" ON "+set.Match(keyColumn), set.Found)
}

// forKeys reads columns from the table of the keys and what is joined to it.
func (s *session) forKeys(ctx context.Context, set *dialect.Set, keys, columns, joined string,
	found func(int, []dialect.Value),
) error {
	s.args = s.args[:0]
	s.bind(keys)
	sql := "SELECT " + strings.TrimSuffix("rowstep_n, "+columns, ", ") + " FROM " + keyTable(len(set.Key.Columns)) + joined
	_, _, err := s.query(ctx, sql, false, func(_ []string, row []dialect.Value) error {
		found(row[0].Number(), row[1:])
		return nil
	})
	return err
}

func numbered(from int) func(i int) string {
	return func(i int) string { return "?" + strconv.Itoa(from+i+1) }
}

func (s *session) findEach(ctx context.Context, set *dialect.Set) error {
	sql := "SELECT " + strings.TrimSuffix("1, "+dialect.ReadList(set.Returning), ", ") + " FROM " + set.Table.SQL +
		" WHERE " + set.Match(numbered(0))
	if set.Any {
		sql += " LIMIT 1"
	}
	return s.forEachKey(ctx, set, sql, func(i int, row []dialect.Value) { set.Found(i, row[1:]) })
}

func (s *session) forEachKey(
	ctx context.Context, set *dialect.Set, sql string, found func(int, []dialect.Value),
) error {
	for i, key := range set.Keys {
		s.bindAll(key)
		_, _, err := s.query(ctx, sql, false, func(_ []string, row []dialect.Value) error {
			found(i, row)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// findByScan reads the table once, and gives each row to the keys that it equals. It reports
// false if it cannot tell which those are, as under a collation of the user's own.
func (s *session) findByScan(ctx context.Context, set *dialect.Set, keys string) (bool, error) {
	terms, width := set.Key.Terms(), len(set.Key.Columns)
	places := make(map[string][]int, set.Len())
	for i, key := range set.Keys {
		id := identity(terms, key)
		places[id] = append(places[id], i)
	}
	wanted := dialect.Join(set.Key.Columns, ", ", func(i int, _ *dialect.Column) string { return keyColumn(i) })
	rows, err := s.rows(ctx, fmt.Sprintf("SELECT %s FROM %s WHERE (%s) IN (SELECT %s FROM %s)",
		dialect.ReadList(slices.Concat(set.Key.Columns, set.Returning)), set.Table.SQL,
		dialect.NameList(set.Key.Columns), wanted, keyTable(width)), keys)
	if err != nil {
		return false, err
	}
	owners := make([][]int, len(rows))
	for n, row := range rows {
		owners[n] = places[identity(terms, row[:width])]
		if owners[n] == nil {
			return false, nil
		}
	}
	for n, row := range rows {
		for _, i := range owners[n] {
			set.Found(i, row[width:])
		}
	}
	return true, nil
}

func identity(terms []dialect.IndexPart, values []dialect.Value) string {
	return dialect.Fingerprint(dialect.PlainNumbers(fold(terms, values)))
}

var trailingCollation = regexp.MustCompile(`(?i)COLLATE\s+"?(\w+)"?$`)

// fold makes the values of terms the same where their collations take them for equal.
func fold(terms []dialect.IndexPart, values []dialect.Value) []dialect.Value {
	for i, term := range terms {
		collation := ""
		if term.Expression == "" {
			collation = term.Columns[0].Collation
		} else if m := trailingCollation.FindStringSubmatch(term.Expression); m != nil {
			collation = strings.ToUpper(m[1])
		}
		switch collation {
		case "NOCASE":
			values = slices.Clone(values)
			values[i].Text = strings.Map(lowerASCII, values[i].Text)
		case "RTRIM":
			values = slices.Clone(values)
			values[i].Text = strings.TrimRight(values[i].Text, " ")
		}
	}
	return values
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

func (s *session) Identify(ctx context.Context, set *dialect.Set) error {
	ctx = context.WithoutCancel(ctx)
	terms := set.Key.Terms()
	list := func(given func(int) string) string {
		spelled := make([]string, len(terms))
		for i, term := range terms {
			spelled[i] = term.Given(func(c *dialect.Column) string { return given(slices.Index(set.Key.Columns, c)) })
		}
		return strings.Join(spelled, ", ")
	}
	found := func(i int, row []dialect.Value) { set.Found(i, fold(terms, row)) }
	if keys, ok := keysAsJSON(set.Keys); ok {
		return s.forKeys(ctx, set, keys, list(keyColumn), "", found)
	}
	return s.forEachKey(ctx, set, "SELECT "+list(numbered(0)), found)
}
