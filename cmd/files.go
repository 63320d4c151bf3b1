package cmd

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"

	"github.com/rowstep/rowstep/cmd/internal/console"
	"github.com/rowstep/rowstep/internal/report/problem"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/web"
)

// A fileSet is the FILE arguments of one command, and what became of each.
type fileSet struct {
	app   *app
	files []*fileOutcome
	end   conclusion
}

type fileOutcome struct {
	path   string
	tried  bool
	status *workflow.Status // nil unless it became an import
	err    error
	exit   exitStatus
}

func (a *app) newFileSet(paths []string, end conclusion) (*fileSet, error) {
	set := &fileSet{app: a, end: end}
	for i, path := range paths {
		if slices.Contains(paths[:i], path) {
			return nil, usagef("%s is given twice", path)
		}
		set.files = append(set.files, &fileOutcome{path: path, exit: exitFailed})
	}
	return set, nil
}

func (set *fileSet) several() bool { return len(set.files) > 1 }

// keyFor gives each of several files a key of its own.
func (set *fileSet) keyFor(key, path string) string {
	if key == "" || !set.several() {
		return key
	}
	return key + "/" + filepath.ToSlash(filepath.Clean(path))
}

// conclusion says how to report one of the files. The JSON of several comes at the end.
func (set *fileSet) conclusion() conclusion {
	end := set.end
	end.asJSON = end.asJSON && !set.several()
	return end
}

// note records what became of a file. With several, an error is shown now and the others go on.
func (set *fileSet) note(file *fileOutcome, status *workflow.Status, err error) {
	file.tried = true
	file.status = status
	file.err = err
	if set.several() {
		file.exit = set.app.report(err)
		if file.status != nil && file.status.Finished() {
			fmt.Fprintln(set.end.to)
		}
	}
}

// conclude ends the command, with one summary and the worst exit status if there are several files.
func (set *fileSet) conclude() error {
	if !set.several() {
		only := set.files[0]
		if only.status == nil {
			return set.app.refused(only.err, set.end.asJSON)
		}
		return only.err
	}
	worst := exitOK
	for _, file := range set.files {
		worst = worst.worse(file.exit)
	}
	set.printSummary()
	if set.end.asJSON {
		documents := make([]json.RawMessage, len(set.files))
		for i, file := range set.files {
			documents[i] = file.document()
		}
		if err := console.JSON(set.app.stdout, documents); err != nil {
			return err
		}
	}
	return worst
}

func (set *fileSet) printSummary() {
	table := console.Table{{"FILE", "IMPORT", "STATE", "ROWS"}}
	var sum workflow.Status
	notImported := 0
	for _, file := range set.files {
		switch status := file.status; {
		case status != nil:
			table.Add(file.path, status.ID, stateLabel(status), rowCounts(status))
			sum.Rows += status.Rows
			sum.Succeeded += status.Succeeded
			sum.Failed += status.Failed
			sum.Blocked += status.Blocked
			sum.Dead += status.Dead
			sum.Excluded += status.Excluded
			continue
		case file.tried:
			table.Add(file.path, "", "refused", withoutPasswords(wording.FirstLine(file.err.Error())))
		default:
			table.Add(file.path, "", "not started")
		}
		notImported++
	}
	table.Print(set.end.to)
	files := console.Join(wording.Count(len(set.files), "file"), console.Some(notImported, "not imported"))
	console.Line(set.end.to, "%s: %s", files, rowCounts(&sum))
}

// document is a file's status, or the problem document that says why it has none.
func (file *fileOutcome) document() json.RawMessage {
	if file.status != nil {
		document, _ := json.Marshal(file.status) // plain data
		return document
	}
	if !file.tried {
		return problem.New(http.StatusConflict, "%s was not started", file.path).JSON()
	}
	if document := problemJSON(file.err); document != nil {
		return document
	}
	return problem.New(http.StatusInternalServerError, "%s", withoutPasswords(file.err.Error())).JSON()
}

// problemJSON is the problem document for a file that is refused or cannot be opened, or else nil.
func problemJSON(err error) json.RawMessage {
	if errors.Is(err, errUnreadable) {
		return problem.New(http.StatusBadRequest, "%s", withoutPasswords(err.Error())).JSON()
	}
	return web.ProblemJSON(err)
}

// refused returns err. With asJSON it first prints the API's problem document for it, if there is one.
func (a *app) refused(err error, asJSON bool) error {
	if !asJSON {
		return err
	}
	if document := problemJSON(err); document != nil {
		_ = console.JSON(a.stdout, document) // a lost result is reported when the command ends
	}
	return err
}
