package cmd

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/cmd/internal/redisurl"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/workflow"
)

// invocation is how a sheet was given, from which follows the command for its
// corrected results. It is empty for an import that was named by its ID.
type invocation struct {
	verb     string
	importer string
	dir      string // where the command must run, if that is not where the user is
	options  workflow.SubmitOptions
	dryRun   bool
	results  resultsFile // the file that was written, if any
}

// words is the command line for file. It leaves out the key, and the read options
// that a results file has absorbed: it has the importer's titles, --set values as
// columns, and a decimal point.
func (in invocation) words(file string) []string {
	if strings.HasPrefix(file, "-") {
		file = "./" + file
	}
	words := []string{in.verb, in.importer, file}
	add := func(flag, value string) {
		if value != "" {
			words = append(words, "--"+flag, value)
		}
	}
	read := in.options.Read
	add("tenant", in.options.Tenant)
	for _, name := range slices.Sorted(maps.Keys(in.options.Params)) {
		add("param", name+"="+in.options.Params[name])
	}
	add("only", strings.Join(read.Only, ","))
	add("date-order", read.DateOrder)
	add("timezone", read.Timezone)
	if in.dryRun {
		words = append(words, "--dry-run")
	}
	return words
}

// advice is the lines that end a summary: what to do next. Every command in them is
// safe to run: it applies no row twice, and retires none for being left out.
type advice []string

func (lines advice) print(w io.Writer) {
	if len(lines) > 0 {
		fmt.Fprintln(w)
	}
	for _, line := range lines {
		console.Line(w, "%s", line)
	}
}

func resultsAdvice(results resultsFile) advice {
	if results.path == "" {
		return nil
	}
	return advice{"results: " + results.path}
}

// trialAdvice follows a check or a dry run.
func (a *app) trialAdvice(in invocation, toFix bool) advice {
	lines := resultsAdvice(in.results)
	switch {
	case toFix && in.results.path == "":
		return advice{"to get a sheet with each row's outcome, add: --results results.xlsx"}
	case toFix && in.results.isSheet():
		command := console.Command(append([]string{a.program}, in.words(in.results.path)...)...)
		return append(lines, "when it is corrected: "+command)
	}
	return lines
}

// memoryAdvice follows an import that ends with the process, and so cannot be continued.
func (a *app) memoryAdvice(end conclusion, status *workflow.Status) advice {
	lines := resultsAdvice(end.results)
	switch {
	case verdict(status) == exitOK:
		return lines
	case status.State == workflow.Paused && status.Applied == 0:
		return append(lines, "mend the cause and run it again; no row has been written")
	case status.State != workflow.Completed && end.options.Key != "":
		return append(lines, "to go on, run the same command again; with its --key it repeats no SQL write")
	case wouldRepeat(status, end.plan):
		return append(lines, repeatWarning(status), "no store has kept the import, so it cannot be resumed or reverted")
	case end.results.path == "" && status.Applied > 0:
		return advice{"no store has kept the rows' outcomes; another time, add: --results results.xlsx"}
	case end.results.path == "":
		return advice{"to get a sheet with each row's outcome, add: --results results.xlsx"}
	case end.results.canBeImported(end.plan):
		return append(lines, "when it is corrected: "+a.importCommand(end.invocation, end.results.path))
	}
	return lines
}

// storedAdvice follows an import that is kept in Redis or in the local store.
func (a *app) storedAdvice(
	s *store, end conclusion, status *workflow.Status, failures []workflow.FailureGroup,
) advice {
	lines := resultsAdvice(end.results)
	switch {
	case verdict(status) == exitOK:
		return lines
	case status.Interrupted:
		return append(lines, a.continueAdvice(status))
	case status.State == workflow.Paused && s.kind == inRedis:
		return append(lines, "when the cause is mended, with a worker running: "+a.storeCommand("resume", status.ID))
	case status.State == workflow.Paused && status.Reason != "":
		return append(lines, "when the cause is mended: "+a.storeCommand("resume", status.ID, "--wait"))
	case status.State == workflow.Paused:
		return append(lines, a.continueAdvice(status))
	case status.Undo:
		return append(lines, "to see what was left: "+a.storeCommand("results", status.ID, "-o", "results.xlsx"),
			"to try that again: "+a.storeCommand("revert", status.ID, "--wait"))
	case slices.ContainsFunc(failures, isSuperseded):
		return append(lines, "a later import has overtaken this one; importing its rows again would overwrite that one's",
			"to get each row's outcome: "+a.storeCommand("results", status.ID, "-o", "results.xlsx"))
	}
	if unsuccessful(status) > 0 {
		lines = append(lines, a.correctionAdvice(s, end, status)...)
	}
	if status.Can(workflow.ActionRetry) && status.Rows > 0 {
		lines = append(lines, "to try again, each row from where it stopped: "+a.storeCommand("retry", status.ID))
	}
	// Where rows would be repeated, the advice on correcting them has offered the revert.
	offered := unsuccessful(status) > 0 && wouldRepeat(status, end.plan)
	if status.State != workflow.Completed && status.Applied > 0 && canUndoAll(status) && !offered {
		lines = append(lines, "to take back what it has done: "+a.storeCommand("revert", status.ID, "--wait"))
	}
	return lines
}

