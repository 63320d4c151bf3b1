//go:build linux

package main

import (
	"context"
	"encoding/json"
	"strconv"
	"sync"
	"time"

	"github.com/hibiken/asynq"
)

const million = 1_000_000

// queue sets rowstep against asynq used directly.
func (l *lab) queue() {
	const few = 20_000
	large, tenth, small := l.articles(million), l.articles(million/10), l.articles(few)
	run := func(path string) func() float64 {
		return func() float64 { l.flush(); return finish(l.command(l.own, "run", "noop", path), 0) }
	}
	var redisCPU, traffic float64
	t := l.inTurn(func() float64 {
		cpuBefore, trafficBefore := l.redisCPU(), l.redisTraffic()
		defer func() { redisCPU += l.redisCPU() - cpuBefore; traffic += l.redisTraffic() - trafficBefore }()
		return run(large)()
	}, run(tenth), l.asynqByHand(small, 1), l.asynqByHand(large, 500))

	rate, perRow := steps*million/t[0], steps*few/t[2]
	report("1,000,000 rows x 3 no-op steps, against asynq with a task per row", "100x the rate", rate >= 100*perRow,
		"%.0f against %.0f row-steps/s: %.0fx", rate, perRow, rate/perRow)
	report("the same, against asynq cut by hand", "no slower", t[0] <= t[3], "%.2f s against %.2f s: %.1fx as fast",
		t[0], t[3], t[3]/t[0])
	report("100,000 rows x 3 no-op steps", "200,000 row-steps/s", steps*million/10/t[1] >= 200_000, "%.0f row-steps/s",
		steps*million/10/t[1])
	report("10x the rows", "at most 11x the time", t[0] <= 11*t[1], "%.1fx", t[0]/t[1])
	rows := float64(l.runs * million)
	report("Redis per row, 3 steps, items sized by rowstep", "", true, "%.2f µs of CPU, %.0f B of traffic",
		redisCPU/rows*1e6, traffic/rows)
}

// asynqByHand is the baseline: tasks of size rows as JSON, a step at a time. Its
// barrier is a WaitGroup, and it checks nothing and keeps no outcome.
func (l *lab) asynqByHand(path string, size int) func() float64 {
	return func() float64 {
		l.flush()
		var barrier sync.WaitGroup
		client := asynq.NewClientFromRedisClient(l.redis.Client())
		server := asynq.NewServerFromRedisClient(l.redis.Client(), asynq.Config{
			Concurrency: 10, TaskCheckInterval: 5 * time.Millisecond, LogLevel: asynq.FatalLevel,
		})
		check(server.Start(asynq.HandlerFunc(func(_ context.Context, task *asynq.Task) error {
			defer barrier.Done()
			return json.Unmarshal(task.Payload(), new([]article))
		})))
		defer server.Shutdown()
		enqueue := func(payload []byte) {
			barrier.Add(1)
			must(client.Enqueue(asynq.NewTask("rows", payload)))
		}
		return seconds(func() {
			var payloads [][]byte
			var rows []article
			for row := range readCSV(path) {
				rows = append(rows, article{row[0], row[1], must(strconv.Atoi(row[2])), must(strconv.Atoi(row[3])), row[4], row[5]})
				if len(rows) == size { // which divides the number of rows
					payloads, rows = append(payloads, must(json.Marshal(rows))), rows[:0]
					enqueue(payloads[len(payloads)-1])
				}
			}
			for range steps - 1 {
				barrier.Wait()
				for _, payload := range payloads {
					enqueue(payload)
				}
			}
			barrier.Wait()
		})
	}
}

// envelope sets job version 1 against version 0 where it costs most, at a task per row.
func (l *lab) envelope() {
	const rows = 1000
	path := l.articles(rows)
	var redisCPU, traffic float64
	run := func(version string) func() float64 {
		return func() float64 {
			l.flush()
			cpuBefore, trafficBefore := l.redisCPU(), l.redisTraffic()
			cmd := l.command(l.own, "run", "single", path, "--job-version", version,
				"--trace-id", "Root=1-67891233-abcdef012345678912345678",
				"--meta", "aws_message_id=059f36b4-87a3-44ab-83d2-661975830a7d")
			finish(cmd, 0)
			spent := l.redisCPU() - cpuBefore
			if version == "1" {
				redisCPU, traffic = redisCPU+spent, traffic+l.redisTraffic()-trafficBefore
			}
			return spent + (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
		}
	}
	often := l.often()
	cpu := often.inTurn(run("1"), run("0"))
	report("job version 1 against 0 at item size 1, CPU of rowstep and Redis", "at most 5% more", cpu[0] <= 1.05*cpu[1],
		"%.2f s against %.2f s: %+.1f%%", cpu[0], cpu[1], 100*(cpu[0]/cpu[1]-1))
	items := float64(often.runs * rows * steps)
	report("Redis per item, at item size 1", "", true, "%.0f µs of CPU, %.0f B of traffic", redisCPU/items*1e6,
		traffic/items)
}
