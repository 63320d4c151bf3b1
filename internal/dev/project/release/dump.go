package release

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// A Dump is Redis and a database as a release left them, in a form that loads into
// every store and dialect.
type Dump struct {
	Finished, HalfDone string // import IDs
	Keys               []key
	Tables             []table
}

type key struct {
	Name    string
	Command string   // that makes it
	Args    [][]byte // of the command
}

type table struct {
	Name    string
	Columns []string
	Rows    [][]cell
}

// A cell is text or bytes, or else null.
type cell struct {
	Text  *string `json:",omitempty"`
	Bytes []byte  `json:",omitempty"`
}

// ReadDump reads what Write wrote.
func ReadDump(path string) (*Dump, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var d Dump
	return &d, json.Unmarshal(data, &d)
}

// Write stores the dump as JSON, with a line for each key and table.
func (d *Dump) Write(path string) error {
	data, err := json.Marshal(d)
	if err != nil {
		return err
	}
	return os.WriteFile(path, bytes.ReplaceAll(data, []byte(`{"Name"`), []byte("\n"+`{"Name"`)), 0o600)
}

// Restore loads the dump into an empty Redis and into empty tables.
func (d *Dump) Restore(ctx context.Context, rdb redis.UniversalClient, db *sql.DB) error {
	for _, k := range d.Keys {
		args := []any{k.Command, k.Name}
		for _, arg := range k.Args {
			args = append(args, arg)
		}
		if err := rdb.Do(ctx, args...).Err(); err != nil {
			return err
		}
	}
	for _, t := range d.Tables {
		for _, row := range t.Rows {
			if err := t.insert(ctx, db, row); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *table) insert(ctx context.Context, db *sql.DB, row []cell) error {
	marks, values := make([]string, len(row)), make([]any, len(row))
	for i, c := range row {
		marks[i] = fmt.Sprint("$", i+1)
		switch {
		case t.Columns[i] == "written_at": // or else the entry would one day be pruned for its age
			values[i] = time.Now().UTC().Format(time.RFC3339)
		case c.Bytes != nil:
			values[i] = c.Bytes
		default:
			values[i] = c.Text
		}
	}
	statement := fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)",
		t.Name, strings.Join(t.Columns, ","), strings.Join(marks, ","))
	_, err := db.ExecContext(ctx, statement, values...)
	return err
}

// AddKeys adds what Redis holds.
func (d *Dump) AddKeys(ctx context.Context, rdb *redis.Client) {
	for _, name := range slices.Sorted(slices.Values(rdb.Keys(ctx, "*").Val())) {
		if strings.Contains(name, "workers") || strings.HasPrefix(name, "asynq:servers") {
			continue // they name the machine, and last only seconds
		}
		command, args := commandFor(ctx, rdb, name)
		k := key{Name: name, Command: command}
		for _, arg := range args {
			k.Args = append(k.Args, []byte(arg))
		}
		d.Keys = append(d.Keys, k)
	}
}

// commandFor returns the command that would make the key again.
func commandFor(ctx context.Context, rdb *redis.Client, name string) (command string, args []string) {
	switch rdb.Type(ctx, name).Val() {
	case "hash":
		for field, value := range rdb.HGetAll(ctx, name).Val() {
			args = append(args, field, value)
		}
		return "HSET", args
	case "zset":
		for _, z := range rdb.ZRangeWithScores(ctx, name, 0, -1).Val() {
			args = append(args, fmt.Sprintf("%.0f", z.Score), fmt.Sprint(z.Member))
		}
		return "ZADD", args
	case "list":
		return "RPUSH", rdb.LRange(ctx, name, 0, -1).Val()
	case "set":
		return "SADD", rdb.SMembers(ctx, name).Val()
	}
	return "SET", []string{rdb.Get(ctx, name).Val()}
}

// AddTable adds the rows of a table.
func (d *Dump) AddTable(ctx context.Context, db *sql.DB, name string) error {
	rows, err := db.QueryContext(ctx, "SELECT * FROM "+name)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	saved := table{Name: name, Columns: columns}
	for rows.Next() {
		values, targets := make([]any, len(columns)), make([]any, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		row := make([]cell, len(columns))
		for i, value := range values {
			if data, ok := value.([]byte); ok {
				row[i].Bytes = data
			} else if value != nil {
				row[i].Text = new(fmt.Sprint(value))
			}
		}
		saved.Rows = append(saved.Rows, row)
	}
	d.Tables = append(d.Tables, saved)
	return rows.Err()
}
