package web

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/report/problem"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/embedded"
)

// dryRunResult is the status of a dry run, with the start of what it found.
type dryRunResult struct {
	*workflow.Status
	Changes     []workflow.Row          `json:"changes"`
	MissingRows []workflow.Change       `json:"missing_rows"`
	Failures    []workflow.FailureGroup `json:"failures"`

	plan *plan.Plan
}

// changesShown is how many changed rows, and how many missing ones, a result has.
const changesShown = 50

const codeDryRunTimeout wording.Code = "dry_run_timeout"

// dryRun tries a file when its turn has come, and calls use while its rows can be
// read. It has a store of its own in memory, so that nobody else ever sees it.
func (req *request) dryRun(s *submission, use func(*workflow.Client, *workflow.Status) error) error {
	leave, err := req.dryRuns.enter(req.ctx)
	if err != nil {
		return err
	}
	defer leave()
	store, err := embedded.Open()
	if err != nil {
		return err
	}
	defer store.Close()
	client := workflow.NewClient(store.Client(), workflow.ClientOptions{Logger: req.opts.Logger.With("dry_run", true)})

	ctx, cancel := context.WithTimeout(req.joinTrace(&s.opts), req.opts.DryRunTimeout)
	defer cancel()
	s.opts.TraceID = "" // one that cannot be read must not cost the dry run
	status, err := client.Run(ctx, s.importer, s.content(), workflow.RunOptions{SubmitOptions: s.opts, DryRun: true})
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return req.dryRunTimedOut()
	} else if err != nil {
		return err
	}
	leave() // the target is free again
	return use(client, status)
}

func (req *request) dryRunTimedOut() error {
	limit := wording.Duration(req.opts.DryRunTimeout)
	p := problem.New(http.StatusGatewayTimeout,
		"the dry run did not end within its limit of %s, and nothing was changed; try a part of the file", limit)
	p.Code = string(codeDryRunTimeout)
	p.Values = map[string]string{"limit": limit}
	return p
}

func (req *request) summarizeDryRun(s *submission) (*dryRunResult, error) {
	result := &dryRunResult{Changes: []workflow.Row{}, plan: plan.Of(s.importer)}
	return result, req.dryRun(s, func(client *workflow.Client, status *workflow.Status) error {
		result.Status = status
		result.Actions = []workflow.Action{} // nothing is kept to act on
		result.ExpiresAt = time.Time{}
		succeeded := workflow.RowsOptions{States: []workflow.RowState{workflow.RowSucceeded}}
		for row, err := range client.Rows(req.ctx, status.ID, succeeded) {
			if err != nil {
				return err
			}
			if len(row.Changes) > 0 || row.Effect == "created" || row.Effect == "updated" {
				result.Changes = append(result.Changes, row)
			}
			if len(result.Changes) == changesShown {
				break
			}
		}
		missing, err := client.MissingRows(req.ctx, status.ID)
		if err != nil {
			return err
		}
		result.MissingRows = orEmpty(missing[:min(len(missing), changesShown)])
		failures, err := client.Failures(req.ctx, status.ID)
		result.Failures = orEmpty(failures[:min(len(failures), causesShown)])
		return err
	})
}

func answerDryRun(req *request, u *upload) error {
	s, err := req.submission(u, DryRun)
	if err != nil {
		return err
	}
	result, err := req.summarizeDryRun(s)
	if err != nil {
		return err
	}
	return sendJSON(req, http.StatusOK, result)
}

func (r *dryRunResult) Unsuccessful() int { return r.Failed + r.Blocked + r.Dead }

// KeyOf returns the cells that name a row's record.
func (r *dryRunResult) KeyOf(row workflow.Row) string {
	columns := r.plan.Key
	if r.plan.GroupBy >= 0 {
		columns = []int{r.plan.GroupBy}
	}
	var cells []string
	for _, i := range columns {
		cells = append(cells, cellText(row.Values[r.plan.Columns[i].Name]))
	}
	return wording.Shorten(strings.Join(cells, ", "))
}

// Unreported counts the rows that passed steps which do not say what they did.
func (r *dryRunResult) Unreported() int { return r.Succeeded - r.Created - r.Updated - r.Unchanged }

// NotTried names the steps that cannot run in a dry run.
func (r *dryRunResult) NotTried() (names []string) {
	for _, step := range r.Steps {
		if step.NotTried {
			names = append(names, step.Name)
		}
	}
	return names
}

// StepFailures are those that a check of the file does not show.
func (r *dryRunResult) StepFailures() []workflow.FailureGroup {
	return slices.DeleteFunc(slices.Clone(r.Failures), func(group workflow.FailureGroup) bool { return group.Step == "" })
}
