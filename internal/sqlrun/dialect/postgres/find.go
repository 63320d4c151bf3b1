package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

const (
	// fewestForRange is the number of keys from which a range is worth a try.
	fewestForRange = 128
	// rangeRowsPerKey is how many rows a range may have for each key. A row of a range costs
	// the server about a quarter of a search in the index.
	rangeRowsPerKey = 2
)

var locks = map[dialect.Lock]string{
	dialect.ForUpdate: " FOR NO KEY UPDATE OF rowstep_table",
	dialect.ForDelete: " FOR UPDATE OF rowstep_table",
}

func (s *session) Find(ctx context.Context, set *dialect.Set) error {
	st := newSetStatement(set, false)
	switch {
	case !set.Table.Indexed(set.Key):
		return s.submit(ctx, st.request(st.findByScan(), set.Found))
	case suitsRange(set):
		return s.submit(ctx, st.findByRange())
	}
	return s.submit(ctx, st.request("SELECT rowstep_n, found.* FROM "+st.eachKey(), set.Found))
}

// findByScan reads the table once.
func (st *setStatement) findByScan() string {
	distinct := ""
	if st.Any && st.Lock == dialect.NoLock {
		distinct = "DISTINCT ON (rowstep_n) "
	}
	return fmt.Sprintf("SELECT %s%s FROM %s, %s rowstep_table WHERE %s%s", distinct,
		st.readAfter("rowstep_n"), st.source, st.Table.SQL, st.Match(st.key), locks[st.Lock])
}

// readAfter returns the list of what is read, after some other expressions.
func (st *setStatement) readAfter(first string) string {
	return strings.TrimSuffix(first+", "+dialect.ReadList(st.Returning), ", ")
}

// eachKey returns the tables of a query that searches the index for each key, with its rows in found.
func (st *setStatement) eachKey() string {
	fence := "OFFSET 0"
	if st.Any {
		fence = "LIMIT 1"
	}
	return fmt.Sprintf("%s, LATERAL (SELECT %s FROM %s rowstep_table WHERE %s %s%s) found",
		st.source, dialect.ReadList(st.Returning), st.Table.SQL, st.Match(st.key), fence, locks[st.Lock])
}

// suitsRange reports whether an index has the rows in the order of the key, and a stored key is
// spelled just as the given one that equals it. A lock must reach no rows but those of the keys.
func suitsRange(set *dialect.Set) bool {
	if set.Len() < fewestForRange || set.Lock != dialect.NoLock || set.Any || len(set.Key.Columns) > 1 {
		return false
	}
	column, index := set.Key.Columns[0], set.Table.IndexFor(set.Key)
	if index == nil || index.Where != "" || !index.Parts[0].Sorted || !set.Key.Exact() {
		return false
	}
	var kind dialect.Kind
	switch {
	case column.Family == dialect.IntegerFamily:
		kind = dialect.Integer
	case column.Family == dialect.TextFamily && column.Labels == nil:
		kind = dialect.Text
	default:
		return false
	}
	for _, key := range set.Keys {
		if key[0].Kind != kind {
			return false
		}
	}
	return true
}

// findByRange reads all rows from the least key to the greatest if they are few, as with a file in
// the order of its keys. Those come with the number 0 and their key. Otherwise it searches for each key.
//
// The count's limit is hidden from the planner, which then walks the index and stops there. Knowing
// it, the planner would expect fewer rows than that, and fetch and sort the whole range.
func (st *setStatement) findByRange() request {
	column := st.Key.Columns[0]
	inRange := fmt.Sprintf("FROM %s rowstep_table WHERE %s BETWEEN (SELECT low FROM rowstep_bounds) "+
		"AND (SELECT high FROM rowstep_bounds)", st.Table.SQL, column.SQL)
	sql := fmt.Sprintf(`WITH rowstep_bounds AS (SELECT min(%[1]s) AS low, max(%[1]s) AS high
			FROM (SELECT unnest($1::text[]) AS rowstep_k0) given),
		rowstep_range AS (SELECT count(*) < %[2]d AS few FROM (SELECT %[3]s ORDER BY %[4]s LIMIT (SELECT %[2]d)) counted)
		SELECT %[5]s %[3]s AND (SELECT few FROM rowstep_range)
		UNION ALL SELECT rowstep_n, NULL, found.* FROM %[6]s WHERE NOT (SELECT few FROM rowstep_range)`,
		st.key(0), rangeRowsPerKey*st.Len(), inRange, column.SQL, st.readAfter("0, "+column.SQL), st.eachKey())

	r := st.request(sql, nil)
	var places *keyPlaces
	r.row = func(fields []pgconn.FieldDescription, cells [][]byte) error {
		i, err := rowNumber(cells[0])
		if i >= 0 {
			st.Found(i, st.decoder.row(fields[2:], cells[2:], true))
			return err
		}
		if places == nil {
			places = newKeyPlaces(st.Keys)
		}
		for i := places.first[string(cells[1])] - 1; i >= 0; i = places.next[i] - 1 {
			st.Found(int(i), st.decoder.row(fields[2:], cells[2:], true))
		}
		return err
	}
	return r
}

// keyPlaces tells where a text is among some keys, which may repeat. It counts from 1, and 0 is nowhere.
type keyPlaces struct {
	first map[string]int32
	next  []int32 // for each key, the next with the same text
}

func newKeyPlaces(keys [][]dialect.Value) *keyPlaces {
	p := &keyPlaces{first: make(map[string]int32, len(keys)), next: make([]int32, len(keys))}
	for i, key := range keys {
		p.next[i] = p.first[key[0].Text]
		p.first[key[0].Text] = int32(i + 1)
	}
	return p
}
