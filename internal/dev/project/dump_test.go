package project

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// A dump is Redis and a database as a release left them, in a form that loads into
// every store and dialect.
type dump struct {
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

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readDump(t *testing.T, path string) (d dump) {
	data, err := os.ReadFile(path)
	check(t, err)
	check(t, json.Unmarshal(data, &d))
	return d
}

func (d *dump) restore(t *testing.T, rdb redis.UniversalClient, db *sql.DB) {
	for _, k := range d.Keys {
		args := []any{k.Command, k.Name}
		for _, arg := range k.Args {
			args = append(args, arg)
		}
		check(t, rdb.Do(t.Context(), args...).Err())
	}
	for _, table := range d.Tables {
		for _, row := range table.Rows {
			marks, values := make([]string, len(row)), make([]any, len(row))
			for i, c := range row {
				if marks[i], values[i] = fmt.Sprint("$", i+1), c.Text; c.Bytes != nil {
					values[i] = c.Bytes
				}
				if table.Columns[i] == "written_at" { // or else the entry would one day be pruned for its age
					values[i] = time.Now().UTC().Format(time.RFC3339)
				}
			}
			_, err := db.Exec(fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", table.Name, strings.Join(table.Columns, ","), strings.Join(marks, ",")), values...)
			check(t, err)
		}
	}
}

func (d *dump) saveKeys(t *testing.T, rdb *redis.Client) {
	ctx := t.Context()
	for _, name := range slices.Sorted(slices.Values(rdb.Keys(ctx, "*").Val())) {
		if strings.Contains(name, "workers") || strings.HasPrefix(name, "asynq:servers") {
			continue // they name the machine, and last only seconds
		}
		k, args := key{Name: name}, []string(nil)
		switch kind := rdb.Type(ctx, name).Val(); kind {
		case "hash":
			k.Command = "HSET"
			for field, value := range rdb.HGetAll(ctx, name).Val() {
				args = append(args, field, value)
			}
		case "zset":
			k.Command = "ZADD"
			for _, z := range rdb.ZRangeWithScores(ctx, name, 0, -1).Val() {
				args = append(args, fmt.Sprintf("%.0f", z.Score), fmt.Sprint(z.Member))
			}
		case "list":
			k.Command, args = "RPUSH", rdb.LRange(ctx, name, 0, -1).Val()
		case "set":
			k.Command, args = "SADD", rdb.SMembers(ctx, name).Val()
		default:
			k.Command, args = "SET", []string{rdb.Get(ctx, name).Val()}
		}
		for _, arg := range args {
			k.Args = append(k.Args, []byte(arg))
		}
		d.Keys = append(d.Keys, k)
	}
}

func (d *dump) saveTable(t *testing.T, db *sql.DB, name string) {
	rows, err := db.Query("SELECT * FROM " + name)
	check(t, err)
	defer rows.Close()
	saved := table{Name: name}
	saved.Columns, err = rows.Columns()
	check(t, err)
	for rows.Next() {
		values, row := make([]any, len(saved.Columns)), make([]cell, len(saved.Columns))
		targets := make([]any, len(values))
		for i := range values {
			targets[i] = &values[i]
		}
		check(t, rows.Scan(targets...))
		for i, value := range values {
			if row[i].Bytes, _ = value.([]byte); row[i].Bytes == nil && value != nil {
				row[i].Text = new(fmt.Sprint(value))
			}
		}
		saved.Rows = append(saved.Rows, row)
	}
	check(t, rows.Err())
	d.Tables = append(d.Tables, saved)
}
