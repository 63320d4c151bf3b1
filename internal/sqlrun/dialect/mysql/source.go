package mysql

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

// A source is some rows of a set as a table, read from a JSON literal. It has the keys as
// rowstep_k0 and so on, the values as rowstep_v0 and so on, and rowstep_n, which counts from 1.
type source struct {
	*dialect.Set
	from, to int
	sql      string
}

// eachSource cuts a set into sources that fit in a statement.
func (s *session) eachSource(ctx context.Context, set *dialect.Set, build func(*source) request) error {
	var names []string
	add := func(prefix string, count int) {
		for i := range count {
			names = append(names, fmt.Sprintf(", %s%d longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_bin PATH '$[%d]'",
				prefix, i, len(names)))
		}
	}
	if set.Keys != nil {
		add("rowstep_k", len(set.Key.Columns))
	}
	add("rowstep_v", len(set.Columns))
	columns := ", '$[*]' COLUMNS (rowstep_n FOR ORDINALITY" + strings.Join(names, "") + ")) rowstep_set"
	spell := func(json []byte, i int) []byte {
		json = append(json, '[')
		if set.Keys != nil {
			json = appendJSON(json, set.Key.Columns, set.Keys[i])
		}
		if set.Rows != nil {
			json = appendJSON(json, set.Columns, set.Rows[i])
		}
		return append(json, "0]"...)
	}
	return s.eachPiece(set, spell, func(from, to int, json []byte) error {
		sql := "JSON_TABLE(" + textLiteral("["+string(json)+"]") + columns
		return s.submitRows(ctx, set, from, to, build(&source{Set: set, from: from, to: to, sql: sql}))
	})
}

// eachPiece spells the rows of a set with commas between them, in pieces that leave room for
// escapes and for the rest of a statement.
func (s *session) eachPiece(
	set *dialect.Set, spell func([]byte, int) []byte, use func(from, to int, text []byte) error,
) error {
	limit := min(s.room()/5, maxScriptBytes)
	var text []byte
	from := 0
	for i := range set.Len() {
		before := len(text)
		if i > from {
			text = append(text, ',')
		}
		text = spell(text, i)
		if len(text) > limit && i > from {
			if err := use(from, i, text[:before]); err != nil {
				return err
			}
			text, from = text[before+1:], i
		}
	}
	return use(from, set.Len(), text)
}

// appendJSON appends each value as a text, and a comma.
func appendJSON(json []byte, columns []*dialect.Column, values []dialect.Value) []byte {
	for i, v := range values {
		text := v.Text
		switch {
		case v.Kind == dialect.Null || v.Kind == dialect.Omitted:
			json = append(json, "null,"...)
			continue
		case columns[i].Cast == bytesType:
			text = hex.EncodeToString([]byte(text))
		case isInstant(v):
			text = unixTime(v)
		}
		json = append(dialect.AppendJSONText(json, text), ',')
	}
	return json
}

const restoreZone = "SET time_zone = @rowstep_time_zone"

// submitRows runs the request in UTC if the session's time zone would take one of the rows'
// instants for another, as in the hour that comes twice. Otherwise it leaves the zone alone,
// which defaults and triggers go by.
func (s *session) submitRows(ctx context.Context, set *dialect.Set, from, to int, r request) error {
	r.set = set
	var instants []string
	for _, rows := range [][][]dialect.Value{set.Keys, set.Rows} {
		for i := from; rows != nil && i < to; i++ {
			for _, v := range rows[i] {
				if isInstant(v) {
					instants = append(instants, unixTime(v))
				}
			}
		}
	}
	if instants == nil || s.opts.ReadOnly {
		return s.submit(ctx, r)
	}
	slices.Sort(instants)
	s.command("SET time_zone = IF(EXISTS (SELECT 1 FROM JSON_TABLE('[" + strings.Join(slices.Compact(instants), ",") +
		"]', '$[*]' COLUMNS (at DECIMAL(20, 6) PATH '$')) instants WHERE UNIX_TIMESTAMP(FROM_UNIXTIME(at)) <> at), " +
		"'+00:00', @@time_zone)")
	s.zoned = true
	s.queue(r)
	return s.submit(ctx, request{sql: restoreZone})
}

// asColumn spells a text as a value that compares as the column's do.
func asColumn(text string, c *dialect.Column) string {
	if c.Cast == "" {
		return text
	}
	return fmt.Sprintf(c.Cast, text)
}

func (src *source) key(i int) string {
	return asColumn("rowstep_k"+strconv.Itoa(i), src.Key.Columns[i])
}

// value leaves to the assignment what it can, since that refuses what a cast would round or cut.
func (src *source) value(i int) string {
	name, c := "rowstep_v"+strconv.Itoa(i), src.Columns[i]
	if c.Cast == bytesType || c.Cast == timestampType || strings.HasPrefix(c.Type, "bit") {
		return asColumn(name, c)
	}
	return name
}

// rows returns the request for SQL whose rows begin with rowstep_n, and gives the rest of each to found.
func (src *source) rows(sql string, stored []*dialect.Column, found func(int, []dialect.Value)) request {
	return request{
		sql: sql, stored: append([]*dialect.Column{nil}, stored...),
		row: func(_ []string, row []dialect.Value) error {
			found(src.from+row[0].Number()-1, row[1:])
			return nil
		},
	}
}

// joined spells the source joined to the table's rows that have its keys. An index is forced,
// since statistics lag behind an import. Without one, the table is read once.
func (src *source) joined(alias string) (tables, condition string) {
	table, match := src.Table.SQL+" "+alias, src.Match(src.key)
	if x := src.Table.IndexFor(src.Key); x != nil {
		return src.sql + " STRAIGHT_JOIN " + table + " FORCE INDEX (" + quote(x.Name) + ")", match
	}
	if src.Table.View {
		return src.sql + " JOIN " + table, match
	}
	listable := func(c *dialect.Column) bool { return c.Family != dialect.FloatFamily && c.Family != dialect.JSONFamily }
	for i, c := range src.Key.Columns {
		if src.Keys[0][i].Kind == dialect.Null || !listable(c) {
			continue
		}
		list := []byte(c.SQL + " IN (")
		for _, key := range src.Keys[src.from:src.to] {
			list = append(appendLiteral(list, textFor(c, key[i])), ',')
		}
		match = string(list[:len(list)-1]) + ") AND " + match
		break
	}
	return table + " STRAIGHT_JOIN " + src.sql, match
}

// textFor makes a text of a number for a text column, which would otherwise be compared as numbers.
func textFor(c *dialect.Column, v dialect.Value) dialect.Value {
	if c.Family == dialect.TextFamily && isNumber(v) {
		return dialect.String(v.Text)
	}
	return v
}
