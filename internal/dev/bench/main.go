//go:build linux

// Bench times rowstep and its baselines in turn, and prints medians and ratios
// as a table. docs/performance.md has the method. It reads /proc, and so needs Linux.
//
//	go run ./internal/dev/bench [-runs N] [-only NAME,...]
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
)

var scenarios = []struct {
	name string
	run  func(*lab)
}{
	{"queue", (*lab).queue},
	{"postgres", (*lab).postgres},
	{"merge", (*lab).merge},
	{"copy", (*lab).bareCopy},
	{"distant", (*lab).distant},
	{"sqlite", (*lab).sqlite},
	{"mysql", (*lab).mysql},
	{"lookups", (*lab).lookups},
	{"tree", (*lab).tree},
	{"missing", (*lab).missing},
	{"growth", (*lab).growth},
	{"workers", (*lab).workers},
	{"recovery", (*lab).recovery},
	{"neighbour", (*lab).neighbour},
	{"bulk", (*lab).bulk},
	{"small", (*lab).small},
	{"local", (*lab).localStore},
	{"xlsx", (*lab).xlsx},
	{"formats", (*lab).formats},
	{"memory", (*lab).memory},
	{"heavy", (*lab).heavyRows},
	{"crowd", (*lab).crowd},
	{"envelope", (*lab).envelope},
}

func main() {
	log.SetFlags(0)
	if os.Getenv(actAsProgram) != "" {
		program()
	}
	runs := flag.Int("runs", 3, "runs of each contender, of which the median counts")
	only := flag.String("only", "", "run only these scenarios, separated by commas")
	flag.Parse()

	l := newLab(*runs)
	defer l.close()
	fmt.Println("| work | measured | target | met |\n|---|---|---|---|")
	before := cpuTimes()
	for _, s := range scenarios {
		if *only == "" || slices.Contains(strings.Split(*only, ","), s.name) {
			s.run(l)
		}
	}
	fmt.Printf("\nA virtual machine's host withheld %.0f%% of the CPU time that was asked for.\n", 100*stolenSince(before))
}

// report prints a line of the table.
func report(work, target string, met bool, format string, args ...any) {
	verdict := map[bool]string{true: "yes", false: "**no**"}[met]
	if target == "" {
		verdict = ""
	}
	fmt.Printf("| %s | %s | %s | %s |\n", work, fmt.Sprintf(format, args...), target, verdict)
}

// check ends the benchmark on an error, by a panic so that the servers are stopped.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
