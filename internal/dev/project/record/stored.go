package main

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/spec"
	"github.com/rowstep/rowstep/internal/dev/project/release"
	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/workflow"
)

const (
	tables = `CREATE TABLE products (sku text PRIMARY KEY, price numeric); CREATE TABLE log (sku text);
		INSERT INTO products VALUES ('OLD', 1)`
	firstWeek  = "sku,price,parts,note\nKIT,9,BAD,\nBAD,x,,\nOLD,2.50,,kept\nNEW,3,OLD,\n"
	secondWeek = "sku\nA\nB\nC\nD\nE\nF\n"
	forever    = 200 * 365 * 24 * time.Hour
)

// recordStored dumps Redis and a database with one import finished and one half done.
func recordStored(folder, scratch string) error {
	ctx := context.Background()
	server, err := testserver.StartRedis(scratch)
	if err != nil {
		return err
	}
	defer server.Close()
	path := filepath.Join(scratch, "stock.db")
	db, err := sql.Open("sqlite", path+"?_pragma=busy_timeout(10000)")
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(tables)
	if err := errors.Join(err, os.Setenv("STOCK_DATABASE", "sqlite:"+path)); err != nil {
		return err
	}
	imp, err := spec.Load(filepath.Join(folder, "stock.yaml"))
	if err != nil {
		return err
	}
	dump, err := runImports(ctx, server, imp)
	if err != nil {
		return err
	}
	dump.AddKeys(ctx, server.Client())

	var names, ddl string
	err = db.QueryRow("SELECT group_concat(name, ' '), group_concat(sql, ';\n') || ';\n' "+
		"FROM sqlite_master WHERE type = 'table'").Scan(&names, &ddl)
	for _, name := range strings.Fields(names) {
		err = errors.Join(err, dump.AddTable(ctx, db, name))
	}
	return errors.Join(err,
		dump.Write(filepath.Join(folder, "dump.json")),
		os.WriteFile(filepath.Join(folder, "schema.sql"), []byte(ddl), 0o600))
}

func runImports(ctx context.Context, server *testserver.RedisServer, imp *importer.Importer) (*release.Dump, error) {
	client := workflow.NewClient(server.Client(), workflow.ClientOptions{})
	finished, err := client.Run(ctx, imp, strings.NewReader(firstWeek), workflow.RunOptions{
		SubmitOptions: workflow.SubmitOptions{File: "week-1.csv", Tenant: "north", Retention: forever, JobVersion: new(0)},
	})
	if err != nil {
		return nil, err
	}

	dying := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer dying.Close()
	hook := &dieAtCommit{dead: make(chan struct{})}
	dying.AddHook(hook)
	worker, err := workflow.NewWorker(dying, workflow.WorkerOptions{ShutdownTimeout: time.Second}, imp)
	if err != nil {
		return nil, err
	}
	halfDone, err := client.Submit(ctx, imp, strings.NewReader(secondWeek), workflow.SubmitOptions{
		File: "week-2.csv", Tenant: "north", Retention: forever, Key: "week-2",
		Meta: map[string]string{"aws_message_id": "m-1"},
	})
	if err != nil {
		return nil, err
	}
	alive, stop := context.WithCancel(ctx)
	go func() {
		<-hook.dead
		stop()
	}()
	_ = worker.Run(alive) // it ends without Redis
	return &release.Dump{Finished: finished.ID, HalfDone: halfDone.ID}, nil
}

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
	countsSecondStep := func(arg any) bool {
		data, _ := arg.([]byte)
		return bytes.Contains(data, []byte(`"done:1"`))
	}
	return func(ctx context.Context, cmd redis.Cmder) error {
		if slices.ContainsFunc(cmd.Args(), countsSecondStep) {
			h.commits++
			if h.commits == 2 {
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
