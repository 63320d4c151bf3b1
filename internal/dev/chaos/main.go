//go:build unix

// Command chaos runs seeded schedules of faults against real worker processes, a
// real Redis and real databases, and checks rowstep's guarantees after each.
//
//	go run ./internal/dev/chaos -seed 17 -schedules 1   # one schedule again
//	go run ./internal/dev/chaos -sabotage fence         # passes if a schedule fails
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/redis/go-redis/v9/logging"
)

type options struct {
	seed      uint64
	schedules int
	lanes     int
	patience  time.Duration
	sabotage  string
	target    target // "" for all
}

func main() {
	var o options
	flag.Uint64Var(&o.seed, "seed", 1, "the first schedule's seed")
	flag.IntVar(&o.schedules, "schedules", 500, "how many schedules to run")
	flag.IntVar(&o.lanes, "parallel", 6, "how many to run at once")
	flag.DurationVar(&o.patience, "patience", 45*time.Second, "how long an import may make no progress")
	flag.StringVar(&o.sabotage, "sabotage", "", "build the workers without the `fence` or the reconciler")
	flag.StringVar((*string)(&o.target), "target", "", "run only the schedules that write to go, pgx, sqlite or mysql")
	flag.Parse()
	if err := run(context.Background(), os.Stdout, o); err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, o options) error {
	logging.Disable()
	dir, err := os.MkdirTemp("", "rowstep-chaos")
	if err != nil {
		return err
	}
	binary, err := buildWorker(dir, o.sabotage)
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	template := lane{dir: dir, binary: binary, patience: o.patience, tally: &tally{}}
	if o.sabotage != "" {
		err = runSabotaged(ctx, out, template, o)
	} else {
		err = runAll(ctx, out, template, o)
	}
	if err != nil {
		return fmt.Errorf("%w\nlogs, journals and Redis files are in %s", err, dir)
	}
	return os.RemoveAll(dir)
}

func runAll(ctx context.Context, out io.Writer, template lane, o options) error {
	start, ran, failed := time.Now(), 0, 0
	runLanes(ctx, template, o, func(err error) {
		ran++
		if err != nil {
			failed++
			fmt.Fprintln(out, "FAIL", err)
		} else if ran%25 == 0 {
			fmt.Fprintf(out, "%d schedules run\n", ran)
		}
	})
	fmt.Fprintf(out, "\n%d of %d schedules passed (seeds %d to %d) in %s, %d at a time on %d cores (%s/%s).\n",
		ran-failed, ran, o.seed, o.seed+uint64(o.schedules)-1, time.Since(start).Round(time.Second),
		o.lanes, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	template.tally.print(out)
	if failed > 0 {
		return fmt.Errorf("%d failed; to run one again: make chaos SEED=n SCHEDULES=1", failed)
	}
	return nil
}

// runSabotaged shows that the checks can fail: damaged workers must pass a
// schedule without faults, and then fail one with them.
func runSabotaged(ctx context.Context, out io.Writer, template lane, o options) error {
	if err := template.run(ctx, calm()); err != nil {
		return fmt.Errorf("the sabotage breaks even a calm import, so it shows nothing: %w", err)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	runLanes(ctx, template, o, func(err error) {
		if err != nil && ctx.Err() == nil && errors.Is(err, errStuck) == sabotages[o.sabotage].stalls {
			fmt.Fprintf(out, "without the %s, a schedule fails, as it should: %v\n", o.sabotage, err)
			stop()
		}
	})
	if ctx.Err() == nil {
		return errors.New("no schedule noticed the sabotage")
	}
	return nil
}

// runLanes runs the schedules and reports on each, one report at a time.
func runLanes(ctx context.Context, template lane, o options, report func(error)) {
	schedules := make(chan schedule, o.schedules)
	for i := range o.schedules {
		if s := newSchedule(o.seed + uint64(i)); o.target == "" || s.target == o.target {
			schedules <- s
		}
	}
	close(schedules)
	var lanes sync.WaitGroup
	var reporting sync.Mutex
	for i := range o.lanes {
		lanes.Go(func() {
			l := template
			l.dir = filepath.Join(template.dir, fmt.Sprint("lane", i))
			for s := range schedules {
				if ctx.Err() == nil {
					err := l.run(ctx, s)
					reporting.Lock()
					report(err)
					reporting.Unlock()
				}
			}
			l.close()
		})
	}
	lanes.Wait()
}
