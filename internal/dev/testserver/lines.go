package testserver

import (
	"context"
	"database/sql"
	"slices"
	"strings"
)

// Lines returns the rows of the queries as sorted lines, for a test to compare.
// NULL is blank, and an empty text is two quotes.
func Lines(ctx context.Context, db *sql.DB, separator string, queries ...string) ([]string, error) {
	var lines []string
	for _, query := range queries {
		rows, err := readAll(ctx, db, query)
		if err != nil {
			return nil, err
		}
		for _, cells := range rows {
			lines = append(lines, strings.Join(cells, separator))
		}
	}
	slices.Sort(lines)
	return lines, nil
}

func readAll(ctx context.Context, db *sql.DB, query string) (all [][]string, err error) {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	values, targets := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		cells := make([]string, len(values))
		for i, value := range values {
			cells[i] = value.String
			if value.Valid && value.String == "" {
				cells[i] = `""`
			}
		}
		all = append(all, cells)
	}
	return all, rows.Err()
}
