//go:build linux

package main

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/embedded"
)

func (l *lab) localStore() {
	const stored = 1000
	few, many := filepath.Join(l.dir, "store-few"), filepath.Join(l.dir, "store-many")
	fillStore(many, stored)
	inStore := func(store string, args ...string) *exec.Cmd {
		return l.command(l.stock, append(args, "--store", store)...)
	}
	yaml := l.productsImporter("sqlite", "sqlite:shop.db", bySQL)
	run := func(store string, rows int) func() float64 {
		path := l.products(rows, false)
		return func() float64 {
			db := l.freshSQLite()
			defer db.Close()
			defer verify(db, rows, 0)
			check(os.RemoveAll(few))
			return finish(inStore(store, "run", yaml, path, "--again"), 0)
		}
	}

	t := l.inTurn(run(few, products), run("none", products))
	report("100,000 products into SQLite, local store, against `--store none`", "at most 1.1x", t[0] <= 1.1*t[1],
		"%.2f s against %.2f s: %.2fx", t[0], t[1], t[0]/t[1])

	list := func() float64 { return seconds(func() { must(inStore(many, "list").Output()) }) }
	t = l.often().inTurn(run(few, 10), run(many, 10), list)
	report("10 rows x 3 SQL steps, local store", "120 ms", t[0] <= 0.12, "%.0f ms", 1000*t[0])
	report("the same with 1,000 stored imports", "at most 1.1x", t[1] <= 1.1*t[0], "%.0f ms: %.2fx", 1000*t[1], t[1]/t[0])
	report("`list` with 1,000 stored imports", "100 ms", t[2] <= 0.1, "%.0f ms", 1000*t[2])
}

// fillStore makes that many finished imports in a local store.
func fillStore(dir string, imports int) {
	type line struct {
		SKU string `sheet:"sku,key"`
	}
	imp := must(importer.New(importer.Config[line]{
		Name: "products", Run: func(context.Context, *importer.Row[line]) error { return nil },
	}))
	store := must(embedded.OpenFolder(dir))
	defer func() { check(store.Close()) }()
	quiet := slog.New(slog.DiscardHandler)
	client := workflow.NewClient(store.Client(), workflow.ClientOptions{Logger: quiet})
	worker := must(workflow.NewWorker(store.Client(), workflow.WorkerOptions{Logger: quiet}, imp))
	working, stop := context.WithCancel(ctx)
	stopped := make(chan error)
	go func() { stopped <- worker.Run(working) }()
	var ids []string
	for range imports {
		options := workflow.SubmitOptions{File: "products.csv"}
		ids = append(ids, must(client.Submit(ctx, imp, strings.NewReader("sku\nA\n"), options)).ID)
	}
	for _, id := range ids {
		must(client.Wait(ctx, id))
	}
	stop()
	check(<-stopped)
}
