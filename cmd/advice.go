package cmd

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/cmd/internal/redisurl"
	"github.com/rowstep/rowstep/workflow"
)

// origin is how a sheet was given, from which follows the command for its
// corrected results. It is empty for an import that was named by its ID.
type origin struct {
	verb     string
	importer string
	options  workflow.SubmitOptions
	dryRun   bool
	results  resultsFile // the file that was written, if any
}

// words is the command line for file. It leaves out the key, and the read options
// that a results file has absorbed: it has the importer's titles, --set values as
// columns, and a decimal point.
func (o origin) words(file string) []string {
	if strings.HasPrefix(file, "-") {
		file = "./" + file
	}
	words := []string{o.verb, o.importer, file}
	add := func(flag, value string) {
		if value != "" {
			words = append(words, "--"+flag, value)
		}
	}
	read := o.options.Read
	add("tenant", o.options.Tenant)
	for _, name := range slices.Sorted(maps.Keys(o.options.Params)) {
		add("param", name+"="+o.options.Params[name])
	}
	add("only", strings.Join(read.Only, ","))
	add("date-order", read.DateOrder)
	add("timezone", read.Timezone)
	if o.dryRun {
		words = append(words, "--dry-run")
	}
	return words
}

// advice is the lines that end a summary: what to do next.
type advice []string

func (lines advice) print(w io.Writer) {
	if len(lines) > 0 {
		fmt.Fprintln(w)
	}
	for _, line := range lines {
		console.Line(w, "%s", line)
	}
}

// localAdvice follows a command that leaves nothing behind but its results file.
func (a *app) localAdvice(from origin, toFix bool) advice {
	results := from.results
	switch {
	case results.path == "" && toFix:
		return advice{"to get a sheet with each row's outcome, add: --results results.xlsx"}
	case results.path == "":
		return nil
	case !toFix || results.format == string(workflow.JSONL):
		return advice{"results: " + results.path}
	}
	command := console.Command(append([]string{a.program}, from.words(results.path)...)...)
	if from.verb == "check" || from.dryRun || results.failedOnly {
		return advice{"results: " + results.path, "when it is corrected: " + command}
	}
	return advice{"results: " + results.path, "when it is corrected (this runs all its rows again): " + command}
}

// redisAdvice follows an import that is kept in Redis.
func (a *app) redisAdvice(from origin, status *workflow.Status) advice {
	const failedFile = "failed.xlsx"
	if from.verb == "" {
		options := workflow.SubmitOptions{Tenant: status.Tenant, Params: status.Params}
		from = origin{verb: "upload", importer: a.importerArg(status.Importer), options: options}
	}
	var lines advice
	if from.results.path != "" {
		lines = append(lines, "results: "+from.results.path)
	}
	switch {
	case verdict(status) == exitOK:
		return lines
	case status.State == workflow.Paused:
		return append(lines, "when the cause is mended, with a worker running: "+a.redisCommand("resume", status.ID))
	case status.State == workflow.Reverted:
		return append(lines, "to see what was left: "+a.redisCommand("results", status.ID, "-o", "results.xlsx"))
	}
	file := from.results.path
	if !from.results.failedOnly || from.results.format == string(workflow.JSONL) {
		file = failedFile
		lines = append(lines, "to get the rows that did not succeed: "+a.redisCommand("results", status.ID, "--failed", "-o", file))
	}
	return append(lines,
		"when they are corrected: "+a.redisCommand(from.words(file)...),
		"or to try them again as they are: "+a.redisCommand("retry", status.ID))
}

// adviseWorker says so if the import is waiting for a worker to exist.
func (a *app) adviseWorker(status *workflow.Status, importerArg string) {
	if status.Workers == 0 && !status.Finished() {
		console.Line(a.stderr, "no worker is running for %q; start one with: %s",
			status.Importer, a.redisCommand("worker", cmp.Or(importerArg, a.importerArg(status.Importer))))
	}
}

// redisCommand is a command line for the Redis of this one, less its password.
func (a *app) redisCommand(words ...string) string {
	words = append([]string{a.program}, words...)
	if a.redisFlag != "" {
		words = append(words, "--redis", redisurl.Redact(a.redisFlag))
	}
	return console.Command(words...)
}
