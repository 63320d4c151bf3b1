package project

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/workflow"
)

var recordTo = flag.String("record", "", "write a dump of this release's formats into this directory, which has a stock.yaml")

// TestRecordDump is run once for a release that has a new stored format.
func TestRecordDump(t *testing.T) {
	if *recordTo == "" {
		t.Skip("needs -record")
	}
	server := testserver.Redis(t)
	db, imp := openSQLite(t), loadImporter(t, *recordTo)
	_, err := db.Exec(schema + "; INSERT INTO products VALUES ('OLD', 1)")
	check(t, err)
	client := workflow.NewClient(server.Client(), workflow.ClientOptions{})
	opts := workflow.SubmitOptions{File: "week-1.csv", Tenant: "north", Retention: 200 * 365 * 24 * time.Hour, JobVersion: new(0)}
	finished, err := client.Run(t.Context(), imp, strings.NewReader("sku,price,parts,note\nKIT,9,BAD,\nBAD,x,,\nOLD,2.50,,kept\nNEW,3,OLD,\n"), workflow.RunOptions{SubmitOptions: opts})
	check(t, err)

	dying := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer dying.Close()
	hook := &dieAtCommit{dead: make(chan struct{})}
	dying.AddHook(hook)
	stop := startWorker(t, dying, imp)
	opts.File, opts.Key, opts.JobVersion, opts.Meta = "week-2.csv", "week-2", nil, map[string]string{"aws_message_id": "m-1"}
	half, err := client.Submit(t.Context(), imp, strings.NewReader("sku\nA\nB\nC\nD\nE\nF\n"), opts)
	check(t, err)
	<-hook.dead
	stop()

	d := dump{Finished: finished.ID, HalfDone: half.ID}
	d.saveKeys(t, server.Client())
	for _, name := range []string{"products", "log", "rowstep_ledger_v1", "rowstep_ledger_v1_entries"} {
		d.saveTable(t, db, name)
	}
	data, err := json.Marshal(d)
	check(t, err)
	check(t, os.WriteFile(filepath.Join(*recordTo, "dump.json"), bytes.ReplaceAll(data, []byte(`{"Name"`), []byte("\n"+`{"Name"`)), 0o600))
	var ddl string
	check(t, db.QueryRow("SELECT group_concat(sql, ';\n') || ';\n' FROM sqlite_master WHERE type = 'table'").Scan(&ddl))
	check(t, os.WriteFile(filepath.Join(*recordTo, "schema.sql"), []byte(ddl), 0o600))
}

const schema = "CREATE TABLE products (sku text PRIMARY KEY, price numeric); CREATE TABLE log (sku text)"

// dieAtCommit cuts a worker off when the database has the second item of the second
// step, and the tracker has not heard of it.
type dieAtCommit struct {
	commits int
	dead    chan struct{}
}

func (h *dieAtCommit) DialHook(next redis.DialHook) redis.DialHook { return next }

func (h *dieAtCommit) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (h *dieAtCommit) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if slices.ContainsFunc(cmd.Args(), func(arg any) bool {
			data, _ := arg.([]byte)
			return bytes.Contains(data, []byte(`"done:1"`))
		}) {
			if h.commits++; h.commits == 2 {
				close(h.dead)
			}
		}
		select {
		case <-h.dead:
			return errors.New("the worker is dead")
		default:
			return next(ctx, cmd)
		}
	}
}
