//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/rowstep/rowstep/workflow"
)

// The scenarios in which worker processes are running before the upload.

func (l *lab) uploadAndWait(binary, importer, path string) func() float64 {
	return func() float64 { return finish(l.command(binary, "upload", importer, path, "--wait"), 0) }
}

// workers takes as ideal what as many goroutines do with nothing between their
// sleeps, since a sleep lasts longer than it asks for.
func (l *lab) workers() {
	const concurrency, rowsEach, sample = 10, 1500, 150
	const sleepsEach = steps * rowsEach / concurrency
	for _, n := range []int{1, 2, 4} {
		_, stop := l.startWorkers(n, l.own)
		t := l.inTurn(l.uploadAndWait(l.own, "waiting", l.articles(n*rowsEach)), func() float64 {
			return seconds(func() { sleepSideBySide(n*concurrency, sample) }) * sleepsEach / sample
		})
		stop()
		report(fmt.Sprintf("steps that wait 20 ms a row, worker processes: %d", n), "90% of the ideal rate", t[1] >= 0.9*t[0],
			"%.1f%% of bare sleeping; %.1f%% of the nominal rate", 100*t[1]/t[0], 100*(sleepsEach*wait).Seconds()/t[0])
	}
}

func sleepSideBySide(goroutines, sleeps int) {
	var all sync.WaitGroup
	for range goroutines {
		all.Go(func() {
			for range sleeps {
				time.Sleep(wait)
			}
		})
	}
	all.Wait()
}

func (l *lab) small() {
	const rows, idle = 10, 10 * time.Second
	often := l.often()
	embedded := often.inTurn(l.runOnSQLite(rows))[0]
	db := l.freshSQLite()
	defer db.Close()
	importer := l.productsImporter("sqlite", "sqlite:shop.db", bySQL)
	workers, stop := l.startWorkers(1, l.stock, importer)
	onRedis := often.inTurn(func() float64 {
		must(db.Exec("DELETE FROM events; DELETE FROM kit_parts; DELETE FROM products"))
		time.Sleep(300 * time.Millisecond)
		return l.uploadAndWait(l.stock, importer, l.products(rows, false))()
	})[0]
	before := cpuSeconds(workers[0].PID())
	time.Sleep(idle)
	busy := 100 * (cpuSeconds(workers[0].PID()) - before) / idle.Seconds()
	stop()
	report("10 rows x 3 SQL steps, Redis and an idle worker", "300 ms", onRedis <= 0.3, "%.0f ms", 1000*onRedis)
	report("the same, embedded store", "100 ms", embedded <= 0.1, "%.0f ms", 1000*embedded)
	report("an idle worker", "under 2% of a CPU", busy < 2, "%.1f%%", busy)
}

func (l *lab) memory() {
	var uploader, worker, stored [2]float64
	for i, rows := range []int{million / 4, million} {
		workers, stop := l.startWorkers(1, l.own)
		before := l.info("Memory", "used_memory")
		uploader[i] = peakOf(l.command(l.own, "upload", "noop", l.articles(rows), "--wait"))
		worker[i], stored[i] = peakMB(workers[0].PID()), (l.info("Memory", "used_memory")-before)/float64(rows)
		stop()
	}
	report("uploader's memory, 1,000,000 rows with a key", "under 250 MB", uploader[1] < 250, "%.0f MB", uploader[1])
	report("worker's memory", "under 100 MB, flat", worker[1] < 100 && worker[1] < 1.25*worker[0],
		"%.0f MB; %.0f MB at 250,000 rows", worker[1], worker[0])
	report("Redis's memory, 160-byte rows", "under 100 B a row", stored[1] < 100, "%.0f B", stored[1])
}

// crowd is about imports that share workers.
func (l *lab) crowd() {
	_, stop := l.startWorkers(2, l.own)
	defer stop()
	client := workflow.NewClient(l.redis.Client(), workflow.ClientOptions{})
	small := l.articles(20)
	behind := l.inTurn(func() float64 {
		large := strings.TrimSpace(string(must(l.command(l.own, "upload", "waiting", l.articles(million)).Output())))
		time.Sleep(time.Second)
		took := l.uploadAndWait(l.own, "waiting", small)()
		must(client.Cancel(ctx, large))
		must(client.Wait(ctx, large))
		check(client.Delete(ctx, large))
		return took
	})[0]
	report("20 rows behind 1,000,000, both of 20 ms a row", "1 s", behind <= 1, "%.2f s", behind)

	const imports = 1000
	rdb := l.redis.Client()
	check(rdb.ConfigSet(ctx, "slowlog-log-slower-than", "10000").Err())
	check(rdb.ConfigSet(ctx, "slowlog-max-len", "100000").Err())
	check(rdb.Do(ctx, "slowlog", "reset").Err())
	check(rdb.ConfigResetStat(ctx).Err())
	sheet, noop := must(os.ReadFile(l.articles(100))), threeSteps("noop", 0, 0)
	took := seconds(func() {
		var uploads sync.WaitGroup
		ids := make([]string, imports)
		for i := range ids {
			uploads.Go(func() { ids[i] = must(client.Submit(ctx, noop, bytes.NewReader(sheet), workflow.SubmitOptions{})).ID })
		}
		uploads.Wait()
		for _, id := range ids {
			if s := must(client.Wait(ctx, id)); s.Succeeded != s.Rows {
				check(fmt.Errorf("an import ended as %+v", s))
			}
		}
	})
	// Redis also counts the commands inside scripts, so only scripts are counted here.
	calls, slow := l.info("Commandstats", "cmdstat_evalsha"), float64(must(rdb.Do(ctx, "slowlog", "len").Int()))
	report("1,000 imports of 100 rows at once", "all finish; 99.9% of Redis calls under 10 ms", slow <= calls/1000,
		"all in %.1f s; %.3f%% of %.0f calls", took, 100*(1-slow/calls), calls)
}
