//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/workflow"
)

// recovery times how soon another worker goes on with the items of one that is killed.
func (l *lab) recovery() {
	client := workflow.NewClient(l.redis.Client(), workflow.ClientOptions{})
	resumed := l.inTurn(func() float64 {
		victims, _ := l.startWorkers(1, l.own)
		id := l.upload(l.own, "waiting", l.articles(100))
		for len(must(client.Workers(ctx))) == 0 || must(client.Status(ctx, id)).Done == 0 {
			time.Sleep(5 * time.Millisecond)
		}
		victims[0].Kill()
		killed := time.Now()
		held := must(client.Items(ctx, id))
		held = slices.DeleteFunc(held, func(item workflow.Item) bool { return item.State != "running" })
		if len(held) == 0 {
			check(errors.New("the worker held no item when it was killed"))
		}
		heir := must(testserver.StartProcess(l.command(l.own, "worker")))
		defer heir.Kill()
		isHeld := func(item workflow.Item) bool {
			return slices.ContainsFunc(held, func(old workflow.Item) bool { return old.EntryID == item.EntryID })
		}
		for slices.ContainsFunc(must(client.Items(ctx, id)), isHeld) {
			time.Sleep(10 * time.Millisecond)
		}
		return time.Since(killed).Seconds()
	})[0]
	report("a killed worker's items are done by another, default settings", "5 s", resumed <= 5, "%.1f s", resumed)
}

func (l *lab) upload(binary, importer, path string) (id string) {
	return strings.TrimSpace(string(must(l.command(binary, "upload", importer, path).Output())))
}

// neighbour times an importer beside one whose target never answers, in one worker.
func (l *lab) neighbour() {
	const httpYAML = "name: %s\nkey: sku\ncolumns: [sku]\nunknown_columns: ignore\n" +
		"workflow:\n  - {name: send, http: {url: %q, body: {sku: \"{sku}\"}}}\n"
	target := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice a client that leaves
		if r.URL.Path == "/hanging" {
			<-r.Context().Done()
		}
		time.Sleep(wait)
	}))
	defer target.Close()
	importerOf := func(name string) string {
		return l.file(name+".yaml", func(w io.Writer, _ *rand.Rand) { fmt.Fprintf(w, httpYAML, name, target.URL+"/"+name) })
	}
	healthy, hanging, path := importerOf("healthy"), importerOf("hanging"), l.articles(3000)
	run := func(beside bool) func() float64 {
		return func() float64 {
			_, stop := l.startWorkers(1, l.stock, healthy, hanging)
			defer stop()
			if beside {
				l.upload(l.stock, hanging, path)
			}
			return l.uploadAndWait(l.stock, healthy, path)()
		}
	}
	t := l.inTurn(run(false), run(true))
	report("an importer beside one whose HTTP target hangs, in one worker", "80% of its rate alone", t[0] >= 0.8*t[1],
		"%.0f%%", 100*t[0]/t[1])
}

const (
	treeSchema = `CREATE TABLE nodes (code text PRIMARY KEY, name text NOT NULL, parent text)`
	treeYAML   = `name: nodes
database: %s
key: code
columns: [code, name, {name: parent, references: code}]
workflow:
  - {name: build, %s upsert: {table: nodes, key: [code], columns: [code, name, parent]}}
`
)

// nodes is a shuffled CSV file of a tree with as many rows at each depth.
func (l *lab) nodes(rows, depth int) string {
	return l.file(fmt.Sprintf("nodes-%d-%d.csv", rows, depth), func(w io.Writer, random *rand.Rand) {
		width := rows / depth
		fmt.Fprintln(w, "code,name,parent")
		for _, i := range random.Perm(rows) {
			parent := ""
			if level := i / width; level > 0 {
				parent = fmt.Sprintf("N-%07d", (level-1)*width+random.IntN(width))
			}
			fmt.Fprintf(w, "N-%07d,%s,%s\n", i, phrase(random, 30), parent)
		}
	})
}

// tree sets `order: references` against the same rows with no order.
func (l *lab) tree() {
	server, stop := l.startPostgres()
	defer stop()
	importerOf := func(name, order string) string {
		return l.file(name+".yaml", func(w io.Writer, _ *rand.Rand) { fmt.Fprintf(w, treeYAML, server.URL(), order) })
	}
	ordered, unordered := importerOf("ordered", "order: references,"), importerOf("unordered", "")
	run := func(importer string, rows, depth int) func() float64 {
		path := l.nodes(rows, depth)
		return func() float64 {
			l.flush()
			server.reset(treeSchema)
			return finish(l.command(l.stock, "run", importer, path), 0)
		}
	}
	t := l.inTurn(run(ordered, 100_000, 10), run(unordered, 100_000, 10), run(ordered, 200, 200), run(ordered, 2000, 2000))
	report("a shuffled tree of 100,000 rows, 10 deep, against no order", "at most 1.5x the time", t[0] <= 1.5*t[1],
		"%.2f s against %.2f s: %.2fx", t[0], t[1], t[0]/t[1])
	report("a chain 2,000 deep against one 200 deep", "at most 12x the time", t[3] <= 12*t[2],
		"%.2f s against %.2f s: %.1fx", t[3], t[2], t[3]/t[2])
}