func isSuperseded(group workflow.FailureGroup) bool {
	return slices.ContainsFunc(group.Examples[0].Problems, func(problem workflow.Problem) bool {
		return problem.Code == string(outcome.CodeSuperseded)
	})
}

// canUndoAll reports whether a revert would take back every step that has run.
func canUndoAll(status *workflow.Status) bool {
	stays := func(step workflow.StepStatus) bool { return !step.HasUndo && step.Done > 0 }
	return status.CutOff == "" && !slices.ContainsFunc(status.Steps, stays)
}

func (a *app) continueAdvice(status *workflow.Status) string {
	return "to continue it: " + a.storeCommand("resume", status.ID, "--wait")
}

// correctionAdvice says how to correct the rows that did not succeed, and import them.
func (a *app) correctionAdvice(s *store, end conclusion, status *workflow.Status) advice {
	var lines advice
	file := end.results.path
	switch {
	case end.results.canBeImported(end.plan):
	case needsEveryRow(end.plan):
		file = "results.xlsx"
		lines = advice{"to get each row's outcome: " + a.storeCommand("results", status.ID, "-o", file)}
	default:
		file = "failed.xlsx"
		command := a.storeCommand("results", status.ID, "--failed", "-o", file)
		lines = advice{"to get the rows that did not succeed: " + command}
	}
	if wouldRepeat(status, end.plan) {
		lines = append(lines, repeatWarning(status))
		if canUndoAll(status) {
			lines = append(lines, "to start over with a corrected file, first: "+a.storeCommand("revert", status.ID, "--wait"))
		}
		return lines
	}
	in := end.invocation
	if in.verb == "" {
		in = a.likelyInvocation(s, status)
	}
	in.options.Tenant = status.Tenant // also where it came from a source, which the new name would not match
	if len(lines) == 0 {
		return advice{"when it is corrected: " + a.importCommand(in, file)}
	}
	return append(lines, "when they are corrected: "+a.importCommand(in, file))
}

// likelyInvocation is for an import that was named by its ID.
func (a *app) likelyInvocation(s *store, status *workflow.Status) invocation {
	in := invocation{verb: "upload", importer: a.importerArg(status.Importer)}
	in.options.Params = status.Params
	if s.kind == inFolder {
		origin, _ := s.folder.OriginOf(status.ID) // its status has just been read
		in.verb = "run"
		in.importer = cmp.Or(origin.Path, status.Importer)
		if origin.Dir != a.startDir {
			in.dir = origin.Dir
		}
	}
	return in
}

func (a *app) importCommand(in invocation, file string) string {
	if in.dir == "" {
		return a.storeCommand(in.words(file)...)
	}
	program := a.program
	if filepath.Base(program) != program { // a path from where the user is
		program = filepath.Join(a.startDir, program)
	}
	command := a.commandOf(program, in.words(filepath.Join(a.startDir, file))...)
	return "(" + console.Command("cd", in.dir) + " && " + command + ")"
}

// needsEveryRow reports whether an importer may retire what a file leaves out. p is nil if unknown.
func needsEveryRow(p *plan.Plan) bool {
	return p == nil || slices.ContainsFunc(p.Steps, func(step *plan.Step) bool { return step.Retires })
}

// wouldRepeat reports whether importing the rows that did not succeed would have a
// step do again what it did for them. p is nil if unknown.
func wouldRepeat(status *workflow.Status, p *plan.Plan) bool {
	if status.Applied <= status.Succeeded {
		return false
	}
	if p == nil || len(p.Steps) != len(status.Steps) {
		return true
	}
	// No such row has passed the last step at which any stopped.
	last := len(p.Steps) - 1
	for last > 0 && status.Steps[last].Failed == 0 && status.Blocked == 0 && status.State == workflow.Completed {
		last--
	}
	return slices.ContainsFunc(p.Steps[:last], func(step *plan.Step) bool {
		return !step.Once && (!step.Overwrites || step.Adds)
	})
}

func repeatWarning(status *workflow.Status) string {
	rows := status.Applied - status.Succeeded
	return fmt.Sprintf("%s passed some steps and then stopped; importing %s again would repeat those steps",
		wording.Count(rows, "row"), wording.Plural(rows, "it", "them"))
}

// adviseWorker says so if an import in Redis is waiting for a worker to exist.
func (a *app) adviseWorker(s *store, status *workflow.Status, importerArg string) {
	if s.kind == inRedis && status.Workers == 0 && !status.Finished() {
		console.Line(a.stderr, "no worker is running for %q; start one with: %s",
			status.Importer, a.storeCommand("worker", cmp.Or(importerArg, a.importerArg(status.Importer))))
	}
}

// storeCommand is a command line for the same store as this one's, less a password.
func (a *app) storeCommand(words ...string) string { return a.commandOf(a.program, words...) }

func (a *app) commandOf(program string, words ...string) string {
	words = append([]string{program}, words...)
	switch {
	case a.redisFlag != "":
		words = append(words, "--redis", redisurl.Redact(a.redisFlag))
	case a.storeFlag == noStore || filepath.IsAbs(a.storeFlag):
		words = append(words, "--store", a.storeFlag)
	case a.storeFlag != "":
		words = append(words, "--store", filepath.Join(a.startDir, a.storeFlag))
	}
	return console.Command(words...)
}
